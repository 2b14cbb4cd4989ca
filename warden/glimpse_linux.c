#include "warden/glimpse.h"

#include <ctype.h>
#include <elf.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "common/os/descriptor.h"
#include "warden/warden.h"

#define PATIENCE 4096 /* some versions of lsof first close every descriptor that there could be */
#define SYSCALL_STOP (SIGTRAP | 0x80)
#define ANY_SOCKET STDIN_FILENO /* the channel to hands */

#ifdef __x86_64__
#define RESULT_OF(registers) (registers).rax
#else
#define RESULT_OF(registers) (registers).regs[0]
#endif

enum reading { READS_LINK, READS_STAT, READS_STATX };

/* Where each call has its path and its buffer. A link's buffer is followed by its size. */
static const struct form {
	uint64_t number;
	enum reading reading;
	int path, into;
} forms[] = {
        {SYS_readlinkat, READS_LINK, 1, 2}, {SYS_newfstatat, READS_STAT, 1, 2}, {SYS_statx, READS_STATX, 1, 4},
#ifdef SYS_readlink
        {SYS_readlink, READS_LINK, 0, 1},   {SYS_stat, READS_STAT, 0, 1},
#endif
};

static const struct form *form_of(const struct glimpse *glimpse)
{
	for (size_t i = 0; i < countof(forms); i++)
		if (forms[i].number == glimpse->number)
			return &forms[i];
	return NULL;
}

static struct glimpse *glimpse_of(struct warden *warden, pid_t thread)
{
	for (size_t i = 0; i < countof(warden->glimpses); i++)
		if (warden->glimpses[i].thread == thread)
			return &warden->glimpses[i];
	return NULL;
}

/* The number that follows `start`, and `*text` moves past it; or -1. */
static long number_after(const char **text, const char *start)
{
	if (!str_starts(*text, start) || !isdigit((unsigned char)(*text)[strlen(start)]))
		return -1;
	return strtol(*text + strlen(start), (char **)text, 10);
}

/* Nothing says when one that is not traced has ended, so the latest take the place of the earliest. */
void glimpse_expect(struct trap *trap, const char *program)
{
	struct warden *warden = trap->warden;
	const char *slash = strrchr(program, '/');

	if (!strs_has(STRS("lsof", "ss", "fuser", "netstat"), slash ? slash + 1 : program) ||
	    glimpse_of(warden, trap->thread))
		return;
	for (size_t tries = 0; tries < countof(warden->glimpses); tries++) {
		struct glimpse *glimpse = &warden->glimpses[warden->glimpses_begun++ % countof(warden->glimpses)];

		if (!glimpse->traced) {
			*glimpse = (struct glimpse){trap->thread};
			return;
		}
	}
}

void glimpse_begin(struct trap *trap)
{
	struct glimpse *glimpse = glimpse_of(trap->warden, trap->thread);

	if (!glimpse)
		return;
	glimpse->patience = PATIENCE;
	if (glimpse->traced || ptrace(PTRACE_SEIZE, trap->thread, 0, PTRACE_O_TRACESYSGOOD) != 0)
		return;
	glimpse->traced = true;
	ptrace(PTRACE_INTERRUPT, trap->thread, 0, 0);
}

static void go_on(struct glimpse *glimpse, int signal)
{
	glimpse->traced = glimpse->patience-- > 0;
	ptrace(glimpse->traced ? PTRACE_SYSCALL : PTRACE_DETACH, glimpse->thread, 0, (long)signal);
}

/* Whether the call that was refused is one to ask hands about. */
static bool ask(struct warden *warden, const struct glimpse *glimpse)
{
	const struct form *form = form_of(glimpse);
	struct trap caller = {warden, .thread = glimpse->thread};
	char text[64];
	const char *path = text;

	if (!form || trap_read_text(&caller, glimpse->args[form->path], text, sizeof(text)) < 0)
		return false;

	long process = number_after(&path, "/proc/"), descriptor = number_after(&path, "/fd/");

	if (process <= 0 || process == glimpse->closed || descriptor < 0 || *path)
		return false;
	warden_report(warden, MSG(warden_socket, glimpse->thread, process, descriptor));
	return true;
}

