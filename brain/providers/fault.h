/* What went wrong with a request, sorted by what can be done about it. Pure. */
#pragma once

#include "common/json.h"

enum fault_kind {
	FAULT_NONE,
	FAULT_PASSING,     /* worth another try */
	FAULT_UNREACHABLE, /* no connection; worth a few */
	FAULT_STALLED,
	FAULT_OVERFLOW,
	FAULT_KEY,
	FAULT_QUOTA,
	FAULT_NOT_FOUND,
	FAULT_TLS,
	FAULT_NEEDS_RESPONSES, /* OpenAI's newer models take tools only there */
	FAULT_POLICY,
	FAULT_GARBLED, /* the server could not parse the model's own call */
	FAULT_FATAL,
	FAULT_KINDS,
};

struct fault {
	enum fault_kind kind;
	int64_t wait_ms; /* what the server asked for, or 0 */
	int64_t window;  /* what an overflow gave as the size, or 0 */
	char text[640];
	char complaint[2048]; /* its words in lower case, if writing the request another way may help */
};

/* What a response's headers say about trying again. */
struct advice {
	int64_t wait_ms;
	bool precise; /* from retry-after-ms, which outranks Retry-After */
	enum { ADVICE_NONE, ADVICE_RETRY, ADVICE_GIVE_UP } verdict;
};

/* The first fault stands. Returns false, like err_set. */
bool fault_set(struct fault *fault, enum fault_kind kind, const char *fmt, ...) PRINTF(3, 4);

void advice_read(struct advice *advice, struct bytes header, int64_t now_unix_ms);

/* From a response that is not 2xx. */
void fault_from_response(struct fault *fault, int64_t status, struct advice advice, struct bytes body);

/* From an event inside a stream; it does nothing unless that is an error. */
void fault_from_event(struct fault *fault, const json_t *event);

/* Its kind, as the event turn_ended gives it. */
const char *fault_name(const struct fault *fault);

/* For the user: the endpoint, the fault with any echo of the key removed, and with `remedy`, what to do. */
struct endpoint;
void fault_explain(const struct fault *fault, const struct endpoint *endpoint, bool remedy, struct err *err);

/* For the model: the fault alone, with no key. */
void fault_quote(const struct fault *fault, const struct endpoint *endpoint, struct err *err);
