#include "brain/named.h"

#include "brain/plugins/content.h"
#include "brain/plugins/plugins.h"
#include "common/prompts.h"
#include "common/text.h"

#define DESCRIPTION_MAX_BYTES 200
#define SPACE " \t\r\n"

extern const char brain_data_init_txt[], brain_data_review_txt[];

static struct arena *arena_of(const struct namer *namer)
{
	return &namer->scope->call->arena;
}

static const char *brief(struct bytes text, struct arena *arena)
{
	return arena_copy(arena, text.at, text_cut(text, DESCRIPTION_MAX_BYTES));
}

/* A plug-in's prompt is SERVER:NAME, with _ for what a name cannot hold. */
static const char *name_of(const struct server *server, const json_t *prompt, struct arena *arena)
{
	char *line = arena_format(arena, "%s:%s", server->name, member_bytes(prompt, "name").at);

	for (char *at = line; *(at += strspn(at, PROMPT_NAME_CHARACTERS)); at++)
		*at = '_';
	return line;
}

static const char *operands_of(const json_t *prompt, struct arena *arena)
{
	OWNED(buf) struct buf text = {0};

	EACH_ITEM (argument, json_object_get(prompt, "arguments"))
		buf_printf(&text, json_is_true(json_object_get(argument, "required")) ? "%s%s" : "%s[%s]",
		           text.n ? " " : "", member_bytes(argument, "name").at);
	return brief(bytes_of(buf_text(&text)), arena);
}

static struct named_prompt_list all_named(const struct namer *namer)
{
	struct arena *arena = arena_of(namer);
	struct named_prompt_list all = {0};

	FOR_EACH (skill, namer->skills)
		*LIST_PUSH(arena, all) = *skill;
	EACH_LINKED (server, plugins_servers(namer->scope->session->plugins))
		EACH_ITEM (prompt, server->prompts)
			*LIST_PUSH(arena, all) = (struct named_prompt){
			        name_of(server, prompt, arena), brief(member_bytes(prompt, "description"), arena),
			        operands_of(prompt, arena)};
	return all;
}

void named_announce(const struct namer *namer)
{
	OWNED(buf) struct buf packed = {0};
	struct session *session = namer->scope->session;
	struct named_prompts all = {all_named(namer)};

	message_pack(MSG_OF(named_prompts, &all), &packed);

	uint64_t hash = all.prompts.n ? hash_more(0, buf_bytes(&packed)) : 0;

	if (hash != session->named_hash)
		call_emit(namer->scope->call, MSG_OF(named_prompts, &all));
	session->named_hash = hash;
}

static PRINTF(3, 4) void finish(struct namer *namer, enum naming naming, const char *fmt, ...)
{
	OWNED(buf) struct buf text = {0};

	BUF_ADD_FORMATTED(&text, fmt);
	namer->done(namer->arg, naming, buf_text(&text));
}

/* Those that are built in. */

static void expand_init(struct namer *namer)
{
	finish(namer, NAMED_PROMPT, "%s\n%s", brain_data_init_txt, namer->operands);
}

static void expand_review(struct namer *namer)
{
	namer->scope->agent.looks_only = true;
	finish(namer, NAMED_PROMPT, "%s\n%s", brain_data_review_txt, namer->operands);
}

static void describe_server(struct buf *out, const struct server *server, struct arena *arena)
{
	struct strs tools = {0}, prompts = {0};

	EACH_MEMBER (name, own, server->own_names)
		if (json_is_string(own))
			strs_add(arena, &tools, json_string_value(own));
	EACH_ITEM (prompt, server->prompts)
		strs_add(arena, &prompts, name_of(server, prompt, arena));
	if (server->problem)
		buf_printf(out, "- **%s** is left out: %s\n", server->name, server->problem);
	else if (server->job)
		buf_printf(out, "- **%s** has %zu tool%s%s%s\n", server->name, tools.n, tools.n == 1 ? "" : "s",
		           tools.n ? ": " : "", tools.n ? strs_join(tools, ", ", arena) : "");
	if (tools.n < json_object_size(server->own_names))
		buf_puts(out, "  - resources, which the model can list and read\n");
	if (prompts.n)
		buf_printf(out, "  - prompts: /%s\n", strs_join(prompts, ", /", arena));
}

static void expand_mcp(struct namer *namer)
{
	OWNED(buf) struct buf text = {0};

	EACH_LINKED (server, namer->scope->think.has_plugins ? plugins_servers(namer->scope->session->plugins) : NULL)
		describe_server(&text, server, arena_of(namer));
	finish(namer, NAMED_ANSWER, "%s",
	       text.n ? text.at
	              : "There are no plug-ins. List servers in `mcp.json` beside waldo's `config.ini`, or in the "
	                "workspace's `.mcp.json`.");
}

/* Skills. */

