/* Starting a session's MCP servers, as jobs. */
#pragma once

#include "hands/session/session.h"

bool plugins_configured(const struct session *session);
