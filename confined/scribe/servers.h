/* The parts of reading a list of servers. */
#pragma once

#include "proto/messages.h"
#include "rules/servers.h"

/* The names that tools give to one member, for member_is. */
#define MEMBER_OFF "disabled disable isDisabled"
#define MEMBER_ON "enabled enable isEnabled active isActive"
#define MEMBER_ONLY "includeTools includedTools enabledTools allowedTools allowTools tools"
#define MEMBER_DENIED "disabledTools excludeTools excludedTools deniedTools denyTools blockedTools disallowedTools"
#define MEMBER_SWITCHES MEMBER_OFF " " MEMBER_ON " " MEMBER_ONLY " " MEMBER_DENIED

/* servers_switches.c. A switch that cannot be understood is an error, of the whole file or of one server. */
bool switches_check_file(json_t *file, struct err *err);
bool switches_turn_off(json_t *file, const struct listed_server *listed);
bool switches_read(json_t *file, const struct listed_server *listed, struct arena *arena, struct tool_filter *tools,
                   struct err *err);

/* For a member of a server that waldo does not read: fails if it may be meant as a switch, or as one of `others`. */
bool switches_check_unknown(const char *key, const json_t *value, const char *others, struct err *err);

/* servers_values.c. Any user can read a process's argv, so only a private value is offered the vault. */
enum value_place { VALUE_PUBLIC, VALUE_PRIVATE };

/* A string with its variables spelled out, or a number or a boolean as text. */
const char *server_value(const json_t *value, enum value_place place, const struct servers_context *context,
                         struct arena *arena, struct err *err);

/* servers_oauth.c */
bool oauth_variables(json_t *oauth, const struct servers_context *context, struct arena *arena, struct strs *env,
                     struct err *err);
