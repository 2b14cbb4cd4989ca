/* The input is [schema, value]. Any pair gets a verdict, and any complaint is text. What fits is never mended. */
#include "brain/schema/mend.h"
#include "brain/schema/schema.h"
#include "common/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void mend(const json_t *schema, const json_t *value, enum schema_objects objects)
{
	OWNED(buf) struct buf text = {0};

	json_append(&text, value);

	OWNED(json) json_t *mended = mend_arguments(schema, buf_bytes(&text), objects, IGNORED);

	if (schema_check(schema, value, objects, IGNORED) && !json_equal(mended, value))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct err err;
	OWNED(json) json_t *pair = json_parse((struct bytes){(const char *)data, size}, &err);
	json_t *schema = json_array_get(pair, 0), *value = json_array_get(pair, 1);

	if (!value)
		return 0;
	schema_usable(schema, &err);
	for (enum schema_objects objects = SCHEMA_OPEN; objects <= SCHEMA_CLOSED; objects++) {
		mend(schema, value, objects);
		if (!schema_check(schema, value, objects, &err) && (!*err.text || !text_valid(bytes_of(err.text))))
			abort();
	}
	schema_drop_nulls(schema, value);
	return 0;
}
