/* From msgpack objects to structs, validating on the way. */
#include "proto/shape.h"

#include "proto/pack.h"

/* A list of empty maps is far larger as structs than on the wire. */
#define LIST_MAX_BYTES (64 * MIB)

static bool as_bytes(const msgpack_object *object, struct bytes *bytes)
{
	if (object->type == MSGPACK_OBJECT_STR)
		*bytes = (struct bytes){object->via.str.ptr, object->via.str.size};
	else if (object->type == MSGPACK_OBJECT_BIN)
		*bytes = (struct bytes){object->via.bin.ptr, object->via.bin.size};
	else
		return false;
	return true;
}

static bool is_text(const msgpack_object *object, struct bytes text)
{
	struct bytes bytes;

	return as_bytes(object, &bytes) && bytes.n == text.n && memcmp(bytes.at, text.at, bytes.n) == 0;
}

const msgpack_object *object_member(const msgpack_object *map, const char *name)
{
	struct bytes key = bytes_of(name);

	if (map->type != MSGPACK_OBJECT_MAP)
		return NULL;
	for (uint32_t i = 0; i < map->via.map.size; i++)
		if (is_text(&map->via.map.ptr[i].key, key))
			return map->via.map.ptr[i].val.type == MSGPACK_OBJECT_NIL ? NULL : &map->via.map.ptr[i].val;
	return NULL;
}

static bool expected(struct err *err, const char *what)
{
	return err_set(err, ERR_INVALID, "expected %s", what);
}

static bool read_text(const msgpack_object *object, const char **text, struct arena *arena, struct err *err)
{
	struct bytes bytes;

	if (!as_bytes(object, &bytes) || (bytes.n && memchr(bytes.at, '\0', bytes.n)))
		return expected(err, "a string with no NUL in it");
	*text = arena_copy(arena, bytes.at, bytes.n);
	return true;
}

static bool read_enum(const msgpack_object *object, const struct field *field, int *value, struct err *err)
{
	OWNED(buf) struct buf names = {0};

	for (*value = 0; field->value_name(*value); ++*value)
		if (is_text(object, bytes_of(field->value_name(*value))))
			return true;
	for (*value = 0; field->value_name(*value); ++*value)
		buf_printf(&names, "%s%s", *value ? ", " : "one of ", field->value_name(*value));
	*value = 0;
	return expected(err, buf_text(&names));
}

static bool read_struct(const msgpack_object *map, const struct shape *shape, char *out, struct arena *arena,
                        struct err *err);

static bool read_list(const msgpack_object *object, const struct field *field, struct any_list *list,
                      struct arena *arena, struct err *err)
{
	size_t each = field->shape ? field->shape()->size : sizeof(char *);

	if (object->type != MSGPACK_OBJECT_ARRAY)
		return expected(err, "an array");
	if (object->via.array.size * each > LIST_MAX_BYTES)
		return err_set(err, ERR_LIMIT, "too many items");
	list->n = object->via.array.size;
	list->at = arena_list(arena, list->n, each);
	for (size_t i = 0; i < list->n; i++) {
		const msgpack_object *item = &object->via.array.ptr[i];
		void *slot = list->at + i * each;

		if (field->shape ? !read_struct(item, field->shape(), slot, arena, err)
		                 : !read_text(item, slot, arena, err))
			return false;
	}
	return true;
}

static bool read_value(const msgpack_object *object, const struct field *field, void *value, struct arena *arena,
                       struct err *err)
{
	struct bytes *bytes = value;

	switch (field->type) {
	case FIELD_BOOL:
		if (object->type != MSGPACK_OBJECT_BOOLEAN)
			return expected(err, "true or false");
		*(bool *)value = object->via.boolean;
		return true;
	case FIELD_INT:
		if (object->type != MSGPACK_OBJECT_NEGATIVE_INTEGER &&
		    (object->type != MSGPACK_OBJECT_POSITIVE_INTEGER || object->via.u64 > INT64_MAX))
			return expected(err, "a 64-bit integer");
		*(int64_t *)value = object->via.i64;
		return true;
	case FIELD_TEXT:
		return read_text(object, value, arena, err);
	case FIELD_BYTES:
		if (!as_bytes(object, bytes))
			return expected(err, "bytes");
		bytes->at = arena_copy(arena, bytes->at, bytes->n);
		return true;
	case FIELD_ENUM:
		return read_enum(object, field, value, err);
	case FIELD_ONE:
		return read_struct(object, field->shape(), value, arena, err);
	default:
		return read_list(object, field, value, arena, err);
	}
}

static bool read_struct(const msgpack_object *map, const struct shape *shape, char *out, struct arena *arena,
                        struct err *err)
{
	if (map->type != MSGPACK_OBJECT_MAP)
		return expected(err, "a map");
	for (const struct field *field = shape->fields; field->name; field++) {
		const msgpack_object *value = object_member(map, field->name);

		if (!value && field->required)
			return err_set(err, ERR_INVALID, "%s is missing", field->name);
		if (value && !read_value(value, field, out + field->offset, arena, err))
			return err_context(err, "%s", field->name);
	}
	return true;
}

bool message_read(struct message message, const struct shape *shape, void *out, struct arena *arena, struct err *err)
{
	static const msgpack_object empty = {.type = MSGPACK_OBJECT_MAP};

	if (message.shape) {
		OWNED(buf) struct buf packed = {0};

		message_pack(message, &packed);
		return message_unpack(buf_bytes(&packed), shape, out, arena, err);
	}
	memset(out, 0, shape->size);
	return read_struct(message.data ? message.data : &empty, shape, out, arena, err) ||
	       err_context(err, "a malformed %s", shape->name);
}

bool message_unpack(struct bytes packed, const struct shape *shape, void *out, struct arena *arena, struct err *err)
{
	OWNED(arena) struct arena objects = {0};
	struct message message;

	return message_parse(shape->name, packed, &objects, &message, err) &&
	       message_read(message, shape, out, arena, err);
}

static void copy_struct(const struct shape *shape, char *data, struct arena *arena);

static void copy_list(const struct field *field, struct any_list *list, struct arena *arena)
{
	size_t each = field->shape ? field->shape()->size : sizeof(char *);

	list->at = list->n ? memcpy(arena_list(arena, list->n, each), list->at, list->n * each) : NULL;
	for (size_t i = 0; i < list->n; i++) {
		void *item = list->at + i * each;

		if (field->shape)
			copy_struct(field->shape(), item, arena);
		else
			*(const char **)item = arena_text(arena, *(const char **)item);
	}
}

/* Replaces all that `data` points to with copies. */
static void copy_struct(const struct shape *shape, char *data, struct arena *arena)
{
	for (const struct field *field = shape->fields; field->name; field++) {
		void *value = data + field->offset;
		struct bytes *bytes = value;

		if (field->type == FIELD_TEXT)
			*(const char **)value = arena_text(arena, *(const char **)value);
		else if (field->type == FIELD_BYTES && bytes->at)
			bytes->at = arena_copy(arena, bytes->at, bytes->n);
		else if (field->type == FIELD_ONE)
			copy_struct(field->shape(), value, arena);
		else if (field->type == FIELD_TEXTS || field->type == FIELD_LIST)
			copy_list(field, value, arena);
	}
}

void message_copy(struct message message, void *out, struct arena *arena)
{
	copy_struct(message.shape, memmove(out, message.data, message.shape->size), arena);
}
