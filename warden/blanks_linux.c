/* A blank is one warden's alone, and so is known only to the domain of that warden's present command. */
#include "warden/blanks.h"

#include <sys/xattr.h>

#include "common/os/file.h"
#include "rules/rules.h"
#include "warden/warden.h"

#define NAME_OF(slot) ((char[]){(char)('A' + (slot)), '\0'})

static int make_blank(int folder, int slot)
{
	int made = slot < BLANKS_OF_A_KIND ? mknodat(folder, NAME_OF(slot), S_IFREG | 0600, 0)
	                                   : mkdirat(folder, NAME_OF(slot), 0700);
	int handle = made == 0 ? openat(folder, NAME_OF(slot), O_RDONLY | O_NOFOLLOW | O_CLOEXEC) : -1;

	return handle < 0 ? 0 : handle;
}

void blanks_offer(struct blanks *blanks, const char *commons, const struct ruleset *ruleset)
{
	if (!blanks->path && commons) {
		blanks->path = xformat("%s/blanks-%d", commons, getpid());
		if (file_remove(blanks->path, IGNORED) && folder_make(blanks->path, IGNORED))
			blanks->folder = open(blanks->path, O_PATH | O_CLOEXEC);
	}
	for (int slot = 0; blanks->folder > 0 && slot < 2 * BLANKS_OF_A_KIND; slot++)
		if (blanks->handles[slot] || (blanks->handles[slot] = make_blank(blanks->folder, slot)))
			ruleset_allow(ruleset, blanks->handles[slot],
			              slot < BLANKS_OF_A_KIND ? RIGHTS_RUN & ~RIGHTS_LIST : RIGHTS_RUN);
}

/* A folder's group or default ACL passes to what is made in it, but not to what is moved there. */
static bool suits(struct trap *trap, const struct target *target)
{
	struct rule_list rules = trap->confinement->rules;
	const char *folder = arena_copy(trap->arena, target->path, (size_t)(target->name - target->path - 1));
	struct stat info;

	return *folder && rules_least_below(rules, folder) < ACCESS_READ &&
	       rules_least_below(rules, target->path) == ACCESS_WRITE && fstat(target->dir, &info) == 0 &&
	       !(info.st_mode & S_ISGID) && getxattr(folder, "system.posix_acl_default", NULL, 0) < 0;
}

int blanks_use(struct trap *trap, const struct target *target, mode_t mode, int flags)
{
	struct blanks *blanks = &trap->warden->post->blanks;
	int slot = S_ISDIR(mode) ? BLANKS_OF_A_KIND : 0, end = slot + BLANKS_OF_A_KIND;

	while (slot < end && !blanks->handles[slot])
		slot++;
	if (slot == end || !suits(trap, target))
		return -1;
	OWNED(fd) int file = S_ISDIR(mode) ? -1 : openat(blanks->folder, NAME_OF(slot), flags);

	if ((file < 0 && !S_ISDIR(mode)) ||
	    renameat2(blanks->folder, NAME_OF(slot), target->dir, target->name, RENAME_NOREPLACE) != 0)
		return -1;
	fchmod(blanks->handles[slot], mode & (S_ISDIR(mode) ? ACCESSPERMS | S_ISVTX : ALLPERMS));
	futimens(blanks->handles[slot], NULL);
	close(blanks->handles[slot]);
	blanks->handles[slot] = 0;
	return S_ISDIR(mode) ? 0 : fd_take(&file);
}
