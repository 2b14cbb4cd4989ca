#include "hands/places/outside.h"

#include "common/os/ipc.h"
#include "common/os/log.h"
#include "common/text.h"
#include "hands/sandbox/sandbox.h"
#include "hands/session/store.h"

void outside_tell_move(struct hands *hands, const struct known_place *place)
{
	OWNED(buf) struct buf text = {0};

	buf_puts(&text, "The workspace has moved to ");
	text_quote(&text, place->path);
	buf_puts(&text, ". Earlier messages name its files by the path that it had then.");
	store_note_workspace(hands, place->name, buf_text(&text));
}

void outside_hand_over(struct hands *hands, const char *from, const char *to, int64_t since)
{
	store_hand_over(hands, from, to, since);
}

struct strs outside_workspaces(struct hands *hands, struct arena *arena)
{
	return store_workspaces(hands, arena);
}

/* On a loop of its own, so that nothing else of hands runs meanwhile. */
static bool ask(struct hands *hands, struct strs journals, struct identified *found, struct arena *arena,
                struct err *err)
{
	static const struct conn_ops ops = {0};
	os_handle ends[2];

	if (!ipc_pair(ends, err))
		return false;

	struct loop *loop = loop_new();
	struct conn *worker = conn_new(loop, ends[0], &ops, NULL);

	conn_notify(worker, MSG(journal_limits, .home = hands->paths.home));

	bool answered = sandbox_service(hands->sandbox,
	                                STRS(paths_program(&hands->paths, "waldo-journal", arena), hands->journals),
	                                ends[1], err) &&
	                CONN_CALL(worker, MSG(identify, journals), identified, found, arena, err);

	conn_free(worker);
	loop_free(loop);
	return answered;
}

struct known_place_list outside_identify(struct hands *hands, struct strs journals, struct arena *arena)
{
	struct identified found;
	struct err err;

	if (ask(hands, journals, &found, arena, &err))
		return found.places;
	log_line("hands", "cannot tell whose some journals are: %s", err.text);
	return (struct known_place_list){0};
}
