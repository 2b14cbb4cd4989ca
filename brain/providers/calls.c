#include "brain/providers/calls.h"

#include "brain/providers/wire.h"

/* Whether `later` says all that `earlier` does. Arguments that differ may be two calls run together, and to pick one
 * would run the second without the first. */
static bool restates(const json_t *later, const json_t *earlier)
{
	EACH_MEMBER (name, value, earlier)
		if (!json_equal(value, json_object_get(later, name)))
			return false;
	return json_is_object(later) && json_is_object(earlier);
}

/* Of objects that follow each other, the one that has all the others. Empty if there is none. */
static struct bytes fullest_of(struct bytes rest)
{
	OWNED(json) json_t *fullest = NULL;
	struct bytes text = {0};
	json_error_t end;

	while (rest.n > strspn(rest.at, " \t\r\n")) {
		OWNED(json) json_t *next = json_loadb(rest.at, rest.n, JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, &end);

		if (next && (!fullest || restates(next, fullest))) {
			json_decref(fullest);
			fullest = json_incref(next);
			text = (struct bytes){rest.at, (size_t)end.position};
		} else if (!restates(fullest, next)) {
			return (struct bytes){0};
		}
		rest = (struct bytes){rest.at + end.position, rest.n - (size_t)end.position};
	}
	return text;
}

/* Some servers send all the arguments so far with each piece, and some send them whole after a false start. */
static struct bytes last_piece_if_whole(const struct part *call)
{
	struct bytes last = {call->body.at + call->last_piece, call->body.n - call->last_piece};
	OWNED(json) json_t *json = wire_parse(last);
	bool begins_alike = last.n >= call->first_piece && memcmp(last.at, call->body.at, call->first_piece) == 0;
	OWNED(json) json_t *first = json_loadb(call->body.at, call->body.n, JSON_DISABLE_EOF_CHECK, NULL);

	return json && begins_alike && !first ? last : (struct bytes){0};
}

/* The arguments, if they are JSON. */
static json_t *settle_arguments(struct part *call)
{
	json_t *json = call->body.n > 0 ? wire_parse(buf_bytes(&call->body)) : json_object();

	if (json)
		return json;

	struct bytes once = fullest_of(buf_bytes(&call->body));

	if (!once.n && !(once = last_piece_if_whole(call)).n)
		return NULL;
	buf_drop(&call->body, (size_t)(once.at - call->body.at));
	buf_truncate(&call->body, once.n);
	return wire_parse(buf_bytes(&call->body));
}

/* A model may well make one call twice. Then the server gives each its own index or id, or sends both at once. But a
 * call that comes whole after it came in pieces is a summary, which a proxy may give an id of its own. */
static bool are_apart(const struct part *earlier, const struct part *later)
{
	if (earlier->index != later->index && earlier->index != NO_INDEX && later->index != NO_INDEX)
		return true;
	if (*earlier->wire_id && *later->wire_id)
		return earlier->last_piece == 0 || later->last_piece > 0;
	return earlier->event == later->event;
}

static bool repeats(const struct part *later, const json_t *its, const struct part *earlier, const json_t *theirs)
{
	if (!earlier->id || !str_eq(buf_text(&earlier->name), buf_text(&later->name)))
		return false;
	if (*later->wire_id && str_eq(later->wire_id, earlier->wire_id) && later->index == earlier->index)
		return restates(its, theirs) || (later->body.n == 0 && theirs);
	return json_equal(its, theirs) &&
	       ((*later->wire_id && str_eq(later->wire_id, earlier->wire_id)) || !are_apart(earlier, later));
}

/* The one that stays takes the fuller arguments. */
static void absorb(struct draft *draft, struct part *earlier, struct part *later)
{
	if (later->body.n > 0) {
		buf_truncate(&earlier->body, 0);
		buf_add(&earlier->body, later->body.at, later->body.n);
	}
	EACH_ITEM (kept, draft->reasoning)
		if (kept == later->native)
			json_array_remove(draft->reasoning, kept_index);
	part_release(later);
}

void calls_settle(struct draft *draft)
{
	OWNED(json) json_t *arguments = json_array(); /* of the parts that stay; null where there are none */
	size_t kept = 0;

	FOR_EACH (each, draft->parts) {
		OWNED(json) json_t *its = (*each)->id ? settle_arguments(*each) : NULL;
		size_t i = its ? 0 : kept;

		while (i < kept && !repeats(*each, its, draft->parts.at[i], json_array_get(arguments, i)))
			i++;
		if (i < kept) {
			if ((*each)->body.n > 0)
				json_array_set(arguments, i, its);
			absorb(draft, draft->parts.at[i], *each);
		} else {
			draft->parts.at[kept++] = *each;
			json_array_append(arguments, its ?: json_null());
		}
	}
	draft->parts.n = kept;
}
