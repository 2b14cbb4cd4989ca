#include "cli/adapters/acp_modes.h"

static const struct mode {
	enum turn_kind kind;
	const char *id, *name, *does, *does_if_read_only;
} modes[] = {
        {TURN_PROMPT, "default", "Default", "Changes the workspace, undoably, and asks for anything beyond it",
         "Changes nothing in the workspace, since this session is read-only"},
        {TURN_PLAN, "plan", "Plan", "Looks into the task and answers with a plan; the workspace is read-only"},
};

bool acp_mode_named(const char *id, enum turn_kind *mode, struct err *err)
{
	for (size_t i = 0; i < countof(modes); i++) {
		if (str_eq(modes[i].id, id)) {
			*mode = modes[i].kind;
			return true;
		}
	}
	return err_set(err, ERR_INVALID, "there is no such mode; the modes are default and plan");
}

static const char *id_of(enum turn_kind mode)
{
	for (size_t i = 0; i < countof(modes); i++)
		if (modes[i].kind == mode)
			return modes[i].id;
	return modes[0].id;
}

static json_t *listed(const char *id_key, bool read_only)
{
	json_t *list = json_array();

	for (const struct mode *mode = modes; mode < modes + countof(modes); mode++)
		json_array_append_new(list, json_pack("{ss ss ss}", id_key, mode->id, "name", mode->name, "description",
		                                      read_only ? mode->does_if_read_only ?: mode->does : mode->does));
	return list;
}

json_t *acp_modes(enum turn_kind mode, bool read_only)
{
	return json_pack("{ss so}", "currentModeId", id_of(mode), "availableModes", listed("id", read_only));
}

json_t *acp_options(enum turn_kind mode, bool read_only)
{
	return json_pack("[{ss ss ss ss ss so}]", "id", ACP_MODE_OPTION, "name", "Mode", "category", "mode", "type",
	                 "select", "currentValue", id_of(mode), "options", listed("value", read_only));
}
