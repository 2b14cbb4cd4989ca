/* The console, which from Windows 10 on spells special keys as VT sequences when asked to. */
#include "cli/os/keys_windows.h"

#include "cli/os/terminal.h"

#define COOKED_MODES (ENABLE_LINE_INPUT | ENABLE_ECHO_INPUT | ENABLE_PROCESSED_INPUT)
#define RAW_MODES (ENABLE_VIRTUAL_TERMINAL_INPUT | ENABLE_WINDOW_INPUT)
#define CHARACTER_MAX_BYTES 4

struct terminal {
	os_handle input, output;
	DWORD cooked;
	struct loop *loop;
	struct waiter *waiter;
	struct timer *rearm;
	loop_fn *ready;
	void *arg;
};

static os_handle open_console(const wchar_t *name)
{
	return portable(CreateFileW(name, GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE, NULL,
	                            OPEN_EXISTING, 0, NULL));
}

bool terminal_present(void)
{
	for (int stream = OS_STDIN; stream <= OS_STDERR; stream++)
		if (handle_is_terminal(os_stdio(stream)))
			return true;
	return false;
}

struct terminal_size terminal_size(void)
{
	OWNED(handle) os_handle output = open_console(L"CONOUT$");
	CONSOLE_SCREEN_BUFFER_INFO info;

	if (!GetConsoleScreenBufferInfo(native(output), &info))
		return (struct terminal_size){80, 24};
	return (struct terminal_size){(size_t)(info.srWindow.Right - info.srWindow.Left + 1),
	                              (size_t)(info.srWindow.Bottom - info.srWindow.Top + 1)};
}

static bool make_raw(struct terminal *terminal)
{
	return SetConsoleMode(native(terminal->input), (terminal->cooked & ~(DWORD)COOKED_MODES) | RAW_MODES);
}

void terminal_set_raw(struct terminal *terminal, bool raw)
{
	if (raw)
		make_raw(terminal);
	else
		SetConsoleMode(native(terminal->input), terminal->cooked);
}

struct terminal *terminal_open(struct err *err)
{
	struct terminal terminal = {open_console(L"CONIN$"), open_console(L"CONOUT$")};

	if (terminal.output != NO_HANDLE && GetConsoleMode(native(terminal.input), &terminal.cooked) &&
	    make_raw(&terminal))
		return memcpy(xalloc(sizeof(terminal)), &terminal, sizeof(terminal));
	handle_release(&terminal.input);
	handle_release(&terminal.output);
	err_set(err, ERR_UNASKED, "there is no terminal to ask on");
	return NULL;
}

void terminal_release(struct terminal **terminal)
{
	if (!*terminal)
		return;
	waiter_free((*terminal)->waiter);
	timer_free((*terminal)->rearm);
	terminal_set_raw(*terminal, false);
	handle_release(&(*terminal)->input);
	handle_release(&(*terminal)->output);
	free(*terminal);
	*terminal = NULL;
}

void terminal_write(struct terminal *terminal, struct bytes bytes)
{
	struct err seen_by_the_next_read;

	handle_write(terminal->output, bytes, &seen_by_the_next_read);
}

void terminal_discard_input(struct terminal *terminal)
{
	FlushConsoleInputBuffer(native(terminal->input));
}

/* Blocks. The halves of a surrogate pair are two events. */
static size_t read_character(os_handle input, char *into)
{
	wchar_t units[2];
	size_t count = 0;

	while (!count || (count == 1 && IS_HIGH_SURROGATE(units[0]))) {
		INPUT_RECORD event;
		DWORD n;

		if (!ReadConsoleInputW(native(input), &event, 1, &n))
			return 0;
		if (console_typed(&event) >= 0)
			units[count++] = (wchar_t)console_typed(&event);
	}
	return (size_t)WideCharToMultiByte(CP_UTF8, 0, units, (int)count, into, CHARACTER_MAX_BYTES, NULL, NULL);
}

size_t terminal_read(struct terminal *terminal, char *into, size_t n)
{
	size_t done = 0;

	for (size_t got = 1; got && done + CHARACTER_MAX_BYTES <= n && (!done || console_has_key(terminal->input));)
		done += got = read_character(terminal->input, into + done);
	return done;
}

static void on_signalled(void *arg)
{
	struct terminal *terminal = arg;

	timer_set(terminal->rearm, 0);
	if (console_has_key(terminal->input))
		terminal->ready(terminal->arg);
}

/* The input stays signalled until it is read, so each wait is for one time, and the next comes after the read. */
static void await_input(void *arg)
{
	struct terminal *terminal = arg;

	waiter_free(terminal->waiter);
	terminal->waiter = waiter_new(terminal->loop, native(terminal->input), true, on_signalled, terminal);
}

void terminal_listen(struct terminal *terminal, struct loop *loop, loop_fn *ready, void *arg)
{
	terminal->loop = loop;
	terminal->ready = ready;
	terminal->arg = arg;
	terminal->rearm = timer_new(loop, await_input, terminal);
	await_input(terminal);
}

struct strs terminal_program(const char *command, const char *file, struct arena *arena)
{
	struct strs argv = {0};

	while (*(command += strspn(command, " "))) {
		bool quoted = *command == '"';
		size_t n = strcspn(command += quoted, quoted ? "\"" : " ");

		strs_add(arena, &argv, arena_copy(arena, command, n));
		command += n + (quoted && command[n]);
	}
	if (file)
		strs_add(arena, &argv, file);
	return argv;
}

const char *terminal_usual_editor(void)
{
	return "notepad";
}

/* Windows' shells have no job control. */
void terminal_suspend(UNUSED struct terminal *terminal)
{
}
