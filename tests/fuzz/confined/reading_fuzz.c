/* Every kind of text that the scribe reads for hands. */
#include "confined/scribe/reading.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(arena) struct arena arena = {0};
	struct read_text request = {.text = {arena_copy(&arena, data, size), size},
	                            .context = {"bridge", "/project", STRS("HOME=/home/user")}};
	struct text_read read;
	struct err err;

	for (; text_kind_name((int)request.kind); request.kind++) {
		if (!read_text(&request, &arena, &read, &err))
			continue;
		FOR_EACH (server, read.servers)
			if (!server->problem && (!server->argv.n || !server->argv.at[server->argv.n - 1]))
				die("a server with no command was accepted");
		if (request.kind == TEXT_PLUGIN_INPUT && memchr(read.text.at, '\r', read.text.n))
			die("a plug-in could see a line end that the scribe did not");
	}
	return 0;
}
