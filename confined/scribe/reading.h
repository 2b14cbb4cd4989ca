/* Makes sense of text that a model or a command could have written, so that hands need not. Pure. */
#pragma once

#include "proto/messages.h"

/* A NUL follows the request's text. The reading may point into it. */
typedef bool read_fn(const struct read_text *request, struct arena *arena, struct text_read *reading, struct err *err);

read_fn read_text;
read_fn read_secrets;      /* stores.c */
read_fn read_variables;    /* dotenv.c */
read_fn read_servers;      /* servers.c */
read_fn read_plugin_input; /* plugin_input.c */
