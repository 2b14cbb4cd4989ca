/* A command's sockets, where the warden may not take a caller's descriptor, as under Docker's default profile. It then
 * makes each socket itself, and keeps a copy until the socket listens, is connected or is closed.
 *
 * So a socket that one command passes to another must by then be listening or connected, and a second listen does
 * not change the backlog. */
#pragma once

#include "warden/trap.h"

struct copies *copies_new(void);

/* Whether the warden can spare the descriptor for one more. */
bool copies_have_room(struct trap *trap);

/* Takes the socket, which the caller has just been given. */
void copies_keep(struct trap *trap, int socket);

/* As trap_descriptor. For a socket whose copy is gone: -EALREADY if it was listening, else -EISCONN. */
int copies_find(struct trap *trap, int fd);

/* These do nothing for NULL. After a call on the socket, lets go of its copy if that has served. */
void copies_settle(struct copies *copies, int socket);

/* Lets go of those that the command has closed. That also happens by itself, a moment later. */
void copies_sweep(struct copies *copies);
