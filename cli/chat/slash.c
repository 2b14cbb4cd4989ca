/* The conversation's /commands. */
#include "cli/chat/chat.h"
#include "cli/core/arguments.h"
#include "cli/journal/request.h"
#include "cli/terminal/listing.h"
#include "common/os/process.h"
#include "common/text.h"

#define SESSIONS_LISTED 15

extern const char cli_chat_data_keys_txt[];

struct slash {
	const char *name, *operands, *help;
	bool (*run)(struct chat *chat, const struct slash *slash, const char *rest, struct err *err);
	bool own_steps;   /* for run_program: only this conversation's, unless the line names steps or a session */
	bool covers_turn; /* unless the line chooses steps or paths */
};

/* Splits at spaces outside of quotes. */
static struct strs words_of(const char *text, struct arena *arena)
{
	struct strs words = {0};

	while (*(text += strspn(text, " \t\n"))) {
		OWNED(buf) struct buf word = {0};
		char quote = '\0';

		for (; *text && (quote || !strchr(" \t\n", *text)); text++) {
			if (quote ? *text == quote : *text == '"' || *text == '\'')
				quote = (char)(quote ? '\0' : *text);
			else
				buf_add(&word, text, 1);
		}
		strs_add(arena, &words, arena_text(arena, buf_text(&word) + str_starts(buf_text(&word), "@")));
	}
	return words;
}

static void add_scope(const struct chat *chat, const struct slash *slash, struct strs words, struct arena *arena,
                      struct strs *argv)
{
	OWNED(cli) struct cli parsed = {.paths = chat->cli->paths};
	struct step_choice choice;
	struct err left_to_the_program;

	if (!slash->own_steps || !arguments_parse(&parsed, words, &left_to_the_program) ||
	    !choice_read(&parsed, chat->session.workspace, &choice, &left_to_the_program))
		return;
	if (!choice.steps.n && !choice.session_id)
		strs_add(arena, argv, arena_format(arena, "--in=%s", chat->session.id));
	if (slash->covers_turn && !parsed.operands.n && !choice.session && !choice.snapshot)
		strs_add(arena, argv, "--turn");
}

/* The added flags go after a command's second word, and before any "--". */
static struct strs program_argv(const struct chat *chat, const struct slash *slash, const char *rest,
                                struct arena *arena)
{
	struct strs words = words_of(arena_format(arena, "%s %s", slash->name + 1, rest), arena), argv = {0};
	size_t i = 0;

	strs_add(arena, &argv, paths_program(&chat->cli->paths, "waldo", arena));
	for (; i < words.n && !str_eq(words.at[i], "--"); i++)
		strs_add(arena, &argv, words.at[i]);
	strs_add(arena, &argv, arena_format(arena, "--workspace=%s", chat->session.workspace));
	add_scope(chat, slash, words, arena, &argv);
	for (; i < words.n; i++)
		strs_add(arena, &argv, words.at[i]);
	return argv;
}

/* The command of the same name does the work, with the terminal to itself. */
static bool run_program(struct chat *chat, const struct slash *slash, const char *rest, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	struct process_spec spec = {program_argv(chat, slash, rest, &arena),
	                            .stdio = {os_stdio(OS_STDIN), os_stdio(OS_STDOUT), os_stdio(OS_STDERR)}};
	int64_t pid;

	chat_show(chat, bytes_of(""));
	console_lend(chat->console);

	bool started = process_start(&spec, &pid, err);

	if (started)
		process_wait(pid, true);
	console_reclaim(chat->console);
	return started;
}

static bool run_model(struct chat *chat, UNUSED const struct slash *slash, const char *rest, struct err *err)
{
	struct arena *arena = &chat->cli->arena;
	struct strs words = words_of(rest, arena), changes = {0};

	if (!words.n) {
		chat_say(chat,
		         "The model is %s. /model NAME changes it for this conversation, /model PROVIDER NAME the "
		         "provider too, and `waldo setup` for good.",
		         chat->model ? chat->model : "the provider's default");
		return true;
	}
	if (words.n > 2)
		return err_set(err, ERR_INVALID, "expected /model NAME, or /model PROVIDER NAME");

	/* One provider's server must not get another's key. */
	if (words.n == 2) {
		strs_add(arena, &changes, arena_format(arena, "provider=%s", words.at[0]));
		strs_add(arena, &changes, "base_url=");
		strs_add(arena, &changes, "key_variable=");
	}
	strs_add(arena, &changes, arena_format(arena, "model=%s", words.at[words.n - 1]));
	if (!chat_reconnect(chat, err) || !cli_tell(chat->cli, MSG(session_set, chat->session.id, changes), err))
		return false;
	FOR_EACH (change, changes)
		strs_add(arena, &chat->request.settings, *change);
	chat->model = words.at[words.n - 1];
	chat_say(chat, "The model is now %s.", chat->model);
	return true;
}

