/* waldo-tool: one packed `tool` on stdin, one packed `tool_output` on stdout. */
#include "hands/tools/fs.h"
#include "hands/tools/tools.h"

#define READ_SIZE (64 * KIB)

static bool read_request(struct tool *request, struct arena *arena, struct err *err)
{
	OWNED(buf) struct buf packed = {0};
	int64_t n;

	while ((n = handle_read(os_stdio(OS_STDIN), buf_reserve(&packed, READ_SIZE), READ_SIZE, err)) > 0) {
		buf_commit(&packed, (size_t)n);
		if (packed.n > WIRE_MAX_BYTES)
			return err_set(err, ERR_LIMIT, "the request is over %d MiB", (int)(WIRE_MAX_BYTES / MIB));
	}
	return n == 0 && MSG_UNPACK(buf_bytes(&packed), tool, request, arena, err);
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
