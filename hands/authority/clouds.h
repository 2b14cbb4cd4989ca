/* Services whose address is not fixed, but found as their own tools find it. Pure. */
#pragma once

#include "proto/messages.h"

/* Fills in what the settings left open. `provider` is that setting, or NULL; the endpoint has its wire format. */
bool cloud_settle(const char *provider, struct endpoint *endpoint, struct strs env, struct arena *arena,
                  struct err *err);

bool cloud_is_azures(const char *host_name);

/* The command by which a cloud's own tool gives out credentials, or NULL. */
const char *cloud_key_command(const struct endpoint *endpoint);
