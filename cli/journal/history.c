/* waldo history, history purge, snapshot and adopt. */
#include <inttypes.h>

#include "cli/journal/request.h"
#include "cli/terminal/print.h"
#include "cli/terminal/report.h"
#include "cli/terminal/table.h"
#include "common/json.h"
#include "common/text.h"

#define DEFAULT_LIMIT 30
#define FILES_OF_MANY 3
#define FILES_OF_ONE 10000
#define COMMAND_WIDTH 100

struct listing {
	struct cli *cli;
	struct history request;
	struct journal_info journal; /* the one being listed */
	size_t snapshots_shown;
	int64_t journals, steps, damaged;
};

static void show_snapshots(struct listing *listing, int64_t until)
{
	const struct palette *palette = palette_for(OS_STDOUT);
	struct snapshot_info_list snapshots = listing->journal.snapshots;
	struct arena *arena = &listing->cli->arena;

	while (listing->snapshots_shown < snapshots.n && snapshots.at[listing->snapshots_shown].time <= until) {
		const struct snapshot_info *snapshot = &snapshots.at[listing->snapshots_shown++];

		print(OS_STDOUT, "%6s  %s%-12s%s snapshot %s%s%s\n", "-", palette->dim,
		      text_age_cell(arena, snapshot->time), palette->reset, palette->cyan,
		      text_cell(arena, snapshot->name), palette->reset);
	}
}

static void end_journal(struct listing *listing)
{
	OWNED(buf) struct buf line = {0};
	const struct journal_info *journal = &listing->journal;

	if (!journal->workspace || listing->request.path || listing->request.step)
		return;
	show_snapshots(listing, INT64_MAX);
	if (listing->steps < journal->steps && listing->steps == listing->request.limit)
		buf_printf(&line, "The last %" PRId64 " of %" PRId64 " steps; --limit 0 shows all. ", listing->steps,
		           journal->steps);
	buf_puts(&line, journal->steps ? "The journal holds " : "No steps. The journal holds ");
	text_size(&line, journal->bytes);
	buf_puts(&line, " of at most ");
	text_size(&line, journal->max_bytes);
	print(OS_STDOUT, "%s%s.%s\n", palette_for(OS_STDOUT)->dim, buf_text(&line), palette_for(OS_STDOUT)->reset);
}

static void add_marks(struct buf *out, const struct step_info *step)
{
	const struct {
		bool holds;
		const char *text;
	} marks[] = {
	        {!step->ended, "running"},          {step->undone, step->partly ? "partly undone" : "undone"},
	        {step->interrupted, "interrupted"}, {step->failed, "incomplete"},
	        {step->rebuildable, "rebuildable"}, {step->lossy, "not all saved"},
	        {step->damage, "damaged"},
	};

	for (size_t i = 0; i < countof(marks); i++)
		if (marks[i].holds)
			buf_printf(out, " [%s]", marks[i].text);
	if (step->beyond_undo) {
		buf_puts(out, " [cannot be undone: ");
		text_visible_line(out, bytes_of(step->beyond_undo));
		buf_puts(out, "]");
	}
}

static void add_sizes(struct buf *out, const struct file_effect *file)
{
	const int64_t sizes[] = {file->old_size, file->new_size};

	for (size_t i = 0; i < countof(sizes); i++) {
		if (sizes[i] >= 0) {
			buf_puts(out, i && sizes[0] >= 0 ? " -> " : "  ");
			text_size(out, sizes[i]);
		}
	}
}

static void show_step(struct listing *listing, const struct history_step *entry)
{
	OWNED(buf) struct buf out = {0};
	const struct palette *palette = palette_for(OS_STDOUT);
	const struct step_info *step = &entry->info;
	bool in_detail = listing->request.path || listing->request.step;

	if (!in_detail)
		show_snapshots(listing, step->started);
	buf_printf(&out, "%s%6" PRId64 "%s  %s%-12s%s ", palette->bold, step->step, palette->reset, palette->dim,
	           text_age_cell(&listing->cli->arena, step->started), palette->reset);
	add_command(&out, step, listing->request.step ? SIZE_MAX : COMMAND_WIDTH);
	buf_puts(&out, palette->yellow);
	add_marks(&out, step);
	if (step->kind == STEP_COMMAND && !str_eq(entry->workspace, listing->journal.workspace))
		buf_printf(&out, " [from %s]", text_cell(&listing->cli->arena, entry->workspace));
	buf_printf(&out, "%s\n", palette->reset);
	FOR_EACH (file, entry->files) {
		buf_puts(&out, "          ");
		add_effect(&out, file, listing->journal.workspace);
		if (in_detail)
			add_sizes(&out, file);
		buf_puts(&out, "\n");
	}
	if (entry->more_files) {
		buf_printf(&out, "          and %" PRId64 " more; in all ", entry->more_files);
		report_counts(&out, &(struct changes){
		                            .added = step->added, .changed = step->changed, .removed = step->removed});
		buf_puts(&out, "\n");
	}
	print_bytes(OS_STDOUT, buf_bytes(&out));
}

static void print_step_json(const struct history_step *entry)
{
	OWNED(json) json_t *whole = message_to_json(MSG_OF(history_step, entry));
	json_t *step = json_incref(json_object_get(whole, "info"));

	json_object_del(whole, "info");
	json_object_update(step, whole);
	print_json(step);
}

