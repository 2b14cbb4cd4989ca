/* A file on stdin, passed on through a pipe in such a way that what is not read from it stays in the file. */
#pragma once

#include "common/os/loop.h"

struct feed;

/* NULL unless stdin is a file, and always on Windows. The caller owns `pipe`, the end to read. */
struct feed *feed_new(struct loop *loop, os_handle *pipe);

/* Puts stdin's position just past what was read from the pipe. False if stdin could not be read. */
bool feed_end(struct feed *feed, struct err *err);
