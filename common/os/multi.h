/* libcurl's multi interface on the loop. */
#pragma once

#include <curl/curl.h>

#include "common/os/loop.h"

struct multi;

/* `transfer` is the handle's CURLOPT_PRIVATE. The handle has been removed, and may be added again. */
typedef void multi_done_fn(void *transfer, CURLcode result);

/* Readies libcurl too. */
struct multi *multi_new(struct loop *loop, multi_done_fn *done);
void multi_free(struct multi *multi);

/* For curl_multi_add_handle, curl_multi_remove_handle and further options. */
CURLM *multi_handle(struct multi *multi);
