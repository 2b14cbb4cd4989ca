/* The skills and the plug-ins' prompts, for completion. The brain alone expands them. */
#include "cli/chat/slash.h"
#include "common/prompts.h"

#define SKILLS_MS 5000

static bool is_typable(const char *name, struct arena *arena)
{
	return *name && prompt_name_length(arena_format(arena, "/%s", name)) == strlen(name);
}

static void add_all(struct named *named, struct named_prompt_list prompts, bool skills, bool others)
{
	FOR_EACH (prompt, prompts)
		if ((prompt->path ? skills : others) && is_typable(prompt->name, &named->arena))
			MSG_COPY(named_prompt, LIST_PUSH(&named->arena, named->prompts), prompt, &named->arena);
}

static void replace(struct named *named, struct named_prompt_list skills, struct named_prompt_list others)
{
	struct arena old = named->arena;

	named->arena = (struct arena){0};
	named->prompts = (struct named_prompt_list){0};
	add_all(named, skills, true, false);
	add_all(named, others, false, true);
	arena_release(&old);
}

void named_set(struct named *named, struct named_prompt_list prompts)
{
	replace(named, prompts, prompts);
}

static void on_skills(void *arg, struct frame *response, UNUSED const struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	struct chat *chat = arg;
	struct tool_output output;

	chat->named.request = 0;
	if (!response || !MSG_READ(response->message, tool_output, &output, &arena, IGNORED) || output.failed)
		return;
	replace(&chat->named, output.skills, chat->named.prompts);
	suggestions_renew(&chat->suggestions);
	console_refresh(chat->console);
}

void named_want(struct chat *chat)
{
	if (chat->named.asked || chat->named.request || !chat->following.subscription)
		return;
	chat->named.asked = true;
	chat->named.request = conn_request(chat->cli->client.conn, MSG(tool, chat->session.id, .name = "instructions"),
	                                   (struct expect){.done = on_skills, .arg = chat, .deadline_ms = SKILLS_MS});
}

void named_fetch(struct chat *chat)
{
	chat->named.asked = false;
	named_want(chat);
	while (chat->named.request)
		loop_once(chat->cli->client.loop);
}

void named_forget(struct chat *chat)
{
	if (chat->named.request)
		conn_forget(chat->cli->client.conn, chat->named.request);
	arena_release(&chat->named.arena);
	chat->named = (struct named){0};
}
