/* What the `instructions` tool cannot get for itself. Hands copies these bytes, and parses none. */
#include "hands/serve/tool.h"

#include "common/os/file.h"
#include "hands/session/events.h"
#include "hands/session/secrets.h"

#define USERS_MAX_BYTES MIB

static struct bytes users_instructions(struct session *session, struct arena *arena)
{
	const char *path = arena_format(arena, "%s/AGENTS.md", session->hands->paths.config_dir);
	OWNED(buf) struct buf text = {0};
	struct err err;

	if (file_read(path, USERS_MAX_BYTES, &text, &err))
		return arena_bytes(arena, buf_bytes(&text));
	if (err.code != ERR_NOT_FOUND)
		events_publish(session, MSG(notice, "warning",
		                            arena_format(arena, "your own AGENTS.md was left out: %s", err.text)));
	return (struct bytes){0};
}

void instructions_prepare(struct tool *tool, struct arena *arena, struct request *request)
{
	struct caller *caller = &request->caller;

	request->quiet = true;
	tool->unwatched = request->unwatched = !caller->authority->isolated;
	if (tool->folders.n)
		return;
	tool->repository = policy_repository(caller->authority->policy, arena);

	/* As in a turn that plans, nothing can be written, whatever git is set up to run. */
	if (tool->repository)
		caller->planning = caller->read_only = true;
	if (!tool->only_surroundings)
		tool->users_instructions = users_instructions(caller->session, arena);
}

static void mask(const struct session *session, const char **text, struct arena *arena)
{
	*text = session_masked(session, bytes_of(*text), arena);
}

void instructions_mask(const struct session *session, struct tool_output *output, struct arena *arena)
{
	mask(session, &output->surroundings, arena);
	FOR_EACH (skill, output->skills) {
		mask(session, &skill->name, arena);
		mask(session, &skill->description, arena);
		mask(session, &skill->operands, arena);
		mask(session, &skill->path, arena);
	}
	FOR_EACH (file, output->files) {
		mask(session, &file->path, arena);
		mask(session, &file->text, arena);
	}
}
