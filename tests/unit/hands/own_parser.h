/* In place of hands/helpers/parser.c, for a program that has no launcher: it does the scribe's reading itself. */
#pragma once

#include "confined/scribe/reading.h"
#include "hands/helpers/parser.h"

bool parser_read(UNUSED struct parser *parser, const struct read_text *request, struct arena *arena,
                 struct text_read *reading, struct err *err)
{
	struct read_text copy;

	MSG_COPY(read_text, &copy, request, arena);
	return read_text(&copy, arena, reading, err);
}

void parser_release(UNUSED struct parser *parser)
{
}
