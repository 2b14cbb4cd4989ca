/* Folds records into a tree, and notes where what one found is not what the last one left. */
#include "journal/store/tree.h"

#include "rules/lists.h"

static struct node *new_node(struct tree *tree, struct node *parent, const char *name)
{
	struct node *node = arena_alloc(&tree->arena, sizeof(*node));

	node->index = tree->nodes.n;
	*LIST_PUSH(&tree->arena, tree->nodes) = node;
	tree_put(tree, node, parent, name);
	return node;
}

static struct object *new_object(struct tree *tree)
{
	return arena_alloc(&tree->arena, sizeof(struct object));
}

/* A name that no record has mentioned was there all along, unless the records say that nothing
 * could be there: then somebody else made it. */
static struct node *discover(struct tree *tree, struct node *parent, const char *name)
{
	struct node *node = new_node(tree, parent, name);

	if ((parent == &tree->top || parent->old_parent) && !tree_old_child(tree, parent, name)) {
		node->old_parent = parent;
		node->old_name = name;
		table_set(&tree->by_old_name, node_key(parent), name, node);
	} else {
		node->object = new_object(tree);
		node->object->contested = true;
	}
	return node;
}

/* The folder that `path` is in. Without `add`, NULL if the tree does not know it. */
static struct node *folder_of(struct tree *tree, const char *path, bool add)
{
	struct node *node = &tree->top;
	OWNED(mem) char *names = xstrdup(path);

	for (char *name = names, *slash; node && (slash = strchr(name, '/')); name = slash + 1) {
		*slash = '\0';

		struct node *child = tree_child(tree, node, name);

		node = child || !add ? child : discover(tree, node, arena_text(&tree->arena, name));
	}
	return node;
}

static struct node *find(struct tree *tree, const char *path, bool add)
{
	struct node *folder = folder_of(tree, path, add);
	struct node *node = folder ? tree_child(tree, folder, path_name(path)) : NULL;

	return node || !add ? node : discover(tree, folder, path_name(path));
}

static struct mention *mention(struct tree *tree, const struct mention **list, const struct record *record)
{
	struct mention *added = arena_alloc(&tree->arena, sizeof(*added));

	*added = (struct mention){record, *list};
	*list = added;
	return added;
}

static bool same_contents(const struct tree *tree, const struct record *a, const struct record *b)
{
	if (a->checksum && b->checksum && !a->unsaved && !b->unsaved)
		return a->checksum == b->checksum && a->state.size == b->state.size;
	return tree_same_version(tree, &a->state, &b->state);
}

/* Whether a step may have been writing to it up to then. Its lookout answers for that time. */
static bool is_being_written(const struct tree *tree, struct object *object, int64_t seq)
{
	while (object->writers && table_number(&tree->last_seqs, object->writers->record->step) < seq)
		object->writers = object->writers->earlier;
	return object->writers != NULL;
}

/* A lookout loses sight of a name that another step moves. */
static void note_move(struct tree *tree, const struct node *node, const struct record *move)
{
	struct object *object = node->object;
	const struct mention *writer = object->writers;

	for (object->writers = NULL; writer; writer = writer->earlier)
		if (table_number(&tree->last_seqs, writer->record->step) >= move->seq &&
		    (writer->record->step == move->step || writer->name != node ||
		     table_number(&tree->held_on, writer->record->seq)))
			mention(tree, &object->writers, writer->record)->name = writer->name;
}

/* What an undo overwrites, the user gave up. */
static bool is_contested(const struct tree *tree, struct object *object, const struct record *found)
{
	const struct record *left = object->overtaken ? object->overtaken : object->after;

	if (!left || (found->flags & (RECORD_BY_UNDO | RECORD_MERGED)) == RECORD_BY_UNDO ||
	    (left == object->after && is_being_written(tree, object, found->seq)))
		return false;
	return !same_contents(tree, left, found) ||
	       (left->state.kind != FS_FOLDER && left->state.mode != found->state.mode);
}

/* Between two records of a file that no step is writing, only its time may be a step's doing. */
static void check_unwritten(const struct tree *tree, struct object *object, const struct record *found)
{
	const struct record *known = object->known;
	bool comparable = known && known->checksum && found->checksum && !known->unsaved && !found->unsaved;

	if (known && found->state.kind == FS_FILE && !is_being_written(tree, object, found->seq) &&
	    (found->flags & (RECORD_BY_UNDO | RECORD_MERGED)) != RECORD_BY_UNDO)
		object->contested |= object->retimed && !comparable ? known->state.size != found->state.size
		                                                    : !same_contents(tree, known, found);
	if (!known || !known->checksum || found->checksum || !same_contents(tree, known, found))
		object->known = found;
	object->retimed &= found->kind != RECORD_AFTER;
}

