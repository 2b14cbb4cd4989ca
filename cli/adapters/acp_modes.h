/* A session's modes. Each is a kind of turn, so none can have more than the flags of `waldo acp` give. ACP has them as
 * `modes`, and as the config option that is to replace those. Pure; the caller owns the JSON that is returned. */
#pragma once

#include "common/json.h"
#include "proto/messages.h"

#define ACP_MODE_OPTION "mode"

bool acp_mode_named(const char *id, enum turn_kind *mode, struct err *err);

/* `read_only` is the session's, and changes only what the modes are said to do. */
json_t *acp_modes(enum turn_kind mode, bool read_only);
json_t *acp_options(enum turn_kind mode, bool read_only);
