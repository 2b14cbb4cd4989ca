#include "confined/undo/timeline.h"

#include "common/os/paths.h"
#include "journal/scan/scan.h"
#include "journal/store/damage.h"
#include "journal/store/mend.h"
#include "rules/lists.h"

#define SEQ_BITS 32

/* Records have no time, and each journal has its own sequence. Where a step starts or ends, both are known. */
struct anchor {
	int64_t seq, time, rank;
	size_t index;
};

struct timeline {
	const struct member *own;
	struct table by_number; /* the members, by their places' */
	struct table starts;    /* each step's anchor: one with no records has the next one's first_seq */
	int64_t stride;
	struct moves moves;
	bool focused;
	struct strs area; /* that the steps in focus changed */
};

bool journal_open(struct journal *journal, const char *folder, struct journal_limits limits, struct err *err)
{
	journal->store = store_open(folder, journal->name, limits, err);
	if (!journal->store || !store_lock(journal->store, err))
		return false;
	if (!journal->confined)
		scan_catch_up(journal->store, journal->cuts_scans ? CATCH_UP_ALL : CATCH_UP_DEAD);
	if (!catalog_load(journal->store, &journal->arena, &journal->catalog, err))
		return false;
	mend_catalog(journal->store, &journal->catalog, &journal->arena);
	return true;
}

bool timeline_open(struct journal *journal, struct place_refs places, struct journal_limits limits, struct err *err)
{
	struct timeline *timeline = journal->timeline = arena_alloc(&journal->arena, sizeof(*timeline));

	timeline->stride = TIMELINE_STRIDE;
	journal->members.at = arena_alloc(&journal->arena, (places.n + 1) * sizeof(struct member));
	FOR_EACH (place, journal->atlas->places)
		moves_add(&timeline->moves, place);
	FOR_EACH (place, places) {
		struct member *member = &journal->members.at[journal->members.n++];

		*member = (struct member){
		        {.cuts_scans = journal->cuts_scans, .confined = journal->confined, .name = (*place)->name},
		        *place};
		member->origin.folder = store_folder(journal->atlas->journals, (*place)->name, &journal->arena);
		if (!journal_open(&member->journal, member->origin.folder, limits, err))
			return false;
		member->journal.store->timeline = timeline;
		table_set(&timeline->by_number, (*place)->number, NULL, member);
		while (member->journal.store->head.last_step >= timeline->stride - 1 && timeline->stride < INT32_MAX)
			timeline->stride *= 10;
	}
	return true;
}

void journal_release(struct journal *journal)
{
	FOR_EACH (member, journal->members)
		journal_release(&member->journal);
	if (journal->timeline) {
		table_release(&journal->timeline->by_number);
		table_release(&journal->timeline->starts);
		moves_release(&journal->timeline->moves);
	} else {
		store_release(&journal->store);
	}
	table_release(&journal->bearings);
	arena_release(&journal->arena);
}

static struct member *member_of(const struct timeline *timeline, int64_t step)
{
	struct member *member = table_get(&timeline->by_number, step / timeline->stride, NULL);

	return step < timeline->stride ? (struct member *)timeline->own : member != timeline->own ? member : NULL;
}

struct member *timeline_member(const struct journal *journal, int64_t step)
{
	return member_of(journal->timeline, step);
}

static struct step_info *as_stored(const struct timeline *timeline, const struct step_info *step)
{
	const struct member *member = member_of(timeline, step->step);

	return catalog_find(&member->journal.catalog, step->step - member->origin.base);
}

static int by_seq(const void *a, const void *b)
{
	const struct anchor *first = *(struct anchor *const *)a, *second = *(struct anchor *const *)b;

	return order_of(first->seq, second->seq) ?: order_of((int64_t)first->index, (int64_t)second->index);
}

static int by_time(const void *a, const void *b)
{
	const struct anchor *first = *(struct anchor *const *)a, *second = *(struct anchor *const *)b;

	return order_of(first->time, second->time) ?: order_of((int64_t)first->index, (int64_t)second->index);
}

static struct anchor *add_anchor(struct member *member, int64_t seq, int64_t time)
{
	struct anchor *anchor = arena_alloc(&member->journal.arena, sizeof(*anchor));

