/* What the requests of waldo-journal share. Each answers its call, or fails and leaves that to main. */
#pragma once

#include "confined/undo/choose.h"
#include "proto/conn.h"

struct worker {
	struct loop *loop;
	struct conn *conn;
	struct call *call;
	struct journal_limits limits;
	struct atlas atlas;
	struct arena arena;
	bool closed;
};

/* Waits for a slow reader, so the journal's lock should not be held. False once nobody listens. */
bool worker_emit(struct worker *worker, struct message event);

/* For good. */
bool worker_confine(struct strs read, struct strs write, struct arena *arena, struct err *err);

/* To the journals that are open, and to reading `roots`, which with `writes` may be changed too. */
bool journal_confine(struct journal *journal, struct strs roots, bool writes, struct err *err);

/* For work on every journal: ends the scans that died, which takes their workspaces, and then
 * confines itself to the journals. */
bool worker_confine_all(const struct worker *worker, struct strs *folders, struct err *err);

bool serve_history(struct worker *worker, struct err *err);
bool serve_diff(struct worker *worker, struct err *err);
bool serve_undo(struct worker *worker, struct err *err);
bool serve_redo(struct worker *worker, struct err *err);
bool serve_snapshot(struct worker *worker, struct err *err);
bool serve_purge(struct worker *worker, struct err *err);
bool serve_identify(struct worker *worker, struct err *err);
bool serve_prune(struct worker *worker, struct err *err);
bool serve_mask_check(struct worker *worker, struct err *err);

#define WORKER_READ(worker, type, out, err) \
	MSG_READ((worker)->call->frame.message, type, out, &(worker)->call->arena, err)
