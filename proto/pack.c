/* From structs to msgpack. */
#include "proto/pack.h"

#include "common/text.h"

static int append(void *out, const char *data, size_t n)
{
	buf_add(out, data, n);
	return 0;
}

msgpack_packer packer_into(struct buf *out)
{
	return (msgpack_packer){out, append};
}

void pack_text(msgpack_packer *packer, const char *text)
{
	struct bytes bytes = bytes_of(text);

	if (text_valid(bytes))
		msgpack_pack_str_with_body(packer, bytes.at, bytes.n);
	else
		msgpack_pack_bin_with_body(packer, bytes.at, bytes.n);
}

static bool is_absent(const struct field *field, const void *value)
{
	return (field->type == FIELD_TEXT && !*(const char *const *)value) ||
	       (field->type == FIELD_BYTES && !((const struct bytes *)value)->at);
}

static void pack_struct(msgpack_packer *packer, const struct shape *shape, const char *data);

static void pack_value(msgpack_packer *packer, const struct field *field, const void *value)
{
	const struct any_list *list = value;

	switch (field->type) {
	case FIELD_BOOL:
		(*(const bool *)value ? msgpack_pack_true : msgpack_pack_false)(packer);
		break;
	case FIELD_INT:
		msgpack_pack_int64(packer, *(const int64_t *)value);
		break;
	case FIELD_TEXT:
		pack_text(packer, *(const char *const *)value);
		break;
	case FIELD_BYTES:
		msgpack_pack_bin_with_body(packer, list->at, list->n);
		break;
	case FIELD_TEXTS:
		msgpack_pack_array(packer, list->n);
		FOR_EACH (text, *(const struct strs *)value)
			pack_text(packer, *text);
		break;
	case FIELD_ENUM:
		pack_text(packer, field->value_name(*(const int *)value));
		break;
	case FIELD_ONE:
		pack_struct(packer, field->shape(), value);
		break;
	case FIELD_LIST:
		msgpack_pack_array(packer, list->n);
		for (size_t i = 0; i < list->n; i++)
			pack_struct(packer, field->shape(), list->at + i * field->shape()->size);
		break;
	}
}

static void pack_struct(msgpack_packer *packer, const struct shape *shape, const char *data)
{
	size_t present = 0;

	for (const struct field *field = shape->fields; field->name; field++)
		present += !is_absent(field, data + field->offset);
	msgpack_pack_map(packer, present);
	for (const struct field *field = shape->fields; field->name; field++) {
		if (is_absent(field, data + field->offset))
			continue;
		msgpack_pack_str_with_body(packer, field->name, strlen(field->name));
		pack_value(packer, field, data + field->offset);
	}
}

void message_pack(struct message message, struct buf *out)
{
	msgpack_packer packer = packer_into(out);

	if (message.shape)
		pack_struct(&packer, message.shape, message.data);
	else if (message.data)
		msgpack_pack_object(&packer, *(const msgpack_object *)message.data);
	else
		msgpack_pack_map(&packer, 0);
}
