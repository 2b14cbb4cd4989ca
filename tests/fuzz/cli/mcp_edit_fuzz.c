/* Adding a server and removing it again leaves the others as they were. */
#include "cli/commands/mcp_edit.h"
#include "rules/servers.h"
#include "tests/fuzz/cli/safe.h"

static json_t *servers_in(const struct buf *text)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf blanked = {0};
	struct server_list list;

	json_blank_extras(buf_bytes(text), &blanked);

	OWNED(json) json_t *file = json_parse_blanked(&blanked, IGNORED);

	if (!file || !servers_find(file, &arena, &list, IGNORED))
		return NULL;

	json_t *servers = json_object();

	FOR_EACH (server, list)
		json_object_set(servers, server->written, server->entry);
	return servers;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(buf) struct buf text = {0};
	OWNED(json) json_t *entry = json_pack("{ss}", "command", "true"), *before = NULL, *after = NULL;

	buf_add(&text, data, size);
	before = servers_in(&text);
	if (!servers_add(&text, "added", entry, IGNORED))
		return 0;
	after = servers_remove(&text, "added", IGNORED) ? servers_in(&text) : NULL;
	if (!json_equal(before, after))
		abort();
	return 0;
}
