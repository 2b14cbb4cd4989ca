/* The standard streams, which other processes share, so that they must stay blocking. */
#pragma once

#include "common/os/loop.h"

struct reader;

/* Empty `bytes` are the end, or a failure. */
typedef void reader_fn(void *arg, struct bytes bytes);

/* Reads stdin, one piece for each reader_want. */
struct reader *reader_new(struct loop *loop, reader_fn *got, void *arg);
void reader_want(struct reader *reader, bool wanted);
void reader_free(struct reader *reader);

/* Whether stdin is known to hold nothing, and never will: the null device, or a drained pipe. */
bool stdin_is_empty(void);

/* Whether stdout and stderr are known to be one file, pipe or terminal. */
bool stdio_is_merged(void);

/* A second handle to the stream, or NO_HANDLE. */
os_handle stdio_duplicate(enum os_stdio which);
