/* Messages as JSON, and back. */
#include "common/json.h"
#include "proto/pack.h"

static json_t *json_of_object(const msgpack_object *object);

static json_t *json_of_map(const msgpack_object_map *map)
{
	json_t *json = xchecked(json_object());

	for (uint32_t i = 0; i < map->size; i++) {
		OWNED(json) json_t *key = json_of_object(&map->ptr[i].key);

		if (json_is_string(key))
			json_object_set_new(json, json_string_value(key), json_of_object(&map->ptr[i].val));
	}
	return json;
}

static json_t *json_of_object(const msgpack_object *object)
{
	json_t *array;

	switch (object->type) {
	case MSGPACK_OBJECT_BOOLEAN:
		return json_boolean(object->via.boolean);
	case MSGPACK_OBJECT_POSITIVE_INTEGER:
	case MSGPACK_OBJECT_NEGATIVE_INTEGER:
		return json_integer(object->via.i64);
	case MSGPACK_OBJECT_STR:
		return json_of_bytes((struct bytes){object->via.str.ptr, object->via.str.size});
	case MSGPACK_OBJECT_BIN:
		return json_of_bytes((struct bytes){object->via.bin.ptr, object->via.bin.size});
	case MSGPACK_OBJECT_ARRAY:
		array = xchecked(json_array());
		for (uint32_t i = 0; i < object->via.array.size; i++)
			json_array_append_new(array, json_of_object(&object->via.array.ptr[i]));
		return array;
	case MSGPACK_OBJECT_MAP:
		return json_of_map(&object->via.map);
	default:
		return json_null();
	}
}

json_t *message_to_json(struct message message)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf packed = {0};
	const msgpack_object *body = message.data;
	msgpack_object ours = {0};

	if (message.shape || !body) {
		message_pack(message, &packed);
		msgpack_unpack(packed.at, packed.n, NULL, arena_zone(&arena), &ours);
		body = &ours;
	}
	return body->type == MSGPACK_OBJECT_MAP ? json_of_map(&body->via.map) : xchecked(json_object());
}

static void pack_json(msgpack_packer *packer, const json_t *json)
{
	switch (json_typeof(json)) {
	case JSON_OBJECT:
		msgpack_pack_map(packer, json_object_size(json));
		EACH_MEMBER (key, value, json) {
			pack_text(packer, key);
			pack_json(packer, value);
		}
		break;
	case JSON_ARRAY:
		msgpack_pack_array(packer, json_array_size(json));
		EACH_ITEM (value, json)
			pack_json(packer, value);
		break;
	case JSON_STRING:
		msgpack_pack_str_with_body(packer, json_string_value(json), json_string_length(json));
		break;
	case JSON_INTEGER:
		msgpack_pack_int64(packer, json_integer_value(json));
		break;
	case JSON_REAL:
		msgpack_pack_double(packer, json_real_value(json));
		break;
	case JSON_TRUE:
		msgpack_pack_true(packer);
		break;
	case JSON_FALSE:
		msgpack_pack_false(packer);
		break;
	case JSON_NULL:
		msgpack_pack_nil(packer);
		break;
	}
}

bool message_from_json(const char *type, const json_t *json, struct arena *arena, struct message *out, struct err *err)
{
	OWNED(buf) struct buf packed = {0};
	msgpack_packer packer = packer_into(&packed);

	if (!json_is_object(json))
		return err_set(err, ERR_INVALID, "expected a JSON object");
	pack_json(&packer, json);
	return message_parse(type, arena_bytes(arena, buf_bytes(&packed)), arena, out, err);
}