	*anchor = (struct anchor){seq, time, .index = member->anchors.n};
	*LIST_PUSH(&member->journal.arena, member->anchors) = anchor;
	return anchor;
}

/* A clock that was set back does not change the order within a journal. */
static void rank_anchors(struct journal *journal)
{
	__typeof__(journal->members.at->anchors) all = {0};

	FOR_EACH (member, journal->members) {
		int64_t latest = 0;

		add_anchor(member, 0, 0);
		FOR_EACH (step, member->journal.catalog.steps) {
			table_set(&journal->timeline->starts, member->origin.base + step->step, NULL,
			          add_anchor(member, step->first_seq, step->started));
			if (step->ended && step->end_seq > step->first_seq)
				add_anchor(member, step->last_seq > step->first_seq ? step->last_seq : step->end_seq,
				           step->ended);
		}
		LIST_SORT(member->anchors, by_seq);
		FOR_EACH (anchor, member->anchors) {
			latest = (*anchor)->time = (*anchor)->time > latest ? (*anchor)->time : latest;
			(*anchor)->index = all.n;
			*LIST_PUSH(&journal->arena, all) = *anchor;
		}
	}
	LIST_SORT(all, by_time);
	for (size_t i = 0; i < all.n; i++)
		all.at[i]->rank = (int64_t)i;
}

static int64_t merged_seq(const struct member *member, int64_t seq)
{
	size_t low = 0, high = member->anchors.n;

	if (!high)
		return seq;
	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		*(member->anchors.at[middle]->seq <= seq ? &low : &high) = middle;
	}
	return (member->anchors.at[low]->rank << SEQ_BITS) + (uint32_t)(seq - member->anchors.at[low]->seq);
}

const char *timeline_map(struct journal *journal, const char *path, int64_t time)
{
	return moves_map(&journal->timeline->moves, path, time, &journal->arena);
}

static struct strs map_all(struct journal *journal, struct strs paths, int64_t time)
{
	struct strs mapped = {0};

	FOR_EACH (path, paths)
		strs_add(&journal->arena, &mapped, timeline_map(journal, *path, time));
	return mapped;
}

/* A folder that has left one of the roots is a root itself. */
static void map_paths(struct journal *journal, const struct step_info *stored, struct step_info *step)
{
	const struct moves *moves = &journal->timeline->moves;

	if (!moves->n)
		return;
	step->roots = map_all(journal, stored->roots, step->started);
	step->only = map_all(journal, stored->only, step->started);
	FOR_EACH (leg, *moves) {
		if (leg->stay->until <= step->started || !path_within_any(leg->stay->path, stored->roots))
			continue;

		const char *now = timeline_map(journal, leg->stay->path, step->started);

		if (!path_within_any(now, step->roots))
			strs_add(&journal->arena, &step->roots, now);
	}
	if (step->reach && moves_affect(moves, step->reach, step->started))
		step->reach = NULL;
}

static int64_t number_of(const struct journal *journal, const struct member *holder, const struct step_ref *ref)
{
	if (!ref->journal)
		return holder->origin.base + ref->step;
	FOR_EACH (member, journal->members)
		if (str_eq(member->place->name, ref->journal))
			return member->origin.base + ref->step;
	FOR_EACH (place, journal->atlas->places)
		if (str_eq(place->name, ref->journal))
			return place->number * journal->timeline->stride + ref->step;
	return 0;
}

static void add_steps(struct journal *journal, const struct member *member)
{
	FOR_EACH (stored, member->journal.catalog.steps) {
		struct step_info *step = LIST_PUSH(&journal->arena, journal->catalog.steps);
		const struct anchor *start =
		        table_get(&journal->timeline->starts, member->origin.base + stored->step, NULL);

		*step = *stored;
		step->step += member->origin.base;
		step->first_seq = start ? start->rank << SEQ_BITS : stored->first_seq;
		step->last_seq = merged_seq(member, stored->last_seq);
		step->end_seq = merged_seq(member, stored->end_seq);
		step->undone = step->partly = false;
		step->reverts = (struct step_ref_list){0};
		FOR_EACH (ref, stored->reverts)
			LIST_PUSH(&journal->arena, step->reverts)->step = number_of(journal, member, ref);
		map_paths(journal, stored, step);
	}
}

