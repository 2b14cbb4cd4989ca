/* Takes the steps' changes out of a file that somebody has edited since, or between two of them. */
#include "common/os/paths.h"
#include "common/text.h"
#include "confined/undo/merge.h"
#include "confined/undo/plan.h"
#include "journal/store/left.h"
#include "journal/store/moves.h"
#include "journal/store/state.h"

/* A file on its way back through the steps. */
struct draft {
	const struct effect *effect; /* of the whole span */
	const char *path;            /* where the step in hand left it */
	struct bytes live, text;     /* `at` is NULL until they are needed */
	int64_t mode;
	bool absent, failed;
};

struct drafts {
	struct draft *at;
	size_t n;
};

static bool read_live(struct undo_plan *plan, struct draft *draft)
{
	struct arena *arena = &plan->span->arena;
	struct contents live;

	if (!draft->text.at && contents_of_file(&plan->live, draft->effect->file.path, arena, &live) &&
	    live.size <= PATCH_MAX_BYTES && contents_text(&live, 0, arena, &draft->live))
		draft->text = draft->live;
	return draft->text.at != NULL;
}

/* Of a large file that was appended to, only the end is known. It starts with lines that the step left alone, which
 * must be where they were, or else in just one place. */
static bool find_end(struct bytes text, const struct saved *left, struct bytes end, size_t *start)
{
	struct bytes seam = {end.at, end.n < SEAM_BYTES ? end.n : SEAM_BYTES};
	const char *at;

	*start = (size_t)left->from;
	if (!left->from || (*start + seam.n <= text.n && memcmp(text.at + *start, seam.at, seam.n) == 0))
		return true;
	if (!seam.n || !(at = text_find(text, seam)))
		return false;
	*start = (size_t)(at - text.at);
	return !text_find((struct bytes){at + 1, text.n - *start - 1}, seam);
}

static bool merge_out(struct undo_plan *plan, struct draft *draft, const struct saved *left, const struct saved *first)
{
	OWNED(arena) struct arena scratch = {0};
	OWNED(buf) struct buf merged = {0};
	struct bytes base, wanted;
	size_t start;

	if (first->contents.size > PATCH_MAX_BYTES || left->contents.size > PATCH_MAX_BYTES ||
	    !contents_text(&left->contents, left->from, &scratch, &base) ||
	    !contents_text(&first->contents, left->from, &scratch, &wanted) ||
	    !find_end(draft->text, left, base, &start))
		return false;

	struct bytes present = {draft->text.at + start, draft->text.n - start};

	buf_add(&merged, draft->text.at, start);
	if (bytes_eq(present, base))
		buf_add(&merged, wanted.at, wanted.n);
	else if (!merge_text(base, present, wanted, &merged))
		return false;
	draft->text = (struct bytes){arena_copy(&plan->span->arena, buf_text(&merged), merged.n), merged.n};
	return true;
}

static bool take_whole(struct undo_plan *plan, struct draft *draft, const struct saved *first)
{
	draft->absent = false;
	return first->contents.size <= PATCH_MAX_BYTES &&
	       contents_text(&first->contents, 0, &plan->span->arena, &draft->text);
}

/* An undo that died has no record of what it left, and nothing in the file is to be kept but a later edit. */
static bool is_unfinished(const struct undo_plan *plan, const struct draft *draft, const struct object *left)
{
	return !left->after && left->last->flags & RECORD_BY_UNDO &&
	       plan_is_older_than_end(plan, left, &intent_of(plan, draft->effect->after)->live);
}

/* A file that was only moved aside, as a backup, is not in the journal. */
static bool find_aside(struct undo_plan *plan, const struct draft *draft, const struct object *first,
                       struct arena *arena, struct saved *saved)
{
	const struct intent *aside = intent_of(plan, draft->effect->before);

	return !first->written && aside->act == ACT_MOVE_BACK && aside->live.id == first->first->state.id &&
	       tree_same_version(&plan->span->tree, &aside->live, &first->first->state) &&
	       contents_of_file(&plan->live, aside->path, arena, &saved->contents);
}

