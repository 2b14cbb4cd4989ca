/* Lets the user's warm caches show through the workspace's private ones, as rules/data/loans.txt lists them. */
#pragma once

#include "warden/resolve.h"

/* A program is about to run, by this path as the command gave it. */
void loan_before_exec(struct trap *trap, const char *program);

/* An open for reading found nothing. Whether the file is there now. */
bool loan_on_miss(struct trap *trap, const struct target *missing);

/* The path is at `address`, and `target` is as much as could be resolved of it. */
void loan_on_failed_mkdir(struct trap *trap, uint64_t address, const struct target *target);

/* A change is about to be refused. 0 if it still is to be; otherwise what the handler should return. */
int loan_on_refusal(struct trap *trap, const struct target *target);
