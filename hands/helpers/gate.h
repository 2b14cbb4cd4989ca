/* Hands' side of the gate, the only process that resolves names and connects. It is started on
 * first use and again after it dies. Each `done` runs once, from the loop. */
#pragma once

#include "hands/sandbox/sandbox.h"
#include "proto/conn.h"

struct gate;

struct gate *gate_new(struct loop *loop, struct sandbox *sandbox, const struct paths *paths);
void gate_start(struct gate *gate); /* ahead of its first use */
int64_t gate_pid(const struct gate *gate);

/* Answers the brain's `call` with a connection to an endpoint that the user configured. */
void gate_dial(struct gate *gate, const char *host, int64_t port, struct call *call, int64_t brain_pid);

/* For a command: opens the way to the CAP_HOST entries of `caps`, through the proxy that the
 * client's `env` names, if any, until gate_dismiss. `network` lives until `done` returns. */
typedef void admit_fn(void *arg, const struct network *network, const struct err *err);
void gate_admit(struct gate *gate, struct cap_list caps, struct strs env, admit_fn *done, void *arg);
void gate_dismiss(struct gate *gate, int64_t pass);

void gate_probe(struct gate *gate, const char *canary, prove_fn *done, void *arg);
