/* What a plug-in's results say, as text and images for a model. Pure. */
#pragma once

#include "common/json.h"

#define CONTENT_MAX_IMAGES 4

/* Each appends a result as text, and its images to an array. The first says whether the tool failed. */
bool content_of_call(const json_t *result, struct buf *text, json_t *images);
void content_of_prompt(const json_t *result, struct buf *text, json_t *images);
void content_of_resource(const json_t *result, struct buf *text, json_t *images);

/* Appends a line for each entry in a page of resources, or of their templates. */
void content_of_listing(const json_t *result, struct buf *text);
