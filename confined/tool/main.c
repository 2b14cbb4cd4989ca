/* waldo-tool: one packed `tool` on stdin, one packed `tool_output` on stdout. A failure is an output too, whose text
 * tells the model how to mend the call. */
#include "common/os/paths.h"
#include "common/tools.h"
#include "confined/tool/shown.h"
#include "confined/tool/tools.h"
#include "confined/tool/trial.h"
#include "confined/tool/user_files.h"

#define USUAL_BYTES (16 * KIB)
#define LEAST_BYTES KIB
#define MOST_BYTES (8 * MIB)
#define FOOTER_BYTES 400 /* of max_bytes, kept for saying how to go on */

#define RUN_BY(name, reach) {#name, tool_##name},

static const struct {
	const char *name;
	bool (*run)(struct work *work, struct err *err);
} tools[] = {FILE_TOOLS(RUN_BY)};

static size_t text_limit(int64_t asked)
{
	if (asked <= 0)
		return USUAL_BYTES;
	return (size_t)(asked < LEAST_BYTES ? LEAST_BYTES : asked > MOST_BYTES ? MOST_BYTES : asked);
}

static bool dispatch(struct work *work, struct err *err)
{
	const struct tool *request = work->request;

	work->room = text_limit(request->max_bytes) - FOOTER_BYTES;
	for (size_t i = 0; i < countof(tools); i++)
		if (str_eq(tools[i].name, request->name))
			return (work->folder = path_resolve(NULL, ".", work->arena, err)) &&
			       (work->path = path_resolve(work->folder, request->path ?: ".", work->arena, err)) &&
			       tools[i].run(work, err);
	return err_set(err, ERR_INVALID, "there is no file tool named %s", request->name);
}

/* For `waldo doctor`, since this is the one program that every command may run, wherever waldo lies. */
static int be_examined(const char *option)
{
	struct err err;
	bool ok = str_eq(option, "--version") ||
	          (str_eq(option, "--sockets") ? trial_of_sockets(&err)
	                                       : err_set(&err, ERR_INVALID, "waldo-tool is run by waldo alone"));

	handle_write(os_stdio(ok ? OS_STDOUT : OS_STDERR), bytes_of(ok ? WALDO_RELEASE : err.text), IGNORED);
	return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf input = {0}, text = {0}, packed = {0};
	struct tool request = {0};
	struct err err;

	struct strs args = os_init(argc, argv);

	if (args.n > 1)
		return be_examined(args.at[1]);
	fs_init();

	struct work work = {&request, .home = fs_home(), .arena = &arena};
	bool ok = handle_read_all(os_stdio(OS_STDIN), 0, WIRE_MAX_BYTES, &input, &err) &&
	          MSG_UNPACK(buf_bytes(&input), tool, &request, &arena, &err) && dispatch(&work, &err);

	text_repair(&text, ok ? buf_bytes(&work.text) : bytes_of(err.text));
	buf_release(&work.text);
	buf_truncate(&text, shown_cut(buf_bytes(&text), text_limit(request.max_bytes)));
	message_pack(MSG(tool_output, !ok, buf_bytes(&text), work.media_type, work.media, work.diff,
	                 .surroundings = work.surroundings, .skills = work.skills, .files = work.files),
	             &packed);
	return handle_write(os_stdio(OS_STDOUT), buf_bytes(&packed), &err) ? EXIT_SUCCESS : EXIT_FAILURE;
}
