/* Finds a file's two versions. The one that a step left is in its own records; or, where it had no room for that, in
 * the file itself or in whichever later step saved it. */
#include "common/os/paths.h"
#include "confined/undo/differ.h"
#include "journal/store/state.h"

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

	if (!fs_find(&differ->live, path, &spot) || !fs_stat(spot, &differ->scratch, &now) || now.kind != FS_FILE)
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

bool side_needs_reading(struct patch_side *side)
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
bool differ_load_sides(struct differ *differ, const struct effect *effect, struct patch_side *before,
                       struct patch_side *after)
{
	struct saved first = {0}, last = {0};

	if (!load_states(differ, effect, before, after))
		return false;

	bool same_file = effect->before && effect->after && effect->before->object == effect->after->object;
	bool has_before = !side_needs_reading(before), has_after = !side_needs_reading(after);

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
