/* Reading a confinement's rules. Pure, and shared by policy and the wardens. */
#pragma once

#include "proto/messages.h"

/* `path` is resolved. `rule`, if not NULL, gets the rule that decided, or NULL if none did. */
enum access rules_access(struct rule_list rules, const char *path, const struct rule **rule);

/* The least access that `path`, or anything that is or could be below it, has. */
enum access rules_least_below(struct rule_list rules, const char *path);