static void on_skill_read(void *arg, struct frame *response, const struct err *failure)
{
	OWNED(buf) struct buf text = {0};
	struct namer *namer = arg;
	struct tool_output output;
	struct err err = failure ? *failure : (struct err){0};

	namer->request = 0;
	if (!response || !MSG_READ(response->message, tool_output, &output, arena_of(namer), &err) ||
	    (output.failed && !err_set(&err, ERR_FAILED, "%.*s", (int)output.text.n, output.text.at ?: ""))) {
		finish(namer, NAMED_FAILED, "the skill %s cannot be read: %s", namer->name, err.text);
		return;
	}

	static const char slot[] = "$ARGUMENTS";
	const char *rest = arena_bytes(arena_of(namer), output.text).at, *at;

	for (; (at = strstr(rest, slot)); rest = at + strlen(slot))
		buf_printf(&text, "%.*s%s", (int)(at - rest), rest, namer->operands);
	finish(namer, NAMED_PROMPT, "[Follow the skill below, from %s.]\n%s%s\n%s", namer->skill->path, buf_text(&text),
	       rest, namer->scope->think.prompt);
}

static bool expand_skill(struct namer *namer)
{
	FOR_EACH (skill, namer->skills) {
		if (!str_eq(skill->name, namer->name) || !skill->path)
			continue;
		namer->skill = skill;
		namer->request =
		        conn_request(namer->scope->hands,
		                     MSG(tool, .token = namer->scope->think.token, .name = "read", .path = skill->path),
		                     (struct expect){.done = on_skill_read, .arg = namer});
		return true;
	}
	return false;
}

/* Plug-ins' prompts. */

static void on_prompt_got(void *arg, const json_t *result, const struct err *err)
{
	OWNED(buf) struct buf text = {0};
	OWNED(json) json_t *images = json_array();
	struct namer *namer = arg;

	content_of_prompt(result, &text, images);
	namer->images = images;
	if (text.n)
		finish(namer, NAMED_PROMPT, "%s", text.at);
	else
		finish(namer, NAMED_FAILED, "the plug-in gave no prompt for /%s: %s", namer->name,
		       result ? "its answer is empty" : err->text);
}

/* Each argument takes a word, or what is in double quotes, and the last takes all the rest. */
static void get_prompt(struct namer *namer, struct server *server, const json_t *prompt)
{
	OWNED(json) json_t *given = json_object();
	const json_t *arguments = json_object_get(prompt, "arguments");
	const char *rest = namer->operands;

	EACH_ITEM (argument, arguments) {
		bool is_last = argument_index + 1 == json_array_size(arguments);
		const char *close = *rest == '"' ? strchr(rest + 1, '"') : NULL;
		bool quoted = close && (!is_last || !close[1]);
		size_t n = quoted ? (size_t)(close + 1 - rest) : is_last ? strlen(rest) : strcspn(rest, SPACE);

		if (!n && json_is_true(json_object_get(argument, "required"))) {
			finish(namer, NAMED_FAILED, "expected /%s %s", namer->name,
			       operands_of(prompt, arena_of(namer)));
			return;
		}
		if (n)
			json_object_set_new(
			        given, member_bytes(argument, "name").at,
			        json_of_bytes(quoted ? (struct bytes){rest + 1, n - 2} : (struct bytes){rest, n}));
		rest += n + strspn(rest + n, SPACE);
	}
	server_ask(server, namer->scope,
	           &(struct server_request){"prompts/get", json_pack("{sO sO}", "name", json_object_get(prompt, "name"),
	                                                             "arguments", given)},
	           on_prompt_got, namer);
}

/* The server's name may be left out. */
static bool expand_plugins(struct namer *namer)
{
	EACH_LINKED (server, plugins_servers(namer->scope->session->plugins))
		EACH_ITEM (prompt, server->prompts) {
			const char *name = name_of(server, prompt, arena_of(namer));

			if (server->state != SERVER_READY ||
			    !(str_eq(name, namer->name) || str_eq(name + strlen(server->name) + 1, namer->name)))
				continue;
			get_prompt(namer, server, prompt);
			return true;
		}
	return false;
}

#define NAME_AND_EXPANSION(name, operands, help) {#name, expand_##name},

static const struct built_in {
	const char *name;
	void (*expand)(struct namer *namer);
} built_in[] = {BUILT_IN_PROMPTS(NAME_AND_EXPANSION)};

static void explain_absence(struct namer *namer)
{
	struct named_prompt_list all = all_named(namer);
	struct strs names = {0};

	for (size_t i = 0; i < countof(built_in); i++)
		strs_add(arena_of(namer), &names, built_in[i].name);
	FOR_EACH (prompt, all)
		strs_add(arena_of(namer), &names, prompt->name);

	const char *closest = text_closest(namer->name, names);

	if (closest)
		finish(namer, NAMED_NOTHING, "there is no /%s; did you mean /%s?", namer->name, closest);
	else
		finish(namer, NAMED_NOTHING,
		       "there is no /%s; /help lists the commands, and a space before it makes it a prompt",
		       namer->name);
}

void named_expand(struct namer *namer)
{
	const char *line = namer->scope->think.prompt;
	size_t n = prompt_name_length(line);

	namer->name = arena_copy(arena_of(namer), line + 1, n);
	namer->operands = line + 1 + n + strspn(line + 1 + n, SPACE);
	for (size_t i = 0; i < countof(built_in); i++) {
		if (str_eq(built_in[i].name, namer->name)) {
			built_in[i].expand(namer);
			return;
		}
	}
	if (!expand_skill(namer) && !expand_plugins(namer))
		explain_absence(namer);
}
