/* A command on Windows: a job object, with the journal scanning before it and after. Whatever
 * blocks is done on another thread, one piece at a time, and `advance` picks the next. */
#include "hands/sandbox/win32.h"

#include <inttypes.h>

#include "common/os/process.h"
#include "journal/scan/scan.h"

#define KILLED_STATUS 1
#define KILL_SIGNAL 9
#define LINGER_POLL_MS 200

/* A console's host outlives the last process by a moment, and is not something left running. */
#define GRACE_POLL_MS 5
#define GRACE_POLLS 40

typedef HRESULT WINAPI console_create_fn(COORD, HANDLE, HANDLE, DWORD, void **);
typedef void WINAPI console_close_fn(void *);

enum stage { STAGE_NEW, STAGE_ASKING, STAGE_READY, STAGE_RUNNING, STAGE_ENDED, STAGE_LINGERING, STAGE_OVER };

struct child {
	struct sandbox *sandbox;
	const struct child_ops *ops;
	void *arg;
	struct arena arena, work_arena; /* the loop's, and the other thread's */
	struct launch launch;
	enum stage stage;
	struct timer *timer;

	struct creation creation;
	struct containment containment;
	os_handle job, process, leash[2];
	void *console;
	struct waiter *waiter;
	struct ending_report report;
	int grace;

	bool busy, lossy, failed, killed, wants_pause, is_paused;
	struct frozen frozen;
	int marks;
	struct step_spec next_step;

	struct scan *scan;
	struct changes changes;
	int64_t reviewed; /* the journal's last step that was read for guarded files */
	struct strs guarded;
	struct err err;
};

static void advance(void *arg);

static void advance_soon(struct child *child)
{
	timer_set(child->timer, 0);
}

static void offload(struct child *child, loop_fn *work, loop_fn *done)
{
	child->busy = true;
	loop_offload(child->sandbox->loop, work, done, child);
}

static bool is_journalled(const struct child *child)
{
	return child->launch.step.journals &&
	       (child->launch.isolation == ISOLATION_CONFINED || child->launch.isolation == ISOLATION_HOST);
}

/* A level C command is only noted. */
static struct step_spec step_of(const struct child *child)
{
	struct step_spec step = child->launch.step;

	if (!is_journalled(child))
		step.roots = (struct strs){0};
	return step;
}

static bool begin_step(struct child *child)
{
	struct step_spec step = step_of(child);

	return !step.journals || (child->scan = scan_begin(&step, child->lossy, &child->err));
}

static void review(struct child *child)
{
	if (is_journalled(child) && child->process != NO_HANDLE)
		child->guarded = review_end(&child->launch, &child->reviewed, &child->work_arena);
}

static void turn_step(void *arg)
{
	struct child *child = arg;
	struct step_spec next = step_of(child);

	child->changes = child->scan ? scan_next(child->scan, &next) : (struct changes){0};
	review(child);
}

static void end_step(void *arg)
{
	struct child *child = arg;

	child->changes = child->scan ? scan_end(child->scan) : (struct changes){0};
	child->scan = NULL;
	review(child);
}

static void report_guarded(struct child *child)
{
	FOR_EACH (path, child->guarded)
		child->ops->guarded(child->arg, *path);
	child->guarded = (struct strs){0};
}

static void close_far_ends(struct child *child)
{
	for (int stream = OS_STDIN; stream <= OS_STDERR; stream++)
		handle_release(&child->creation.stdio[stream]);
}

/* As a shell would: a line on stderr, and a status. */
static void fail_to_start(struct child *child, int status)
{
	os_handle errors = child->creation.stdio[child->launch.terminal ? OS_STDOUT : OS_STDERR];

	handle_write(errors, bytes_of(arena_format(&child->arena, "waldo: %s\n", child->err.text)), &child->err);
	child->report.exit_code = status;
	child->stage = STAGE_ENDED;
}