static bool step_back_text(struct undo_plan *plan, struct draft *draft, const struct object *first,
                           const struct object *left)
{
	OWNED(arena) struct arena arena = {0};
	struct span *span = plan->span;
	const struct shelves shelves = span_shelves(span, &arena);
	struct contents present = contents_of_bytes(draft->text, &arena);
	struct saved before = {0}, after = {0};
	bool known = left && left->after &&
	             ((saved_last(&shelves, left, &after) && (!after.from || left == first)) ||
	              span_version(span, &left->after->state, &arena, &after));
	const struct contents *last = left != first ? NULL : known ? &after.contents : &present;

	if (first && span_first_contents(span, first, last, &arena, &before) != SAVED_WHOLE &&
	    !find_aside(plan, draft, first, &arena, &before))
		return false;
	if (!left || draft->absent)
		return !left && draft->absent && take_whole(plan, draft, &before);
	if (!first)
		return draft->absent = known && contents_equal(&after.contents, &present);
	if (is_unfinished(plan, draft, left))
		return take_whole(plan, draft, &before);
	return contents_equal(&before.contents, &present) || (known && merge_out(plan, draft, &after, &before));
}

static bool step_back_mode(struct draft *draft, const struct object *first, const struct object *left)
{
	struct fs_state before = object_before(first), after = left && left->after ? left->after->state : before;

	if (draft->absent || draft->mode == after.mode)
		draft->mode = before.mode;
	else if (before.mode != after.mode && draft->mode != before.mode)
		return false;
	before.mode = after.mode;
	return first != left || state_same_attributes(&before, &after);
}

static const struct object *file_of(const struct node *node, bool *is_file)
{
	const struct object *object = node ? node->object : NULL;

	*is_file &= !object || (object->last && object->last->state.kind == FS_FILE);
	return object;
}

static bool was_shared(const struct object *object)
{
	for (const struct mention *tally = object ? object->tallies : NULL; tally; tally = tally->earlier)
		if (tally->record->strays || tally->record->flags & RECORD_HELD)
			return true;
	return false;
}

static bool step_back(struct undo_plan *plan, struct draft *draft, const struct effect *effect)
{
	bool is_file = true;
	const struct object *first = file_of(effect->before, &is_file), *left = file_of(effect->after, &is_file);
	bool same_text = first == left && left->after && !left->altered;

	if (effect->file.from)
		draft->path = arena_text(&plan->span->arena, effect->file.from);
	return is_file && (!first || (first->first && step_back_mode(draft, first, left))) &&
	       (effect == draft->effect || !was_shared(left)) &&
	       (same_text || (read_live(plan, draft) && step_back_text(plan, draft, first, left)));
}

/* An entry that moved with its folder has an effect of its own only if it was changed too. */
static void step_back_all(struct undo_plan *plan, struct drafts drafts, struct records step)
{
	OWNED(tree) struct tree tree = {0};
	OWNED(table) struct table by_path = {0};
	OWNED(arena) struct arena arena = {0};

	FOR_EACH (record, step)
		tree_add(&tree, record);

	struct effects effects = effects_of(&tree, &arena);

	FOR_EACH (effect, effects)
		table_set(&by_path, 0, effect->file.path, effect);
	FOR_EACH (draft, drafts) {
		const struct effect *effect = table_get(&by_path, 0, draft->path);

		if (!draft->failed && effect)
			draft->failed = !step_back(plan, draft, effect);
		for (size_t i = 0; !effect && i < effects.n; i++) {
			const struct file_effect *moved = &effects.at[i].file;

			if (moved->from && moved->folder && path_within(draft->path, moved->path)) {
				draft->path = path_moved(draft->path, moved->path, moved->from, &plan->span->arena);
				break;
			}
		}
	}
}

