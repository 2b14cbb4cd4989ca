/* Builds go by time. A file that returns to a path where other contents have stood gets the present time, or what
 * was built from those would pass for current. */
#include "confined/undo/plan.h"
#include "rules/lists.h"

#define APART_NS 100 /* the finest that every system stores */

/* What has stood at a path since the span began. */
struct visitors {
	int64_t id; /* 0 for a new entry, or several */
	bool folder;
};

struct stamp {
	const char *path;
	int64_t old;
};

struct renewal {
	struct undo_plan *plan;
	struct arena arena;
	struct table visited, above; /* by path; `above` has the folders over those */
	struct table listed;         /* by ID */
	struct {
		struct stamp *at;
		size_t n;
	} stamps;
};

static void renewal_release(struct renewal *renewal)
{
	table_release(&renewal->visited);
	table_release(&renewal->above);
	table_release(&renewal->listed);
	arena_release(&renewal->arena);
}

static void note_visitor(struct renewal *renewal, const char *path, int64_t id, bool folder)
{
	struct visitors *known = table_get(&renewal->visited, 0, path);

	id = tree_identity(&renewal->plan->span->tree, id);
	if (!known) {
		table_set(&renewal->visited, 0, path, known = arena_alloc(&renewal->arena, sizeof(*known)));
		known->id = id;
	}
	known->id = known->id == id ? id : 0;
	known->folder |= folder;
	while ((path = path_parent(path, &renewal->arena)) && !table_get(&renewal->above, 0, path))
		table_set(&renewal->above, 0, path, known);
}

/* A folder that is made holds only what has records too; one that is moved may hold anything. */
static void note_visitors(struct renewal *renewal)
{
	FOR_EACH (record, renewal->plan->span->records) {
		bool moves = record->kind >= RECORD_MOVE && record->kind <= RECORD_LINK;
		bool folder = record->state.kind == FS_FOLDER;

		if (record->flags & RECORD_SPARE)
			continue;
		if (moves)
			note_visitor(renewal, record->to, record->state.id, folder);
		if (record->kind == RECORD_EXCHANGE)
			note_visitor(renewal, record->path, 0, folder);
		if ((record->kind == RECORD_CREATE && !folder) || record->kind == RECORD_WRITE)
			note_visitor(renewal, record->path, record->was ? record->was : record->state.id, false);
	}
}

static bool had_visitor(const struct renewal *renewal, const char *path, const struct fs_state *state, bool folder)
{
	const struct visitors *known = table_get(&renewal->visited, 0, path);

	return known && (known->folder || !folder) && known->id != tree_identity(&renewal->plan->span->tree, state->id);
}

/* A compiler's old output would pass for current if it had a new time. */
static bool is_compiled(struct renewal *renewal, const char *path)
{
	static const char *const marks[] = {"\177ELF", "!<ar", "MZ\220", "\312\376\272\276"};
	OWNED(reader) struct reader reader = {0};
	struct contents contents;
	char start[4];

	if (contents_of_file(&renewal->plan->live, path, &renewal->arena, &contents) &&
	    contents_read(&reader, &contents, 0, start, sizeof(start)))
		for (size_t i = 0; i < countof(marks); i++)
			if (memcmp(start, marks[i], sizeof(start)) == 0)
				return true;
	return false;
}

/* `displaced`: other contents are known to have stood there. */
static void visit(struct renewal *renewal, const char *path, bool displaced, int depth)
{
	struct strs names = {0};
	struct fs_state state;

	if (!(displaced || table_get(&renewal->visited, 0, path) || table_get(&renewal->above, 0, path)) ||
	    !fs_look(&renewal->plan->live, path, &renewal->arena, &state))
		return;
	displaced |= had_visitor(renewal, path, &state, state.kind == FS_FOLDER);
	if (state.kind == FS_FOLDER && depth < FS_MAX_DEPTH && (displaced || table_get(&renewal->above, 0, path)))
		fs_list_path(&renewal->plan->live, path, &renewal->arena, &names);
	FOR_EACH (name, names)
		visit(renewal, path_join(path, *name, &renewal->arena), displaced, depth + 1);
	if (state.kind != FS_FILE || !displaced || table_number(&renewal->listed, state.id) ||
	    is_compiled(renewal, path))
		return;
	table_set_number(&renewal->listed, state.id, 1);
	*LIST_PUSH(&renewal->arena, renewal->stamps) = (struct stamp){path, state.modified};
}

static void consider(struct renewal *renewal, const struct node *node)
{
	const struct undo_plan *plan = renewal->plan;
	const struct intent *intent = intent_of(plan, node);
	const struct object *object = node->object;
	bool finished_before = plan->resumed && node->touched && node_is_home(node) && !intent->held && !intent->failed;

	if (!object || !object->precious || !node->parent || !(intent_acts(intent) || finished_before) ||
	    (intent->merged && intent->rewrite))
		return;

	const char *path = node_path(&plan->span->tree, node, &renewal->arena);
	bool folder = object->first && object->first->state.kind == FS_FOLDER;
	bool rewritten = !intent->merged && (intent->rewrite || object->altered || (object->written && !object->after));

	if (path && (!folder || intent->act != ACT_STAY || finished_before))
		visit(renewal, path, !folder && (rewritten || intent->forced), 0);
}

static int by_old_time(const void *a, const void *b)
{
	return order_of(((const struct stamp *)a)->old, ((const struct stamp *)b)->old);
}

/* They keep their order, so that what was out of date among them still is. A time is not worth a failure. */
void times_renew(struct undo_plan *plan, struct actor *actor)
{
	OWNED(renewal) struct renewal renewal = {plan};
	int64_t now = clock_unix_ms() * 1000000;

	note_visitors(&renewal);
	FOR_EACH (node, plan->span->tree.nodes)
		consider(&renewal, *node);
	LIST_SORT(renewal.stamps, by_old_time);
	FOR_EACH (stamp, renewal.stamps) {
		actor_prepare(actor, true, false);
		actor_stamp(actor, stamp->path, now += APART_NS, IGNORED);
	}
}
