/* A frame is its length, that of its headers, a checksum, the headers, the payload and another checksum. TLS has
 * already done what the checksums do. */
#include "brain/providers/aws_events.h"

#include "brain/providers/wire.h"

#define PRELUDE 12
#define TRAILER 4
#define COUNTED (-1) /* two bytes of length come first */

static size_t number_at(const char *at, size_t width)
{
	size_t number = 0;

	for (size_t i = 0; i < width; i++)
		number = number << 8 | (uint8_t)at[i];
	return number;
}

static bool take(struct bytes *from, size_t n, struct bytes *taken)
{
	if (n > from->n)
		return false;
	*taken = (struct bytes){from->at, n};
	*from = (struct bytes){from->at + n, from->n - n};
	return true;
}

static bool take_counted(struct bytes *from, size_t width, struct bytes *taken)
{
	return take(from, width, taken) && take(from, number_at(taken->at, width), taken);
}

static bool read_headers(struct bytes rest, json_t *headers)
{
	static const int sizes[] = {0, 0, 1, 2, 4, 8, COUNTED, COUNTED, 8, 16}; /* by type */
	struct bytes name, type, value;

	while (rest.n > 0) {
		if (!take_counted(&rest, 1, &name) || !take(&rest, 1, &type) || (uint8_t)*type.at >= countof(sizes))
			return false;

		int size = sizes[(uint8_t)*type.at];

		if (size == COUNTED ? !take_counted(&rest, 2, &value) : !take(&rest, (size_t)size, &value))
			return false;
		json_object_setn_new(headers, name.at, name.n, json_of_bytes(value));
	}
	return true;
}

static json_t *event_of(const json_t *headers, json_t *payload)
{
	const char *exception = wire_text(headers, ":exception-type");

	if (wire_is(headers, ":message-type", "event"))
		return WIRE("{sO*}", wire_text(headers, ":event-type"), payload);
	return WIRE("{s{ss ss si}}", "error", "message",
	            wire_text(payload ?: headers, payload ? "message" : ":error-message"), "type", exception, "code",
	            str_eq(exception, "validationException")   ? 400
	            : str_eq(exception, "throttlingException") ? 429
	                                                       : 500);
}

enum aws_event_state aws_event_take(struct bytes *stream, json_t **event)
{
	if (stream->n < PRELUDE)
		return AWS_EVENT_PARTIAL;

	size_t whole = number_at(stream->at, 4), headed = number_at(stream->at + 4, 4);
	struct bytes frame;

	if (whole > AWS_EVENT_MAX || whole < PRELUDE + TRAILER + headed)
		return AWS_EVENT_BAD;
	if (!take(stream, whole, &frame))
		return AWS_EVENT_PARTIAL;

	OWNED(json) json_t *headers = json_object();
	OWNED(json)
	json_t *payload =
	        json_parse_sent((struct bytes){frame.at + PRELUDE + headed, whole - PRELUDE - headed - TRAILER});

	if (!read_headers((struct bytes){frame.at + PRELUDE, headed}, headers) ||
	    (!payload && wire_is(headers, ":message-type", "event")))
		return AWS_EVENT_BAD;
	*event = event_of(headers, payload);
	return AWS_EVENT_WHOLE;
}
