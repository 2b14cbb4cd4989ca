/* Where a terminal's escape sequences begin and end. Pure. */
#pragma once

enum escape_state { ESCAPE_NONE, ESCAPE_BEGUN, ESCAPE_CONTROL, ESCAPE_STRING };

/* ECMA-48's grammar, but that a newline ends any sequence: an unfinished one must not hide what follows. */
enum escape_state escape_next(enum escape_state state, unsigned char byte);
