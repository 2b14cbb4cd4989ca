/* The deputy's side. It judges nothing: the warden has done that, and Landlock holds both to what was granted. */
#include "warden/deputy.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include "common/os/descriptor.h"
#include "warden/deputy_call.h"
#include "warden/domain.h"
#include "warden/filter.h"
#include "warden/open.h"

#define THREAD_STACK (128 * KIB)

/* clang-format off */
static const struct deputy_form forms[] = {
	{SYS_openat, "dp--", .opens = true},
	{SYS_mkdirat, "dp-"}, {SYS_mknodat, "dp--"}, {SYS_symlinkat, "tdp"}, {SYS_linkat, "dpdp-"},
	{SYS_unlinkat, "dp-"}, {SYS_renameat, "dpdp"}, {SYS_renameat2, "dpdp-"}, {SYS_truncate, "p-"},
	{SYS_bind, "da"}, {SYS_connect, "da"},
#ifdef SYS_mkdir
	{SYS_mkdir, "p-"}, {SYS_unlink, "p"}, {SYS_rename, "pp"},
#endif
};
/* clang-format on */

const struct deputy_forms deputy_forms = {forms, countof(forms)};

const struct deputy_form *deputy_form_of(int number)
{
	FOR_EACH (form, deputy_forms)
		if (form->number == number)
			return form;
	return NULL;
}

struct task {
	struct deputy_call call;
	const struct deputy_form *form;
	int handles[DEPUTY_HANDLES];
	size_t handle_count;
};

/* Puts this process's own descriptors and memory in the arguments. */
static void unpack(struct task *task, struct arena *arena)
{
	struct deputy_call *call = &task->call;
	const char *form = task->form->args;
	size_t handles = 1, texts = 0;

	for (int i = 0; form[i]; i++) {
		int handle = (call->handled & 1U << i) && handles < task->handle_count ? task->handles[handles++] : -1;

		if (form[i] == 'd')
			call->args[i] = handle < 0 ? AT_FDCWD : handle;
		if (form[i] == 'd' || form[i] == '-')
			continue;
		const char *text = arena_format(arena, "%s%.*s", handle < 0 ? "" : fd_path(handle).text, PATH_MAX - 1,
		                                call->texts[texts++]);
		struct sockaddr_un *address = arena_alloc(arena, sizeof(*address));

		call->args[i] = (long)text;
		if (form[i] != 'a')
			continue;
		address->sun_family = AF_UNIX;
		memcpy(address->sun_path, text, strnlen(text, sizeof(address->sun_path)));
		call->args[i] = (long)address;
		call->args[i + 1] = sizeof(*address);
	}
}

/* No late grant is for /proc, where the kernel would let a deputy read itself. At a FIFO it does not stand for long,
 * since only the warden knows whether the caller lives. */
static int open_for_warden(int at, const char *path, int flags, mode_t mode)
{
	struct stat info;
	struct statfs system;
	bool waits = !(flags & (O_NONBLOCK | O_CREAT)) && fstatat(at, path, &info, 0) == 0 && S_ISFIFO(info.st_mode);
	OWNED(fd) int file = waits ? open_briefly(at, path, flags) : or_errno(openat(at, path, flags, mode));

	return file >= 0 && fstatfs(file, &system) == 0 && system.f_type == PROC_SUPER_MAGIC ? -EACCES : fd_take(&file);
}

/* Its own copy of a new file is closed before the warden goes on, or running that could give ETXTBSY. */
static void *carry_out(void *arg)
{
	OWNED(mem) struct task *task = arg;
	OWNED(arena) struct arena arena = {0};
	const long *args = task->call.args;

	unpack(task, &arena);
	int64_t result = task->form->opens
	                         ? open_for_warden((int)args[0], (const char *)args[1], (int)args[2], (mode_t)args[3])
	                         : or_errno(syscall(task->call.number, args[0], args[1], args[2], args[3], args[4]));
	int opened = task->form->opens ? (int)result : -1;

	send_with_handles(task->handles[0], (struct bytes){(const char *)&result, sizeof(result)}, &opened,
	                  opened >= 0);
	fd_release(&opened);
	while (task->handle_count)
		close(task->handles[--task->handle_count]);
	return NULL;
}

static bool may_block(const struct deputy_call *call)
{
	return call->number == SYS_connect || (call->number == SYS_openat && !(call->args[2] & (O_NONBLOCK | O_CREAT)));
}

static bool serve(int socket)
{
	struct task *task = xalloc(sizeof(*task));
	ssize_t n = receive_with_handles(socket, &task->call, sizeof(task->call), task->handles, DEPUTY_HANDLES,
	                                 &task->handle_count);

	if (n != sizeof(task->call) || !task->handle_count || !(task->form = deputy_form_of(task->call.number))) {
		free(task);
		return false;
	}
	umask(task->call.umask);
	if (!may_block(&task->call) || !thread_start(carry_out, task, THREAD_STACK))
		carry_out(task);
	return true;
}

_Noreturn void deputy_main(const struct warden_start *order, int socket)
{
	OWNED(ruleset) struct ruleset ruleset = {.fd = -1};

	if (!domain_of_warden(order, &ruleset, IGNORED) || !capabilities_shed() || !ruleset_enforce(&ruleset) ||
	    !filter_warden())
		_exit(1);
	while (serve(socket))
		continue;
	_exit(0);
}