static void at_call(struct warden *warden, struct glimpse *glimpse)
{
	struct __ptrace_syscall_info call = {0};

	ptrace(PTRACE_GET_SYSCALL_INFO, glimpse->thread, sizeof(call), &call);
	if (call.op == PTRACE_SYSCALL_INFO_ENTRY) {
		glimpse->number = call.entry.nr;
		memcpy(glimpse->args, call.entry.args, sizeof(glimpse->args));
	}

	bool refused = call.op == PTRACE_SYSCALL_INFO_EXIT && call.exit.rval == -EACCES;

	if (refused)
		glimpse->patience = PATIENCE;
	if (!refused || !ask(warden, glimpse))
		go_on(glimpse, 0);
}

/* A stop of its whole process ends the tracing, and then takes its usual course. */
void glimpse_follow(struct warden *warden, pid_t thread, int status)
{
	struct glimpse *glimpse = glimpse_of(warden, thread) ?: &(struct glimpse){thread};
	bool event = status >> 16 == PTRACE_EVENT_STOP;

	if (event && WSTOPSIG(status) != SIGTRAP)
		glimpse->patience = 0;
	if (!WIFSTOPPED(status))
		*glimpse = (struct glimpse){0};
	else if (WSTOPSIG(status) == SYSCALL_STOP)
		at_call(warden, glimpse);
	else
		go_on(glimpse, event ? 0 : WSTOPSIG(status));
}

static void succeed(const struct glimpse *glimpse, const struct form *form, void *answer, size_t n)
{
	struct iovec here = {answer, n}, there = {(void *)(uintptr_t)glimpse->args[form->into], n};
	struct user_regs_struct registers;
	struct iovec all = {&registers, sizeof(registers)};

	if (ptrace(PTRACE_GETREGSET, glimpse->thread, NT_PRSTATUS, &all) != 0 ||
	    process_vm_writev(glimpse->thread, &here, 1, &there, 1, 0) != (ssize_t)n)
		return;
	RESULT_OF(registers) = form->reading == READS_LINK ? n : 0;
	ptrace(PTRACE_SETREGSET, glimpse->thread, NT_PRSTATUS, &all);
}

/* Sockets differ only in their inode's number. */
static void show_socket(const struct glimpse *glimpse, const struct form *form, uint64_t inode)
{
	char link[32];
	size_t n = (size_t)snprintf(link, sizeof(link), "socket:[%" PRIu64 "]", inode);
	size_t room = (uint32_t)glimpse->args[form->into + 1];
	struct statx extended;
	struct stat plain;

	if (form->reading == READS_LINK) {
		succeed(glimpse, form, link, n < room ? n : room);
	} else if (form->reading == READS_STAT && fstat(ANY_SOCKET, &plain) == 0) {
		plain.st_ino = inode;
		succeed(glimpse, form, &plain, sizeof(plain));
	} else if (form->reading == READS_STATX &&
	           statx(ANY_SOCKET, "", AT_EMPTY_PATH, STATX_BASIC_STATS, &extended) == 0) {
		extended.stx_ino = inode;
		succeed(glimpse, form, &extended, sizeof(extended));
	}
}

void glimpse_conclude(struct warden *warden, const struct warden_socket *told)
{
	struct glimpse *glimpse = told->thread ? glimpse_of(warden, (pid_t)told->thread) : NULL;

	if (!glimpse)
		return;
	if (told->inode && form_of(glimpse))
		show_socket(glimpse, form_of(glimpse), (uint64_t)told->inode);
	if (told->refused)
		glimpse->closed = told->process;
	if (warden->freeze) /* which took it for still; it stops again before it runs its own code */
		ptrace(PTRACE_INTERRUPT, glimpse->thread, 0, 0);
	go_on(glimpse, 0);
}
