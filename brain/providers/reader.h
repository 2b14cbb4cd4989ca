/* Turns the body of a 2xx response, split anywhere, into a draft. Pure. */
#pragma once

#include "brain/providers/provider.h"
#include "common/sse.h"

#define READER_MAX_BYTES (256 * MIB)

/* Set `provider` and the draft's first members, and zero the rest. */
struct reader {
	const struct provider *provider;
	struct draft draft;

	struct sse sse;
	struct buf plain;  /* the body of a server that answers with one JSON value in place of a stream */
	struct buf frames; /* the start of one of AWS's */
	int64_t received;
	int64_t progress; /* grows with all but comments */
};

/* False once the draft has a fault. */
bool reader_feed(struct reader *reader, struct bytes bytes);

/* After the last byte: whether the draft is a whole reply. If the stream merely ended too soon, it has no fault. */
bool reader_finish(struct reader *reader);
void reader_release(struct reader *reader);
