/* What all providers' streams have in common: framing, JSON, errors and the end. */
#include "brain/providers/reader.h"

#include "brain/providers/aws_events.h"
#include "brain/providers/calls.h"

static const char DONE[] = "[DONE]";

static void take_json(struct reader *reader, json_t *event)
{
	reader->draft.events++;
	fault_from_event(&reader->draft.fault, event);
	if (!reader->draft.fault.kind)
		reader->provider->read(&reader->draft, event);
}

/* An event that cannot be read may have been part of a call, so skipping it is not safe. */
static void take_other(struct draft *draft, struct bytes data)
{
	if (data.n >= strlen(DONE) && memcmp(data.at, DONE, strlen(DONE)) == 0)
		draft->finished = draft->over = true;
	else if (data.n > 0 && !draft->finished)
		fault_set(&draft->fault, FAULT_PASSING, "the stream has an event that is cut short or is not JSON");
}

/* Some servers leave out the blank line, so that their events run together. */
static void take_lines(struct reader *reader, struct bytes data)
{
	for (size_t start = 0, end; start < data.n && !reader->draft.fault.kind; start = end + 1) {
		const char *newline = memchr(data.at + start, '\n', data.n - start);

		end = newline ? (size_t)(newline - data.at) : data.n;

		struct bytes line = {data.at + start, end - start};
		OWNED(json) json_t *json = json_parse_sent(line);

		if (json)
			take_json(reader, json);
		else
			take_other(&reader->draft, line);
	}
}

static bool on_event(void *arg, const struct sse_event *event, UNUSED struct err *err)
{
	struct reader *reader = arg;
	OWNED(json) json_t *json = json_parse_sent(event->data);

	reader->progress++;
	if (str_eq(event->name, "error") && !wire_at(json, "error")) {
		OWNED(json)
		json_t *wrapped = WIRE("{ss so}", "type", "error", "error",
		                       json ? json_incref(json) : json_of_bytes(event->data));

		take_json(reader, wrapped);
	} else if (json) {
		take_json(reader, json);
	} else if (!str_eq(event->name, "ping")) {
		take_lines(reader, event->data);
	}
	return !reader->draft.fault.kind;
}

static void take_frames(struct reader *reader, struct bytes bytes)
{
	buf_add(&reader->frames, bytes.at, bytes.n);

	struct bytes rest = buf_bytes(&reader->frames);

	while (!reader->draft.fault.kind) {
		OWNED(json) json_t *event = NULL;
		enum aws_event_state state = aws_event_take(&rest, &event);

		if (state == AWS_EVENT_BAD && !reader->draft.finished)
			fault_set(&reader->draft.fault, FAULT_PASSING, "the stream is not one of AWS's events");
		if (state != AWS_EVENT_WHOLE)
			break;
		reader->progress++;
		take_json(reader, event);
	}
	if (rest.n < reader->frames.n)
		buf_drop(&reader->frames, reader->frames.n - rest.n);
}

bool reader_feed(struct reader *reader, struct bytes bytes)
{
	struct fault *fault = &reader->draft.fault;
	bool first = reader->received == 0 && bytes.n > 0;
	struct err err = {0};

	reader->received += (int64_t)bytes.n;
	if (first)
		reader->sse = (struct sse){on_event, reader, reader->provider->framing == FRAMING_LINES};
	if (reader->received > READER_MAX_BYTES || reader->plain.n > SSE_MAX_EVENT)
		return fault_set(fault, FAULT_FATAL, "the reply does not end");
	if (reader->provider->framing == FRAMING_AWS) {
		take_frames(reader, bytes);
	} else if (reader->plain.n > 0 || (first && bytes.at[0] == '{' && reader->provider->framing == FRAMING_SSE)) {
		buf_add(&reader->plain, bytes.at, bytes.n);
		reader->progress++;
	} else if (!fault->kind && !sse_feed(&reader->sse, bytes, &err)) {
		fault_set(fault, FAULT_FATAL, "%s", err.text);
	}
	return !fault->kind;
}

bool reader_finish(struct reader *reader)
{
	struct draft *draft = &reader->draft;
	struct err err;

	if (reader->plain.n > 0 && !draft->fault.kind)
		on_event(reader, &(struct sse_event){"", "", buf_bytes(&reader->plain)}, &err);
	else if (reader->received > 0 && !draft->fault.kind)
		sse_finish(&reader->sse, &err);
	if (!draft->finished || draft->fault.kind)
		return false;
	calls_settle(draft);
	if (reader->provider->finish)
		reader->provider->finish(draft);
	return !draft->fault.kind;
}

void reader_release(struct reader *reader)
{
	draft_release(&reader->draft);
	sse_release(&reader->sse);
	buf_release(&reader->plain);
	buf_release(&reader->frames);
	*reader = (struct reader){0};
}
