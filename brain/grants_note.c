#include "brain/grants_note.h"

#include "common/text.h"
#include "common/tools.h"

#define FACT "grants"
#define LISTED_MAX_BYTES KIB

/* The host tier asks about every command, and where no connection can be held, one host cannot be given. */
static struct cap_list effective(const struct think *think, struct arena *arena)
{
	struct cap_list grants = {0};

	FOR_EACH (cap, think->grants)
		if (tier_holds_calls(think->tier) ||
		    (!str_eq(think->tier, "host") && (cap->kind != CAP_HOST || str_eq(cap->target, "*"))))
			*LIST_PUSH(arena, grants) = *cap;
	return grants;
}

const char *grants_note(const struct conversation *conversation, const struct think *think, struct arena *arena)
{
	struct cap_list grants = effective(think, arena);
	const char *known = conversation_recall(conversation, FACT);
	OWNED(buf) struct buf list = {0};

	if (!grants.n && str_empty(known))
		return "";
	FOR_EACH (cap, grants) {
		if (list.n > LISTED_MAX_BYTES) {
			buf_printf(&list, ", and %zu more", grants.n - (size_t)(cap - grants.at));
			break;
		}
		buf_printf(&list, "%s%s%s", list.n ? ", " : "", cap_kind_name(cap->kind), cap->target ? " " : "");
		text_visible_line(&list, bytes_of(cap->target));
	}

	const char *note = arena_format(arena, "[Grants that stand: %s.]\n", list.n ? list.at : "none");

	return str_eq(note, known) ? "" : note;
}

bool grants_note_told(struct conversation *conversation, const char *note, struct err *err)
{
	return !*note || conversation_remember(conversation, FACT, bytes_of(note), err);
}

/* If this fails, the model only misses the note until the grants change. */
void grants_note_lost(struct conversation *conversation)
{
	if (conversation_recall(conversation, FACT))
		conversation_remember(conversation, FACT, bytes_of(""), IGNORED);
}
