/* The appcontainer tier as a whole. It has no launcher: hands starts every process itself. */
#include "hands/sandbox/win32.h"

#include "common/settings/settings.h"

const char *sandbox_tier(void)
{
	return "appcontainer";
}

bool tier_admin_takes_password(void)
{
	return false;
}

bool tier_is_default(struct err *err)
{
	return err_set(
	        err, ERR_UNAVAILABLE,
	        "no sandbox is chosen yet; `waldo doctor --windows-appcontainer` checks the %s tier and offers it",
	        sandbox_tier());
}

/* Whoever chose host may have done so because the brain cannot work in an AppContainer here. */
static bool is_declined(const struct paths *paths)
{
	OWNED(arena) struct arena arena = {0};
	struct settings saved;

	return settings_load(&saved, paths->config, (struct strs){0}, (struct strs){0}, &arena, IGNORED) &&
	       saved.sandbox && _stricmp(saved.sandbox, "host") == 0 &&
	       file_info(trial_mark(paths, &arena)).kind == FILE_MISSING;
}

struct sandbox *sandbox_start(const struct paths *paths, struct err *err)
{
	os_handle services = job_new(&(struct limits){0}, err);

	if (services == NO_HANDLE)
		return NULL;

	struct sandbox *sandbox = xalloc(sizeof(*sandbox));

	*sandbox = (struct sandbox){paths, .ledger = ledger_open(paths), .services = services,
	                            .declined = is_declined(paths)};

	/* A detached process ignores Ctrl-C, and so would every job on a pseudo-console. */
	SetConsoleCtrlHandler(NULL, FALSE);
	return sandbox;
}

static void tidy(void *sandbox)
{
	ledger_tidy(((struct sandbox *)sandbox)->ledger);
}

static void on_tidied(UNUSED void *arg)
{
}

static void start_tidying(void *arg)
{
	struct sandbox *sandbox = arg;

	loop_offload(sandbox->loop, tidy, on_tidied, sandbox);
}

void sandbox_attach(struct sandbox *sandbox, struct loop *loop, UNUSED loop_fn *lost, UNUSED void *arg)
{
	sandbox->loop = loop;
	sandbox->tidier = timer_new(loop, start_tidying, sandbox);
	timer_set(sandbox->tidier, TIDY_MS); /* for what was lent when the user last logged off */
}

int64_t sandbox_launcher_pid(UNUSED const struct sandbox *sandbox)
{
	return 0;
}

/* The ledger stays open, since a thread may still be tidying it. */
void sandbox_stop(struct sandbox *sandbox)
{
	TerminateJobObject(native(sandbox->services), 0);
	for (int polls = 0; polls < 1000 && job_population(sandbox->services); polls++)
		clock_sleep_us(2000);
	timer_stop(sandbox->tidier);
	ledger_tidy(sandbox->ledger);
	scanner_free(sandbox->scanner);
}

/* Where the system's libraries look for themselves; an AppContainer cannot start without LOCALAPPDATA. */
struct strs service_environment(struct arena *arena)
{
	struct strs names = STRS("SYSTEMROOT", "SYSTEMDRIVE", "LOCALAPPDATA", "TEMP", "TMP"), env = {0};

	FOR_EACH (name, names)
		if (env_get(os_environment(), *name))
			strs_add(arena, &env, arena_format(arena, "%s=%s", *name, env_get(os_environment(), *name)));
	return env;
}

/* The brain and the scribe each have a container, once the tier is proved. Until then they serve only the host tier. */
static bool contain_service(struct sandbox *sandbox, const char *program, struct arena *arena,
                            struct containment *containment, struct err *err)
{
	static const char *const network[] = {CAPABILITY_INTERNET, CAPABILITY_PRIVATE_NETWORK};
	const struct paths *paths = sandbox->paths;

	if (sandbox->brain_sid && str_eq(program, paths_program(paths, "waldo-brain", arena))) {
		*containment = (struct containment){sandbox->brain_sid, {(const char **)network, countof(network)}};
		if (!ledger_grant(sandbox->ledger, containment->sid, paths->brain_store, ACCESS_WRITE, err))
			return false;
	} else if (sandbox->brain_sid && str_eq(program, paths_program(paths, "waldo-scribe", arena))) {
		if (!(containment->sid = ledger_container(sandbox->ledger, "scribe", arena, err)))
			return false;
	}
	containment->childless = containment->sid;
	return !containment->sid || ledger_grant(sandbox->ledger, containment->sid, program, ACCESS_READ, err) ||
	       err->code == ERR_DENIED;
}

bool sandbox_service(struct sandbox *sandbox, struct strs argv, os_handle channel, os_handle *process, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(handle) os_handle input = channel, unwanted = NO_HANDLE;
	struct creation creation = {.stdio = {input, NO_HANDLE, os_stdio(OS_STDERR)}, .flags = DETACHED_PROCESS};
	struct containment containment = {0};

	return contain_service(sandbox, argv.at[0], &arena, &containment, err) &&
	       program_prepare(argv, service_environment(&arena), env_get(os_environment(), "SYSTEMROOT"), &arena,
	                       &creation, err) &&
	       spawn(creation, &containment, sandbox->services, NULL, process ?: &unwanted, err);
}

struct listener *tier_listen_for_brain(struct sandbox *sandbox, struct loop *loop, const char *path,
                                       accept_fn *accepted, void *arg, struct err *err)
{
	return ipc_listen_contained(loop, path, sandbox->brain_sid, accepted, arg, err);
}
