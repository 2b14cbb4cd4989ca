/* The fourth stage: a permit, spelled out as all that the sandbox is told. */
#pragma once

#include "hands/command/auditor.h"

/* What it may reach, for the gate to complete. */
struct network launch_network(const struct permit *permit, struct arena *arena);

/* Fails if what was decided no longer holds: a secret may have been removed, or tied to
 * other hosts, or the workspace moved, while the command waited. */
bool launch_prepare(const struct permit *permit, const struct network *network, struct arena *arena,
                    struct launch *launch, struct err *err);
