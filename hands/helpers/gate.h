/* Hands' side of the gate, the only process that resolves names and connects. It is started on
 * first use and again after it dies. Each `done` runs once, perhaps at once, and with neither a response nor an error
 * where the gate has no part. */
#pragma once

#include "hands/sandbox/sandbox.h"
#include "proto/conn.h"

struct gate;

struct gate *gate_new(struct loop *loop, struct sandbox *sandbox, const struct paths *paths);
void gate_start(struct gate *gate); /* ahead of its first use */
int64_t gate_pid(const struct gate *gate);

/* Answers the brain's `call` with a connection to an endpoint that the user configured. */
void gate_dial(struct gate *gate, const char *host, int64_t port, struct call *call, int64_t brain_pid);

/* For a command: opens the way to its hosts, through the proxy that the client's `env` names, if any, until
 * gate_dismiss. Completes `network`, in the arena; if that has a pass already, the pass gets its hosts. */
void gate_admit(struct gate *gate, struct network *network, struct strs env, struct arena *arena, struct expect expect);
void gate_dismiss(struct gate *gate, int64_t pass);

void gate_probe(struct gate *gate, const char *canary, struct expect expect);
