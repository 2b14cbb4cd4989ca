/* From an argv to a program and the one string that Windows gives it. */
#include "hands/windows/windows.h"

#include "common/os/file.h"
#include "rules/lists.h"

#define COMMAND_LINE_MAX 32766
#define BATCH_LINE_MAX 8191

extern const char hands_windows_data_prelude_ps1[];

static const char *const extensions[] = {".com", ".exe", ".bat", ".cmd"};

static bool ends_with(const char *text, const char *end)
{
	return strlen(text) >= strlen(end) && _stricmp(text + strlen(text) - strlen(end), end) == 0;
}

static bool is_batch(const char *program)
{
	return ends_with(program, ".bat") || ends_with(program, ".cmd");
}

/* Resolved, so that "run.bat. " or a short name cannot hide that it is a batch file. But a link to a
 * program keeps its name, which the program may act on; and an app's alias cannot be resolved at all. */
static const char *locate(const char *base, const char *name, struct arena *arena)
{
	struct err err;
	const char *path = path_resolve(base, name, arena, &err);
	const char *asked = path_is_absolute(name) ? name : arena_format(arena, "%s/%s", base, name);

	if (!path)
		return err.code == ERR_NOT_FOUND && file_info(asked).kind == FILE_REGULAR ? asked : NULL;
	if (file_info(path).kind != FILE_REGULAR)
		return NULL;
	return !is_batch(path) && file_info(asked).kind == FILE_LINK ? asked : path;
}

static const char *runnable(const char *base, const char *name, struct arena *arena)
{
	const char *path = NULL;

	for (size_t i = 0; !path && i < countof(extensions); i++)
		path = locate(base,
		              ends_with(name, extensions[i]) ? name : arena_format(arena, "%s%s", name, extensions[i]),
		              arena);
	return path;
}

/* Never in the current folder, which is Windows' first choice and may hold anything. */
const char *program_find(const char *name, struct strs env, const char *cwd, struct arena *arena)
{
	struct strs folders = strpbrk(name, "/\\:") ? STRS(cwd) : search_folders(env, arena);

	FOR_EACH (folder, folders) {
		const char *path = runnable(*folder, name, arena);

		if (path)
			return path;
	}
	return NULL;
}

/* cmd.exe reads the line before the script does, and within quotes still acts on quotes, percent
 * signs and line ends. No spelling of those survives every script, so they are refused. */