static int by_number(const void *a, const void *b)
{
	return order_of(((const struct step_info *)a)->step, ((const struct step_info *)b)->step);
}

static int by_start(const void *a, const void *b)
{
	const struct step_info *first = *(struct step_info *const *)a, *second = *(struct step_info *const *)b;

	return order_of(first->first_seq, second->first_seq) ?: by_number(first, second);
}

void timeline_merge(struct journal *journal, const struct known_place *own)
{
	struct timeline *timeline = journal->timeline;
	struct step_info_list *steps = &journal->catalog.steps;

	FOR_EACH (member, journal->members) {
		member->origin.base = member->place == own ? 0 : member->place->number * timeline->stride;
		if (member->place == own) {
			timeline->own = member;
			journal->store = member->journal.store;
			journal->workspace = own->path;
		}
	}
	if (journal->members.n > 1)
		rank_anchors(journal);
	FOR_EACH (member, journal->members)
		add_steps(journal, member);
	LIST_SORT(*steps, by_number);
	FOR_EACH (step, *steps)
		*LIST_PUSH(&journal->arena, journal->order) = step;
	LIST_SORT(journal->order, by_start);
	for (size_t i = journal->order.n; i--;)
		catalog_mark_undone(&journal->catalog, journal->order.at[i]);
}

static void pin_moves(struct timeline *timeline, const struct step_info *step, struct records records, size_t first)
{
	for (const struct record *record = records.at + first; first++ < records.n; record++) {
		if (record->state.kind == FS_FOLDER && record->kind >= RECORD_REMOVE && record->kind <= RECORD_EXCHANGE)
			moves_pin(&timeline->moves, record->path, step->started);
		if (record->kind == RECORD_EXCHANGE)
			moves_pin(&timeline->moves, record->to, step->started);
	}
}

static bool has_moved(const struct timeline *timeline, const struct step_info *stored)
{
	FOR_EACH (root, stored->roots)
		if (moves_affect(&timeline->moves, *root, stored->started))
			return true;
	return false;
}

/* A chosen step's own journal is read whole, since a hard link joins any two of its paths. */
static bool has_part(const struct timeline *timeline, const struct step_info *step)
{
	return !timeline->focused || member_of(timeline, step->step)->chosen || step_may_touch(step, timeline->area);
}

const char *timeline_read(const struct store *store, const struct step_info *step, struct arena *arena,
                          struct records *records)
{
	struct timeline *timeline = store->timeline;

	if (!timeline)
		return step_read(store, step, arena, records);
	if (!has_part(timeline, step))
		return NULL;

	const struct member *member = member_of(timeline, step->step);
	const struct step_info *stored = as_stored(timeline, step);
	size_t first = records->n;
	const char *damage = step_read(member->journal.store, stored, arena, records);
	bool moved = has_moved(timeline, stored) && records->n > first;

	if (moved && !timeline->focused)
		pin_moves(timeline, step, *records, first);
	for (size_t i = first; i < records->n; i++) {
		struct record *record = &records->at[i];

		record->step = step->step;
		record->origin = &member->origin;
		record->seq = merged_seq(member, record->seq);
		if (record->kind == RECORD_TALLY && record->was)
			record->was = merged_seq(member, record->was);
		if (moved)
			record->path = moves_map(&timeline->moves, record->path, step->started, arena);
		if (moved && record->to)
			record->to = moves_map(&timeline->moves, record->to, step->started, arena);
	}
	if (moved && !timeline->focused)
		moves_unpin(&timeline->moves);
	return damage;
}

static void pin_step(struct timeline *timeline, const struct step_info *step)
{
	OWNED(arena) struct arena arena = {0};
	const struct step_info *stored = as_stored(timeline, step);
	struct records records = {0};

	if (has_moved(timeline, stored))
		step_read(member_of(timeline, step->step)->journal.store, stored, &arena, &records);
	if (records.n)
		pin_moves(timeline, step, records, 0);
}

static void unlock(struct member *member)
{
	while (member->journal.store->lock_depth)
		store_unlock(member->journal.store);
}

