/* waldo-tool: one packed `tool` on stdin, one packed `tool_output` on stdout. */
#include "confined/tool/tools.h"
#include "confined/tool/user_files.h"

static bool read_request(struct tool *request, struct arena *arena, struct err *err)
{
	OWNED(buf) struct buf packed = {0};

	return handle_read_all(os_stdio(OS_STDIN), 0, WIRE_MAX_BYTES, &packed, err) &&
	       MSG_UNPACK(buf_bytes(&packed), tool, request, arena, err);
}

int main(int argc, char **argv)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf packed = {0};
	struct tool request;
	struct err err;

	os_init(argc, argv);
	fs_init();

	struct tool_output output = read_request(&request, &arena, &err)
	                                    ? tools_run(&request, fs_home(), &arena)
	                                    : (struct tool_output){.failed = true, .text = bytes_of(err.text)};

	message_pack(MSG_OF(tool_output, &output), &packed);
	return handle_write(os_stdio(OS_STDOUT), buf_bytes(&packed), &err) ? EXIT_SUCCESS : EXIT_FAILURE;
}