static void prepare(void *arg)
{
	struct child *child = arg;

	child->reviewed = is_journalled(child) ? review_begin(&child->launch.step) : 0;
	child->failed = (child->launch.isolation == ISOLATION_CONFINED && !child->containment.sid &&
	                 !rules_apply(child->sandbox->ledger, &child->launch, &child->work_arena, &child->containment,
	                              &child->err)) ||
	                !begin_step(child);
}

static void on_prepared(void *arg)
{
	struct child *child = arg;

	child->busy = false;
	child->stage = STAGE_READY;
	if (child->failed && child->err.code == ERR_LIMIT && !child->lossy && !child->killed) {
		child->stage = STAGE_ASKING;
		child->ops->overflow(child->arg, child->err.text);
	} else if (child->failed) {
		child->report = (struct ending_report){-1, .failure = arena_text(&child->arena, child->err.text)};
		child->stage = STAGE_ENDED;
	}
	advance(child);
}

static bool make_console(struct child *child)
{
	console_create_fn *create = system_function(L"kernel32.dll", "CreatePseudoConsole");
	const os_handle *stdio = child->creation.stdio;

	return (create && SUCCEEDED(create((COORD){120, 40}, native(stdio[OS_STDIN]), native(stdio[OS_STDOUT]), 0,
	                                   &child->console))) ||
	       err_set(&child->err, ERR_UNAVAILABLE, "a job with a terminal takes Windows 10 1809 or later");
}

/* Asks UAC, and blocks until the user answers. An elevated process inherits no handles, so waldo-admin is told which of
 * ours to take. Closing our end of the leash ends the command. */
static bool elevate(struct child *child)
{
	const struct launch *launch = &child->launch;
	const os_handle *stdio = child->creation.stdio;
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf meeting = {0}, line = {0};

	/* A terminal has the one stream for both outputs. */
	const int64_t numbers[] = {os_pid(),         stdio[OS_STDIN],
	                           stdio[OS_STDOUT], stdio[launch->terminal ? OS_STDOUT : OS_STDERR],
	                           child->leash[1],  argv_size(launch->argv)};

	for (size_t i = 0; i < countof(numbers); i++)
		buf_printf(&meeting, "%" PRId64 ",", numbers[i]);
	buf_puts(&meeting, launch->cwd);
	command_line_add(&line, meeting.at);
	FOR_EACH (word, launch->argv)
		command_line_add(&line, *word);
	return process_elevate(paths_program(child->sandbox->paths, "waldo-admin", &arena), line.at, &child->process) ||
	       err_system(&child->err, "Windows did not elevate the command");
}

static void create(void *arg)
{
	struct child *child = arg;
	const struct launch *launch = &child->launch;

	if (launch->isolation == ISOLATION_ADMIN) {
		child->failed = !elevate(child);
		return;
	}
	child->creation.flags = launch->terminal ? 0 : CREATE_NO_WINDOW;
	child->failed =
	        (launch->terminal && !make_console(child)) ||
	        !spawn(child->creation, &child->containment, child->job, child->console, &child->process, &child->err);
}

static void on_process_end(void *arg)
{
	struct child *child = arg;
	DWORD status = KILLED_STATUS;

	GetExitCodeProcess(native(child->process), &status);
	child->report.exit_code = child->killed ? -1 : (int)status;
	child->report.signal = child->killed ? KILL_SIGNAL : 0;
	child->stage = STAGE_ENDED;
	advance(child);
}

static void on_created(void *arg)
{
	struct child *child = arg;

	child->busy = false;
	child->stage = STAGE_RUNNING;
	if (child->failed)
		fail_to_start(child, STATUS_NOT_RUNNABLE);
	else
		child->waiter = waiter_new(child->sandbox->loop, native(child->process), true, on_process_end, child);
	if (child->launch.isolation != ISOLATION_ADMIN)
		close_far_ends(child);
	advance(child);
}

