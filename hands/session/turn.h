/* A turn: the time for which a client lets the brain act in a session. */
#pragma once

#include "hands/session/session.h"

struct open_turn {
	struct session *session;
	struct arena arena;
	enum turn_kind kind;
	struct peer *owner; /* NULL if it is detached */

	char token[TOKEN_LENGTH + 1]; /* empty once the brain may no longer act */
	struct think think;
	struct conn *brain; /* set while the brain has `request` to answer */
	int64_t request;
	struct timer *patience;

	bool over; /* it ends once its commands have */
	struct turn_ended ended;
};

/* Cancels the turn, if there is one. */
void turn_stop(struct session *session);

/* Ends the turn if it is over and its commands have ended. */
void turn_settle(struct session *session);

/* Whether the session's turn is one in which the brain may use this tool. */
bool turn_allows_tool(const struct session *session, const char *tool, struct err *err);

/* Gives the model words of the user's: before its next step, or with no turn open, at the start of the next. */
void turn_pass_on(struct session *session, const char *text);

void turn_count_changes(struct session *session, const struct changes *changes);
void turn_count_undone(struct session *session, const struct undo_report *report); /* of one step */
void turn_count_unasked(struct session *session, struct cap_list caps);
