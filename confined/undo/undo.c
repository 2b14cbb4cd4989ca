/* The requests undo and redo. Both take back some steps, and are a step themselves: a redo takes
 * back an undo, and an interrupted one goes on by taking back its own work along with the rest. */
#include <inttypes.h>

#include "common/os/file.h"
#include "common/os/paths.h"
#include "common/text.h"
#include "confined/undo/plan.h"
#include "confined/undo/worker.h"
#include "rules/lists.h"

#define REPORT_MAX_STEPS 200
#define TOLD_MAX_ITEMS 10

struct reversal {
	struct worker *worker;
	struct journal journal;
	struct undo request;
	struct chosen chosen;
	struct step_info step;    /* the one that this makes, or goes on with */
	struct step_set commands; /* those that it concerns in the end */
	bool retried;
	struct undo_report report;
};

static void reversal_release(struct reversal *reversal)
{
	journal_release(&reversal->journal);
}

static void collect_commands(struct reversal *reversal, struct step_info *step, struct table *seen)
{
	if (!step || table_get(seen, step->step, NULL))
		return;
	table_set(seen, step->step, NULL, step);
	if (step->kind == STEP_COMMAND && step_changed_files(step))
		*LIST_PUSH(&reversal->journal.arena, reversal->commands) = step;
	FOR_EACH (ref, step->reverts)
		collect_commands(reversal, catalog_find(&reversal->journal.catalog, ref->step), seen);
}

static void describe(struct reversal *reversal)
{
	OWNED(table) struct table seen = {0};
	struct undo_report *report = &reversal->report;
	struct arena *arena = &reversal->journal.arena;

	report->workspace = reversal->journal.scope;
	report->kind = reversal->step.kind;
	report->notes = reversal->chosen.notes;
	FOR_EACH (step, reversal->chosen.steps)
		collect_commands(reversal, *step, &seen);
	report->step_count = (int64_t)reversal->commands.n;
	for (size_t i = 0; i < reversal->commands.n && i < REPORT_MAX_STEPS; i++)
		*LIST_PUSH(arena, report->steps) = *reversal->commands.at[i];
	FOR_EACH (step, reversal->chosen.steps) {
		if ((*step)->beyond_undo && report->notes.n < TOLD_MAX_ITEMS)
			strs_add(arena, &report->notes,
			         arena_format(arena, "step %" PRId64 " may have had effects that undo cannot reach: %s",
			                      (*step)->step, (*step)->beyond_undo));
		if ((*step)->lossy && report->notes.n < TOLD_MAX_ITEMS)
			strs_add(arena, &report->notes,
			         arena_format(arena,
			                      "step %" PRId64 " changed files that were not saved, or have been purged",
			                      (*step)->step));
	}
}

static void begin_step(struct reversal *reversal, enum step_kind kind)
{
	struct arena *arena = &reversal->journal.arena;

	timeline_focus(&reversal->journal, reversal->chosen.steps);
	reversal->step = (struct step_info){.kind = kind,
	                                    .roots = steps_roots(reversal->chosen.steps, arena),
	                                    .only = reversal->request.choice.paths};
	FOR_EACH (step, reversal->chosen.steps)
		LIST_PUSH(arena, reversal->step.reverts)->step = (*step)->step;
}

static bool resume(struct reversal *reversal, struct step_info *interrupted, struct err *err)
{
	struct arena *arena = &reversal->journal.arena;

	FOR_EACH (ref, interrupted->reverts) {
		struct step_info *step = catalog_find(&reversal->journal.catalog, ref->step);

		if (!step)
			return err_set(err, ERR_CONFLICT,
			               "step %" PRId64
			               " was interrupted, and what it was taking back is no longer kept; "
			               "`waldo undo %" PRId64 "` takes back its own work",
			               interrupted->step, interrupted->step);
		*LIST_PUSH(arena, reversal->chosen.steps) = step;
	}
	*LIST_PUSH(arena, reversal->chosen.steps) = interrupted;
	timeline_focus(&reversal->journal, reversal->chosen.steps);
	reversal->step = *interrupted;
	reversal->report.resumed = true;
	reversal->request.force |= interrupted->forced;
	reversal->request.skip_conflicts |= interrupted->skipped;
	reversal->request.keep_times |= interrupted->kept_times;
	return true;
}

