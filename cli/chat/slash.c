#include "cli/chat/slash.h"

#include "cli/terminal/layout.h"
#include "common/prompts.h"
#include "common/text.h"

#define HELP_NAME_COLUMNS 18
#define HELP_NARROW 60
#define DESCRIPTION_BYTES 160

extern const char cli_chat_data_keys_txt[];

struct strs slash_words(const char *text, struct arena *arena)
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

static bool slash_compact(struct chat *chat, UNUSED const char *rest, struct err *err)
{
	return chat->used ? chat_turn(chat, TURN_COMPACT, NULL, err)
	                  : err_set(err, ERR_INVALID, "nothing has been said yet");
}

static bool slash_plan(struct chat *chat, const char *rest, struct err *err)
{
	return *rest ? chat_turn(chat, TURN_PLAN, rest, err) : err_set(err, ERR_INVALID, "expected /plan TASK");
}

static void add_help(const struct chat *chat, const char *name, struct bytes help, struct buf *out)
{
	const struct palette *palette = chat->view.palette;
	OWNED(buf) struct buf first = {0}, text = {0};
	OWNED(mem) char *margin = xformat("%*s", chat->view.columns < HELP_NARROW ? 4 : HELP_NAME_COLUMNS + 2, "");

	buf_printf(&first, "  %s", palette->cyan);
	text_visible_line(&first, bytes_of(name));
	buf_puts(&first, palette->reset);

	size_t width = layout_width(buf_bytes(&first));
	bool fits = width < strlen(margin);

	if (fits)
		buf_puts(&first, margin + width);
	else
		buf_printf(out, "%s\n", first.at);
	text_visible_line(&text, (struct bytes){help.at, text_cut(help, DESCRIPTION_BYTES)});
	buf_puts(&text, help.n > DESCRIPTION_BYTES ? "…\n" : "\n");
	layout_wrap(out, buf_bytes(&text), fits ? first.at : margin, margin, chat->view.columns);
}

static bool slash_help(struct chat *chat, UNUSED const char *rest, UNUSED struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf text = {0};

	named_fetch(chat);

	struct named_prompt_list all = slash_list(chat, &arena);
	struct strs keys = strs_split(cli_chat_data_keys_txt, "\t\n", &arena);

	FOR_EACH (each, all)
		if (each->description)
			add_help(chat, arena_format(&arena, "/%s %s", each->name, each->operands ?: ""),
			         bytes_of(each->description), &text);
	buf_puts(&text, "\n");
	for (size_t i = 0; i + 1 < keys.n; i += 2)
		add_help(chat, keys.at[i], bytes_of(keys.at[i + 1]), &text);
	chat_show(chat, buf_bytes(&text));
	return true;
}

static bool slash_quit(struct chat *chat, UNUSED const char *rest, UNUSED struct err *err)
{
	chat->leaving = true;
	return true;
}

/* Of those that start alike, the first is the one that Enter takes. So none that changes files comes early. */
static const struct slash {
	const char *name, *operands, *help;
	errand_fn *run;
	bool only_looks;
} slashes[] = {
        {"help", "", "list the commands and keys", slash_help, true},
        {"status", "", "show the model, folder, sandbox and context", slash_status, true},
        {"cost", "", "show the tokens used, and what they cost", slash_cost, true},
        {"output", "", "open all that a step printed or changed", slash_output, true},
        {"jobs", "", "list, show and stop background commands", slash_jobs, true},
        {"plan", "TASK", "only look and plan; the workspace is read-only", slash_plan},
        {"permissions", "", "show what is allowed here, and revoke it", slash_permissions, true},
        {"model", "[NAME]", "choose the model", slash_model},
        {"resume", "[ID]", "go on with another conversation", slash_resume},
        {"rewind", "", "go back to an earlier prompt, files and all", slash_rewind},
        {"diff", "[STEP]", "show what the last turn changed", slash_diff},
        {"undo", "[STEP]", "take back what the last turn did to files", slash_undo},
        {"redo", "[STEP]", "take back this conversation's last undo", slash_redo},
        {"history", "[PATH]", "list the steps that changed files", slash_history},
        {"compact", "", "summarise the conversation, to free context", slash_compact},
        {"new", "", "start a new conversation", slash_new},
        {"clear", "", "the same, on a clean screen", slash_clear},
        {"quit", "", "leave", slash_quit},
        {"exit", "", NULL, slash_quit},
};

static const struct named_prompt built_in[] = {
#define ROW(name, operands, help) {#name, help, operands},
        BUILT_IN_PROMPTS(ROW)
#undef ROW
};

static bool is_listed(struct named_prompt_list list, const char *name)
{
	FOR_EACH (each, list)
		if (str_eq(each->name, name))
			return true;
	return false;
}

struct named_prompt_list slash_list(const struct chat *chat, struct arena *arena)
{
	struct named_prompt_list list = {0};

	for (const struct slash *slash = slashes; slash < slashes + countof(slashes); slash++)
		*LIST_PUSH(arena, list) = (struct named_prompt){slash->name, slash->help, slash->operands};
	for (size_t i = 0; i < countof(built_in); i++)
		*LIST_PUSH(arena, list) = built_in[i];

	struct named_prompt_list own = list;

	FOR_EACH (each, chat->named.prompts)
		if (!is_listed(own, each->name))
			*LIST_PUSH(arena, list) =
			        (struct named_prompt){each->name, each->description ?: "", each->operands};
	return list;
}

static const struct slash *slash_of(const char *line)
{
	struct bytes name = {line + 1, prompt_name_length(line)};

	for (size_t i = 0; i < countof(slashes); i++)
		if (bytes_eq(name, bytes_of(slashes[i].name)))
			return &slashes[i];
	return NULL;
}

bool slash_only_looks(const char *line)
{
	return slash_of(line) && slash_of(line)->only_looks;
}

/* The brain knows the names that are not the terminal's. A slip of one that is costs no turn, unless a skill that is
 * new since the last look has that name. */
static bool run_named(struct chat *chat, const char *line, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	const char *name = arena_copy(&arena, line + 1, prompt_name_length(line));
	struct strs own = {0};

	for (size_t i = 0; i < countof(slashes); i++)
		strs_add(&arena, &own, slashes[i].name);

	const char *closest = is_listed(slash_list(chat, &arena), name) ? NULL : text_closest(name, own);

	if (closest && chat_reconnect(chat, IGNORED))
		named_fetch(chat);
	if (closest && !is_listed(chat->named.prompts, name))
		return err_set(err, ERR_INVALID, "there is no /%s; did you mean /%s?", name, closest);
	return chat_turn(chat, TURN_COMMAND, line, err);
}

bool slash_run(struct chat *chat, const char *line, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	const struct slash *slash = slash_of(line);
	size_t n = 1 + prompt_name_length(line), end = strlen(line);

	if (!slash)
		return run_named(chat, line, err);
	n += strspn(line + n, " \t\n");
	while (end > n && strchr(" \t\n", line[end - 1]))
		end--;
	if (end > n && !*slash->operands)
		return err_set(err, ERR_INVALID,
		               "/%s takes nothing after it, so it was not run; Up brings the text back", slash->name);
	return slash->run(chat, arena_copy(&arena, line + n, end - n), err);
}
