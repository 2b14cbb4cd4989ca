/* The one way to fail: a code for programs and a sentence for people. */
#pragma once

#include "common/base.h"

enum err_code {
	ERR_FAILED,
	ERR_INVALID, /* the request or the input is malformed */
	ERR_NOT_FOUND,
	ERR_DENIED,  /* policy or the user said no */
	ERR_UNASKED, /* it takes an approval, and nobody could be asked */
	ERR_LIMIT,   /* a size, rate or quota, or the disk is full */
	ERR_TIMEOUT,
	ERR_CANCELLED,
	ERR_CLOSED, /* the peer went away; the outcome is unknown */
	ERR_BUSY,
	ERR_CONFLICT,
	ERR_UNAVAILABLE, /* a process, tier or service is not there */
	ERR_CONFIG,      /* the config file needs mending; the request may be sound */
	ERR_GRANT,       /* one of the grants that a client passed is malformed */
};

struct err {
	enum err_code code;
	char text[1024];
};

/* In place of an `err`, where failing is of no consequence, or shows in another way. */
#define IGNORED (&(struct err){0})

/* Both return false, so that `return err_set(...)` reads as failing. err_context prepends "context: ". */
bool err_set(struct err *err, enum err_code code, const char *fmt, ...) PRINTF(3, 4);
bool err_context(struct err *err, const char *fmt, ...) PRINTF(2, 3);

/* The code's name on the wire, and back. An unknown name is ERR_FAILED. */
const char *err_code_name(enum err_code code);
enum err_code err_code_named(const char *name);