static bool names_step(const struct step_choice *choice, const struct step_info *step)
{
	return choice->steps.n == 1 && choice->steps.at[0].step == step->step;
}

/* The steps are given, by their numbers or their turn, and were not looked for. */
static bool is_explicit(const struct step_choice *choice)
{
	return choice->steps.n || choice->to_turn;
}

static bool is_chosen(const struct reversal *reversal, int64_t number)
{
	FOR_EACH (step, reversal->chosen.steps)
		if ((*step)->step == number)
			return true;
	return false;
}

/* What an undo of single paths, or one that failed or skipped some, took back from the chosen steps would otherwise
 * pass for somebody's later work. */
static void add_earlier_tries(struct reversal *reversal)
{
	const struct step_choice *choice = &reversal->request.choice;
	bool several = reversal->chosen.steps.n > 1, named = is_explicit(choice);

	FOR_EACH (step, reversal->journal.catalog.steps) {
		bool failed = (step->failed || (step->skipped && step->kind == STEP_UNDO && named)) && !choice->paths.n;
		bool belongs = (step->only.n ? several && step->kind == STEP_UNDO : failed) && !step->undone &&
		               !is_chosen(reversal, step->step);

		FOR_EACH (ref, step->reverts)
			belongs = belongs && is_chosen(reversal, ref->step);
		if (belongs)
			*LIST_PUSH(&reversal->journal.arena, reversal->chosen.steps) = step;
		reversal->retried |= belongs && failed;
	}
}

static bool choose(struct reversal *reversal, enum step_kind kind, struct err *err)
{
	struct journal *journal = &reversal->journal;
	struct step_choice *choice = &reversal->request.choice;
	struct step_info *interrupted = choose_interrupted(journal, choice);

	/* Rolling back an interrupted undo brings its steps back, whichever command asks for it. */
	if (interrupted && interrupted->kind == STEP_UNDO && names_step(choice, interrupted))
		kind = STEP_REDO;

	struct step_info *undo = kind == STEP_REDO ? choose_redo(journal, choice, err) : NULL;

	if (interrupted && !(kind == STEP_REDO ? interrupted == undo : names_step(choice, interrupted)))
		return resume(reversal, interrupted, err);
	if (kind == STEP_REDO && !undo)
		return false;
	if (kind == STEP_REDO)
		*LIST_PUSH(&journal->arena, reversal->chosen.steps) = undo;
	else if (!choose_steps(journal, choice, true, &reversal->chosen, err))
		return false;
	FOR_EACH (step, reversal->chosen.steps)
		if (choice->steps.n && (*step)->undone && !(*step)->partly && !reversal->request.force)
			return err_set(err, ERR_CONFLICT,
			               "step %" PRId64 " is undone already; `waldo redo` brings it back",
			               (*step)->step);
	add_earlier_tries(reversal);
	begin_step(reversal, kind);
	return true;
}

static bool covers_all(struct effects effects, struct strs paths)
{
	FOR_EACH (effect, effects)
		if (!effect->implied && !effect_within(effect, paths))
			return false;
	return true;
}

static bool carry_out(struct reversal *reversal, struct undo_plan *plan, struct err *err)
{
	OWNED(actor) struct actor actor = {0};
	struct journal *journal = &reversal->journal;
	struct writer *writer = &actor.recorder.writer;
	struct undo_report *report = &reversal->report;

	reversal->step.kept_times = reversal->request.keep_times;
	reversal->step.forced = reversal->request.force;
	reversal->step.final |= reversal->request.final;
	reversal->step.skipped = report->conflicts || report->lost;

	/* Room is not made by age now, since the steps being taken back may be the old ones. */
	journal->store->limits.max_days = 0;
	writer_init(writer, journal->store, timeline_entry(journal, &reversal->step));
	if (!writer_start(writer, err))
		return err_context(err, "nothing was changed, since the undo itself cannot be recorded");
	plan_apply(plan, &actor, &journal->arena, report);
	timeline_update_holders(journal, &writer->info);
	writer->info.failed = report->failed > 0;
	if (covers_all(plan->span->effects, writer->info.only))
		writer->info.only = (struct strs){0};

	struct changes made = writer_finish(writer, NULL);

	if (report->failed)
		plan_report_files(plan, &journal->arena, report);
	report->applied = made.step != 0;
	report->changes.step = timeline_number(journal, made.step);
	report->changes.held_bytes = made.held_bytes;
	report->changes.lossy = made.lossy;
	report->changes.journal_bytes = made.journal_bytes;
	timeline_catch_up(journal);
	return true;
}

