/* The two Landlock domains: the warden's, and inside it the command's. */
#pragma once

#include "common/buf.h"
#include "common/os/confine_landlock.h"
#include "proto/messages.h"

/* All that the rules open, with the closed paths inside; the journals; and every session's commons and scratch
 * folders, which are in `cache`, so that a warden can serve the next session too. */
bool domain_of_warden(const struct launch *launch, const char *cache, int abi, struct ruleset *ruleset,
                      struct err *err);

/* Equal for two launches only if a warden confined for the one is confined for the other. */
struct domain_key {
	unsigned char hash[16];
};

struct domain_key domain_key(const struct launch *launch, const char *cache);

/* Reading and running only, but for devices. */
struct domain {
	struct ruleset ruleset;
	bool partial;     /* the command could make a file that this does not let it read */
	struct buf basis; /* the rules and the files that it was made from */
};

/* Keeps the last command's domain if it would come out the same, since making one takes four calls for each path. */
bool domain_of_command(struct rule_list rules, const char *cache, int abi, struct domain *domain, struct err *err);
void domain_release(struct domain *domain);
