/* One declaration of a message packs it, unpacks it, validates it and prints it as JSON.
 * The declarations are in messages/. Text that is not UTF-8, as a file's name may be, is sent as `bin`, and either
 * form is read for both text and bytes. */
#pragma once

#include <msgpack.h>

#include "common/arena.h"
#include "common/buf.h"
#include "common/err.h"

#define WIRE_MAX_BYTES (16 * MIB)
#define WIRE_MAX_DEPTH 16
#define WIRE_MAX_VALUES 500000

enum field_type { FIELD_BOOL, FIELD_INT, FIELD_TEXT, FIELD_BYTES, FIELD_TEXTS, FIELD_ENUM, FIELD_ONE, FIELD_LIST };

struct field {
	const char *name;
	enum field_type type;
	bool required;
	size_t offset;
	const struct shape *(*shape)(void); /* FIELD_ONE, FIELD_LIST */
	const char *(*value_name)(int);     /* FIELD_ENUM: NULL past the last value */
};

struct shape {
	const char *name;
	size_t size;
	const struct field *fields; /* ends with a NULL name */
};

/* A typed body. With no shape, `data` is a msgpack_object that is passed on as it came. */
struct message {
	const char *type;
	const struct shape *shape;
	const void *data;
};

/* MSG(ping), or MSG(hello, .version = 1): a message that lives until the end of the block. */
#define MSG(type, ...) MSG_OF(type, (&(struct type){__VA_ARGS__}))
#define MSG_OF(type, pointer) ((struct message){#type, type##_shape(), (const struct type *){pointer}})
#define MSG_IS(message, kind) str_eq((message).type, kind##_shape()->name)

/* Fills a struct from a received message, copying into the arena. Unknown fields are skipped. */
#define MSG_READ(message, type, out, arena, err) message_read(message, type##_shape(), (struct type *){out}, arena, err)
bool message_read(struct message message, const struct shape *shape, void *out, struct arena *arena, struct err *err);

/* Whether it is of that type, and well formed. */
#define MSG_TAKE(message, type, out, arena) (MSG_IS(message, type) && MSG_READ(message, type, out, arena, IGNORED))

/* Appends the body, as a msgpack map. */
void message_pack(struct message message, struct buf *out);

/* Parses one msgpack value, checking the limits above before anything is allocated.
 * The result points into `packed` and the arena. */
bool message_parse(const char *type, struct bytes packed, struct arena *arena, struct message *out, struct err *err);

/* message_parse and MSG_READ in one; the result does not point into `packed`. */
#define MSG_UNPACK(packed, type, out, arena, err) \
	message_unpack(packed, type##_shape(), (struct type *){out}, arena, err)
bool message_unpack(struct bytes packed, const struct shape *shape, void *out, struct arena *arena, struct err *err);

/* A deep copy. */
#define MSG_COPY(type, to, from, arena) message_copy(MSG_OF(type, from), (struct type *){to}, arena)
void message_copy(struct message message, void *out, struct arena *arena);

/* The body as a JSON object, which the caller owns. Bytes become repaired text. */
struct json_t *message_to_json(struct message message);

/* The reverse, for adapters: the result can be sent, or read with MSG_READ. */
bool message_from_json(const char *type, const struct json_t *json, struct arena *arena, struct message *out,
                       struct err *err);