static void add_files(struct buf *text, const struct undo_report *report)
{
	for (size_t i = 0; i < report->files.n && i < TOLD_MAX_ITEMS; i++) {
		buf_puts(text, i ? ", " : " Files affected: ");
		text_quote(text, report->files.at[i].path);
	}
	if (report->files.n)
		buf_puts(text, report->files.n > TOLD_MAX_ITEMS ? " and more." : ".");
}

static bool is_partial(const struct reversal *reversal)
{
	return reversal->step.only.n || reversal->step.skipped || reversal->report.failed || reversal->report.damaged.n;
}

static void tell_session(struct reversal *reversal, const struct step_choice *whose)
{
	OWNED(buf) struct buf text = {0};
	size_t count = 0;

	buf_printf(&text, "The user %s %sfile changes of",
	           reversal->step.kind == STEP_REDO ? "restored (redo)" : "undid",
	           is_partial(reversal) ? "some of the " : "the ");
	FOR_EACH (step, reversal->commands) {
		if (!is_sessions(*step, whose) || count++ >= TOLD_MAX_ITEMS)
			continue;
		buf_puts(&text, count > 1 ? ", `" : " `");
		text_quote_argv(&text, (*step)->argv);
		buf_puts(&text, "`");
	}
	if (count > TOLD_MAX_ITEMS)
		buf_printf(&text, " and %zu more commands", count - TOLD_MAX_ITEMS);
	buf_puts(&text, ".");
	add_files(&text, &reversal->report);
	call_emit(reversal->worker->call, MSG(undone, .session = whose->session_id, .text = buf_text(&text)));
}

static void tell_sessions(struct reversal *reversal)
{
	OWNED(table) struct table told = {0};
	const struct step_choice *choice = &reversal->request.choice;

	if (choice->ancestors.n && choice->session_id && reversal->commands.n) {
		table_set(&told, 0, choice->session_id, reversal);
		tell_session(reversal, choice);
	}
	FOR_EACH (step, reversal->commands) {
		if (!(*step)->session || table_get(&told, 0, (*step)->session))
			continue;
		table_set(&told, 0, (*step)->session, *step);
		tell_session(reversal, &(struct step_choice){.session_id = (*step)->session});
	}
}

/* With the workspace gone, the steps would seem to need no undoing. */
static bool expect_workspace(const char *workspace, struct effects effects, struct strs paths, struct err *err)
{
	bool needed = false;

	if (file_info(workspace).kind != FILE_MISSING)
		return true;
	FOR_EACH (effect, effects) {
		const struct file_effect *file = &effect->file;

		if (path_within(workspace, file->from ? file->from : file->path))
			return true;
		needed |= effect_within(effect, paths) && effect_within(effect, STRS(workspace));
	}
	return !needed ||
	       err_set(err, ERR_CONFLICT,
	               "nothing was changed, since the workspace %s is no longer there; if it has moved, run `waldo adopt` with that path where it is now, or else make an empty folder of that name",
	               workspace);
}

static bool expect_paths(const struct reversal *reversal, struct effects effects, struct err *err)
{
	const struct step_choice *choice = &reversal->request.choice;
	bool carried = false;

	if (!is_explicit(choice) || !choice->paths.n || reversal->report.resumed)
		return true;
	FOR_EACH (effect, effects) {
		if (effect_within(effect, choice->paths))
			return true;
		carried |= effect_carries(effect, choice->paths);
	}
	return err_set(err, ERR_NOT_FOUND, "nothing to undo at %s; %s", choice->paths.at[0],
	               carried ? "a folder above it was moved, so name that folder"
	                       : "`waldo history STEP` lists a step's files");
}

