/* What a command is told after its start takes the path that its start took: validate, screen, audit. */
#pragma once

#include "hands/command/run.h"

/* A job keeps the rights of the caller that started it, so the present one must have as much. */
bool input_may_drive(const struct run *run, const struct caller *caller, struct err *err);

/* For a job. `label` is the sender's word for the input, or NULL. Both are replaced, in `arena`: `input` by
 * what to write, and `label` by what to show. */
bool input_admit_to_job(const struct run *run, const struct caller *caller, struct bytes *input, const char **label,
                        struct arena *arena, struct err *err);

/* For more of the stdin of a command that its sender waits on. As with the first, only the brain's is audited. */
bool input_admit_more(const struct run *run, struct bytes input, struct err *err);
