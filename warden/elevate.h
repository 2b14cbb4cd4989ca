/* A warden's side of an admin command; hands/admin has root's. */
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include "warden/warden.h"

/* Makes the launch one of sudo, with the password for its stdin, and wipes that from the launch. */
bool elevate(struct warden *warden, struct err *err);

/* Call when `warden->lifeline_listener` is readable. */
void elevate_accept(struct warden *warden);

/* Has root's side kill the command, and waits a little for that. */
void elevate_hang_up(struct warden *warden);

static inline struct sockaddr_un lifeline_address(const char *name)
{
	struct sockaddr_un address = {AF_UNIX};

	memcpy(address.sun_path + 1, name, strnlen(name, sizeof(address.sun_path) - 1));
	return address;
}
