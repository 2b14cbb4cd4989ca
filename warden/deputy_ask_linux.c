/* The warden's side. The guard and the journal make such calls in many places, some through the C library, so they are
 * caught where they all pass: a filter turns each into SIGSYS, whose handler makes it, and if need be sends it on. */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/syscall.h>

#include "common/os/descriptor.h"
#include "warden/deputy.h"
#include "warden/deputy_call.h"

#ifdef __x86_64__
#define REGISTERS(context) ((context)->uc_mcontext.gregs)
#define ARGUMENTS \
	{ \
		REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8 \
	}
#define RESULT REG_RAX
#else
#define REGISTERS(context) ((context)->uc_mcontext.regs)
#define ARGUMENTS \
	{ \
		0, 1, 2, 3, 4 \
	}
#define RESULT 0
#endif

/* None of the calls has a sixth argument. With this one, the filter lets them pass. */
#define IN_PERSON 0x77616c64
#define MAX_FORMS 32

/* A signal's handler has no other way to know it. */
static _Atomic int deputy = -1;

struct parcel {
	struct deputy_call call;
	int handles[DEPUTY_HANDLES];
	size_t handle_count, text_count;
};

static void enclose(struct parcel *parcel, int index, int handle)
{
	parcel->call.handled |= 1U << index;
	parcel->handles[parcel->handle_count++] = handle;
}

static void pack_text(struct parcel *parcel, int index, const char *text, size_t max, bool is_path)
{
	char *copy = parcel->call.texts[parcel->text_count++], *rest = copy;

	memcpy(copy, text, strnlen(text, max));
	if (is_path && str_starts(copy, OWN_DESCRIPTOR))
		enclose(parcel, index, (int)strtol(copy + strlen(OWN_DESCRIPTOR), &rest, 10));
	memmove(copy, rest, strlen(rest) + 1);
}

/* False if it is not a call that the deputy could make in the warden's place. */
static bool pack(struct parcel *parcel, const char *form)
{
	for (int i = 0; form[i]; i++) {
		long value = parcel->call.args[i];
		const struct sockaddr_un *address = (const void *)value;

		if (form[i] == 'd' && (int)value >= 0)
			enclose(parcel, i, (int)value);
		else if (form[i] == 'p' || form[i] == 't')
			pack_text(parcel, i, (const char *)value, PATH_MAX - 1, form[i] == 'p');
		else if (form[i] == 'a' && (address->sun_family != AF_UNIX || address->sun_path[0] != '/'))
			return false;
		else if (form[i] == 'a')
			pack_text(parcel, i, address->sun_path,
			          (size_t)parcel->call.args[i + 1] - offsetof(struct sockaddr_un, sun_path), true);
	}
	return true;
}

/* Each call has a socket of its own for the answer, since threads ask at once and some calls take long. */
static long ask(const struct deputy_form *form, const long args[DEPUTY_ARGS], long refusal)
{
	struct parcel parcel = {{form->number}, .handle_count = 1};
	int64_t result = refusal;
	int ends[2], opened = -1;

	memcpy(parcel.call.args, args, sizeof(parcel.call.args));
	if (!pack(&parcel, form->args) || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return refusal;
	if (gettid() == getpid()) /* no other thread creates files */
		umask(parcel.call.umask = umask(0));
	parcel.handles[0] = ends[1];
	send_with_handles(deputy, (struct bytes){(const char *)&parcel.call, sizeof(parcel.call)}, parcel.handles,
	                  parcel.handle_count);
	close(ends[1]);
	receive_with_handles(ends[0], &result, sizeof(result), &opened, 1, &(size_t){0});
	if (opened >= 0)
		recv(ends[0], &(char){0}, 1, 0); /* until the deputy has let go of it */
	close(ends[0]);
	if (!form->opens || result < 0)
		return result;
	return opened < 0 ? -EMFILE : opened;
}

/* Landlock says EXDEV of a move or a link that would give the file more rights. */
static void on_call(UNUSED int signal, siginfo_t *info, void *arg)
{
	const struct deputy_form *form = deputy_form_of(info->si_syscall);
	const int places[] = ARGUMENTS, interrupted = errno;
	ucontext_t *context = arg;
	long args[DEPUTY_ARGS];

	if (info->si_code <= 0 || !form)
		return;
	for (int i = 0; i < DEPUTY_ARGS; i++)
		args[i] = (long)REGISTERS(context)[places[i]];
	long result = or_errno(syscall(form->number, args[0], args[1], args[2], args[3], args[4], IN_PERSON));

	/* Beside a folder that it may write, Landlock lets the warden make a file, and then does not let it open that.
	 */
	if (result == -EACCES && form->opens && (args[2] & O_CREAT) && (args[2] & O_EXCL))
		syscall(SYS_unlinkat, args[0], args[1], 0, 0, 0, IN_PERSON);
	REGISTERS(context)[RESULT] = result == -EACCES || result == -EXDEV ? ask(form, args, result) : result;
	errno = interrupted;
}

static bool catch_calls(void)
{
	struct sock_filter code[MAX_FORMS + 5] = {
	        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[DEPUTY_ARGS])),
	        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, IN_PERSON, (uint8_t)(deputy_forms.n + 1), 0),
	        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
	};
	unsigned short n = 3;
	sigset_t caught;

	for (size_t i = 0; i < deputy_forms.n; i++)
		code[n++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)deputy_forms.at[i].number,
		                                         (uint8_t)(deputy_forms.n - i), 0);
	code[n++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	code[n++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP);
	sigemptyset(&caught);
	sigaddset(&caught, SIGSYS);
	return sigaction(SIGSYS, &(struct sigaction){.sa_sigaction = on_call, .sa_flags = SA_SIGINFO}, NULL) == 0 &&
	       pthread_sigmask(SIG_UNBLOCK, &caught, NULL) == 0 &&
	       syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &(struct sock_fprog){n, code}) == 0;
}

/* A later one takes the first one's number, so that no thread sends to a descriptor that has become something else. */
bool deputy_engage(int socket)
{
	OWNED(fd) int fd = socket;

	if (deputy >= 0)
		return dup3(fd, deputy, O_CLOEXEC) >= 0;
	deputy = fd_take(&fd);
	return catch_calls();
}
