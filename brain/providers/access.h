/* An endpoint, with a key that may have to be asked for, and asked for again. */
#pragma once

#include "brain/providers/transfer.h"

/* Set the first members and zero the rest. */
struct model_access {
	const struct http *http;
	struct dial dial;
	struct endpoint endpoint; /* its key is the latest */

	struct model_credentials given;
	bool has_credentials;
	struct arena arena;
	int64_t request;
	void (*renewed)(void *arg, const struct err *err);
	void *arg;
};

struct model_access access_to(const struct http *http, const struct think *turn, size_t endpoint);
bool access_is_ready(const struct model_access *access);

/* `renewed` runs from the loop, unless access_cancel comes first. */
void access_renew(struct model_access *access, void (*renewed)(void *arg, const struct err *err), void *arg);
void access_cancel(struct model_access *access);

/* Takes over another's credentials, if it has any. */
void access_share(struct model_access *access, const struct model_access *other);
void access_release(struct model_access *access);
