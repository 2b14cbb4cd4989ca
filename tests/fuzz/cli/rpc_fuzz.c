/* What another agent or an editor sends: every reply must be one line of JSON. */
#include "cli/adapters/acp_input.h"
#include "cli/adapters/acp_updates.h"
#include "cli/adapters/mcp_shapes.h"
#include "common/os/paths.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_reply(struct bytes line)
{
	struct err err;
	OWNED(json) json_t *reply = json_parse(line, &err);

	if (!reply || memchr(line.at, '\n', line.n) != line.at + line.n - 1)
		die("a reply is not one line of JSON");
}

static void on_prompt(void *rpc, json_t *id, json_t *params)
{
	OWNED(buf) struct buf text = {0};
	OWNED(arena) struct arena arena = {0};
	struct turn turn;
	struct err err;

	acp_servers(json_object_get(params, "mcpServers"), &text);
	if (acp_prompt(json_object_get(params, "prompt"), &turn, &arena, &err))
		buf_puts(&text, turn.prompt);
	json_decref(acp_changed(&(struct command_diff){.diff = buf_text(&text)}, "a"));
	rpc_reply(rpc, id,
	          acp_permission(&(struct question){.text = text.at, .diff = text.at, .argv = STRS("edit", "a")}));
}

static void on_call(void *rpc, json_t *id, json_t *params)
{
	OWNED(arena) struct arena arena = {0};
	struct strs roots = mcp_root_paths(mcp_roots_given(params), &arena);

	FOR_EACH (root, roots)
		if (!path_is_absolute(*root))
			die("a root is not absolute");
	if (mcp_admit(rpc, id, params, ERA_ANY))
		mcp_reply(rpc, id, params, mcp_result(strs_join(roots, " ", &arena), NULL, false));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct rpc_method methods[] = {{"p", on_prompt}, {"c", on_call}, {0}};
	struct rpc rpc = {methods, .arg = &rpc, .write = check_reply};

	rpc_feed(&rpc, (struct bytes){(const char *)data, size / 2});
	rpc_feed(&rpc, (struct bytes){(const char *)data + size / 2, size - size / 2});
	buf_release(&rpc.line);
	return 0;
}
