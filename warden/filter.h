/* The seccomp filters of a command and of its warden: tables of struct call_rule, compiled to BPF. */
#pragma once

#include <linux/filter.h>
#include <sys/syscall.h>

#include "warden/trap.h"

/* Calls newer than the oldest supported headers. They have one number on every architecture. */
#ifndef SYS_fchmodat2
#define SYS_fchmodat2 452
#endif

#define PIDFD_OF_THREAD O_EXCL /* of Linux 6.9 */

#define ARG_IS(index, value) \
	{ \
		index, UINT32_MAX, (uint32_t)(value) \
	}
#define ARG_BITS(index, mask, value) \
	{ \
		index, mask, value \
	}

/* In a handler: an argument, and one that is a descriptor. */
#define ARG(index) (trap->args[index])
#define AT(index) ((int)trap->args[index])

/* Each file of handlers has its table. */
extern const struct call_rules open_rules;
extern const struct call_rules append_rules;
extern const struct call_rules name_rules;
extern const struct call_rules attribute_rules;
extern const struct call_rules signal_rules;
extern const struct call_rules sysv_rules;
extern const struct call_rules ioctl_rules;
extern const struct call_rules refusal_rules;

/* All that a warden itself may call. */
extern const struct call_rules own_rules;

struct filter {
	struct call_rules rules; /* those that its traits select, by number */
	struct sock_fprog program;
};

/* Allows each call of Linux 6.1 that has no row. */
struct filter filter_of_command(unsigned traits, struct arena *arena);

/* Keeps this thread, and those that it starts, to own_rules. Sets errno. */
bool filter_warden(void);

/* The row that decides a call, or NULL. */
const struct call_rule *filter_match(const struct filter *filter, int number, const uint64_t args[6]);
