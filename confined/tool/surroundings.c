#include "confined/tool/surroundings.h"

#include <time.h>

#include "common/os/file.h"
#include "common/os/ipc.h"
#include "common/os/process.h"
#include "common/os/stream.h"
#include "common/text.h"
#include "rules/gitconfig.h"
#include "rules/lists.h"

#define STATUS_MS 400
#define STATUS_MAX_LINES 20
#define STATUS_MAX_BYTES 900
#define BRANCH_MAX_BYTES 200
#define COMMIT_DIGITS 12

struct git_status {
	struct loop *loop;
	struct buf start;
	size_t lines;
	bool ended;
};

static void add_date(struct buf *out)
{
	const struct tm *local = localtime(&(time_t){time(NULL)});
	char date[64];

	if (local && strftime(date, sizeof(date), "%A, %Y-%m-%d", local))
		buf_printf(out, "Today is %s.\n", date);
}

/* Not through a link, which with no sandbox could lead to a key. */
static bool read_small(const char *path, struct buf *text)
{
	return file_info(path).kind == FILE_REGULAR && file_read(path, GIT_POINTER_MAX_BYTES, text, IGNORED);
}

/* False if only git can tell, as when the references are in a reftable. */
static bool add_branch(struct buf *out, const char *top, struct arena *arena)
{
	static const char prefix[] = "ref: refs/heads/";
	OWNED(buf) struct buf pointer = {0}, head = {0};
	const char *folder = path_join(top, ".git", arena);

	if (read_small(folder, &pointer))
		folder = git_pointer(buf_bytes(&pointer), "gitdir: ", top, arena);
	if (!folder || !read_small(path_join(folder, "HEAD", arena), &head))
		return false;
	buf_truncate(&head, strcspn(buf_text(&head), "\r\n"));
	if (head.n >= 40 && strspn(head.at, "0123456789abcdef") == head.n) {
		buf_printf(out, "Git branch: none; HEAD is detached at %.*s\n", COMMIT_DIGITS, head.at);
		return true;
	}
	if (!str_starts(buf_text(&head), prefix) || str_eq(head.at + strlen(prefix), ".invalid"))
		return false;
	buf_drop(&head, strlen(prefix));
	buf_puts(out, "Git branch: ");
	text_visible_line(out, (struct bytes){head.at, text_cut(buf_bytes(&head), BRANCH_MAX_BYTES)});
	buf_puts(out, "\n");
	return true;
}

static void on_data(void *arg, struct bytes bytes)
{
	struct git_status *status = arg;

	if (status->start.n < STATUS_MAX_BYTES)
		buf_add(&status->start, bytes.at, bytes.n);
	for (size_t i = 0; i < bytes.n; i++)
		status->lines += bytes.at[i] == '\n';
}

static void on_time_up(void *arg)
{
	loop_stop(((struct git_status *)arg)->loop);
}

static void on_closed(void *arg)
{
	struct git_status *status = arg;

	status->ended = true;
	loop_stop(status->loop);
}

/* A git that is out of time is left running, and hands ends it. */
static bool run_status(struct git_status *status, bool with_branch)
{
	static const struct stream_ops ops = {.data = on_data, .closed = on_closed};
	struct process_spec spec = {
	        STRS("git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "core.quotePath=false", "-c",
	             "color.status=false", "-c", "status.relativePaths=true", "status", "--short", "--no-renames",
	             "--ignore-submodules=dirty", "--no-ahead-behind", with_branch ? "--branch" : "--no-branch"),
	        .stdio = {NO_HANDLE, NO_HANDLE, NO_HANDLE}};
	int64_t deadline = clock_ms() + STATUS_MS, pid;
	os_handle printed;
	int exit_code;

	if (!ipc_pipe(&printed, &spec.stdio[OS_STDOUT], IGNORED))
		return false;

	bool started = process_start(&spec, &pid, IGNORED);
	struct stream *stream = stream_new(status->loop = loop_new(), printed, &ops, status);
	struct timer *timer = timer_new(status->loop, on_time_up, status);

	handle_release(&spec.stdio[OS_STDOUT]);
	timer_set(timer, STATUS_MS);
	loop_run(status->loop);
	timer_free(timer);
	stream_free(stream);
	loop_free(status->loop);
	if (!started || !status->ended)
		return false;
	while ((exit_code = process_wait(pid, false)) < 0 && clock_ms() < deadline)
		clock_sleep_us(100);
	return exit_code == 0;
}

static void add_status(struct buf *out, const struct git_status *status)
{
	size_t limit = out->n + STATUS_MAX_BYTES, shown = 0;
	const char *at = buf_text(&status->start);

	buf_puts(out, status->lines ? "Git status:\n" : "Git status: clean\n");
	for (const char *end; shown < STATUS_MAX_LINES && (end = strchr(at, '\n')); at = end + 1, shown++) {
		size_t before = out->n;

		text_visible_line(out, (struct bytes){at, (size_t)(end - at)});
		buf_puts(out, "\n");
		if (out->n > limit) {
			buf_truncate(out, before);
			break;
		}
	}
	if (shown < status->lines)
		buf_printf(out, "[and %zu more]\n", status->lines - shown);
}

const char *surroundings_of(struct work *work)
{
	const char *top = work->request->repository;
	OWNED(buf) struct buf text = {0};
	struct git_status status = {0};

	add_date(&text);

	bool has_branch = top && add_branch(&text, top, work->arena);

	/* A status runs the filters that the repository's settings name. */
	if (top && !work->request->unwatched && run_status(&status, !has_branch))
		add_status(&text, &status);
	buf_release(&status.start);
	return arena_text(work->arena, buf_text(&text));
}
