#include "confined/undo/taken_back.h"

static void note_path(struct table *table, struct journal *journal, int64_t key, const char *path)
{
	if (path && !table_get(table, key, path))
		table_set(table, key, arena_text(&journal->arena, path), table);
}

static void note_undo(struct taken_back *taken, struct journal *journal, struct step_info *undo)
{
	OWNED(span) struct span span = {0};

	span_load(&span, journal->store, NULL, (struct step_set){&undo, 1});
	FOR_EACH (effect, span.effects) {
		note_path(&taken->paths, journal, undo->step, effect->file.path);
		note_path(&taken->paths, journal, undo->step, effect->file.from);
		note_path(&taken->paths, journal, 0, effect->file.path);
		note_path(&taken->paths, journal, 0, effect->file.from);
	}
}

static void note_standing(struct taken_back *taken, struct journal *journal, struct step_info *step,
                          struct step_set undos)
{
	OWNED(span) struct span span = {0};

	span_load(&span, journal->store, NULL, (struct step_set){&step, 1});
	FOR_EACH (effect, span.effects) {
		bool undone = false;

		FOR_EACH (undo, undos)
			undone |= table_get(&taken->paths, (*undo)->step, effect->file.path) && reverts(*undo, step);
		if (!undone)
			note_path(&taken->standing, journal, 0, effect->file.path);
	}
}

void taken_back_find(struct taken_back *taken, struct journal *journal, struct step_set steps)
{
	struct step_set undos = {0};

	/* An undo takes over the earlier ones of the same steps, which then count as undone. */
	for (size_t i = journal->catalog.steps.n; i--;) {
		struct step_info *undo = &journal->catalog.steps.at[i];
		bool stands = !undo->undone, concerned = false;

		if (undo->kind != STEP_UNDO)
			continue;
		FOR_EACH (later, undos)
			stands |= reverts(*later, undo);
		FOR_EACH (step, steps)
			concerned |= reverts(undo, *step);
		if (stands && concerned)
			*LIST_PUSH(&journal->arena, undos) = undo;
	}
	FOR_EACH (undo, undos)
		note_undo(taken, journal, *undo);
	for (size_t i = 0; i < steps.n && undos.n; i++)
		note_standing(taken, journal, steps.at[i], undos);
}

void taken_back_release(struct taken_back *taken)
{
	table_release(&taken->paths);
	table_release(&taken->standing);
}

bool is_taken_back(const struct taken_back *taken, const struct effect *effect)
{
	return table_get(&taken->paths, 0, effect->file.path) && !table_get(&taken->standing, 0, effect->file.path);
}
