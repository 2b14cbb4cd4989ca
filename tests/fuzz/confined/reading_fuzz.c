/* Every kind of text that the scribe reads for hands. */
#include "confined/scribe/reading.h"
#include "rules/servers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(arena) struct arena arena = {0};
	struct read_text request = {.text = {arena_copy(&arena, data, size), size},
	                            .context = {"bridge", "/project", STRS("HOME=/home/user"), .home = "/home/user"}};
	struct text_read read;
	struct err err;

	for (; text_kind_name((int)request.kind); request.kind++) {
		if (!read_text(&request, &arena, &read, &err))
			continue;
		FOR_EACH (server, read.servers) {
			bool starts = !server->problem && !server->disabled;

			if (starts != (server->argv.n && server->argv.at[server->argv.n - 1]))
				die("only a server that is to start has a command");
			if (!server_name_is_plain(server->name))
				die("a server's name is no identifier");
		}
		if (request.kind == TEXT_PLUGIN_INPUT && memchr(read.text.at, '\r', read.text.n))
			die("a plug-in could see a line end that the scribe did not");
	}
	return 0;
}
