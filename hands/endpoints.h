/* Which model a turn uses, from the client's settings and environment, and the vault. */
#pragma once

#include "common/settings/settings.h"
#include "common/store/vault.h"
#include "proto/messages.h"

/* The model, then any fallback. With none configured, the error says how to connect one. */
bool endpoints_resolve(const struct settings *settings, struct strs env, struct secret_list secrets,
                       const char *workspace, struct arena *arena, struct endpoint_list *endpoints, struct err *err);
