#include "cli/adapters/acp_input.h"

#include <inttypes.h>

#include "client/image.h"
#include "common/prompts.h"
#include "common/text.h"

#define TEXT_MAX_BYTES (8 * MIB)

#define AS_PROMPT(name, operands, help) {{#name, help, operands}, TURN_PROMPT},

/* The brain expands those that are prompts. */
static const struct slash {
	struct named_prompt named;
	enum turn_kind kind;
} slashes[] = {{{"shell", "run a command yourself, undoably; the model sees it", "COMMAND"}, TURN_SHELL},
               {{"compact", "summarise the conversation, to free context"}, TURN_COMPACT},
               BUILT_IN_PROMPTS(AS_PROMPT)};

/* A file may hold a NUL, at which the prompt would end. */
static void add_text(struct buf *out, const json_t *block)
{
	const json_t *text = json_object_get(block, "text");

	text_repair(out, (struct bytes){json_string_value(text), json_string_length(text)});
}

static void add_file(struct buf *out, const char *uri, const json_t *resource)
{
	buf_printf(out, "\n<file uri=\"%s\">\n", uri);
	add_text(out, resource);
	buf_puts(out, "\n</file>\n");
}

static bool add_block(const json_t *block, struct buf *text, struct turn *turn, struct arena *arena, struct err *err)
{
	const json_t *resource = json_object_get(block, "resource"), *holder = resource ?: block;
	const json_t *data = json_object_get(holder, resource ? "blob" : "data");
	const char *uri = json_text_at(holder, "uri");
	bool is_image = resource ? data && str_starts(json_text_at(resource, "mimeType") ?: "", "image/")
	                         : str_eq(json_text_at(block, "type"), "image");

	if (is_image)
		return images_add_base64(&turn->images,
		                         (struct bytes){json_string_value(data), json_string_length(data)}, arena, err);
	if (json_text_at(block, "text"))
		add_text(text, block);
	else if (uri && json_text_at(resource, "text"))
		add_file(text, uri, resource);
	else if (uri)
		buf_printf(text, " %s ", uri);
	else
		return err_set(err, ERR_INVALID, "a prompt holds only text, files and images");
	return true;
}

static bool take_slash(const json_t *blocks, struct turn *turn, struct arena *arena, struct err *err)
{
	size_t n = prompt_name_length(turn->prompt);
	const char *name = n ? arena_copy(arena, turn->prompt + 1, n) : "";

	for (size_t i = 0; i < countof(slashes); i++)
		if (str_eq(slashes[i].named.name, name))
			turn->kind = slashes[i].kind;
	if (turn->kind == TURN_PROMPT)
		return true;
	turn->prompt += n + 1 + strspn(turn->prompt + n + 1, " \t\r\n");

	/* An attached file's lines would be run. */
	EACH_ITEM (block, blocks)
		if (!json_text_at(block, "text"))
			return err_set(err, ERR_INVALID, "/%s takes no file or image", name);
	return (turn->kind == TURN_SHELL) == !str_empty(turn->prompt) ||
	       err_set(err, ERR_INVALID, "expected /%s %s", name, turn->kind == TURN_SHELL ? "COMMAND" : "alone");
}

bool acp_prompt(const json_t *blocks, struct turn *turn, struct arena *arena, struct err *err)
{
	OWNED(buf) struct buf text = {0};

	*turn = (struct turn){.kind = TURN_PROMPT};
	EACH_ITEM (block, blocks)
		if (!add_block(block, &text, turn, arena, err))
			return false;
	if (text.n > TEXT_MAX_BYTES)
		return err_set(err, ERR_LIMIT,
		               "a prompt's text is at most 8 MiB; name a file in place of its contents");
	if (!text.n && !turn->images.n)
		return err_set(err, ERR_INVALID, "the prompt is empty");
	turn->prompt = arena_text(arena, buf_text(&text));
	return take_slash(blocks, turn, arena, err);
}

const char *acp_typed(const struct turn_started *started, struct arena *arena)
{
	const char *text = started->prompt ?: "";

	for (size_t i = 0; i < countof(slashes); i++)
		if (slashes[i].kind == started->kind && started->kind != TURN_PROMPT)
			return arena_format(arena, "/%s%s%s", slashes[i].named.name, *text ? " " : "", text);
	if (started->images > 0)
		return arena_format(arena, "%s%s(%" PRId64 " image%s)", text, *text ? "\n\n" : "", started->images,
		                    started->images == 1 ? "" : "s");
	return *text ? text : "(go on)";
}

/* The first of a name is the one that it means. */
static void add_command(json_t *commands, const struct named_prompt *named)
{
	if (*named->name && !named->name[strspn(named->name, PROMPT_NAME_CHARACTERS)] &&
	    !json_object_get(commands, named->name))
		json_object_set_new(commands, named->name,
		                    json_pack("{ss so so*}", "name", named->name, "description",
		                              json_of_text(named->description ?: ""), "input",
		                              str_empty(named->operands)
		                                      ? NULL
		                                      : json_pack("{so}", "hint", json_of_text(named->operands))));
}

json_t *acp_commands(struct named_prompt_list skills, struct named_prompt_list announced)
{
	OWNED(json) json_t *commands = json_object();
	json_t *list = json_array();

	for (size_t i = 0; i < countof(slashes); i++)
		add_command(commands, &slashes[i].named);
	FOR_EACH (skill, skills)
		add_command(commands, skill);
	FOR_EACH (prompt, announced)
		if (!prompt->path)
			add_command(commands, prompt);
	EACH_MEMBER (name, command, commands)
		json_array_append(list, command);
	return json_pack("{ss so}", "sessionUpdate", "available_commands_update", "availableCommands", list);
}

static json_t *object_of_pairs(const json_t *pairs)
{
	json_t *object = json_object();

	EACH_ITEM (pair, pairs)
		json_object_set(object, json_text_at(pair, "name"), json_object_get(pair, "value") ?: json_null());
	return object;
}

static json_t *entry_of(const json_t *server)
{
	return json_pack("{sO* sO* sO* so sO* so}", "type", json_object_get(server, "type"), "command",
	                 json_object_get(server, "command"), "args", json_object_get(server, "args"), "env",
	                 object_of_pairs(json_object_get(server, "env")), "url", json_object_get(server, "url"),
	                 "headers", object_of_pairs(json_object_get(server, "headers")));
}

void acp_servers(const json_t *servers, struct buf *file)
{
	OWNED(json) json_t *named = json_object();

	EACH_ITEM (server, servers)
		json_object_set_new(named, json_text_at(server, "name"), entry_of(server));

	OWNED(json) json_t *whole = json_pack("{sO}", "mcpServers", named);

	if (json_object_size(named))
		json_append(file, whole);
}
