/* /rewind: which prompt, what going back before it would change, and what of that is to go back. */
#include <inttypes.h>

#include "cli/chat/slash.h"
#include "cli/journal/request.h"
#include "cli/terminal/layout.h"
#include "cli/terminal/report.h"
#include "client/rewind.h"
#include "common/text.h"

#define FILES_SHOWN 15
#define OBSTACLES_SHOWN 10

static bool carry_out(struct chat *chat, struct rewind_order order, struct arena *arena, struct rewind_result *result,
                      struct err *err)
{
	if (!chat_reconnect(chat, err))
		return false;
	order.session = chat->session.id;

	const struct rewind_result *outcome = rewind_wait(chat->cli->client.conn, order, arena, err);

	if (outcome)
		*result = *outcome;
	return outcome;
}

static void add_files(const struct undo_report *report, struct buf *out)
{
	size_t shown = report->files.n < FILES_SHOWN ? report->files.n : FILES_SHOWN;
	int64_t more = (int64_t)(report->files.n - shown) + report->more_files;

	for (size_t i = 0; i < shown; i++) {
		buf_puts(out, "  ");
		add_effect(out, &report->files.at[i], report->workspace);
		buf_puts(out, strs_has(report->merged, report->files.at[i].path) ? " (a later edit stays)\n" : "\n");
	}
	if (more)
		buf_printf(out, "  and %" PRId64 " more\n", more);
}

static void add_obstacles(const struct chat *chat, const struct undo_report *report, enum obstacle_kind kind,
                          int64_t count, const char *heading, struct buf *out)
{
	int64_t shown = 0;

	if (count)
		buf_printf(out, "%s%s:%s\n", chat->view.palette->yellow, heading, chat->view.palette->reset);
	FOR_EACH (obstacle, report->obstacles) {
		if (obstacle->kind != kind || shown == OBSTACLES_SHOWN)
			continue;
		buf_puts(out, "  ");
		report_path(out, obstacle->path, report->workspace, "");
		buf_puts(out, ": ");
		text_visible_line(out, bytes_of(obstacle->why));
		buf_puts(out, "\n");
		shown++;
	}
	if (count > shown)
		buf_printf(out, "  and %" PRId64 " more\n", count - shown);
}

static void add_remark(struct buf *out, const char *text)
{
	text_visible_line(out, bytes_of(text));
	buf_puts(out, "\n");
}

static void add_shortfalls(const struct chat *chat, const struct undo_report *report, struct buf *out)
{
	add_obstacles(chat, report, OBSTACLE_CONFLICT, report->conflicts, "Changed since by something else", out);
	add_obstacles(chat, report, OBSTACLE_LOST, report->lost, "These cannot be brought back", out);
	add_obstacles(chat, report, OBSTACLE_DOUBTFUL, report->doubtful, "These may be another's work, and stay", out);
	add_obstacles(chat, report, OBSTACLE_FAILED, report->failed, "These failed", out);
	if (report->rebuildable)
		buf_printf(out, "%" PRId64 " in rebuildable folders stay as they are.\n", report->rebuildable);
	FOR_EACH (damage, report->damaged)
		add_remark(out, damage->text);
	FOR_EACH (note, report->notes)
		add_remark(out, *note);
}

static void show(struct chat *chat, struct bytes text)
{
	OWNED(buf) struct buf lines = {0};

	while (text.n) {
		struct bytes line = layout_take_line(&text);

		layout_wrap(&lines, line, "", line.n && *line.at == ' ' ? "    " : "", chat->view.columns);
	}
	if (lines.n)
		chat_show(chat, buf_bytes(&lines));
}

static void show_prospect(struct chat *chat, const struct rewind_result *prospect, struct arena *arena)
{
	OWNED(buf) struct buf out = {0};

	buf_printf(&out, "This goes back over %" PRId64 " prompt%s. ", prospect->prompts,
	           prospect->prompts == 1 ? "" : "s");
	buf_puts(&out, prospect->files.files.n ? "It would undo the work since, with " : "No file would be put back");
	report_counts(&out, &prospect->files.changes);
	buf_puts(&out, prospect->files.files.n ? ":\n" : ".\n");
	add_files(&prospect->files, &out);
	add_shortfalls(chat, &prospect->files, &out);
	FOR_EACH (job, prospect->jobs)
		buf_printf(&out, "It stops %s\n", job_label(job, arena));
	buf_printf(&out, "%sWhat was sent over the network, or done unconfined, stays done.%s\n",
	           chat->view.palette->dim, chat->view.palette->reset);
	show(chat, buf_bytes(&out));
}

