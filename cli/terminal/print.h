/* Output for people. Nothing here makes text safe: pass what others wrote through common/text.h. */
#pragma once

#include "common/json.h"
#include "common/os/os.h"

/* Unbuffered. If stdout cannot be written the program exits: 141 when its reader has gone, else 1. */
void print(enum os_stdio to, const char *fmt, ...) PRINTF(2, 3);
void print_bytes(enum os_stdio to, struct bytes bytes);
void print_or_exit(enum os_stdio to, struct bytes bytes, int status); /* with `status` in place of 1 */

/* One line of JSON on stdout. Takes over `json`. */
void print_json(json_t *json);
char *json_line(json_t *json); /* that line, for the caller to free */

/* "waldo: " and one sentence on stderr. This one does make its text safe. */
void complain(const char *fmt, ...) PRINTF(1, 2);
