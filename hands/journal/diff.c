/* The request diff. The contents that a step left are in its own records; or, where it had no room for them, in the
 * file itself or in whichever later step saved them. */
#include "common/os/paths.h"
#include "hands/journal/carried.h"
#include "hands/journal/effects.h"
#include "hands/journal/patch.h"
#include "hands/journal/state.h"
#include "hands/journal/worker.h"
#include "hands/policy/lists.h"

#define EVENT_BYTES (64 * KIB)
#define EVENT_MAX_BYTES (4 * MIB)
#define MAX_LISTED 1000

struct differ {
	struct worker *worker;
	struct journal journal;
	struct span span;
	struct strs paths;
	struct {
		const struct record **at;
		size_t n;
	} later_moves;
	struct tree later;        /* what came after the span; folded when a folder's move needs it */
	struct strs *later_names; /* by a node's index there: the names that it had in it before */
	struct cursor live;
	struct arena scratch; /* lasts for one effect */
	struct buf text;
	struct diff_info info;
	bool unheard;
	bool any_identity; /* a file may stand for another that looks the same */
};

static void differ_release(struct differ *differ)
{
	buf_release(&differ->text);
	arena_release(&differ->scratch);
	cursor_release(&differ->live);
	tree_release(&differ->later);
	span_release(&differ->span);
	journal_release(&differ->journal);
}

/* Events end with a line, unless one line is longer than an event may be. */
static void flush(struct differ *differ, size_t at_least)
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

static const char *relative(struct differ *differ, const char *path)
{
	OWNED(buf) struct buf name = {0};
	const char *base = differ->journal.scope;

	for (; base && !path_within(path, base); base = path_parent(base, &differ->scratch))
		buf_puts(&name, "../");
	path += base ? strlen(base) : 0;
	buf_puts(&name, *path == '/' ? path + 1 : *path ? path : ".");
	return arena_text(&differ->scratch, buf_text(&name));
}

/* Empty lines stand for a start that was never saved, since it is the same on both sides. */
static bool read_text(struct differ *differ, const struct saved *saved, struct patch_side *side)
{
	struct bytes known;

	if (!contents_text(&saved->contents, saved->from, &differ->scratch, &known))
		return false;
	side->text = known;
	if (saved->lines) {
		char *text = memset(arena_alloc(&differ->scratch, (size_t)saved->lines + known.n), '\n',
		                    (size_t)saved->lines);

		memcpy(text + saved->lines, known.at, known.n);
		side->text = (struct bytes){text, (size_t)saved->lines + known.n};
	}
	return true;
}

static bool find_live(struct differ *differ, const char *path, const struct fs_state *state, struct saved *found)
{
	const struct tree *tree = &differ->span.tree;
	struct fs_state now;
	struct spot spot;
	struct err ignored;

	if (!path || !fs_reach(&differ->live, path, &spot, &ignored) || !fs_stat(spot, &differ->scratch, &now) ||
	    now.kind != FS_FILE)
		return false;
	if (!state->digest && !differ->any_identity && tree_identity(tree, now.id) != tree_identity(tree, state->id))
		return false;
	*found = (struct saved){0};
	return (state->digest ? state->digest == contents_digest(spot, now.size)
	                      : tree_same_version(tree, state, &now)) &&
	       contents_of_file(&differ->live, path, &differ->scratch, &found->contents);
}

/* A later step may have moved the file, or a folder above it, without saving anything. */
static bool find_wherever(struct differ *differ, const char *path, const struct fs_state *state, struct saved *found)
{
	if (!path)
		return false;
	if (find_live(differ, path, state, found))
		return true;
	FOR_EACH (record, differ->later_moves) {
		if (!path_within(path, (*record)->path))
			continue;
		path = arena_format(&differ->scratch, "%s%s", (*record)->to, path + strlen((*record)->path));
		if (find_live(differ, path, state, found))
			return true;
	}
	return false;
}

static bool needs_reading(struct patch_side *side)
{
	if (side->state.kind == FS_LINK)
		side->text = bytes_of(side->state.target);
	return side->state.kind == FS_FILE && side->state.size <= PATCH_MAX_BYTES;
}

/* A log that was appended to and then rotated has its first bytes under the other name. */
static bool find_shorter(struct differ *differ, const struct node *node, struct saved *found)
{
	const struct object *object = node->object;
	struct arena *arena = &differ->scratch;
	struct saved longer;

	return object->partials && object->after &&
	       (span_version(&differ->span, &object->after->state, arena, &longer) ||
	        find_wherever(differ, node_path(&differ->span.tree, node, arena), &object->after->state, &longer)) &&
	       span_first_contents(&differ->span, object, &longer.contents, arena, found) == SAVED_WHOLE;
}