static void unlock_bystanders(struct journal *journal, int64_t since)
{
	OWNED(table) struct table needed = {0};
	struct timeline *timeline = journal->timeline;

	FOR_EACH (step, journal->catalog.steps)
		if ((!step->ended || step->last_seq >= since) && has_part(timeline, step))
			table_set(&needed, member_of(timeline, step->step)->origin.base, NULL, step);
	FOR_EACH (member, journal->members)
		if (!member->chosen && member != timeline->own && !table_get(&needed, member->origin.base, NULL))
			unlock(member);
}

void timeline_focus(struct journal *journal, struct step_set steps)
{
	struct timeline *timeline = journal->timeline;
	const struct step_info *latest = NULL;
	int64_t since = INT64_MAX;

	FOR_EACH (step, steps) {
		pin_step(timeline, *step);
		member_of(timeline, (*step)->step)->chosen = true;
		latest = !latest || (*step)->first_seq >= latest->first_seq ? *step : latest;
		since = (*step)->first_seq < since ? (*step)->first_seq : since;
	}
	FOR_EACH (step, journal->catalog.steps)
		map_paths(journal, as_stored(timeline, step), step);
	FOR_EACH (step, steps) {
		struct strs paths = (*step)->reach ? STRS((*step)->reach) : (*step)->roots;

		FOR_EACH (path, paths)
			if (!path_within_any(*path, timeline->area))
				strs_add(&journal->arena, &timeline->area, *path);
	}
	timeline->focused = true;
	if (latest) {
		journal->store = member_of(timeline, latest->step)->journal.store;
		journal->workspace = member_of(timeline, latest->step)->place->path;
	}
	unlock_bystanders(journal, since);
}

void timeline_unlock(struct journal *journal)
{
	FOR_EACH (member, journal->members)
		unlock(member);
}

static const struct member *writing(const struct journal *journal)
{
	const struct member *member = journal->members.at;

	while (member->journal.store != journal->store)
		member++;
	return member;
}

struct step_info *timeline_entry(struct journal *journal, const struct step_info *undo)
{
	struct step_info *entry = arena_alloc(&journal->arena, sizeof(*entry));
	const struct step_info *stored = undo->step ? as_stored(journal->timeline, undo) : undo;

	*entry = *undo;
	entry->step = stored->step;
	entry->first_seq = stored->first_seq;
	entry->last_seq = stored->last_seq;
	entry->end_seq = stored->end_seq;
	entry->reach = NULL;
	entry->reverts = (struct step_ref_list){0};
	FOR_EACH (ref, undo->reverts) {
		const struct member *member = timeline_member(journal, ref->step);

		*LIST_PUSH(&journal->arena, entry->reverts) = (struct step_ref){
		        ref->step - member->origin.base, member == writing(journal) ? NULL : member->place->name};
	}
	return entry;
}

int64_t timeline_number(const struct journal *journal, int64_t stored)
{
	return stored ? writing(journal)->origin.base + stored : 0;
}

/* The undo took the links that it gave back off the count of its own journal. If it was resumed it may be a
 * holder itself, and its old entry would say that its log ends where it was interrupted. */
void timeline_update_holders(struct journal *journal, struct step_info *undo)
{
	FOR_EACH (step, journal->catalog.steps) {
		struct step_info *stored = as_stored(journal->timeline, step);
		struct store *holder = timeline_member(journal, step->step)->journal.store;

		if (step->bytes == stored->bytes)
			continue;
		journal->store->head.bytes += stored->bytes - step->bytes;
		holder->head.bytes -= stored->bytes - step->bytes;
		if (holder == journal->store && stored->step == undo->step) {
			undo->bytes -= stored->bytes - step->bytes;
			undo->spare_bytes -= stored->spare_bytes - step->spare_bytes;
			continue;
		}
		stored->bytes = step->bytes;
		stored->spare_bytes = step->spare_bytes;
		catalog_add(holder, stored, IGNORED);
	}
}

void timeline_catch_up(struct journal *journal)
{
	FOR_EACH (member, journal->members)
		if (member->journal.store->lock_depth)
			scan_catch_up(member->journal.store, CATCH_UP_QUIETLY);
}
