/* Having the system start waldo when the user logs in. */
#pragma once

#include "cli/core/command.h"

struct login_entry {
	const char *method; /* "systemd", "autostart" or "registry"; NULL if there is none */
	const char *place;
};

struct login_entry login_find(struct cli *cli);

/* Where the system can, it also starts the pair now. */
bool login_install(struct cli *cli, struct err *err);

/* The pair has been stopped. */
bool login_uninstall(struct cli *cli, struct err *err);
