/* The request diff. */
#include "common/os/paths.h"
#include "confined/undo/differ.h"
#include "rules/lists.h"

#define EVENT_MAX_BYTES (4 * MIB)
#define MAX_LISTED 1000

static void differ_release(struct differ *differ)
{
	taken_back_release(&differ->taken);
	buf_release(&differ->text);
	arena_release(&differ->scratch);
	cursor_release(&differ->live);
	tree_release(&differ->later);
	span_release(&differ->span);
	journal_release(&differ->journal);
}

/* Events end with a line, unless one line is longer than an event may be. */
void differ_flush(struct differ *differ, size_t at_least)
{
	struct bytes rest = buf_bytes(&differ->text);

	while (rest.n >= at_least && !differ->unheard) {
		size_t n = rest.n < EVENT_BYTES ? rest.n : EVENT_BYTES;

		while (n < rest.n && n < EVENT_MAX_BYTES && rest.at[n - 1] != '\n')
			n++;
		differ->unheard = !worker_emit(differ->worker, MSG(diff_text, .text = {rest.at, n}));
		rest = (struct bytes){rest.at + n, rest.n - n};
	}
	buf_drop(&differ->text, differ->text.n - rest.n);
}

const char *differ_name(struct differ *differ, const char *path)
{
	OWNED(buf) struct buf name = {0};
	const char *base = differ->journal.scope;

	for (; base && !path_within(path, base); base = path_parent(base, &differ->scratch))
		buf_puts(&name, "../");
	path += base ? strlen(base) : 0;
	buf_puts(&name, *path == '/' ? path + 1 : *path ? path : ".");
	return arena_text(&differ->scratch, buf_text(&name));
}

void differ_note_unknown(struct differ *differ, const char *path)
{
	struct arena *arena = &differ->journal.arena;

	if (differ->info.unknown.n < MAX_LISTED)
		strs_add(arena, &differ->info.unknown, arena_text(arena, path));
}

static void add_effect(struct differ *differ, const struct effect *effect)
{
	const struct file_effect *file = &effect->file;
	struct patch_side before = {differ_name(differ, file->from ? file->from : file->path)};
	struct patch_side after = {differ_name(differ, file->path)};

	if (file->from && file->folder)
		differ_add_folder_move(differ, effect);
	else if (file->from && file->old_size >= 0 && !effect->after->object->written &&
	         !effect->after->object->restyled)
		patch_rename(before.name, after.name, &differ->text);
	else if (differ_load_sides(differ, effect, &before, &after))
		patch_file(before, after, &differ->text);
	else
		differ_note_unknown(differ, file->path);
}

/* Several steps may be each other's strays. */
static bool is_mixed(const struct differ *differ, const struct object *object)
{
	for (; object; object = object->previous) {
		if (object->contested)
			return true;
		for (const struct mention *each = object->tallies; each; each = each->earlier)
			if (each->record->flags & RECORD_UNSEEN || each->record->state.target ||
			    (differ->info.steps.n == 1 && (each->record->strays || each->record->flags & RECORD_HELD)))
				return true;
	}
	return false;
}

/* Git refuses a patch to its own files, and a build's output drowns the rest. */
static bool is_shown(const struct differ *differ, const struct effect *effect, bool all_rebuildable)
{
	const struct node *node = effect->after ? effect->after : effect->before;

	return differ->paths.n || (!effect_is_gits(effect) && (node->object->precious || all_rebuildable));
}

static void add_effects(struct differ *differ)
{
	struct effects effects = differ->span.effects;
	struct step_info counts;

	effects_sort(effects);
	effects_count(effects, &counts);
	for (size_t i = 0; i < effects.n && !differ->unheard; i++) {
		const struct effect *effect = &effects.at[i];

		if ((effect->implied && effect->file.kind != EFFECT_CHANGED) ||
		    !(effect_within(effect, differ->paths) || effect_carries(effect, differ->paths)) ||
		    is_taken_back(&differ->taken, effect))
			continue;
		if (!is_shown(differ, effect, counts.rebuildable)) {
			differ->info.hidden++;
			continue;
		}
		differ->info.files++;
		if (differ->by_file) {
			differ_flush(differ, 1);
			differ->unheard |= !worker_emit(differ->worker, MSG_OF(file_effect, &effect->file));
		}
		add_effect(differ, effect);
		if (effect->after && !effect->file.folder && is_mixed(differ, effect->after->object) &&
		    differ->info.mixed.n < MAX_LISTED)
			strs_add(&differ->journal.arena, &differ->info.mixed, effect->file.path);
		differ_flush(differ, EVENT_BYTES);
		arena_release(&differ->scratch);
	}
	differ_flush(differ, 1);
}

bool serve_diff(struct worker *worker, struct err *err)
{
	OWNED(differ) struct differ differ = {worker, .journal.atlas = &worker->atlas};
	struct journal *journal = &differ.journal;
	struct chosen chosen = {0};
	struct diff request;

	if (!WORKER_READ(worker, diff, &request, err) ||
	    !journal_find(journal, request.folder, &request.choice, worker->limits, err) ||
	    !choose_steps(journal, &request.choice, false, &chosen, err))
		return false;
	timeline_focus(journal, chosen.steps);
	if (!journal_confine(journal, steps_roots(chosen.steps, &journal->arena), false, err))
		return false;
	span_load(&differ.span, journal->store, &journal->catalog, chosen.steps);
	differ.info.damaged = differ.span.damaged;
	differ.by_file = request.by_file;
	if (request.by_file)
		taken_back_find(&differ.taken, journal, chosen.steps);
	timeline_unlock(journal);
	differ.paths = request.choice.paths;
	differ.info.workspace = journal->scope;
	for (size_t i = 0; i < chosen.steps.n && i < MAX_LISTED; i++)
		LIST_PUSH(&journal->arena, differ.info.steps)->step = chosen.steps.at[i]->step;
	FOR_EACH (record, differ.span.records)
		if (record->kind == RECORD_MOVE && !span_has(&differ.span, record))
			*LIST_PUSH(&differ.span.arena, differ.later_moves) = record;
	add_effects(&differ);
	call_reply(worker->call, MSG_OF(diff_info, &differ.info));
	return true;
}
