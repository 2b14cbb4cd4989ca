/* A session's event, as `waldo run --json` and the web API give it. */
#pragma once

#include "common/json.h"
#include "proto/frame.h"

json_t *event_to_json(const struct frame *event, const char *session);
