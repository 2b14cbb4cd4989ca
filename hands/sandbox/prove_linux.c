/* Proves the tier, by a real launch whose command is the probe. It works in the run folder, which is in memory on
 * most systems, so that a full disk does not stop waldo from starting. */
#include <sys/stat.h>

#include "common/os/confine.h"
#include "common/os/file.h"
#include "hands/sandbox/internal.h"

struct proof {
	struct arena arena;
	const char *folder;
	os_handle stdio[3];
	struct finding_list findings;
	struct err err;
	bool failed;
	struct timer *timer;
	prove_fn *done;
	void *arg;
};

static void conclude(void *arg)
{
	struct proof *proof = arg;

	file_remove(proof->folder, IGNORED);
	if (proof->failed)
		proof->err.code = ERR_UNAVAILABLE;
	proof->done(proof->arg, proof->findings, proof->failed ? &proof->err : NULL);
	for (int i = 0; i < 3; i++)
		handle_release(&proof->stdio[i]);
	timer_free(proof->timer);
	arena_release(&proof->arena);
	free(proof);
}

static bool read_findings(struct proof *proof, const struct ending_report *report)
{
	struct attempts own = confine_probe(&HANDS_LIMITS, NULL, &proof->arena);
	struct findings probed;
	char packed[4 * KIB];

	if (report->failure)
		return err_set(&proof->err, ERR_UNAVAILABLE, "%s", report->failure);
	int64_t n = report->exit_code == 0 ? handle_read(proof->stdio[1], packed, sizeof(packed), &proof->err) : 0;

	if (n <= 0 || !MSG_UNPACK(((struct bytes){packed, (size_t)n}), findings, &probed, &proof->arena, &proof->err))
		return err_set(&proof->err, ERR_UNAVAILABLE, "the probe ended early (exit status %d, signal %d)",
		               report->exit_code, report->signal);
	if (!probed.findings.n)
		return err_set(
		        &proof->err, ERR_UNAVAILABLE,
		        "a warden cannot read its command's calls: set the sysctl kernel.yama.ptrace_scope to 0 or "
		        "1, and in a container allow process_vm_readv");
	proof->findings = probed.findings;
	FOR_EACH (attempt, own)
		*LIST_PUSH(&proof->arena, proof->findings) = (struct finding){"hands", attempt->what, attempt->denied};
	return true;
}

static void on_exited(void *arg, const struct ending_report *report)
{
	struct proof *proof = arg;

	proof->failed = !read_findings(proof, report);
}

static void on_gone(void *arg, UNUSED const struct changes *changes)
{
	conclude(arg);
}

static const struct child_ops probe_ops = {.exited = on_exited, .gone = on_gone};

static bool make_node(struct proof *proof, const char *path, mode_t kind)
{
	return mknod(path, kind | 0600, 0) == 0 || err_system(&proof->err, "making %s", path);
}

static bool start_probe(struct sandbox *sandbox, struct proof *proof)
{
	const char *own = arena_format(&proof->arena, "%s/own", proof->folder);
	struct rule rules[] = {{"/proc", ACCESS_READ}, {own, ACCESS_WRITE, .scratch = true}};
	struct warden_start order = {
	        .launch = {STRS("probe"), own, .confinement.rules = {rules, countof(rules)}},
	        .canary = arena_format(&proof->arena, "%s/canary", proof->folder),
	        .canary_socket = arena_format(&proof->arena, "%s/socket", proof->folder),
	};

	return folder_make(own, &proof->err) && make_node(proof, order.canary, S_IFREG) &&
	       make_node(proof, order.canary_socket, S_IFSOCK) &&
	       child_start(sandbox, &order, proof->stdio, &probe_ops, proof, &proof->err);
}

void sandbox_prove(struct sandbox *sandbox, prove_fn *done, void *arg)
{
	struct proof *proof = xalloc(sizeof(*proof));
	char name[17];

	*proof = (struct proof){.stdio = {NO_HANDLE, NO_HANDLE, NO_HANDLE}, .done = done, .arg = arg};
	random_hex(name, sizeof(name));
	proof->folder = arena_format(&proof->arena, "%s/proof-%s", sandbox->paths->run, name);
	if (start_probe(sandbox, proof))
		return;
	proof->failed = true;
	proof->timer = timer_new(sandbox->loop, conclude, proof);
	timer_set(proof->timer, 0);
}