static void on_journal(struct listing *listing, const struct journal_info *journal)
{
	bool plain = !cli_has(listing->cli, "json");

	if (plain)
		end_journal(listing);
	MSG_COPY(journal_info, &listing->journal, journal, &listing->cli->arena);
	if (plain && (listing->request.all || !str_eq(listing->journal.workspace, listing->request.folder)))
		print(OS_STDOUT, "%sWorkspace %s\n", listing->journals ? "\n" : "",
		      text_cell(&listing->cli->arena, listing->journal.workspace));
	listing->journals++;
	listing->steps = 0;
	listing->snapshots_shown = 0;
}

static void on_event(void *arg, const struct client_event *event)
{
	const struct history_step *entry = event->history_step;
	struct listing *listing = arg;

	if (event->journal_info)
		on_journal(listing, event->journal_info);
	if (!entry)
		return;
	listing->steps++;
	if (cli_has(listing->cli, "json"))
		print_step_json(entry);
	else
		show_step(listing, entry);
	if (entry->info.damage) {
		complain("%s", entry->info.damage);
		listing->damaged++;
	}
}

static bool read_request(struct cli *cli, struct history *request, struct err *err)
{
	struct step_choice choice = {0};

	*request =
	        (struct history){.folder = cli_workspace(cli, err), .all = cli_has(cli, "all"), .limit = DEFAULT_LIMIT};
	if (!request->folder || !cli_number(cli, "limit", INT64_MAX, &request->limit, err) ||
	    (cli->operands.n && !choice_add(cli, request->folder, cli->operands.at[0], &choice, err)))
		return false;
	request->step = choice.steps.n ? choice.steps.at[0].step : 0;
	request->path = choice.paths.n ? choice.paths.at[0] : NULL;
	request->max_files = request->step || cli_has(cli, "json") ? FILES_OF_ONE : FILES_OF_MANY;
	return true;
}

int cmd_history(struct cli *cli)
{
	struct listing listing = {cli};
	struct err err;

	if (!read_request(cli, &listing.request, &err))
		return cli_misuse_if(cli, ERR_INVALID, &err);
	if (!client_ask(&cli->client, MSG_OF(history, &listing.request),
	                (struct awaited){.event = on_event, .arg = &listing}, &err))
		return cli_fail(&err);
	if (listing.damaged && listing.request.step)
		return EXIT_FAILED;
	if (cli_has(cli, "json"))
		return EXIT_DONE;
	end_journal(&listing);
	if (!listing.journals || (listing.request.path && !listing.request.all && !listing.steps))
		complain("no changes are recorded%s%s", listing.request.all ? "" : " for ",
		         listing.request.all    ? ""
		         : listing.request.path ? listing.request.path
		                                : listing.request.folder);
	return EXIT_DONE;
}

int cmd_history_purge(struct cli *cli)
{
	OWNED(buf) struct buf line = {0};
	struct err err;
	struct purge request = {cli_workspace(cli, &err), cli_has(cli, "all"), cli_has(cli, "rebuildable")};
	struct step_choice choice = {0};
	struct freed freed;

	if (!request.folder || !cli_number(cli, "older-than", INT32_MAX, &request.older_than_days, &err) ||
	    !choice_read(cli, request.folder, &choice, &err))
		return cli_misuse_if(cli, ERR_INVALID, &err);
	if (choice.paths.n)
		return cli_misuse(cli,
		                  "name steps by their numbers; `waldo history PATH` lists those that changed a path");
	request.steps = choice.steps;
	if (!CLI_ASK(cli, MSG_OF(purge, &request), freed, &freed, &err))
		return cli_fail(&err);
	if (cli_has(cli, "json")) {
		print_json(message_to_json(MSG_OF(freed, &freed)));
		return EXIT_DONE;
	}
	if (request.steps.n)
		buf_puts(&line, "Freed ");
	else
		buf_printf(&line, "Dropped %" PRId64 " step%s and freed ", freed.steps, freed.steps == 1 ? "" : "s");
	text_size(&line, freed.bytes);
	buf_puts(&line, "; ");
	text_size(&line, freed.kept_bytes);
	print(OS_STDOUT, "%s is kept.\n", buf_text(&line));
	return EXIT_DONE;
}

int cmd_snapshot(struct cli *cli)
{
	OWNED(buf) struct buf name = {0};
	struct err err;
	struct snapshot request = {cli_workspace(cli, &err), cli->operands.at[0]};
	struct snapshot_info snapshot;

	if (!request.folder || !CLI_ASK(cli, MSG_OF(snapshot, &request), snapshot_info, &snapshot, &err))
		return cli_misuse_if(cli, ERR_INVALID, &err);
	text_quote(&name, request.name);
	if (cli_has(cli, "json"))
		print_json(message_to_json(MSG_OF(snapshot_info, &snapshot)));
	else
		print(OS_STDOUT, "Marked. `waldo undo --to %s` takes back what waldo does from here on.\n",
		      buf_text(&name));
	return EXIT_DONE;
}

int cmd_adopt(struct cli *cli)
{
	struct err err;
	struct adopt request = {cli_workspace(cli, &err)};

	if (!request.folder || !(request.from = path_resolve(NULL, cli->operands.at[0], &cli->arena, &err)) ||
	    !cli_tell(cli, MSG_OF(adopt, &request), &err))
		return cli_misuse_if(cli, ERR_INVALID, &err);
	print(OS_STDOUT, "%s now has the steps, conversations and grants of %s.\n",
	      text_cell(&cli->arena, request.folder), text_cell(&cli->arena, request.from));
	return EXIT_DONE;
}
