/* AWS's binary event stream. Pure. */
#pragma once

#include "common/json.h"

#define AWS_EVENT_MAX (16 * MIB)

enum aws_event_state { AWS_EVENT_WHOLE, AWS_EVENT_PARTIAL, AWS_EVENT_BAD };

/* Takes the first event off `stream`, as a new {TYPE: payload}, or for an exception {"error": {...}}. */
enum aws_event_state aws_event_take(struct bytes *stream, json_t **event);