static bool run_compact(struct chat *chat, UNUSED const struct slash *slash, UNUSED const char *rest, struct err *err)
{
	return chat->used ? chat_turn(chat, TURN_COMPACT, NULL, err)
	                  : err_set(err, ERR_INVALID, "nothing has been said yet");
}

static bool run_plan(struct chat *chat, UNUSED const struct slash *slash, const char *rest, struct err *err)
{
	return *rest ? chat_turn(chat, TURN_PLAN, rest, err) : err_set(err, ERR_INVALID, "expected /plan TASK");
}

static bool list_sessions(struct chat *chat, struct err *err)
{
	OWNED(buf) struct buf table = {0};
	struct session_listing listing;

	if (!chat_reconnect(chat, err) || !CLI_ASK(chat->cli, MSG(sessions, chat->session.workspace, SESSIONS_LISTED),
	                                           session_listing, &listing, err))
		return false;
	if (!listing.sessions.n)
		return err_set(err, ERR_NOT_FOUND, "this folder has no conversations yet");
	listing_of_sessions(&table, listing.sessions, NULL, chat->view.palette);
	chat_show(chat, buf_bytes(&table));
	chat_say(chat, "Go on with one by /resume ID; the start of an ID will do.");
	return true;
}

static bool run_resume(struct chat *chat, UNUSED const struct slash *slash, const char *rest, struct err *err)
{
	if (!*rest)
		return list_sessions(chat, err);
	if (!chat_switch(chat, rest, err))
		return false;
	chat_say(chat, "Resumed %s, in %s.", chat->session.id, chat->session.workspace);
	return true;
}

static bool run_new(struct chat *chat, UNUSED const struct slash *slash, UNUSED const char *rest, struct err *err)
{
	if (!chat_switch(chat, NULL, err))
		return false;
	chat_say(chat, "This is a new conversation.");
	return true;
}

static bool run_help(struct chat *chat, UNUSED const struct slash *slash, UNUSED const char *rest,
                     UNUSED struct err *err)
{
	OWNED(buf) struct buf text = {0};

	slash_describe(&text, "/", chat->view.palette);
	buf_printf(&text, "\n%s", cli_chat_data_keys_txt);
	chat_show(chat, buf_bytes(&text));
	return true;
}

static bool run_quit(struct chat *chat, UNUSED const struct slash *slash, UNUSED const char *rest,
                     UNUSED struct err *err)
{
	chat->leaving = true;
	return true;
}

static const struct slash slashes[] = {
        {"/undo", "[STEP]", "take back what the last turn did to files", run_program, .own_steps = true,
         .covers_turn = true},
        {"/redo", "", "take back this conversation's last undo", run_program, .own_steps = true},
        {"/diff", "[STEP]", "show what the last turn changed", run_program, .own_steps = true, .covers_turn = true},
        {"/history", "[PATH]", "list the steps that changed files", run_program},
        {"/plan", "TASK", "only look and plan; the workspace is read-only", run_plan},
        {"/model", "[NAME]", "show the model, or change it", run_model},
        {"/compact", "", "summarise the conversation, to free context", run_compact},
        {"/resume", "[ID]", "list this folder's conversations, or go on with one", run_resume},
        {"/new", "", "start a new conversation", run_new},
        {"/help", "", "list the commands and keys", run_help},
        {"/quit", "", "leave", run_quit},
        {"/exit", "", NULL, run_quit},
};

struct strs slash_names(struct arena *arena)
{
	struct strs names = {0};

	for (size_t i = 0; i < countof(slashes); i++)
		strs_add(arena, &names, slashes[i].name);
	return names;
}

void slash_describe(struct buf *out, const char *typed, const struct palette *palette)
{
	for (const struct slash *slash = slashes; slash < slashes + countof(slashes); slash++)
		if (slash->help && str_starts(slash->name, typed))
			buf_printf(out, "  %s%s%s %-*s %s%s%s\n", palette->cyan, slash->name, palette->reset,
			           15 - (int)strlen(slash->name), slash->operands, palette->dim, slash->help,
			           palette->reset);
}

/* "/etc/hosts is wrong" is a prompt. */
bool slash_is_command(const char *line)
{
	return *line == '/' && strchr(" \t\n", line[1 + strspn(line + 1, "abcdefghijklmnopqrstuvwxyz")]);
}

bool slash_run(struct chat *chat, const char *line, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	size_t n = strcspn(line, " \t\n"), end = strlen(line);
	const char *name = arena_copy(&arena, line, n);

	n += strspn(line + n, " \t\n");
	while (end > n && strchr(" \t\n", line[end - 1]))
		end--;
	for (size_t i = 0; i < countof(slashes); i++)
		if (str_eq(slashes[i].name, name))
			return slashes[i].run(chat, &slashes[i], arena_copy(&arena, line + n, end - n), err);

	const char *closest = text_closest(name, slash_names(&arena));

	if (closest)
		return err_set(err, ERR_INVALID, "there is no %s; did you mean %s?", name, closest);
	return err_set(err, ERR_INVALID,
	               "there is no %s; /help lists the commands, and a space before it makes it a prompt", name);
}
