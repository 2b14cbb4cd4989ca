/* The tools that one turn offers: the built-in ones and the plug-ins', less those that the settings rule out. */
#pragma once

#include "brain/tools/tool.h"

/* The built-in definitions, as a new array. */
json_t *tools_built_in(void);

/* Those of `built_in` that the settings allow, and what the catalogue offers of the plug-ins', as a new array. */
json_t *tools_offered(const struct scope *scope, const json_t *built_in);

/* False for a name that is not built in: what a plug-in says of its own tools is not relied on. */
bool tools_only_look(const char *name);

/* Whether calls of these two may run at once. */
bool tools_overlap(const char *name, const char *other);

/* Finds the use's tool by its name, and parses and checks its arguments. The error is for the model. */
bool tools_prepare(struct use *use, const json_t *offered, struct bytes arguments, struct err *err);

/* For a model that has called no tool that exists: these append what there is. The second does nothing, and returns
 * false, if there is one of that name. */
void tools_add_choice(struct buf *out, const json_t *offered);
bool tools_tell_absence(struct buf *out, const struct scope *scope, const json_t *offered, const char *name);
