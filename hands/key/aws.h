/* AWS credentials open a whole account, so the brain is given only what signs for Bedrock. */
#pragma once

#include "proto/messages.h"

struct aws_secret {
	const char *id, *secret, *token; /* the last may be NULL */
};

/* False if they are not there. */
bool aws_from_environment(struct strs env, struct aws_secret *out);

/* From what a `credential_process` prints. */
bool aws_from_json(struct bytes text, struct arena *arena, struct aws_secret *out);

struct model_credentials aws_narrow(const struct aws_secret *whole, const char *region, struct arena *arena);
