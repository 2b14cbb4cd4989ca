/* The one way by which a warden changes files: rules, then the guard, then the journal, then the call. */
#pragma once

#include "journal/capture/change.h"
#include "warden/resolve.h"

struct edit {
	struct change change; /* the caller sets all but its places */
	const struct target *at, *to;
	bool by_path; /* the call walks the path afresh, so nothing on the way may move meanwhile */
	bool recorded;
	bool secret; /* it moves a key or a password store, which stays one */
};

/* Optional, before resolving. While changes keep going to the journal its lock is taken this early, which spares
 * checking afterwards that nothing has moved. edit_conclude follows every handler, and lets go of any lock but a
 * streak's. edit_rest ends that too, and must come before the warden does anything but serve a call. */
void edit_expect(struct trap *trap);
void edit_conclude(struct trap *trap);
void edit_rest(struct warden *warden);

/* 0: make the call now, and pass its result through edit_end. Otherwise what the handler should return. */
int edit_begin(struct trap *trap, struct edit *edit);
int edit_end(struct trap *trap, struct edit *edit, int result);

/* Whether the rules let the command write there; if not, reports that and returns -EACCES. */
int edit_permit(struct trap *trap, const struct target *target);

/* Whether the command could write a nameless file where it last was. Another process may still be using it. */
bool edit_permits_removed(struct trap *trap, const struct target *removed);

/* Whether a file that is opened so can be changed only at its end, unless the warden hears of it. */
bool only_appends(const struct trap *trap, int open_flags);

/* Gives the warden the caller's umask, and returns the one to go back to. Subtracting it from a mode would
 * not do: a folder's default ACL overrides it. */
mode_t edit_borrow_umask(struct trap *trap);