static void note_change(struct tree *tree, const struct node *node, const struct record *record)
{
	struct object *object = node->object;

	object->last = record;
	object->after = object->overtaken = NULL;
	object->retimed |= record->kind == RECORD_ATTRIBUTES;
	if (record->kind == RECORD_MOVE || record->kind == RECORD_EXCHANGE || record->kind == RECORD_SEEN)
		note_move(tree, node, record);
	if (record->kind == RECORD_WRITE || record->kind == RECORD_CREATE) {
		mention(tree, &object->writers, record)->name = node;
		object->known = NULL;
	}
	if (record->state.kind != FS_FOLDER && record->kind != RECORD_REMOVE && !(record->flags & RECORD_SPARE))
		table_set(&tree->opened, record->seq, record->path, object);
}

/* A file may be met again under another name. */
static void remember(struct tree *tree, const struct record *record, struct object *object)
{
	if (record->state.kind == FS_FILE && record->state.id)
		table_set(&tree->objects, tree_identity(tree, record->state.id), NULL, object);
}

static struct object *object_for(struct tree *tree, const struct record *record)
{
	bool shared = record->state.kind == FS_FILE && record->state.links > 1;
	struct object *object = table_get(&tree->objects, tree_identity(tree, record->state.id), NULL);

	if (object && record->state.kind == FS_FILE)
		return object;
	object = new_object(tree);
	if (shared)
		remember(tree, record, object);
	return object;
}

static void keep_contents(struct tree *tree, struct object *object, const struct record *record)
{
	bool partial = record->unsaved && !(record->flags & RECORD_LOST), wanted = !object->copy && !object->lost;

	if (record->flags & RECORD_LINKED)
		object->link = record;
	else if (wanted && partial && !(object->partials && object->partials->record->unsaved <= record->unsaved))
		mention(tree, &object->partials, record);
	else if (wanted && !partial && record->blob)
		object->copy = record;
	if (record->kind == RECORD_WRITE) {
		object->lost |= !object->copy && !partial;
		object->written = true;
	}
}

/* Takes in what a record says of an entry that exists. */
static struct node *observe(struct tree *tree, const struct record *record)
{
	struct node *node = find(tree, record->path, true);
	struct object *object = node->object ? node->object : (node->object = object_for(tree, record));
	if (!object->first && node->old_parent)
		object->first = record;
	object->contested |= is_contested(tree, object, record);
	check_unwritten(tree, object, record);
	if (!object->xattrs.at && !object->restyled)
		object->xattrs = record->state.xattrs;
	keep_contents(tree, object, record);
	object->restyled |= record->kind == RECORD_ATTRIBUTES;
	note_change(tree, node, record);
	if (record->kind != RECORD_SEEN && record->kind != RECORD_LINK) {
		object->precious |= !(record->flags & RECORD_SPARE);
		node->touched = true;
	}
	return node;
}

/* What an undo brings back is the entry that had gone, not a new one: if it is the file itself, or
 * its first contents are at hand in case the undo brought others. But a copy is not the file that
 * the same undo has just left under another name. */
static struct node *revive(struct tree *tree, const struct object *linked_to, const struct record *record)
{
	int64_t id = tree_identity(tree, record->was);
	struct node *node = record->was ? table_get(&tree->gone, id, NULL) : NULL;
	struct object *object = node ? node->object : NULL;
	bool copied = !linked_to && record->state.kind == FS_FILE && !(record->flags & RECORD_TAKEN);

	if (!node || (linked_to && linked_to != object) || (copied && !object->copy))
		return NULL;
	if (copied && object->last->step == record->step && object->last->state.links > 1)
		return NULL;
	table_set(&tree->gone, id, NULL, node->next_gone);
	object->written |= copied;
	object->restyled |= !linked_to && !(record->flags & RECORD_TAKEN);
	return node;
}

/* `was` is the entry that an undo brings back, or 0. */
static void note_arrival(struct tree *tree, const struct node *node, int64_t was)
{
	const struct node *returning = was ? table_get(&tree->vacated, tree_identity(tree, was), NULL) : NULL;
	const struct node *previous = table_get(&tree->vacated, node_key(node->parent), node->name);
	struct object *object = node->object;

	if (previous)
		table_set(&tree->vacated, node_key(node->parent), node->name, NULL);
	if (previous && returning && previous != returning)
		object->contested |= object_is_contested(returning->object);
	previous = previous ? previous : returning;
	if (!previous || object->previous || object->removed)
		return;
	object->previous = previous->object;
	object->origin = previous->old_parent ? previous : previous->object->origin;
}