/* `last` is NULL unless the same file is on the other side. */
static bool find_before(struct differ *differ, const struct node *node, const struct saved *last, struct saved *found)
{
	const struct tree *tree = &differ->span.tree;
	const struct fs_state *state = &node->object->first->state;
	struct arena *arena = &differ->scratch;

	if (span_first_contents(&differ->span, node->object, last ? &last->contents : NULL, arena, found) ==
	    SAVED_WHOLE) {
		found->from = last ? last->from : 0;
		found->lines = last ? last->lines : 0;
		return true;
	}
	return span_version(&differ->span, state, arena, found) ||
	       find_live(differ, node_old_path(tree, node, arena), state, found) ||
	       find_wherever(differ, node_path(tree, node, arena), state, found) || find_shorter(differ, node, found);
}

/* A write through a mapping may leave size and time as they were, and so look like the first copy. */
static bool find_after(struct differ *differ, const struct effect *effect, const struct fs_state *state,
                       struct saved *found)
{
	const struct object *object = effect->after->object;
	const struct shelves shelves = span_shelves(&differ->span, &differ->scratch);

	if (!object->overtaken && saved_last(&shelves, object, found) &&
	    (!found->from || effect->before == effect->after))
		return true;

	bool saved = span_version(&differ->span, state, &differ->scratch, found);

	return (saved && found->record != object->copy) || find_wherever(differ, effect->file.path, state, found) ||
	       span_version(&differ->span, state, &differ->scratch, found);
}

static bool load_states(struct differ *differ, const struct effect *effect, struct patch_side *before,
                        struct patch_side *after)
{
	const struct object *object = effect->after ? effect->after->object : NULL;
	const struct record *left = !object ? NULL : object->overtaken ? object->overtaken : object->after;

	if (effect->before && effect->before->object->first)
		before->state = effect->before->object->first->state;
	if (left)
		after->state = left->state;
	return left || !object ||
	       (fs_look(&differ->live, effect->file.path, &differ->scratch, &after->state) &&
	        after->state.kind != FS_NONE);
}

/* Of a file whose contents stayed, or are not text, a patch has nothing but the mode or the size. */
static bool needs_no_text(const struct effect *effect, struct patch_side *before, struct patch_side *after)
{
	const struct object *object = effect->after ? effect->after->object : NULL;

	if (!object || !object->after || after->state.kind != FS_FILE)
		return false;
	if (effect->before && effect->before->object == object && !object->altered)
		before->text = after->text = bytes_of("");
	return after->text.at || object->after->flags & RECORD_BINARY || after->state.size > PATCH_MAX_BYTES;
}

/* Files that were unpacked together may share their size and time, so the file itself is sought first. A copy, as in a
 * workspace that came back from a backup, will do after that. */
static bool load_sides(struct differ *differ, const struct effect *effect, struct patch_side *before,
                       struct patch_side *after)
{
	struct saved first = {0}, last = {0};

	if (!load_states(differ, effect, before, after))
		return false;

	bool same_file = effect->before && effect->after && effect->before->object == effect->after->object;
	bool has_before = !needs_reading(before), has_after = !needs_reading(after);

	if (needs_no_text(effect, before, after))
		return true;
	for (int pass = 0; pass < 2; pass++) {
		differ->any_identity = pass > 0;
		has_after = has_after ||
		            (find_after(differ, effect, &after->state, &last) && read_text(differ, &last, after));
		has_before = has_before ||
		             (find_before(differ, effect->before, same_file && has_after ? &last : NULL, &first) &&
		              first.from == last.from && read_text(differ, &first, before));
	}
	return has_before && has_after;
}

static void note_unknown(struct differ *differ, const char *path)
{
	struct arena *arena = &differ->journal.arena;

	if (differ->info.unknown.n < MAX_LISTED)
		strs_add(arena, &differ->info.unknown, arena_text(arena, path));
}

static void fold_later(struct differ *differ)
{
	struct span *span = &differ->span;
	size_t first = span->records.n;

	while (first && !table_get(&span->members, span->records.at[first - 1].step, NULL))
		first--;
	for (size_t i = first; i < span->records.n; i++)
		tree_add(&differ->later, &span->records.at[i]);
	differ->later_names = arena_alloc(&span->arena, (differ->later.nodes.n + 1) * sizeof(struct strs));
	FOR_EACH (node, differ->later.nodes)
		if ((*node)->old_parent && (*node)->old_parent != &differ->later.top)
			strs_add(&span->arena, &differ->later_names[(*node)->old_parent->index], (*node)->old_name);
}

