#include "proto/frame.h"

#include "proto/pack.h"

static void pack_number(msgpack_packer *packer, const char *name, int64_t value)
{
	if (value) {
		pack_text(packer, name);
		msgpack_pack_int64(packer, value);
	}
}

bool frame_pack(const struct frame *frame, struct buf *out, struct err *err)
{
	msgpack_packer packer = packer_into(out);
	size_t start = out->n;

	buf_add(out, "\0\0\0\0", FRAME_PREFIX);
	msgpack_pack_map(&packer, 4 + !!frame->deadline_ms + !!frame->seq + !!frame->time + !!frame->handle_count);
	pack_text(&packer, "kind");
	pack_text(&packer, frame_kind_name((int)frame->kind));
	pack_text(&packer, "id");
	msgpack_pack_int64(&packer, frame->id);
	pack_number(&packer, "deadline_ms", frame->deadline_ms);
	pack_number(&packer, "seq", frame->seq);
	pack_number(&packer, "time", frame->time);
	pack_number(&packer, "handles", frame->handle_count);
	pack_text(&packer, "type");
	pack_text(&packer, frame->message.type ? frame->message.type : "");
	pack_text(&packer, "body");
	message_pack(frame->message, out);

	size_t length = out->n - start - FRAME_PREFIX;

	if (length > WIRE_MAX_BYTES) {
		buf_truncate(out, start);
		return err_set(err, ERR_LIMIT, "the %s message is larger than the limit of %d MiB", frame->message.type,
		               (int)(WIRE_MAX_BYTES / MIB));
	}
	for (size_t i = 0; i < FRAME_PREFIX; i++)
		out->at[start + i] = (char)(length >> (8 * (FRAME_PREFIX - 1 - i)));
	return true;
}

static size_t weight_of(const msgpack_object *object)
{
	size_t weight = sizeof(*object);

	for (uint32_t i = 0; object->type == MSGPACK_OBJECT_ARRAY && i < object->via.array.size; i++)
		weight += weight_of(&object->via.array.ptr[i]);
	for (uint32_t i = 0; object->type == MSGPACK_OBJECT_MAP && i < object->via.map.size; i++)
		weight += weight_of(&object->via.map.ptr[i].key) + weight_of(&object->via.map.ptr[i].val);
	return weight;
}

bool frame_parse(struct bytes packed, struct arena *arena, struct frame *frame, struct err *err)
{
	struct envelope envelope;
	struct message whole;

	if (!message_parse("envelope", packed, arena, &whole, err) || !MSG_READ(whole, envelope, &envelope, arena, err))
		return false;

	const msgpack_object *body = object_member(whole.data, "body");

	if (!object_member(whole.data, "kind") || (!envelope.type && envelope.kind != FRAME_CANCEL) ||
	    (body && body->type != MSGPACK_OBJECT_MAP))
		return err_set(err, ERR_INVALID, "a frame has a kind and a type, and its body is a map");
	if (envelope.id < (envelope.kind != FRAME_EVENT) || envelope.deadline_ms < 0 || envelope.handles < 0 ||
	    envelope.handles > FRAME_MAX_HANDLES)
		return err_set(err, ERR_INVALID, "a frame's id, deadline_ms or handles is out of range");
	*frame = (struct frame){envelope.kind,        envelope.id,  {envelope.type, NULL, body},
	                        envelope.deadline_ms, envelope.seq, envelope.time,
	                        envelope.handles};
	frame->weight = packed.n + weight_of(whole.data);
	for (size_t i = 0; i < FRAME_MAX_HANDLES; i++)
		frame->handles[i] = NO_HANDLE;
	return true;
}

enum frame_reading frame_read(struct bytes *unread, size_t max_bytes, struct arena *arena, struct frame *frame,
                              struct err *err)
{
	size_t length = 0;

	if (unread->n < FRAME_PREFIX)
		return FRAME_PARTIAL;
	for (size_t i = 0; i < FRAME_PREFIX; i++)
		length = length << 8 | (unsigned char)unread->at[i];
	if (length > max_bytes) {
		err_set(err, ERR_LIMIT, "a frame of %zu bytes is over the limit of %zu", length, max_bytes);
		return FRAME_BAD;
	}
	if (length > unread->n - FRAME_PREFIX)
		return FRAME_PARTIAL;

	struct bytes packed = {arena_copy(arena, unread->at + FRAME_PREFIX, length), length};

	*unread = (struct bytes){unread->at + FRAME_PREFIX + length, unread->n - FRAME_PREFIX - length};
	return frame_parse(packed, arena, frame, err) ? FRAME_WHOLE : FRAME_BAD;
}

os_handle frame_take(struct frame *frame, int index)
{
	if (index >= frame->handle_count)
		return NO_HANDLE;

	os_handle handle = frame->handles[index];

	frame->handles[index] = NO_HANDLE;
	return handle;
}

void frame_close_handles(struct frame *frame)
{
	for (int i = 0; i < frame->handle_count; i++)
		handle_release(&frame->handles[i]);
}

bool frame_failed(const struct frame *frame, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	struct failure failure;

	if (!MSG_IS(frame->message, failure))
		return false;
	if (MSG_READ(frame->message, failure, &failure, &arena, err))
		err_set(err, err_code_named(failure.code), "%s", failure.text);
	return true;
}