static void on_marked(void *arg)
{
	struct child *child = arg;

	child->busy = false;
	child->marks--;
	report_guarded(child);
	child->ops->marked(child->arg, &child->changes);
	advance(child);
}

static void on_exit_recorded(void *arg)
{
	struct child *child = arg;

	child->busy = false;
	child->stage = STAGE_LINGERING;
	child->report.changes = child->changes;
	report_guarded(child);
	child->ops->exited(child->arg, &child->report);
	advance(child);
}

static void clean_up(void *arg)
{
	struct child *child = arg;
	console_close_fn *close_console = system_function(L"kernel32.dll", "ClosePseudoConsole");

	if (child->scan)
		end_step(child);
	else
		child->changes = (struct changes){0};
	if (child->console)
		close_console(child->console);
	FOR_EACH (capability, child->containment.capabilities)
		ledger_return(child->sandbox->ledger, *capability);
}

static void free_child(struct child *child)
{
	job_thaw(&child->frozen);
	waiter_free(child->waiter);
	timer_free(child->timer);
	close_far_ends(child);
	handle_release(&child->job);
	handle_release(&child->process);
	handle_release(&child->leash[0]);
	handle_release(&child->leash[1]);
	arena_release(&child->arena);
	arena_release(&child->work_arena);
	free(child);
}

static void on_cleaned_up(void *arg)
{
	struct child *child = arg;

	if (child->containment.capabilities.n)
		timer_set(child->sandbox->tidier, TIDY_MS);
	report_guarded(child);
	child->ops->gone(child->arg, &child->changes);
	free_child(child);
}

static void settle_pause(struct child *child)
{
	bool newly_paused = child->wants_pause && !child->is_paused;

	child->is_paused = child->wants_pause;
	if (!child->is_paused && child->frozen.n)
		job_thaw(&child->frozen);
	if (!newly_paused)
		return;

	/* What cannot be frozen must not run on while the user is asked. */
	if (!job_freeze(child->job, &child->frozen, &child->arena))
		TerminateJobObject(native(child->job), KILLED_STATUS);
	child->ops->paused(child->arg);
}

static void finish_process(struct child *child)
{
	bool others = job_population(child->job) > 0;

	if (others && (child->killed || child->grace++ < GRACE_POLLS)) {
		timer_set(child->timer, GRACE_POLL_MS);
		return;
	}
	child->report.left_running = others;
	offload(child, others ? turn_step : end_step, on_exit_recorded);
}

static void advance(void *arg)
{
	struct child *child = arg;

	if (child->busy)
		return;
	if (child->killed && child->stage < STAGE_RUNNING) {
		child->report = (struct ending_report){-1, KILL_SIGNAL};
		child->stage = STAGE_ENDED;
	}
	if (child->killed)
		TerminateJobObject(native(child->job), KILLED_STATUS);
	settle_pause(child);
	if (child->stage == STAGE_NEW) {
		offload(child, prepare, on_prepared);
	} else if (child->stage == STAGE_READY && !child->is_paused) {
		offload(child, create, on_created);
	} else if (child->stage == STAGE_ENDED) {
		finish_process(child);
	} else if (child->stage == STAGE_LINGERING && !job_population(child->job)) {
		child->stage = STAGE_OVER;
		offload(child, clean_up, on_cleaned_up);
	} else if (child->stage >= STAGE_RUNNING && child->marks) {
		child->launch.step = child->next_step;
		offload(child, turn_step, on_marked);
	} else if (child->stage == STAGE_LINGERING) {
		timer_set(child->timer, child->killed ? GRACE_POLL_MS : LINGER_POLL_MS);
	}
}

