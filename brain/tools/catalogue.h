/* The plug-ins' tools as a model meets them. A few are offered like any other. Of many, the model gets an index, looks
 * them up with `find_tools`, and calls them through `use_tool`. So what a request offers never depends on what was
 * found: providers' caches stay valid, and there is nothing for a resume, a summary or a sub-agent to lose. */
#pragma once

#include "brain/tools/tool.h"

#define FIND_TOOLS "find_tools"
#define USE_TOOL "use_tool"
#define MORE_OUTPUT "more_output"

/* The definitions that this scope may use, as the server gave them, in a new array. With NULL, those of all servers. */
json_t *catalogue_of(const struct scope *scope, const struct server *server);

/* One of those, or NULL. */
const json_t *catalogue_find(const struct scope *scope, const char *name);

/* Appends what a request offers of them. A turn with no model is offered all, unchanged. */
void catalogue_offer(const struct scope *scope, json_t *offered);

/* Appends what the system prompt says of the plug-ins: the index, and their instructions. */
void catalogue_describe(const struct scope *scope, const json_t *offered, struct buf *out);

/* Makes a use of `use_tool` one of the tool that it names, and gives arguments the names that the server knows. */
void catalogue_resolve(struct use *use);

/* For a call that could not be prepared: adds what the model would have learnt by looking the tool up. */
void catalogue_advise(struct use *use, const json_t *offered);

/* find_tools.c: those of `tools` that the query matches, the best first, as a new array. */
json_t *tools_matching(const json_t *tools, const char *query);

/* more_output.c: how much of a result the model is shown at once. */
size_t use_page_bytes(const struct use *use);

/* Makes the text the use's result, or else its first page, and keeps the rest for MORE_OUTPUT. */
void use_show_paged(struct use *use, struct bytes text);

start_fn find_tools_start, more_output_start;
