/* Replies that have text and no call, and still are no answer. Pure. */
#pragma once

#include "common/json.h"

enum misfire {
	MISFIRE_NONE,
	MISFIRE_EMPTY,        /* white space, a template's tags, or reasoning that leads to nothing */
	MISFIRE_WRITTEN_CALL, /* a call that the server did not recognise. It is never run: it may be a quotation */
};

/* `text` is followed by a NUL, and `tools` are the definitions on offer. */
enum misfire misfire_of(struct bytes text, const json_t *tools);

/* Where a template opens the block of reasoning itself, only its closing tag comes. This is what follows that. */
struct bytes misfire_less_reasoning(struct bytes text);

/* A written call's `name` and `arguments`, as in a message. NULL unless it is plain JSON. */
json_t *misfire_call(struct bytes text);
