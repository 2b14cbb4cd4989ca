/* The checks of the linux tier, and of the machines on which it is known to fall short. */
#include <ctype.h>
#include <linux/filter.h>
#include <linux/magic.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "cli/records/checks.h"
#include "common/os/descriptor.h"
#include "common/os/file.h"

#define MAX_SNAPS_NAMED 8

static bool is_wsl(const struct exam *exam)
{
	struct utsname system;

	return env_get(exam->cli->env, "WSL_DISTRO_NAME") ||
	       (uname(&system) == 0 && strcasestr(system.release, "microsoft"));
}

/* Linux lets only one of a process's filters have a listener. */
static bool is_trapped_already(void)
{
	struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	struct sock_fprog program = {1, &allow};
	pid_t child = fork();
	int status;

	if (child == 0)
		_exit(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
		      syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &program) < 0 &&
		      errno == EBUSY);
	return child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status);
}

static long ptrace_scope(void)
{
	OWNED(buf) struct buf text = {0};

	return file_read("/proc/sys/kernel/yama/ptrace_scope", KIB, &text, IGNORED) ? strtol(buf_text(&text), NULL, 10)
	                                                                            : 0;
}

static struct checked check_kernel(struct exam *exam, UNUSED const struct check *check)
{
	long scope = ptrace_scope();
	bool trapped = is_trapped_already();

	if (trapped && is_wsl(exam))
		return (struct checked){
		        HEALTH_FAILED,
		        "WSL's mirrored networking traps system calls, and Linux allows no second program to do so",
		        "set networkingMode=NAT under [wsl2] in %UserProfile%\\.wslconfig, and run `wsl --shutdown`; "
		        "if it is NAT already, run waldo outside any other sandbox"};
	if (trapped)
		return (struct checked){HEALTH_FAILED,
		                        "another sandbox traps system calls here, and Linux allows only one",
		                        "run waldo outside that sandbox"};
	if (scope < 2)
		return (struct checked){HEALTH_OK, "a warden may trap its command's calls, and read them"};

	struct checked checked =
	        exam_found(exam, HEALTH_FAILED,
	                   "kernel.yama.ptrace_scope is %ld, so a warden cannot read its command's calls", scope);

	checked.remedy = scope == 2
	                         ? "run `sudo sysctl kernel.yama.ptrace_scope=1`, put that setting in /etc/sysctl.d, "
	                           "and run `waldo stop`"
	                         : "put kernel.yama.ptrace_scope=1 in /etc/sysctl.d, and restart the machine";
	return checked;
}

static bool is_windows_drive(const char *folder)
{
	const char *drive = str_starts(folder, "/mnt/") ? folder + strlen("/mnt/") : "";
	struct statfs system;

	return (islower((unsigned char)drive[0]) && (!drive[1] || drive[1] == '/')) ||
	       (statfs(folder, &system) == 0 && system.f_type == V9FS_MAGIC);
}

static struct checked check_workspace(struct exam *exam, UNUSED const struct check *check)
{
	struct session_open request = {0};
	struct err err;

	if (!cli_session_options(exam->cli, &request, &err))
		return (struct checked){HEALTH_SKIPPED, "there is no workspace", "run this in a project's folder"};
	if (!is_wsl(exam) || !is_windows_drive(request.workspace))
		return exam_found(exam, HEALTH_OK, "%s is on a Linux file system", request.workspace);
	return exam_found(exam, HEALTH_WARNING,
	                  "%s is on a Windows drive, where Landlock can refuse commands what waldo allows them",
	                  request.workspace);
}

/* A snap's command is a link to the program `snap`. */
static bool is_snap(const char *path, struct arena *arena)
{
	const char *program = file_info(path).kind == FILE_LINK ? path_resolve(NULL, path, arena, IGNORED) : NULL;

	return program && str_eq(strrchr(program, '/'), "/snap");
}

static bool is_in_any(struct strs folders, const char *name, struct arena *arena)
{
	FOR_EACH (folder, folders)
		if (access(arena_format(arena, "%s/%s", *folder, name), X_OK) == 0)
			return true;
	return false;
}

/* Those that no earlier folder of PATH overrides. */
static struct strs snaps_on_path(const char *rest, struct arena *arena)
{
	struct strs earlier = {0}, snaps = {0};

	while (*(rest += strspn(rest, ":"))) {
		const char *folder = arena_copy(arena, rest, strcspn(rest, ":"));
		struct strs names = strstr(folder, "/snap/bin") ? folder_names(folder, arena) : (struct strs){0};

		FOR_EACH (name, names)
			if (is_snap(arena_format(arena, "%s/%s", folder, *name), arena) &&
			    !is_in_any(earlier, *name, arena))
				strs_add(arena, &snaps, *name);
		strs_add(arena, &earlier, folder);
		rest += strlen(folder);
	}
	return snaps;
}

static struct checked check_snaps(struct exam *exam, UNUSED const struct check *check)
{
	struct arena *arena = &exam->cli->arena;
	struct strs snaps = snaps_on_path(env_get(exam->cli->env, "PATH") ?: "", arena);
	struct strs named = {snaps.at, snaps.n < MAX_SNAPS_NAMED ? snaps.n : MAX_SNAPS_NAMED};

	if (!snaps.n)
		return (struct checked){HEALTH_OK, "no program on PATH is a snap"};
	return exam_found(exam, HEALTH_WARNING,
	                  "a snap starts through a privileged helper, so a confined command cannot run %s%s",
	                  strs_join(named, ", ", arena), named.n < snaps.n ? " and others" : "");
}

static struct checked check_sockets(struct exam *exam, UNUSED const struct check *check)
{
	struct result result;
	struct checked checked = exam_tool(exam, "--sockets", &result);

	return checked.health == HEALTH_OK
	               ? (struct checked){HEALTH_OK, "a command reached its own Unix, TCP and UDP sockets"}
	               : checked;
}

struct check_table checks_of_system(void)
{
	static const struct check checks[] = {
	        {"kernel", check_kernel},
	        {"workspace", check_workspace,
	         "keep the project in Linux's own files, such as ~/src, or use waldo for Windows on it"},
	        {"snaps", check_snaps,
	         "install those that commands need in another way, or for a classic snap such as go, put "
	         "/snap/NAME/current/bin first on PATH"},
	        {"hands", check_denials, UNPROVED, AFTER_SERVICE},
	        {"brain", check_denials, UNPROVED, AFTER_SERVICE},
	        {"gate", check_denials, UNPROVED, AFTER_SERVICE},
	        {"warden", check_denials, UNPROVED, AFTER_SERVICE},
	        {"command", check_denials, UNPROVED, AFTER_SERVICE},
	};

	return (struct check_table){checks, countof(checks)};
}

struct check_table checks_of_commands(void)
{
	static const struct check checks[] = {
	        {"sockets", check_sockets,
	         "bring the loopback interface up, and have the kernel load its modules tcp_diag and udp_diag",
	         AFTER_SESSION},
	};

	return (struct check_table){checks, countof(checks)};
}

struct check_table checks_of_opt_in_tier(void)
{
	return (struct check_table){0};
}

bool desktop_can_notify(struct strs env)
{
	return file_info("/usr/bin/notify-send").kind != FILE_MISSING &&
	       !(str_empty(env_get(env, "DISPLAY")) && str_empty(env_get(env, "WAYLAND_DISPLAY")));
}
