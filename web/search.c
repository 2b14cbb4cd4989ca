/* Search in conversations. Hands replays one session after another, so that it reads no text for this itself, and
 * serves others in between. */
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "common/text.h"
#include "web/routes.h"

#define MAX_HITS 50
#define MAX_HITS_A_SESSION 3
#define CONTEXT_BYTES 80

/* In the exchange's arena, with all that it points to. */
struct search {
	pcre2_code *code;
	pcre2_match_data *found;
	struct session_info_list sessions;
	size_t read;
	const struct session_info *session; /* that is being read */
	int hits;                           /* in it */
};

static void *allocate(size_t size, void *arena)
{
	return arena_alloc(arena, size);
}

static void leave(UNUSED void *memory, UNUSED void *arena)
{
}

/* What the user and the model said, and what ran. */
static const char *words_of(const struct client_event *event, struct arena *arena)
{
	if (event->turn_started)
		return event->turn_started->prompt;
	if (event->steered)
		return event->steered->text;
	if (event->command_started)
		return strs_join(event->command_started->argv, " ", arena);
	return event->text ? event->text->text : NULL;
}

static json_t *hit_in(const struct search *search, const struct client_event *event, struct bytes words)
{
	const PCRE2_SIZE *match = pcre2_get_ovector_pointer(search->found);
	size_t start = match[0] > CONTEXT_BYTES ? text_cut(words, match[0] - CONTEXT_BYTES) : 0;
	size_t end = text_cut(words, match[1] + CONTEXT_BYTES);

	return xchecked(json_pack("{sosIsososo}", "session", message_to_json(MSG_OF(session_info, search->session)),
	                          "seq", (json_int_t)event->frame->seq, "before",
	                          json_of_bytes((struct bytes){words.at + start, match[0] - start}), "match",
	                          json_of_bytes((struct bytes){words.at + match[0], match[1] - match[0]}), "after",
	                          json_of_bytes((struct bytes){words.at + match[1], end - match[1]})));
}

static void look_at(void *arg, const struct client_event *event)
{
	OWNED(arena) struct arena arena = {0};
	struct exchange *exchange = arg;
	struct search *search = exchange->search;
	struct bytes words = bytes_of(words_of(event, &arena));

	if (search->hits == MAX_HITS_A_SESSION || !words.n ||
	    pcre2_match(search->code, (PCRE2_SPTR)words.at, words.n, 0, 0, search->found, NULL) < 0)
		return;
	search->hits++;
	json_array_append_new(json_object_get(exchange->result, "hits"), hit_in(search, event, words));
}

static void on_event(void *exchange, struct frame *event)
{
	event_deliver(event, look_at, exchange);
}

/* A session may have been deleted since it was listed. */
static void read_next(void *arg, UNUSED struct frame *response, const struct err *failure)
{
	struct exchange *exchange = arg;
	struct search *search = exchange->search;
	struct session_info_list all = search->sessions;

	while (search->read < all.n && all.at[search->read].remote)
		search->read++;
	if (failure && failure->code != ERR_NOT_FOUND) {
		reply_failure(exchange, failure);
	} else if (search->read == all.n || json_array_size(json_object_get(exchange->result, "hits")) >= MAX_HITS) {
		json_object_set_new(exchange->result, "cut",
		                    json_boolean(search->read < all.n || all.n == ALL_SESSIONS));
		reply_json(exchange, STATUS_OK, exchange->result);
	} else {
		search->session = &all.at[search->read++];
		search->hits = 0;
		conn_request(exchange->peer, MSG(subscribe, search->session->id, .history_only = true),
		             (struct expect){read_next, on_event, exchange});
	}
}

static void on_listed(void *arg, struct frame *response, const struct err *failure)
{
	struct exchange *exchange = arg;
	struct session_listing listing;

	if (!exchange_read(exchange, response, failure, session_listing_shape(), &listing))
		return;
	exchange->search->sessions = listing.sessions;
	exchange->result = xchecked(json_pack("{s[]}", "hits"));
	read_next(exchange, NULL, NULL);
}

void get_search(struct exchange *exchange)
{
	struct search *search = exchange->search = arena_alloc(&exchange->arena, sizeof(*search));
	pcre2_general_context *memory = pcre2_general_context_create(allocate, leave, &exchange->arena);
	PCRE2_SIZE offset;
	int error;

	search->code = xchecked(pcre2_compile((PCRE2_SPTR)json_text_at(exchange->values, "text"), PCRE2_ZERO_TERMINATED,
	                                      PCRE2_LITERAL | PCRE2_CASELESS | PCRE2_UTF | PCRE2_MATCH_INVALID_UTF,
	                                      &error, &offset, pcre2_compile_context_create(memory)));
	search->found = pcre2_match_data_create(1, memory);
	conn_request(exchange->peer, MSG(sessions, .limit = ALL_SESSIONS),
	             (struct expect){.done = on_listed, .arg = exchange});
}