/* Each step's records, by the order of their last changes. */
static void step_back_singly(struct undo_plan *plan, struct drafts drafts)
{
	OWNED(table) struct table by_step = {0};
	OWNED(arena) struct arena arena = {0};
	struct span *span = plan->span;

	FOR_EACH (record, span->records) {
		struct records *step = table_get(&by_step, record->step, NULL);

		if (!span_has(span, record))
			continue;
		if (!step)
			table_set(&by_step, record->step, NULL, step = arena_alloc(&arena, sizeof(*step)));
		*LIST_PUSH(&arena, *step) = *record;
	}
	for (size_t i = span->records.n; i--;) {
		const struct record *record = &span->records.at[i];
		struct records *step = record->kind < RECORD_SEEN ? table_get(&by_step, record->step, NULL) : NULL;

		if (step)
			step_back_all(plan, drafts, *step);
		if (step)
			table_set(&by_step, record->step, NULL, NULL);
	}
}

static bool is_in_the_way(const struct intent *intent)
{
	return (intent->why && !intent->edited) || intent->shared;
}

/* A later edit must not be carried to where programs run it unasked, and those places are hidden. */
static bool moves_into_hiding(const struct undo_plan *plan, const struct intent *intent)
{
	const char *workspace = plan->span->store->workspace, *to = intent->old_path;

	return intent->act == ACT_MOVE_BACK && strstr(path_within(to, workspace) ? to + strlen(workspace) : to, "/.");
}

static bool is_candidate(const struct undo_plan *plan, const struct effect *effect)
{
	const struct node *old = effect->before, *node = effect->after;

	if (!old || !node || !old->object || !old->object->first || old->object->first->state.kind != FS_FILE)
		return false;

	const struct intent *intent = intent_of(plan, node), *replaced = intent_of(plan, old);
	const struct record *left = object_left(node->object);

	if (!(intent->edited || replaced->edited) || is_in_the_way(intent) || is_in_the_way(replaced) || !left ||
	    intent->live.kind != FS_FILE || !plan_wants(plan, intent) || moves_into_hiding(plan, intent))
		return false;
	if (intent->live.links > 1 &&
	    tree_identity(&plan->span->tree, intent->live.id) != tree_identity(&plan->span->tree, left->state.id))
		return false;
	return old == node || (intent->act == ACT_REMOVE && node->parent == old->old_parent &&
	                       (replaced->act == ACT_RESTORE || (replaced->act == ACT_MOVE_BACK && !replaced->why)));
}

/* The file that took another's place stays. If that one was moved aside, as a backup, it goes. */
static void adopt(struct undo_plan *plan, const struct draft *draft)
{
	struct arena *arena = &plan->span->arena;
	struct intent *intent = intent_of(plan, draft->effect->after),
	              *replaced = intent_of(plan, draft->effect->before);
	bool rewrite = draft->text.at && !bytes_eq(draft->text, draft->live);
	struct fs_state *style = arena_alloc(arena, sizeof(*style));
	struct saved *merged = arena_alloc(arena, sizeof(*merged));

	if (draft->failed || draft->absent || (rewrite && intent->bundle))
		return;
	if (replaced != intent) {
		replaced->act = replaced->act == ACT_MOVE_BACK ? ACT_REMOVE : ACT_STAY;
		replaced->rewrite = replaced->restyle = false;
		intent->act = ACT_STAY;
	}
	*style = intent->live;
	style->mode = draft->mode;
	merged->contents = contents_of_bytes(draft->text, arena);
	intent->why = replaced->why = NULL;
	intent->firm = replaced->firm = false;
	intent->contents = merged;
	intent->style = style;
	intent->rewrite = rewrite;
	intent->restyle = rewrite || draft->mode != intent->live.mode;
	intent->merged = intent_acts(intent);
}

void plan_merge(struct undo_plan *plan)
{
	struct drafts singly = {0};

	FOR_EACH (effect, plan->span->effects) {
		if (plan->span->damaged.n || !is_candidate(plan, effect))
			continue;

		struct draft draft = {effect, effect->file.path, .mode = intent_of(plan, effect->after)->live.mode};

		if (object_is_contested(effect->after->object) || object_is_contested(effect->before->object)) {
			*LIST_PUSH(&plan->span->arena, singly) = draft;
			continue;
		}
		draft.failed = !step_back(plan, &draft, effect);
		adopt(plan, &draft);
	}
	if (singly.n)
		step_back_singly(plan, singly);
	FOR_EACH (draft, singly)
		adopt(plan, draft);
}
