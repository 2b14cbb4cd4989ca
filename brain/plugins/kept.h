/* A session's long results, for the model to page through. The least recently used go first. */
#pragma once

#include "common/json.h"

#define KEPT_MAX_BYTES (16 * MIB)
#define KEPT_MAX_RESULTS 64

/* `kept` is an object that only these change. The text is valid UTF-8. */
void kept_add(json_t *kept, const char *id, struct bytes text);

/* Empty if it is gone. Borrowed until the next is added. */
struct bytes kept_text(json_t *kept, const char *id);