static void create(struct tree *tree, const char *path, struct object *object, const struct record *record)
{
	struct node *folder = folder_of(tree, path, true);
	bool taken = tree_child(tree, folder, path_name(path)) != NULL;
	struct node *node = revive(tree, object, record);

	if (node) {
		tree_put(tree, node, folder, path_name(path));
	} else {
		node = new_node(tree, folder, path_name(path));
		node->object = object ? object : record->state.links > 1 ? object_for(tree, record) : new_object(tree);
		node->object->made = record;
	}
	node->touched = true;
	node->object->contested |= taken && !(record->flags & RECORD_BY_UNDO);
	node->object->precious |= !(record->flags & RECORD_SPARE);
	note_change(tree, node, record);
	note_arrival(tree, node, record->was);
}

static bool encloses(const struct node *outer, const struct node *node)
{
	while (node && node != outer)
		node = node->parent;
	return node != NULL;
}

static void move(struct tree *tree, const struct record *record)
{
	struct node *node = observe(tree, record);
	struct node *folder = folder_of(tree, record->to, true), *home = node->parent;
	struct node *other = record->kind == RECORD_EXCHANGE ? find(tree, record->to, true) : NULL;
	const char *name = node->name;

	/* No file system allows these, and they would make a cycle. */
	if (encloses(node, folder) || (other && encloses(other, node)))
		return;
	tree_put(tree, node, folder, path_name(record->to));
	note_arrival(tree, node, 0);
	if (other) {
		tree_put(tree, other, home, name);
		other->touched = true;
		other->object = other->object ? other->object : new_object(tree);
		other->object->precious |= node->object->precious;
	}
}

static void remove_entry(struct tree *tree, const struct record *record)
{
	struct node *node = observe(tree, record);

	/* Its inode may be reused from here on. */
	if (record->state.links == 1 && tree->objects.n)
		remember(tree, record, NULL);
	node->object->removed = true;
	table_set(&tree->vacated, node_key(node->parent), node->name, node);
	table_set(&tree->vacated, tree_identity(tree, record->state.id), NULL, node);
	tree_put(tree, node, NULL, NULL);
	if (node->old_parent) {
		node->next_gone = table_get(&tree->gone, tree_identity(tree, record->state.id), NULL);
		table_set(&tree->gone, tree_identity(tree, record->state.id), NULL, node);
	}
}

static void note_after(struct tree *tree, const struct record *record)
{
	struct node *node = find(tree, record->path, false);
	struct object *object = node ? node->object : NULL;

	if (!object)
		return;
	check_unwritten(tree, object, record);
	object->after = record;
	object->altered |= object->written && !(record->flags & RECORD_INTACT);
	if (record->blob ? !record->unsaved : object->lefts && !same_contents(tree, object->lefts->record, record))
		object->lefts = NULL;
	if (record->blob)
		mention(tree, &object->lefts, record);
	if (record->flags & RECORD_HELD)
		mention(tree, &object->tallies, record);
	remember(tree, record, object);
}

static void note_tally(struct tree *tree, const struct record *record)
{
	struct node *node = record->was ? NULL : find(tree, record->path, false);
	struct object *object = node ? node->object : table_get(&tree->opened, record->was, record->path);

	if (object)
		mention(tree, &object->tallies, record);
}

void tree_add(struct tree *tree, const struct record *record)
{
	struct node *node;

	switch (record->kind) {
	case RECORD_CREATE:
		create(tree, record->path, NULL, record);
		break;
	case RECORD_LINK:
		node = observe(tree, record);
		create(tree, record->to, node->object, record);
		break;
	case RECORD_REMOVE:
		remove_entry(tree, record);
		break;
	case RECORD_MOVE:
	case RECORD_EXCHANGE:
		move(tree, record);
		break;
	case RECORD_AFTER:
		note_after(tree, record);
		break;
	case RECORD_TALLY:
		note_tally(tree, record);
		break;
	case RECORD_ALIAS:
	case RECORD_RETIMED:
		tree_alias(tree, record);
		break;
	default:
		observe(tree, record);
	}
}

void tree_witness(struct tree *tree, const struct record *record)
{
	bool changes = record->kind >= RECORD_WRITE && record->kind <= RECORD_EXCHANGE;
	struct node *node = changes ? find(tree, record->path, false) : NULL;

	if (node && node->touched && !node->object->after && !node->object->overtaken)
		node->object->overtaken = record;
	if (node && node->touched && record->kind >= RECORD_MOVE && node->object->writers) {
		note_move(tree, node, record);
		node->object->known = record;
	}
}