/* With obstacles and nothing else, there is nothing to record: the steps are not undone. */
static bool is_worth_doing(const struct reversal *reversal)
{
	const struct undo_report *report = &reversal->report;

	if (reversal->request.dry_run || !reversal->chosen.steps.n ||
	    (report->conflicts && !reversal->request.skip_conflicts))
		return false;
	return report->files.n || report->resumed ||
	       (report->damaged.n ? reversal->request.force : !(report->conflicts || report->lost || report->failed));
}

/* Landlock asks a folder whether an entry of it may be made or removed, so to restore a root itself takes the one
 * above. */
static struct strs folders_to_write(const struct reversal *reversal, struct arena *arena)
{
	struct strs folders = {0};
	bool at_root = false;

	FOR_EACH (step, reversal->chosen.steps)
		at_root |= (*step)->at_root || (*step)->interrupted;
	FOR_EACH (root, reversal->step.roots) {
		const char *folder = *root;

		if (at_root && !str_eq(folder, reversal->journal.store->workspace))
			folder = path_parent(folder, arena) ?: folder;
		while (file_info(folder).kind != FILE_FOLDER && path_parent(folder, arena))
			folder = path_parent(folder, arena);
		strs_add(arena, &folders, folder);
	}
	return folders;
}

static bool reverse(struct reversal *reversal, enum step_kind kind, struct err *err)
{
	OWNED(span) struct span span = {0};
	OWNED(plan) struct undo_plan plan = {&span, .hands = reversal->worker->conn};
	struct worker *worker = reversal->worker;
	struct journal *journal = &reversal->journal;
	const struct undo *request = &reversal->request;
	struct undo_report *report = &reversal->report;

	journal->atlas = &worker->atlas;
	journal->cuts_scans = !request->dry_run;
	if (!journal_find(journal, request->folder, &request->choice, worker->limits, err) ||
	    !choose(reversal, kind, err) ||
	    !journal_confine(journal,
	                     request->dry_run ? reversal->step.roots : folders_to_write(reversal, &journal->arena),
	                     !request->dry_run, err))
		return false;
	span_load(&span, journal->store, &journal->catalog, reversal->chosen.steps);
	report->damaged = span.damaged;
	describe(reversal);
	plan.paths = reversal->step.only;
	if (reversal->chosen.steps.n == 1)
		plan.done = paths_undone(journal, reversal->chosen.steps.at[0]);
	plan.force = request->force;
	plan.keep_times = request->keep_times;
	plan.resumed = report->resumed || reversal->retried;
	plan_make(&plan);
	if ((!span.damaged.n && !expect_paths(reversal, span.effects, err)) ||
	    (!request->skip_conflicts && !expect_workspace(journal->workspace, span.effects, plan.paths, err)))
		return false;
	plan_report_obstacles(&plan, &journal->arena, report);
	plan_report_files(&plan, &journal->arena, report);
	if (is_worth_doing(reversal) && !carry_out(reversal, &plan, err))
		return false;
	timeline_unlock(journal);
	if (report->applied)
		tell_sessions(reversal);
	call_reply(worker->call, MSG_OF(undo_report, report));
	return true;
}

bool serve_undo(struct worker *worker, struct err *err)
{
	OWNED(reversal) struct reversal reversal = {worker};

	return WORKER_READ(worker, undo, &reversal.request, err) && reverse(&reversal, STEP_UNDO, err);
}

bool serve_redo(struct worker *worker, struct err *err)
{
	OWNED(reversal) struct reversal reversal = {worker};
	struct redo redo;

	if (!WORKER_READ(worker, redo, &redo, err))
		return false;
	reversal.request = (struct undo){.folder = redo.folder,
	                                 .choice.steps = {&(struct step_ref){redo.step}, redo.step != 0},
	                                 .choice.session_id = redo.session_id,
	                                 .choice.ancestors = redo.ancestors,
	                                 .dry_run = redo.dry_run,
	                                 .force = redo.force,
	                                 .skip_conflicts = redo.skip_conflicts,
	                                 .keep_times = redo.keep_times};
	return reverse(&reversal, STEP_REDO, err);
}
