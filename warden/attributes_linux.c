/* The calls that change a file's mode, owner, times, size or extended attributes. Landlock has no say over most,
 * and a descriptor that is open only for reading would do for them, so none is ever let through. */
#include <linux/limits.h>
#include <sys/xattr.h>

#include "warden/edit.h"
#include "warden/warden.h"

enum attribute { SET_MODE, SET_OWNER, SET_TIMES, SET_SIZE, SET_XATTR, REMOVE_XATTR };
enum naming { BY_PATH, BY_LINK, BY_DESCRIPTOR, BY_AT };
enum time_unit { NANOSECONDS, MICROSECONDS, SECONDS };

/* How a call names its file. Its values follow that; `flags`, if not 0, is the index of its AT_* flags. */
struct form {
	enum attribute attribute;
	enum naming naming;
	int flags;
	enum time_unit unit;
};

/* The arguments, with all that they point to. */
struct update {
	enum attribute attribute;
	const uint64_t *values;
	struct timespec times[2];
	char name[XATTR_NAME_MAX + 1];
	void *data;
};

static bool is_by_descriptor(const struct trap *trap, const struct form *form)
{
	return form->naming == BY_DESCRIPTOR || (form->naming == BY_AT && form->attribute == SET_TIMES && ARG(1) == 0);
}

static int find_target(struct trap *trap, const struct form *form, struct target *target)
{
	int flags = form->flags ? (int)ARG(form->flags) : 0;

	if (flags & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH))
		return -EINVAL;
	if (form->naming == BY_PATH || form->naming == BY_LINK)
		return resolve(trap, AT_FDCWD, ARG(0), form->naming == BY_LINK ? AT_SYMLINK_NOFOLLOW : 0, target);
	if (is_by_descriptor(trap, form))
		return AT(0) < 0 ? -EBADF : resolve_text(trap, AT(0), "", AT_EMPTY_PATH, target);
	return resolve(trap, AT(0), ARG(1), flags, target);
}

static int read_times(struct trap *trap, enum time_unit unit, uint64_t address, struct timespec times[2])
{
	time_t seconds[2] = {0};

	times[0] = times[1] = (struct timespec){.tv_nsec = UTIME_NOW};
	if (address == 0)
		return 0;
	if (unit == SECONDS ? trap_read(trap, address, seconds, sizeof(seconds))
	                    : trap_read(trap, address, times, 2 * sizeof(*times)))
		return -EFAULT;
	for (int i = 0; i < 2 && unit != NANOSECONDS; i++) {
		if (unit == SECONDS)
			times[i] = (struct timespec){seconds[i]};
		if (times[i].tv_nsec < 0 || times[i].tv_nsec >= 1000000)
			return -EINVAL;
		times[i].tv_nsec *= 1000;
	}
	return 0;
}

static int read_update(struct trap *trap, const struct form *form, struct update *update)
{
	const uint64_t *values = update->values;
	int64_t size_limit = trap->warden->order.launch.limits.file_size;

	if (form->attribute == SET_SIZE && size_limit && (int64_t)values[0] > size_limit)
		return -EFBIG;
	if (form->attribute == SET_TIMES)
		return read_times(trap, form->unit, values[0], update->times);
	if (form->attribute != SET_XATTR && form->attribute != REMOVE_XATTR)
		return 0;
	int failure = trap_read_text(trap, values[0], update->name, sizeof(update->name));

	if (failure || form->attribute == REMOVE_XATTR)
		return failure == -ENAMETOOLONG ? -ERANGE : failure;
	if (values[2] > XATTR_SIZE_MAX)
		return -E2BIG;
	update->data = arena_alloc(trap->arena, values[2]);
	return trap_read(trap, values[1], update->data, values[2]);
}

/* Through /proc, which leads to a link itself if that is what `file` is. */
static int apply(const struct update *update, int file)
{
	const uint64_t *values = update->values;
	struct fd_path path = fd_path(file);

	switch (update->attribute) {
	case SET_MODE:
		return or_errno(chmod(path.text, (mode_t)values[0] & ALLPERMS));
	case SET_OWNER:
		return or_errno(fchownat(file, "", (uid_t)values[0], (gid_t)values[1], AT_EMPTY_PATH));
	case SET_TIMES:
		return or_errno(utimensat(file, "", update->times, AT_EMPTY_PATH));
	case SET_SIZE:
		return or_errno(truncate(path.text, (off_t)values[0]));
	case SET_XATTR:
		return or_errno(setxattr(path.text, update->name, update->data, values[2], (int)values[3]));
	default:
		return or_errno(removexattr(path.text, update->name));
	}
}

