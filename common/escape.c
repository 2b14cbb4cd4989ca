#include "common/escape.h"

#include <string.h>

enum escape_state escape_next(enum escape_state state, unsigned char byte)
{
	if (byte == '\033')
		return ESCAPE_BEGUN;
	switch (state) {
	case ESCAPE_BEGUN:
		if (byte == '[')
			return ESCAPE_CONTROL;
		if (byte && strchr("]PX^_", byte))
			return ESCAPE_STRING;
		return byte >= ' ' && byte < '0' ? ESCAPE_BEGUN : ESCAPE_NONE;
	case ESCAPE_CONTROL:
		return byte >= ' ' && byte < '@' ? ESCAPE_CONTROL : ESCAPE_NONE;
	case ESCAPE_STRING:
		return byte == '\a' || byte == '\n' ? ESCAPE_NONE : ESCAPE_STRING;
	default:
		return ESCAPE_NONE;
	}
}
