/* A waldo-scribe that parses text for hands. It sees all that it is given and can lie about all of it, so a parser that
 * has had a workspace's files is never given the user's own. */
#pragma once

#include "hands/core/hands.h"
#include "hands/sandbox/helper.h"

/* Set `hands`. The process starts when it is needed, and ends soon after. */
struct parser {
	struct hands *hands;
	struct helper helper;
	struct loop *loop; /* its own, since hands waits for each answer */
	struct timer *idle;
};

bool parser_read(struct parser *parser, const struct read_text *request, struct arena *arena, struct text_read *reading,
                 struct err *err);
void parser_release(struct parser *parser);
