/* The built-in tools. What a model is told of each is in brain/tools/data/tools.json. */
#pragma once

#include "common/base.h"

#define STEP_MAX_CALLS 512 /* in one reply of a model */

/* What a call reaches for. REACH_READ and REACH_WRITE are of its `path`, if it takes one. */
enum tool_reach { REACH_NOTHING, REACH_READ, REACH_WRITE, REACH_URL, REACH_COMMAND, REACH_JOB, REACH_TASK };

/* clang-format off */

/* The brain carries these out, in NAME_start. */
#define BRAIN_TOOLS(ROW) \
	ROW(shell, REACH_COMMAND) \
	ROW(exec,  REACH_COMMAND) \
	ROW(repl,  REACH_COMMAND) \
	ROW(job,   REACH_JOB) \
	ROW(plan,  REACH_NOTHING) \
	ROW(task,  REACH_TASK)

/* waldo-tool carries these out, in tool_NAME. */
#define FILE_TOOLS(ROW) \
	ROW(read,         REACH_READ) \
	ROW(write,        REACH_WRITE) \
	ROW(edit,         REACH_WRITE) \
	ROW(grep,         REACH_READ) \
	ROW(list,         REACH_READ) \
	ROW(instructions, REACH_NOTHING)

/* clang-format on */

struct builtin {
	const char *name;
	const char *program; /* that hands runs for a `tool` request; NULL if the brain or hands does it itself */
	enum tool_reach reach;
};

extern const struct builtins {
	const struct builtin *at;
	size_t n;
} builtins;

/* NULL if there is none. */
const struct builtin *builtin_named(const char *name);

/* Whether a command in this tier is held when it reaches for more, so that it need not ask beforehand. */
static inline bool tier_holds_calls(const char *tier)
{
	return str_eq(tier, "linux");
}

/* False for one that the brain calls by itself, and no model does. */
static inline bool builtin_is_offered(const struct builtin *tool)
{
	return !tool->program || tool->reach != REACH_NOTHING;
}
