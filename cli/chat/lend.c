#include "cli/chat/lend.h"

#include "cli/os/terminal.h"
#include "common/os/encoding.h"
#include "common/os/file.h"
#include "common/os/process.h"

#define AT_ONCE_MS 1000

bool lend_run(struct chat *chat, const struct process_spec *spec, int *status, struct err *err)
{
	int64_t pid;

	chat_flush(chat);
	console_lend(chat->console);

	bool started = process_start(spec, &pid, err);

	if (started)
		*status = process_wait(pid, true);
	console_reclaim(chat->console);
	chat->lent = true;
	timer_set(chat->tick, TICK_MS);
	return started;
}

static os_handle screen(void)
{
	for (enum os_stdio stream = OS_STDOUT; stream <= OS_STDERR; stream++)
		if (handle_is_terminal(os_stdio(stream)))
			return os_stdio(stream);
	return os_stdio(OS_STDIN);
}

static const char *variable(const struct chat *chat, const char *name)
{
	const char *value = env_get(chat->cli->env, name);

	return value && value[strspn(value, " \t")] ? value : NULL;
}

/* Among waldo's own files, which no command can read. An editor's swap and backup files go with the folder. */
static const char *make_folder(const struct chat *chat, struct arena *arena, struct err *err)
{
	char name[9];

	random_hex(name, sizeof(name));

	const char *folder = arena_format(arena, "%s/draft-%s", chat->cli->paths.state, name);

	return folder_make_private(folder, err) ? folder : NULL;
}

static bool read_draft(const char *path, struct buf *text, struct err *err)
{
	OWNED(buf) struct buf raw = {0}, decoded = {0};

	if (!file_read(path, EDITOR_MAX_BYTES, &raw, err))
		return false;
	if (encoding_of(buf_bytes(&raw)).charset == CHARSET_BINARY)
		return err_set(err, ERR_INVALID, "%s is not text", path);
	encoding_decode_file(buf_bytes(&raw), &decoded);
	while (decoded.n && (decoded.at[decoded.n - 1] == '\n' || decoded.at[decoded.n - 1] == '\r'))
		buf_truncate(&decoded, decoded.n - 1);
	for (size_t i = 0; i < decoded.n; i++)
		if (decoded.at[i] != '\r' || decoded.at[i + 1] != '\n')
			buf_add(text, decoded.at[i] == '\r' ? "\n" : decoded.at + i, 1);
	return true;
}

/* False if the file holds work that is nowhere else. */
static bool take_draft(struct chat *chat, const char *path, const char *command, int status, struct err *err)
{
	OWNED(buf) struct buf text = {0}, safe = {0};

	if (!read_draft(path, &text, err))
		return err_context(err, "the prompt is as it was");
	if (bytes_eq(buf_bytes(&text), buf_bytes(&chat->editor.text)))
		return true;
	if (status)
		return err_set(err, ERR_FAILED,
		               "`%s` ended with status %d, so the prompt is as it was. What it saved is in %s", command,
		               status, path);
	text_visible(&safe, buf_bytes(&text));
	editor_set(&chat->editor, buf_text(&safe));
	return true;
}

bool lend_to_editor(struct chat *chat, UNUSED const char *rest, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	const char *command = variable(chat, "VISUAL") ?: variable(chat, "EDITOR") ?: terminal_usual_editor();
	const char *folder = make_folder(chat, &arena, err), *before = arena_text(&arena, buf_text(&chat->editor.text));

	if (!folder)
		return false;

	const char *path = arena_format(&arena, "%s/prompt.md", folder);
	struct process_spec spec = {terminal_program(command, path, &arena),
	                            .stdio = {os_stdio(OS_STDIN), screen(), screen()}};
	int64_t began = clock_ms();
	int status = 0;
	bool ran = file_replace_unsynced(path, bytes_of(before), err) && lend_run(chat, &spec, &status, err);

	if (ran && !take_draft(chat, path, command, status, err))
		return false;
	file_remove(folder, IGNORED);
	if (ran && status)
		return err_set(err, ERR_FAILED, "`%s` %s; the prompt is as it was. VISUAL or EDITOR names the editor",
		               command, status == STATUS_NO_PROGRAM ? "was not found" : "failed");
	if (ran && clock_ms() - began < AT_ONCE_MS && str_eq(before, buf_text(&chat->editor.text)))
		buf_puts(&chat->hint,
		         "The editor came back at once. One with a window needs its flag to wait, such as --wait.");
	return ran;
}

/* Without -R, less would spell out the colours. */
static struct strs pager_environment(const struct chat *chat, struct arena *arena)
{
	struct strs env = {0};

	FOR_EACH (entry, chat->cli->env)
		if (!str_starts(*entry, "LESS="))
			strs_add(arena, &env, *entry);
	strs_add(arena, &env, arena_format(arena, "LESS=-R %s", variable(chat, "LESS") ?: ""));
	return env;
}

static bool run_pager(struct chat *chat, const char *command, const char *path, int *status, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(handle) os_handle file = NO_HANDLE;

	return file_open(path, FILE_READ, &file, err) &&
	       lend_run(chat,
	                &(struct process_spec){terminal_program(command, NULL, &arena),
	                                       pager_environment(chat, &arena),
	                                       {file, screen(), screen()}},
	                status, err);
}

bool lend_to_pager(struct chat *chat, struct bytes lines, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	const char *command = terminal_is_dumb() ? NULL : variable(chat, "PAGER");
	const char *folder = command ? make_folder(chat, &arena, err) : NULL;
	const char *path = folder ? arena_format(&arena, "%s/output", folder) : NULL;
	int status = 0;
	bool paged = path && file_replace_unsynced(path, lines, err) && run_pager(chat, command, path, &status, err);

	if (folder)
		file_remove(folder, IGNORED);
	if (!paged || status == STATUS_NO_PROGRAM)
		chat_show(chat, lines);
	return paged || !command;
}
