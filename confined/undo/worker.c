#include "confined/undo/worker.h"

#include "common/os/charset.h"
#include "common/os/confine.h"
#include "journal/scan/scan.h"

bool worker_emit(struct worker *worker, struct message event)
{
	call_emit(worker->call, event);
	while (!worker->closed && !worker->call->cancelled && conn_congested(worker->conn))
		loop_once(worker->loop);
	return !worker->closed && !worker->call->cancelled;
}

bool worker_confine(const struct worker *worker, struct strs read, struct strs write, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	struct self_limits limits = {.network = SELF_NETWORK_NONE, .moves = true, .attributes = true};
	struct strs converters = charset_folders();

	FOR_EACH (root, read)
		strs_add(&arena, &limits.read, *root);
	FOR_EACH (folder, converters)
		strs_add(&arena, &limits.read, *folder);
	strs_add(&arena, &limits.write, worker->atlas.journals);
	FOR_EACH (root, write)
		strs_add(&arena, &limits.write, *root);
	return confine_self(&limits, err);
}

bool worker_confine_all(const struct worker *worker, struct strs *folders, struct err *err)
{
	*folders = journals_list(worker->atlas.journals, &worker->call->arena);
	FOR_EACH (folder, *folders) {
		OWNED(store) struct store *store = store_open(*folder, NULL, worker->limits, err);

		if (store && store_lock(store, err))
			scan_catch_up(store, CATCH_UP_DEAD);
	}
	return worker_confine(worker, (struct strs){0}, (struct strs){0}, err);
}
