/* Where a request goes, and how it shows its key. */
#pragma once

#include "brain/providers/access.h"
#include "brain/providers/provider.h"

/* Of a reply, or of a document. A base URL may already end with any leading part of the path, such as "/v1". */
const char *address_of_reply(const struct provider *provider, const struct endpoint *endpoint, struct arena *arena);
const char *address_below(const struct endpoint *endpoint, const char *path, struct arena *arena);

struct http_request address_request(const struct model_access *access, const char *url, struct bytes body,
                                    struct arena *arena);
