/* A turn of kind `models`: brings the provider's listing and the catalogue up to date, and lists what they say. */
#pragma once

#include "brain/models/source.h"

struct survey;

/* The turn's prompt may be "refresh", to fetch however new the cache is; or "quick", to wait for the catalogue only
 * briefly, and to try nothing that has just failed. `done` is called from the loop, and may free the survey. */
struct survey *survey_start(struct loop *loop, struct source_means means, const struct settings *settings,
                            void (*done)(void *arg), void *arg);
void survey_free(struct survey *survey); /* cancels; NULL is fine */

/* Appends the answer. `model` is told of the one in use, to say what it comes to.
 *
 *   {"provider", "sources": [{"kind": "listing" or "catalogue", "url", "fetched": Unix milliseconds, "failure"?}],
 *    "models": [a card, with its "sources"], "in_use": the same, with the window and reply that a turn would use} */
void survey_report(const struct survey *survey, struct model *model, struct buf *out);
