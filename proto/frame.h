/* Frames: a 32-bit big-endian length, then a msgpack map. See docs/reference.md.
 * Past the limits here or in shape.h, the connection is closed. `handles` travel with a frame's first byte. */
#pragma once

#include "common/os/os.h"
#include "proto/messages.h"

#define PROTOCOL_VERSION 1
#define TOKEN_LENGTH 64
#define TAP_EVENT_COST 64       /* so that a trickle runs out too */
#define TAP_WHOLE_MAX (8 * MIB) /* of output that is not shortened, in one frame */
#define LOGIN_CHANGE_MS 30000
#define LINK_KEY_LENGTH 16
#define FRAME_PREFIX 4
#define FRAME_MAX_HELLO KIB
#define FRAME_MAX_HANDLES 4

struct frame {
	enum frame_kind kind;
	int64_t id; /* the request's, as its sender numbered it */
	struct message message;
	int64_t deadline_ms;
	int64_t seq, time; /* of a session's event */

	/* Those that came with it are closed with it, unless taken by frame_take. */
	int64_t handle_count;
	os_handle handles[FRAME_MAX_HANDLES];

	size_t weight; /* the memory that it took to parse */
};

/* Appends the prefix and the frame. ERR_LIMIT, with nothing appended, past WIRE_MAX_BYTES. */
bool frame_pack(const struct frame *frame, struct buf *out, struct err *err);

/* Takes the first frame off `unread`, which is left as it is if that has not all arrived. The frame lives in the
 * arena. */
enum frame_reading { FRAME_WHOLE, FRAME_PARTIAL, FRAME_BAD };
enum frame_reading frame_read(struct bytes *unread, size_t max_bytes, struct arena *arena, struct frame *frame,
                              struct err *err);

/* Parses what follows the prefix. The frame points into `packed` and the arena. */
bool frame_parse(struct bytes packed, struct arena *arena, struct frame *frame, struct err *err);

/* NO_HANDLE if there is no such handle. */
os_handle frame_take(struct frame *frame, int index);
void frame_close_handles(struct frame *frame);

/* Whether the frame is a `failure` response, which is then stored in `err`. */
bool frame_failed(const struct frame *frame, struct err *err);