/* waldo's own programs wait on their stdin as on any stream. */
static bool make_pipes(struct child *child, os_handle ours[3], struct err *err)
{
	os_handle *theirs = child->creation.stdio;
	bool is_ours = path_within(child->launch.argv.at[0], child->sandbox->paths->programs) &&
	               child->launch.argv.n > 1 && str_eq(child->launch.argv.at[1], "mcp");

	theirs[OS_STDOUT] = ours[OS_STDOUT];
	theirs[OS_STDERR] = ours[OS_STDERR];
	ours[OS_STDOUT] = ours[OS_STDERR] = NO_HANDLE;
	return pipe_make(PIPE_FROM_US, is_ours, &ours[OS_STDIN], &theirs[OS_STDIN], err) &&
	       (theirs[OS_STDOUT] != NO_HANDLE ||
	        pipe_make(PIPE_TO_US, false, &ours[OS_STDOUT], &theirs[OS_STDOUT], err)) &&
	       (child->launch.terminal || theirs[OS_STDERR] != NO_HANDLE ||
	        pipe_make(PIPE_TO_US, false, &ours[OS_STDERR], &theirs[OS_STDERR], err)) &&
	       (child->launch.isolation != ISOLATION_ADMIN ||
	        pipe_make(PIPE_FROM_US, false, &child->leash[0], &child->leash[1], err));
}

/* waldo never falls back to less isolation by itself: it says what would work. */
static void choose_program(struct child *child)
{
	const struct launch *launch = &child->launch;

	if (!program_prepare(launch->argv, launch->env, launch->cwd, &child->arena, &child->creation, &child->err)) {
		fail_to_start(child, child->err.code == ERR_NOT_FOUND ? STATUS_NO_PROGRAM : STATUS_NOT_RUNNABLE);
		return;
	}

	const char *objection =
	        launch->isolation == ISOLATION_CONFINED ? program_objection(child->creation.program) : NULL;

	if (objection) {
		err_set(&child->err, ERR_DENIED, "%s; it can run unconfined, which is level C", objection);
		fail_to_start(child, STATUS_NOT_RUNNABLE);
	}
}

struct child *sandbox_run(struct sandbox *sandbox, const struct launch *launch, os_handle stdio[3],
                          const struct child_ops *ops, void *arg, struct err *err)
{
	struct child *child = xalloc(sizeof(*child));

	*child = (struct child){sandbox,
	                        ops,
	                        arg,
	                        .timer = timer_new(sandbox->loop, advance, child),
	                        .creation.stdio = {NO_HANDLE, NO_HANDLE, NO_HANDLE},
	                        .job = job_new(&launch->limits, err),
	                        .process = NO_HANDLE,
	                        .leash = {NO_HANDLE, NO_HANDLE}};
	MSG_COPY(launch, &child->launch, launch, &child->arena);
	if (child->job == NO_HANDLE || !make_pipes(child, stdio, err)) {
		for (int stream = OS_STDIN; stream <= OS_STDERR; stream++)
			handle_release(&stdio[stream]);
		free_child(child);
		return NULL;
	}
	choose_program(child);
	advance_soon(child);
	return child;
}

void child_kill(struct child *child)
{
	child->killed = true;
	TerminateJobObject(native(child->job), KILLED_STATUS);
	handle_release(&child->leash[0]); /* at once, since UAC may still be asking */
	advance_soon(child);
}

void child_pause(struct child *child, bool paused)
{
	/* Thawed and frozen again before the loop turned: it is asked anew, and must answer anew. */
	child->is_paused &= !paused;
	child->wants_pause = paused;
	advance_soon(child);
}

void child_mark(struct child *child, const struct step_spec *next)
{
	MSG_COPY(step_spec, &child->next_step, next, &child->arena);
	child->marks++;
	advance_soon(child);
}

void child_allow_loss(struct child *child, bool allowed)
{
	if (child->stage != STAGE_ASKING)
		return;
	child->lossy = allowed;
	child->stage = STAGE_NEW;
	if (!allowed)
		fail_to_start(child, STATUS_NOT_RUNNABLE);
	advance_soon(child);
}

void child_widen(UNUSED struct child *child, UNUSED const struct launch *launch)
{
}

void child_go_on(UNUSED struct child *child, UNUSED const struct warden_want *want)
{
}
