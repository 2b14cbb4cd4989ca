/* No message, schema or header list can put a line break in a header. */
#include "confined/fetch/mcp_headers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(arena) struct arena arena = {0};
	struct strs headers = {0};
	struct err err;
	OWNED(json)
	json_t *message = json_parse((struct bytes){(const char *)data, size}, &err), *schemas = json_object();

	mcp_drop_unsendable(message);
	mcp_learn_tools(schemas, message);
	mcp_mirror(message, schemas, &arena, &headers);
	mcp_parse_headers(arena_copy(&arena, data, size), &arena, &headers, &err);
	FOR_EACH (header, headers)
		if (strpbrk(*header, "\r\n"))
			abort();
	return 0;
}