static bool add_batch_word(struct buf *line, const char *word, struct err *err)
{
	bool plain =
	        *word && !word[strspn(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:@\\")];

	if (strpbrk(word, "\"%!\r\n\x1a"))
		return err_set(err, ERR_INVALID,
		               "an argument of a batch file cannot hold \" %% ! or a line end; "
		               "run the program that it wraps instead");
	buf_printf(line, plain ? "%s" : "\"%s", word);
	for (size_t n = strlen(word); !plain && n && word[n - 1] == '\\'; n--)
		buf_puts(line, "\\");
	buf_puts(line, plain ? "" : "\"");
	return true;
}

static bool batch_line(const char *script, struct strs argv, struct buf *line, struct err *err)
{
	buf_puts(line, "cmd.exe /d /e:on /v:off /s /c \"");
	for (size_t i = 0; i < argv.n; i++) {
		buf_puts(line, i ? " " : "");
		if (!add_batch_word(line, i ? argv.at[i] : script, err))
			return false;
	}
	buf_puts(line, "\"");
	return true;
}

/* cmd.exe does not undo the C runtime's quoting: what follows /c is its command, as it stands. */
static bool is_cmd_with_command(const char *program, struct strs argv, size_t index)
{
	return ends_with(program, "\\cmd.exe") && index > 1 && index == argv.n - 1 &&
	       _stricmp(argv.at[index - 1], "/c") == 0;
}

/* Just the form that process_shell gives. PowerShell joins all that follows -Command into one script. */
static bool is_powershell_command(const char *program, struct strs argv, size_t index)
{
	return (ends_with(program, "\\pwsh.exe") || ends_with(program, "\\powershell.exe")) && index == 5 &&
	       argv.n == 6 && str_eq(argv.at[3], "-NonInteractive") && str_eq(argv.at[4], "-Command");
}

/* As one line of its own, so that an error's message quotes only the command. */
static void add_prelude(struct buf *line)
{
	OWNED(arena) struct arena arena = {0};
	struct strs parts = list_entries(hands_windows_data_prelude_ps1, (struct strs){0}, &arena);

	command_line_add(line, arena_format(&arena, "%s \n", strs_join(parts, " ", &arena)));
}

static void plain_line(const char *program, struct strs argv, struct buf *line)
{
	for (size_t i = 0; i < argv.n; i++) {
		if (is_powershell_command(program, argv, i))
			add_prelude(line);
		if (is_cmd_with_command(program, argv, i)) {
			buf_truncate(line, line->n - strlen("/c"));
			buf_printf(line, "/s /c \"%s\"", argv.at[i]);
		} else {
			command_line_add(line, i ? argv.at[i] : program);
		}
	}
}

bool program_prepare(struct strs argv, struct strs env, const char *cwd, struct arena *arena, struct creation *creation,
                     struct err *err)
{
	OWNED(buf) struct buf line = {0};
	const char *found = program_find(argv.at[0], env, cwd, arena);

	if (!found)
		return err_set(err, ERR_NOT_FOUND, "%s: command not found", argv.at[0]);

	const char *program = backslashed(found, arena);
	bool batch = is_batch(program);

	if ((batch || ends_with(program, "\\cmd.exe")) && str_starts(cwd, "//"))
		return err_set(err, ERR_INVALID,
		               "cmd.exe cannot start on a network share, and would use Windows' folder instead");
	if (!batch)
		plain_line(program, argv, &line);
	else if (!batch_line(program, argv, &line, err))
		return false;

	OWNED(mem) wchar_t *units = wide(buf_text(&line));

	if (wcslen(units) > (batch ? BATCH_LINE_MAX : COMMAND_LINE_MAX))
		return err_set(err, ERR_LIMIT,
		               "the command line is longer than Windows allows; put the data in a file");
	creation->program = batch ? system_program("cmd.exe", arena) : program;
	creation->command_line = arena_text(arena, line.at);
	creation->cwd = backslashed(cwd, arena);
	creation->env = env;
	return true;
}

/* Their runtime makes objects in the global namespace, which an AppContainer may not. */
static bool needs_cygwin(const char *program)
{
	static const char *const runtimes[] = {"msys-2.0.dll", "cygwin1.dll"};
	OWNED(arena) struct arena arena = {0};
	const char *folder = path_resolve(program, "..", &arena, IGNORED);
	bool is_shell = ends_with(program, "\\bash.exe") || ends_with(program, "\\sh.exe");

	for (size_t i = 0; folder && i < countof(runtimes); i++) {
		const char *behind =
		        path_resolve(folder, arena_format(&arena, "../usr/bin/%s", runtimes[i]), &arena, IGNORED);

		if (file_info(arena_format(&arena, "%s/%s", folder, runtimes[i])).kind == FILE_REGULAR ||
		    (is_shell && behind && file_info(behind).kind == FILE_REGULAR))
			return true;
	}
	return false;
}

const char *program_objection(const char *program)
{
	if (is_packaged(program))
		return "an app from the Microsoft Store cannot start in an AppContainer";
	return needs_cygwin(program) ? "programs of Git Bash, MSYS2 and Cygwin cannot start in an AppContainer" : NULL;
}

int64_t argv_size(struct strs argv)
{
	int64_t size = 0;

	FOR_EACH (word, argv)
		size += (int64_t)strlen(*word) + 1;
	return size;
}
