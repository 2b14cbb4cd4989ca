/* A warden's Landlock domain is fixed before its command starts. When that is granted more, hands starts a second
 * warden with the wider domain and no command: the deputy. It makes each call that Landlock refuses the first one,
 * which so never has more than the user has allowed. */
#pragma once

#include "proto/messages.h"

/* In the warden: takes the socket of a deputy, which replaces any earlier one. It serves this thread, and those that
 * this starts from now on. */
bool deputy_engage(int socket);

/* Confines this process as the warden of `order` would be, and serves the socket until that closes. */
_Noreturn void deputy_main(const struct warden_start *order, int socket);