static int update_named(struct trap *trap, struct target *target, const struct update *update)
{
	struct edit edit = {{update->attribute == SET_SIZE ? CHANGE_WRITE : CHANGE_ATTRIBUTES}, target};
	int result = edit_begin(trap, &edit);

	if (result)
		return result;
	result = target_open(target);
	return edit_end(trap, &edit, result ? result : apply(update, target->file));
}

/* Unpacking sets the attributes of each file as soon as it has made it. The rules and the guard have just allowed that
 * file, and the journal has nothing of it to save. -1 for any other. */
static int file_just_made(struct trap *trap, const struct form *form)
{
	const struct statx *made = &trap->warden->streak.made;
	bool may_be = made->stx_mask && is_by_descriptor(trap, form) && !(form->flags && (int)ARG(form->flags));
	OWNED(fd) int file = may_be ? trap_descriptor(trap, AT(0)) : -1;
	struct statx info;
	bool same = file >= 0 && identify(file, "", &info) && info.stx_ino == made->stx_ino &&
	            info.stx_dev_major == made->stx_dev_major && info.stx_dev_minor == made->stx_dev_minor &&
	            info.stx_btime.tv_sec == made->stx_btime.tv_sec &&
	            info.stx_btime.tv_nsec == made->stx_btime.tv_nsec;

	return same ? fd_take(&file) : -1;
}

static int64_t on_attribute(struct trap *trap)
{
	OWNED(target) struct target target = NO_TARGET;
	const struct form *form = trap->form;
	struct update update = {form->attribute, trap->args + (form->naming == BY_AT ? 2 : 1)};
	int failure = read_update(trap, form, &update);

	if (failure)
		return failure;
	edit_expect(trap);
	if ((target.file = file_just_made(trap, form)) >= 0)
		return apply(&update, target.file);
	if ((failure = find_target(trap, form, &target)))
		return failure;
	mode_t mode = target.info.st_mode;

	if (!target.exists)
		return -ENOENT;
	if (target.slash && !S_ISDIR(mode))
		return -ENOTDIR;
	if (form->attribute == SET_MODE && S_ISLNK(mode))
		return -EOPNOTSUPP;
	if (form->attribute == SET_SIZE && !S_ISREG(mode))
		return S_ISDIR(mode) ? -EISDIR : -EINVAL;
	if (target.nameless)
		return target_is_in_memory(&target) || edit_permits_removed(trap, &target) ? apply(&update, target.file)
		                                                                           : -EACCES;
	int terminal = terminal_find(trap->warden, &target.info);

	if (terminal >= 0)
		return apply(&update, terminal);
	/* `touch /dev/null` means nothing, and must not fail. */
	if (form->attribute == SET_TIMES && S_ISCHR(mode))
		return edit_permit(trap, &target);
	return update_named(trap, &target, &update);
}

#define FORM(...) on_attribute, .form = (&(const struct form){__VA_ARGS__})

static const struct call_rule rules[] = {
        {SYS_fchmod, FORM(SET_MODE, BY_DESCRIPTOR)},
        {SYS_fchmodat, FORM(SET_MODE, BY_AT)},
        {SYS_fchmodat2, FORM(SET_MODE, BY_AT, 3)},
        {SYS_fchown, FORM(SET_OWNER, BY_DESCRIPTOR)},
        {SYS_fchownat, FORM(SET_OWNER, BY_AT, 4)},
        {SYS_utimensat, FORM(SET_TIMES, BY_AT, 3)},
        {SYS_truncate, FORM(SET_SIZE, BY_PATH)},
        {SYS_setxattr, FORM(SET_XATTR, BY_PATH)},
        {SYS_lsetxattr, FORM(SET_XATTR, BY_LINK)},
        {SYS_fsetxattr, FORM(SET_XATTR, BY_DESCRIPTOR)},
        {SYS_removexattr, FORM(REMOVE_XATTR, BY_PATH)},
        {SYS_lremovexattr, FORM(REMOVE_XATTR, BY_LINK)},
        {SYS_fremovexattr, FORM(REMOVE_XATTR, BY_DESCRIPTOR)},
#ifdef SYS_chmod
        {SYS_chmod, FORM(SET_MODE, BY_PATH)},
        {SYS_chown, FORM(SET_OWNER, BY_PATH)},
        {SYS_lchown, FORM(SET_OWNER, BY_LINK)},
        {SYS_utime, FORM(SET_TIMES, BY_PATH, .unit = SECONDS)},
        {SYS_utimes, FORM(SET_TIMES, BY_PATH, .unit = MICROSECONDS)},
        {SYS_futimesat, FORM(SET_TIMES, BY_AT, .unit = MICROSECONDS)},
#endif
};

const struct call_rules attribute_rules = {rules, countof(rules)};