/* A folder that the span moved, or one below it. */
struct carrier {
	const char *from, *to;
	const char *now;                 /* NULL if a later step removed it */
	const struct node *node, *later; /* in the two trees, if they know it */
};

static struct carrier carrier_below(struct differ *differ, struct carrier above, const char *name)
{
	struct arena *arena = &differ->scratch;
	const struct node *later = above.later ? tree_old_child(&differ->later, above.later, name) : NULL;
	const char *now = later       ? node_path(&differ->later, later, arena)
	                  : above.now ? path_join(above.now, name, arena)
	                              : NULL;

	return (struct carrier){path_join(above.from, name, arena), path_join(above.to, name, arena), now,
	                        above.node ? tree_old_child(&differ->span.tree, above.node, name) : NULL, later};
}

static int by_text(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* What it held when the span ended: what is there now, less and plus what later steps brought and took. */
static bool list_carried(struct differ *differ, struct carrier carrier, struct strs *names)
{
	OWNED(handle) os_handle folder = NO_HANDLE;
	struct strs live = {0};
	struct spot spot;
	struct err ignored;

	if (carrier.now &&
	    (!fs_reach(&differ->live, carrier.now, &spot, &ignored) || !fs_open_folder(spot, &folder, &ignored) ||
	     !fs_list(folder, &differ->scratch, &live, &ignored)))
		return false;
	FOR_EACH (name, live)
		if (!carrier.later || !(tree_child(&differ->later, carrier.later, *name) ||
		                        tree_old_child(&differ->later, carrier.later, *name)))
			strs_add(&differ->scratch, names, *name);
	if (carrier.later)
		FOR_EACH (name, differ->later_names[carrier.later->index])
			strs_add(&differ->scratch, names, *name);
	if (names->n)
		qsort(names->at, names->n, sizeof(*names->at), by_text);
	return true;
}

static bool look_at_carried(struct differ *differ, struct carrier entry, struct fs_state *state)
{
	if (!entry.later)
		return fs_look(&differ->live, entry.now, &differ->scratch, state);
	*state = entry.later->object && entry.later->object->first ? entry.later->object->first->state
	                                                           : (struct fs_state){.kind = FS_FOLDER};
	return true;
}

static void add_carried_entry(struct differ *differ, const char *from, const char *to, struct patch_side side)
{
	if (!path_chosen(from, differ->paths) && !path_chosen(to, differ->paths))
		return;
	if (side.state.kind == FS_FILE)
		patch_rename(relative(differ, from), relative(differ, to), &differ->text);
	else if (!needs_reading(&side))
		patch_file((struct patch_side){relative(differ, from), side.state, side.text},
		           (struct patch_side){relative(differ, to), side.state, side.text}, &differ->text);
	flush(differ, EVENT_BYTES);
}

/* What the records mention has an effect of its own. */
static bool has_own_effect(const struct tree *tree, const struct node *folder, const char *name)
{
	const struct node *node = folder ? tree_old_child(tree, folder, name) : NULL;

	return node ? node_is_affected(node) : folder && tree_child(tree, folder, name);
}

static bool went_along(struct differ *differ, const struct node *folder, const char *path)
{
	for (size_t n; folder && *path; path += n + (path[n] == '/')) {
		const char *name = arena_copy(&differ->scratch, path, n = strcspn(path, "/"));

		if (has_own_effect(&differ->span.tree, folder, name))
			return false;
		folder = tree_old_child(&differ->span.tree, folder, name);
	}
	return true;
}

/* False if the step saved no listing of the folder. */
static bool add_listed(struct differ *differ, const struct effect *effect)
{
	const struct shelves shelves = span_shelves(&differ->span, &differ->scratch);
	const struct mention *left = effect->after->object->lefts;
	const char *path, *target;
	struct saved saved;
	struct bytes rest;

	if (!left || saved_version(&shelves, left->record, &saved) != SAVED_WHOLE ||
	    !contents_text(&saved.contents, 0, &differ->scratch, &rest))
		return false;
	while (carried_next(&rest, &path, &target))
		if (went_along(differ, effect->after, path))
			add_carried_entry(differ, path_join(effect->file.from, path, &differ->scratch),
			                  path_join(effect->file.path, path, &differ->scratch),
			                  (struct patch_side){.state = {target ? FS_LINK : FS_FILE, .target = target}});
	return true;
}

/* With no listing, the disk and the later steps tell what went along with a folder. */
static void add_carried(struct differ *differ, struct carrier folder, int depth)
{
	struct strs names = {0};

	if (depth == FS_MAX_DEPTH || !list_carried(differ, folder, &names))
		note_unknown(differ, folder.to);
	FOR_EACH (name, names) {
		struct carrier entry = carrier_below(differ, folder, *name);
		struct patch_side side = {0};

		if (has_own_effect(&differ->span.tree, folder.node, *name) ||
		    !look_at_carried(differ, entry, &side.state))
			continue;
		if (side.state.kind == FS_FOLDER)
			add_carried(differ, entry, depth + 1);
		else
			add_carried_entry(differ, entry.from, entry.to, side);
	}
}

/* Fills in where later steps left the entry that the span left as `node`. */
static void follow_later(struct differ *differ, const struct node *node, struct carrier *carrier)
{
	if (node == &differ->span.tree.top) {
		carrier->later = &differ->later.top;
		return;
	}
	follow_later(differ, node->parent, carrier);
	carrier->later = carrier->later ? tree_old_child(&differ->later, carrier->later, node->name) : NULL;
	if (carrier->later)
		carrier->now = node_path(&differ->later, carrier->later, &differ->scratch);
	else if (node->parent == &differ->span.tree.top)
		carrier->now = node->name;
	else if (carrier->now)
		carrier->now = arena_format(&differ->scratch, "%s/%s", carrier->now, node->name);
}

static void add_folder_move(struct differ *differ, const struct effect *effect)
{
	struct carrier folder = {effect->file.from, effect->file.path, .node = effect->after};
	struct fs_state state;

	if (add_listed(differ, effect))
		return;
	if (!differ->later_names)
		fold_later(differ);
	follow_later(differ, effect->after, &folder);

	/* A person may have moved it back. */
	if (str_eq(folder.now, folder.to) &&
	    !(fs_look(&differ->live, folder.to, &differ->scratch, &state) && state.kind == FS_FOLDER))
		folder.now = folder.from;
	add_carried(differ, folder, 0);
}

static void add_effect(struct differ *differ, const struct effect *effect)
{
	const struct file_effect *file = &effect->file;
	struct patch_side before = {relative(differ, file->from ? file->from : file->path)};
	struct patch_side after = {relative(differ, file->path)};

	if (file->from && file->folder)
		add_folder_move(differ, effect);
	else if (file->from && file->old_size >= 0 && !effect->after->object->written &&
	         !effect->after->object->restyled)
		patch_rename(before.name, after.name, &differ->text);
	else if (load_sides(differ, effect, &before, &after))
		patch_file(before, after, &differ->text);
	else
		note_unknown(differ, file->path);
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

	return differ->paths.n || (!strstr(effect->file.path, "/.git/") && (node->object->precious || all_rebuildable));
}

static void add_effects(struct differ *differ)
{
	struct effects effects = effects_of(&differ->span.tree, &differ->span.arena);
	struct step_info counts;

	effects_sort(effects);
	effects_count(effects, &counts);
	for (size_t i = 0; i < effects.n && !differ->unheard; i++) {
		const struct effect *effect = &effects.at[i];

		if ((effect->implied && effect->file.kind != EFFECT_CHANGED) ||
		    !(effect_within(effect, differ->paths) || effect_carries(effect, differ->paths)))
			continue;
		if (!is_shown(differ, effect, counts.rebuildable)) {
			differ->info.hidden++;
			continue;
		}
		differ->info.files++;
		add_effect(differ, effect);
		if (effect->after && !effect->file.folder && is_mixed(differ, effect->after->object) &&
		    differ->info.mixed.n < MAX_LISTED)
			strs_add(&differ->journal.arena, &differ->info.mixed, effect->file.path);
		flush(differ, EVENT_BYTES);
		arena_release(&differ->scratch);
	}
	flush(differ, 1);
}

static void find_later_moves(struct differ *differ)
{
	struct span *span = &differ->span;

	FOR_EACH (record, span->records)
		if (record->kind == RECORD_MOVE && !table_get(&span->members, record->step, NULL))
			*LIST_PUSH(&span->arena, differ->later_moves) = record;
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
	if (!worker_confine(worker, steps_roots(chosen.steps, &journal->arena), (struct strs){0}, err))
		return false;
	span_load(&differ.span, journal->store, &journal->catalog, chosen.steps);
	differ.info.damaged = differ.span.damaged;
	timeline_unlock(journal);
	differ.paths = request.choice.paths;
	differ.info.workspace = journal->scope;
	for (size_t i = 0; i < chosen.steps.n && i < MAX_LISTED; i++)
		LIST_PUSH(&journal->arena, differ.info.steps)->step = chosen.steps.at[i]->step;
	find_later_moves(&differ);
	add_effects(&differ);
	call_reply(worker->call, MSG_OF(diff_info, &differ.info));
	return true;
}
