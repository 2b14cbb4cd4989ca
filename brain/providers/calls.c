#include "brain/providers/calls.h"

#include "brain/providers/wire.h"

#define SPACE " \t\r\n"

struct settled {
	struct part *part; /* NULL once it is dropped */
	json_t *arguments; /* owned; NULL if they are not JSON */
};

struct settled_list {
	struct settled *at;
	size_t n;
};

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

	while (rest.n > strspn(rest.at, SPACE)) {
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
	OWNED(json) json_t *json = json_parse_sent(last);
	bool begins_alike = last.n >= call->first_piece && memcmp(last.at, call->body.at, call->first_piece) == 0;
	OWNED(json) json_t *first = json_loadb(call->body.at, call->body.n, JSON_DISABLE_EOF_CHECK, NULL);

	return json && begins_alike && !first ? last : (struct bytes){0};
}

/* The arguments, if they are JSON. */
static json_t *settle_arguments(struct part *call)
{
	if (strspn(buf_text(&call->body), SPACE) == call->body.n)
		buf_truncate(&call->body, 0);

	json_t *json = call->body.n > 0 ? json_parse_sent(buf_bytes(&call->body)) : json_object();

	if (json)
		return json;

	struct bytes once = fullest_of(buf_bytes(&call->body));

	if (!once.n && !(once = last_piece_if_whole(call)).n)
		return NULL;
	buf_drop(&call->body, (size_t)(once.at - call->body.at));
	buf_truncate(&call->body, once.n);
	return json_parse_sent(buf_bytes(&call->body));
}

static bool have_one_name(const struct part *earlier, const struct part *later)
{
	return str_eq(buf_text(&earlier->name), buf_text(&later->name));
}

/* Whether the server's ids and indexes show the later one to be more of the earlier. */
static bool continues(const struct settled *earlier, const struct settled *later)
{
	const struct part *first = earlier->part, *second = later->part;
	bool same_place = first->index == second->index;

	if (!have_one_name(first, second) || (*second->wire_id && !str_eq(second->wire_id, first->wire_id)))
		return false;
	if (same_place && second->body.n == 0 && earlier->arguments && first->body.n > 0)
		return *second->wire_id || first->index != NO_INDEX;
	return *second->wire_id &&
	       (str_eq(buf_text(&first->body), "{}") || str_starts(buf_text(&second->body), buf_text(&first->body)) ||
	        json_equal(later->arguments, earlier->arguments) ||
	        (same_place && restates(later->arguments, earlier->arguments)));
}

/* A call that comes whole after it came in pieces is a summary, which a proxy may give an id of its own. */
static bool sums_up(const struct part *earlier, const struct part *later)
{
	return earlier->last_piece > 0 && later->last_piece == 0;
}

/* A model may well make one call twice. Then the server gives each its own index or id, or sends both at once. */
static bool are_apart(const struct part *earlier, const struct part *later)
{
	if (earlier->index != later->index && earlier->index != NO_INDEX && later->index != NO_INDEX)
		return true;
	if (*earlier->wire_id && *later->wire_id)
		return !str_eq(earlier->wire_id, later->wire_id) && !sums_up(earlier, later);
	return earlier->event == later->event;
}

static bool are_alike(const struct settled *earlier, const struct settled *later)
{
	return !are_apart(earlier->part, later->part) && have_one_name(earlier->part, later->part) &&
	       json_equal(earlier->arguments, later->arguments);
}

/* A server that sends a call again sends those after it too. A model that tests, mends and tests again does not. */
static bool replays(const struct settled *earlier, const struct settled *later, const struct settled *end)
{
	const struct settled *again = later;

	if (sums_up(earlier->part, later->part))
		return are_alike(earlier, later);
	for (; earlier < later; earlier++)
		if (earlier->part && (again == end || !are_alike(earlier, again++)))
			return false;
	return true;
}

static struct settled *original_of(struct settled_list calls, const struct settled *later)
{
	for (struct settled *earlier = calls.at; earlier < later; earlier++)
		if (earlier->part && (continues(earlier, later) || replays(earlier, later, calls.at + calls.n)))
			return earlier;
	return NULL;
}

static void take_arguments(struct settled *earlier, const struct settled *later)
{
	buf_truncate(&earlier->part->body, 0);
	buf_add(&earlier->part->body, later->part->body.at, later->part->body.n);
	json_decref(earlier->arguments);
	earlier->arguments = json_incref(later->arguments);
}

static void drop(struct draft *draft, struct settled *call)
{
	size_t kept = 0;

	EACH_ITEM (echo, draft->reasoning)
		if (echo == call->part->native)
			json_array_remove(draft->reasoning, echo_index);
	FOR_EACH (part, draft->parts)
		if (*part != call->part)
			draft->parts.at[kept++] = *part;
	draft->parts.n = kept;
	part_release(call->part);
	call->part = NULL;
}

void calls_settle(struct draft *draft)
{
	struct settled_list calls = {0};

	FOR_EACH (part, draft->parts)
		if ((*part)->id)
			*LIST_PUSH(&draft->arena, calls) = (struct settled){*part, settle_arguments(*part)};
	FOR_EACH (call, calls) {
		const struct part *part = call->part;
		struct settled *original = original_of(calls, call);

		if (original && part->body.n > 0)
			take_arguments(original, call);
		if (original || (!*part->wire_id && part->name.n == 0 && part->body.n == 0))
			drop(draft, call);
	}
	FOR_EACH (call, calls)
		json_decref(call->arguments);
}
