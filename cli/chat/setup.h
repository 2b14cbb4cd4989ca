/* The first run: choosing a model, and storing its key. */
#pragma once

#include "cli/core/command.h"
#include "common/providers.h"
#include "common/store/vault.h"

bool setup_has_key(const struct model_service *service, struct strs env, struct secret_list secrets);

/* Whether a setting, or a key in the environment or the vault, chooses a model. */
bool setup_is_done(struct cli *cli, const struct settings *settings);

/* Asks on the terminal, and saves nothing until all is answered. Choosing the tour saves nothing at
 * all: it is added to this invocation's flags. */
bool setup_walk(struct cli *cli, struct err *err);
