/* Whatever parses as a frame and reads as a message must survive being packed and read again. */
#include "common/json.h"
#include "proto/frame.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void round_trip(struct message received, const struct shape *shape)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf first = {0}, second = {0};
	void *message = arena_alloc(&arena, shape->size);
	struct err err;

	if (!message_read(received, shape, message, &arena, &err))
		return;
	message_pack((struct message){shape->name, shape, message}, &first);
	if (!message_unpack(buf_bytes(&first), shape, message, &arena, &err))
		die("what was packed does not unpack: %s", err.text);
	message_copy((struct message){shape->name, shape, message}, message, &arena);
	message_pack((struct message){shape->name, shape, message}, &second);
	if (first.n != second.n || memcmp(first.at, second.at, first.n) != 0)
		die("a %s changed on the way", shape->name);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(arena) struct arena arena = {0};
	struct frame frame;
	struct err err;

	if (!frame_parse((struct bytes){(const char *)data, size}, &arena, &frame, &err))
		return 0;
	frame_failed(&frame, &err);
	json_decref(message_to_json(frame.message));
	round_trip(frame.message, exec_shape());
	round_trip(frame.message, session_open_shape());
	round_trip(frame.message, question_shape());
	round_trip(frame.message, result_shape());
	return 0;
}
