/* Calls that wait for hands. None keeps anything that it had found out: each is run afresh, so a path that was swapped
 * meanwhile is judged as what it has become. */
#pragma once

#include "journal/fs/table.h"
#include "warden/trap.h"

/* Worker threads share it, under the post's `reporting`. */
struct holding {
	struct table wants; /* how far each target of this step has come, by its hash */
	struct held *calls;
	int count;
	bool due; /* hands has answered since they were last looked at */
};

void holding_release(struct holding *holding);

/* Hands has decided; and a new step begins, in which all may be asked and reported again. */
void hold_settle(struct warden *warden, const struct warden_want *want);
void hold_forget(struct warden *warden);

/* Keeps a call until hold_take is given its ID; or with `for_loss`, until the warden serves again. */
void hold_keep(const struct trap *trap, bool for_loss);
bool hold_take(struct warden *warden, uint64_t id, struct trap *trap);

/* Takes a call that need wait no longer. */
bool hold_take_due(struct warden *warden, struct trap *trap);
