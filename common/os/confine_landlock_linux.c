/* Landlock's three calls, and the capabilities that would reach around it. */
#include "common/os/confine_landlock.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "common/os/descriptor.h"

#define FILE_RIGHTS (RIGHTS_DEVICE | LANDLOCK_ACCESS_FS_EXECUTE | RIGHT_TRUNCATE)
#define SCOPE_SOCKETS_AND_SIGNALS 3

int landlock_abi(void)
{
	long kernel = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
	const char *cap = getenv("WALDO_LANDLOCK_ABI");
	long abi = cap && *cap ? strtol(cap, NULL, 10) : kernel;

	if (abi > kernel)
		abi = kernel;
	return abi < 0 ? 0 : (int)abi;
}

bool ruleset_make(struct ruleset *ruleset, int abi, bool scoped, struct err *err)
{
	/* An older kernel takes a longer struct as long as the part that it does not know is zero. */
	struct {
		uint64_t files, network, scopes;
	} handled = {
	        .files = abi >= LANDLOCK_TRUNCATE_ABI ? RIGHTS_ALL
	                                              : (abi > 1 ? RIGHT_TRUNCATE : LANDLOCK_ACCESS_FS_REFER) - 1,
	        .scopes = scoped && abi >= LANDLOCK_SCOPES_ABI ? SCOPE_SOCKETS_AND_SIGNALS : 0,
	};

	*ruleset = (struct ruleset){(int)syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0),
	                            handled.files};
	return ruleset->fd >= 0 || err_system(err, "making a Landlock ruleset");
}

bool ruleset_open(struct ruleset *ruleset, int abi, bool scoped, struct err *err)
{
	ruleset->fd = -1;
	if (abi < LANDLOCK_LEAST_ABI)
		return err_set(err, ERR_UNAVAILABLE,
		               "Landlock ABI %d is needed and this system offers %d: use Linux 6.1 or later, with "
		               "landlock in the kernel's lsm= list",
		               LANDLOCK_LEAST_ABI, abi);
	return ruleset_make(ruleset, abi, scoped, err);
}

void ruleset_release(struct ruleset *ruleset)
{
	fd_release(&ruleset->fd);
}

bool ruleset_allow(const struct ruleset *ruleset, int file, uint64_t rights)
{
	struct landlock_path_beneath_attr rule = {.allowed_access = rights & ruleset->handled, .parent_fd = file};

	if (syscall(SYS_landlock_add_rule, ruleset->fd, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0)
		return true;
	rule.allowed_access &= FILE_RIGHTS;
	return errno == EINVAL &&
	       syscall(SYS_landlock_add_rule, ruleset->fd, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
}

bool ruleset_allow_path(const struct ruleset *ruleset, const char *path, uint64_t rights)
{
	OWNED(fd) int file = open(path, O_PATH | O_CLOEXEC);

	return file >= 0 && ruleset_allow(ruleset, file, rights);
}

bool ruleset_enforce(const struct ruleset *ruleset)
{
	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && syscall(SYS_landlock_restrict_self, ruleset->fd, 0) == 0;
}

/* Under no_new_privs an exec cannot bring back what is dropped here, even for root. */
bool capabilities_shed(void)
{
	const uint32_t kept = 1U << CAP_CHOWN | 1U << CAP_DAC_OVERRIDE | 1U << CAP_FOWNER | 1U << CAP_FSETID;
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct held[2] = {0}, left[2] = {0};

	if (syscall(SYS_capget, &header, held) != 0)
		return false;
	if (!held[0].permitted && !held[1].permitted)
		return true;
	left[0].permitted = left[0].effective = held[0].permitted & kept;
	return syscall(SYS_capset, &header, left) == 0;
}
