/* What view.c and view_steps.c have of each other. */
#pragma once

#include "cli/terminal/view.h"

size_t view_width(const struct view *view);
void view_begin_part(struct view *view, enum view_part part);
void view_finish_text(struct view *view);

/* Passes over an event that is not about a step. */
void view_step_event(struct view *view, const struct client_event *event, int64_t now_ms);
void view_finish_steps(struct view *view);
void view_live_steps(const struct view *view, const char *spinner, int64_t now_ms, struct buf *out);
