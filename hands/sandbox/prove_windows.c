/* The proof: waldo-container runs as a command would, tries what must be denied, and reports. */
#include "hands/sandbox/win32.h"

#include "common/os/file.h"

#define PROBE_MS 30000
#define REPORT_MAX_BYTES (4 * KIB) /* it fits the pipe, so the probe never blocks on it */

struct proof {
	struct sandbox *sandbox;
	prove_fn *done;
	void *arg;
	struct arena arena;
	const char *brain_sid;
	struct findings report;
	bool first, tried;
	struct err err;
};

static bool run_probe(struct proof *proof, const struct launch *launch, struct containment *containment,
                      struct buf *report)
{
	OWNED(handle)
	os_handle ours = NO_HANDLE, theirs = NO_HANDLE, process = NO_HANDLE,
	          job = job_new(&launch->limits, &proof->err);
	struct creation creation = {.stdio = {NO_HANDLE, NO_HANDLE, os_stdio(OS_STDERR)}, .flags = DETACHED_PROCESS};
	struct err *err = &proof->err;
	DWORD status = 0;

	if (job == NO_HANDLE || !rules_apply(proof->sandbox->ledger, launch, &proof->arena, containment, err) ||
	    !program_prepare(launch->argv, launch->env, launch->cwd, &proof->arena, &creation, err) ||
	    !ipc_pipe(&ours, &theirs, err))
		return false;
	creation.stdio[OS_STDOUT] = theirs;
	if (!spawn(creation, containment, job, NULL, &process, err))
		return false;
	handle_release(&theirs);
	if (WaitForSingleObject(native(process), PROBE_MS) != WAIT_OBJECT_0)
		return err_set(err, ERR_TIMEOUT, "the probe did not finish in its AppContainer");
	if (!GetExitCodeProcess(native(process), &status) || status)
		return err_set(err, ERR_UNAVAILABLE, "the probe ended with status 0x%lx in its AppContainer", status);
	return handle_read_all(ours, 0, REPORT_MAX_BYTES, report, err);
}

static bool try_command(struct proof *proof)
{
	const struct paths *paths = proof->sandbox->paths;
	struct arena *arena = &proof->arena;
	const char *program = paths_program(paths, "waldo-container", arena),
	           *folder = arena_format(arena, "%s/proof", paths->cache);
	struct rule rules[] = {{folder, ACCESS_WRITE}, {program, ACCESS_READ}};
	struct launch launch = {STRS(program, "probe", paths->lock, folder), folder, service_environment(arena),
	                        .confinement.rules = {rules, countof(rules)}, .step.workspace = folder};
	struct containment containment = {0};
	OWNED(buf) struct buf report = {0};
	bool ran = folder_make(folder, &proof->err) && run_probe(proof, &launch, &containment, &report);

	FOR_EACH (capability, containment.capabilities)
		ledger_return(proof->sandbox->ledger, *capability);
	return ran && (MSG_UNPACK(buf_bytes(&report), findings, &proof->report, arena, &proof->err) ||
	               err_set(&proof->err, ERR_UNAVAILABLE, "a program cannot run in an AppContainer here"));
}

static bool all_denied(struct finding_list findings)
{
	FOR_EACH (finding, findings)
		if (!finding->denied)
			return false;
	return findings.n > 0;
}

/* If the tier fails at the start, all that was done for it is rolled back. */
static void prove(void *arg)
{
	struct proof *proof = arg;
	struct ledger *ledger = proof->sandbox->ledger;

	if (proof->sandbox->declined) {
		err_set(&proof->err, ERR_UNAVAILABLE,
		        "it was not tried, as the config had `sandbox = host`; `waldo doctor --windows-appcontainer` tries it");
		return;
	}
	proof->tried = (proof->brain_sid = ledger_container(ledger, "brain", &proof->arena, &proof->err)) &&
	               try_command(proof);
	if (proof->tried && all_denied(proof->report.findings))
		return;
	proof->brain_sid = NULL;
	if (proof->first)
		ledger_withdraw(ledger, IGNORED);
}

static void on_proved(void *arg)
{
	OWNED(mem) struct proof *proof = arg;
	struct sandbox *sandbox = proof->sandbox;

	if (!sandbox->proof_tried)
		sandbox->brain_sid = arena_text(&sandbox->arena, proof->brain_sid);
	sandbox->proof_tried = true;
	proof->done(proof->arg, proof->tried ? proof->report.findings : (struct finding_list){0},
	            proof->tried ? NULL : &proof->err);
	arena_release(&proof->arena);
}

void sandbox_prove(struct sandbox *sandbox, prove_fn *done, void *arg)
{
	struct proof *proof = xalloc(sizeof(*proof));

	*proof = (struct proof){sandbox, done, arg, .first = !sandbox->brain_sid};
	loop_offload(sandbox->loop, prove, on_proved, proof);
}
