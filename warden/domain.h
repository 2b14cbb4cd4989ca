/* The two Landlock domains: the warden's, and inside it the command's. hands/sandbox/rights_linux.c tells whether two
 * orders would give the same ones.
 *
 * A rule holds its file. So a removed file that had a rule of its own, as those directly in home do, frees its space
 * only once the wardens that began before its removal have ended. */
#pragma once

#include "common/os/confine_landlock.h"
#include "proto/messages.h"

/* Reading what the command may read; writing what it may write, with any closed paths inside that; and the order's
 * own and joint files. Where the kernel can, it also keeps signals to the command's tree, and closes other sockets. */
bool domain_of_warden(const struct warden_start *order, struct ruleset *ruleset, struct err *err);

/* Reading and running only, but for devices. */
struct domain {
	struct ruleset ruleset;
	bool partial; /* the command could make a file that this does not let it read */
};

/* Keeps the last command's domain unless that was partial, since making one takes four calls for each path. */
bool domain_of_command(struct rule_list rules, struct domain *domain, struct err *err);