static void show_outcome(struct chat *chat, const struct rewind_result *result)
{
	OWNED(buf) struct buf out = {0};

	if (result->files.applied) {
		buf_puts(&out, result->files.files.n ? "The files are back: " : "No file needed changing");
		report_counts(&out, &result->files.changes);
		buf_puts(&out, result->files.files.n ? ". `/redo` takes that back.\n" : ".\n");
	}
	add_shortfalls(chat, &result->files, &out);
	show(chat, buf_bytes(&out));
}

static bool can_force(const struct undo_report *report)
{
	FOR_EACH (obstacle, report->obstacles)
		if (obstacle->kind == OBSTACLE_CONFLICT && obstacle->firm)
			return false;
	return report->conflicts;
}

static void offer_way(struct picker *picker, struct arena *arena, const char *label, const char *detail,
                      struct rewind_order order)
{
	struct rewind_order *kept = arena_alloc(arena, sizeof(*kept));

	*kept = order;
	offers_add(arena, &picker->all, label, detail, kept);
}

/* Conflicts are skipped only if some were shown. A job may change files until it is stopped. */
static void offer_ways(const struct rewind_result *prospect, struct picker *picker, struct arena *arena)
{
	const struct undo_report *files = &prospect->files;
	int64_t turn = prospect->prompt.turn;
	bool skips = files->conflicts, has_files = files->files.n || prospect->jobs.n;
	const char *but = skips ? "but for those changed since" : NULL;

	if (has_files)
		offer_way(picker, arena, "Conversation and files", but,
		          (struct rewind_order){.turn = turn, .skip_conflicts = skips});
	offer_way(picker, arena, "Conversation only", NULL, (struct rewind_order){.turn = turn, .keep_files = true});
	if (has_files)
		offer_way(picker, arena, "Files only", but,
		          (struct rewind_order){.turn = turn, .keep_conversation = true, .skip_conflicts = skips});
	if (can_force(files))
		offer_way(picker, arena, "Conversation and files, by force", "/redo brings back what it overwrites",
		          (struct rewind_order){.turn = turn, .force = true});
	offers_add(arena, &picker->all, "Nothing", NULL, NULL);
}

static const char *as_typed(const struct prompt_info *prompt, struct arena *arena)
{
	return arena_format(arena, "%s%s", view_mark_of(prompt->kind), prompt->text ?: "");
}

static bool go_back(struct chat *chat, int64_t turn, struct arena *arena, struct err *err)
{
	OWNED(picker) struct picker picker = {"Take back what?"};
	struct rewind_result result;

	if (!carry_out(chat, (struct rewind_order){.turn = turn, .dry_run = true, .skip_conflicts = true}, arena,
	               &result, err))
		return false;
	show_prospect(chat, &result, arena);
	offer_ways(&result, &picker, arena);

	const struct offer *taken = chat_pick(chat, &picker);

	if (!taken || !taken->value) {
		chat_say(chat, "Nothing was taken back.");
		return true;
	}
	if (!carry_out(chat, *(const struct rewind_order *)taken->value, arena, &result, err))
		return false;
	show_outcome(chat, &result);
	if (result.branch)
		queue_put_back(chat, as_typed(&result.prompt, arena));
	return !result.refused || err_set(err, ERR_CONFLICT, "the conversation stays as it is; /rewind looks again");
}

bool slash_rewind(struct chat *chat, UNUSED const char *rest, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(picker) struct picker picker = {"Go back to before which prompt?"};
	struct prompt_listing listing = {0};

	if (chat->used && !CHAT_ASK(chat, MSG(prompts, chat->session.id), prompt_listing, &listing, &arena, err))
		return false;
	for (size_t back = 1; back <= listing.prompts.n; back++) {
		const struct prompt_info *prompt = &listing.prompts.at[listing.prompts.n - back];

		offers_add(&arena, &picker.all, as_typed(prompt, &arena),
		           back == 1 ? "the last" : arena_format(&arena, "%zu back", back), prompt);
	}
	if (!picker.all.n)
		return err_set(err, ERR_NOT_FOUND, "there is no earlier prompt to go back to");

	const struct offer *taken = chat_pick(chat, &picker);

	return !taken || go_back(chat, ((const struct prompt_info *)taken->value)->turn, &arena, err);
}
