/* A session's plug-ins. Functions that take `plugins` accept NULL. */
#pragma once

#include "brain/plugins/server.h"

/* Has hands start the servers, and lists the tools of those that are new or have changed. A server
 * that fails is reported in a notice, and left out. `done` runs later, from the loop. */
void plugins_refresh(struct scope *scope, loop_fn *done, void *arg);

/* The first of a list, or NULL. */
struct server *plugins_servers(const struct plugin_set *plugins);

/* The server that has a tool of this name, or NULL. */
struct server *plugins_owner(const struct plugin_set *plugins, const char *name);

/* Takes a listing from the middle of a turn. Returns why `wanted` is still down, or NULL. */
const char *plugins_reattach(struct plugin_set *plugins, const struct plugin_listing *listing,
                             const struct server *wanted);

/* For kept.h. */
json_t *plugins_kept(struct plugin_set *plugins);

bool plugins_have_job(const struct plugin_set *plugins, int64_t job);

/* The turn is ending: no callback runs after this. */
void plugins_abandon(struct plugin_set *plugins);
void plugins_free(struct plugin_set *plugins);
