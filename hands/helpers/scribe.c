#include "hands/helpers/scribe.h"

#include <inttypes.h>

#include "common/os/file.h"
#include "common/os/ipc.h"

#define ANSWER_MS 30000
#define MASK_MS 10000 /* all of hands waits */

/* The file for one stream, until the next take. */
struct spill {
	char *path;
	os_handle file;
	int64_t size;
};

struct tap {
	struct scribe *scribe;
	struct tap_start order; /* `live` is what is left */
	int64_t watch, files;
	const char *stem;
	struct spill spills[2];
	const struct tap_ops *ops;
	void *arg;
	struct tap *next;
};

static struct tap *find(const struct scribe *scribe, int64_t id)
{
	EACH_LINKED (tap, scribe->taps)
		if (tap->order.tap == id)
			return tap;
	return NULL;
}

static void spill_add(struct tap *tap, bool errors, struct bytes data)
{
	struct spill *spill = &tap->spills[errors];

	if (!spill->path) {
		spill->path = xformat("%s-%s.%" PRId64, tap->stem, errors ? "stderr" : "stdout", ++tap->files);
		file_open(spill->path, FILE_CREATE_NEW, &spill->file, IGNORED);
	}
	if (spill->file != NO_HANDLE && (int64_t)data.n <= tap->order.kept - spill->size &&
	    handle_write(spill->file, data, IGNORED))
		spill->size += (int64_t)data.n;
	else
		handle_release(&spill->file);
}

static void spill_end(struct spill *spill, struct excerpt *excerpt, struct arena *arena)
{
	const char *text = excerpt->text.at ?: "";

	excerpt->file = spill->size && excerpt->size ? arena_text(arena, spill->path) : NULL;
	if (!excerpt->size)
		return;
	if (spill->size && spill->size < excerpt->size)
		excerpt->text =
		        bytes_of(arena_format(arena, "%s%s[only the first %" PRId64 " bytes were kept]\n", text,
		                              *text && strchr(text, '\0')[-1] != '\n' ? "\n" : "", spill->size));
	handle_release(&spill->file);
	free(spill->path);
	*spill = (struct spill){.file = NO_HANDLE};
}

static const struct tap_taken *with_files(struct tap *tap, struct tap_taken *taken, struct arena *arena)
{
	spill_end(&tap->spills[0], &taken->out, arena);
	spill_end(&tap->spills[1], &taken->err, arena);
	return taken;
}

static void pass_on(struct tap *tap, struct command_output output)
{
	if (!tap->order.streamed && (int64_t)output.data.n > tap->order.live)
		return;
	tap->order.live -= (int64_t)output.data.n + TAP_EVENT_COST;
	output.stream = output.stream == OS_STDERR ? OS_STDERR : OS_STDOUT;
	tap->ops->live(tap->arg, &output);
}

static void on_event(void *scribe, struct frame *event)
{
	OWNED(arena) struct arena arena = {0};
	struct command_output output;
	struct tap_spill spill;
	struct tap_watch watch;
	struct tap_taken all;
	struct tap *tap;

	if (MSG_TAKE(event->message, command_output, &output, &arena) && (tap = find(scribe, output.command)))
		pass_on(tap, output);
	else if (MSG_TAKE(event->message, tap_spill, &spill, &arena) && (tap = find(scribe, spill.tap)))
		spill_add(tap, spill.stream == OS_STDERR, spill.data);
	else if (MSG_TAKE(event->message, tap_watch, &watch, &arena) && (tap = find(scribe, watch.tap)) &&
	         watch.number == tap->watch)
		tap->ops->heard(tap->arg);
	else if (MSG_TAKE(event->message, tap_taken, &all, &arena) && (tap = find(scribe, all.tap)))
		tap->ops->over(tap->arg, with_files(tap, &all, &arena));
}

void scribe_release(struct scribe *scribe)
{
	helper_release(&scribe->helper);
}

static void on_closed(void *scribe, UNUSED const struct err *why)
{
	((struct scribe *)scribe)->works = false;
}

/* One that has failed keeps its connection until there is another, so that a request to it fails as any other does. */
bool scribe_start(struct scribe *scribe, struct err *err)
{
	static const struct conn_ops ops = {.event = on_event, .closed = on_closed};
	OWNED(arena) struct arena arena = {0};
	struct hands *hands = scribe->hands;
	struct helper fresh, failed = scribe->helper;

	if (scribe->works)
		return true;
	if (!helper_start(&fresh, hands->sandbox, hands->loop,
	                  STRS(paths_program(&hands->paths, "waldo-scribe", &arena)), &ops, scribe, err))
		return false;
	*scribe = (struct scribe){hands, fresh, true, .taps = scribe->taps};
	helper_release(&failed);
	return true;
}

static void on_masked(void *answer, struct frame *response, UNUSED const struct err *err)
{
	*(int *)answer = response ? 1 : -1;
}

/* On a channel and a loop of their own, so that hands can wait: the scribe reads its channels and its pipes in any
 * order. One goes to a frame, so that no number of them is too many. */
bool scribe_mask(struct scribe *scribe, struct mask_value_list secrets, struct err *err)
{
	os_handle ends[2];
	int answer = 0;

	if (!scribe->works || scribe->told == secrets.n)
		return true;
	if (!ipc_pair(ends, err))
		return false;
	conn_notify(scribe->helper.conn, MSG(mask_channel, helper_lend(&scribe->helper, ends[1])));

	struct loop *loop = loop_new();
	struct conn *conn = conn_new(loop, ends[0], NULL, NULL);

	for (size_t i = scribe->told; i < secrets.n; i++)
		conn_notify(conn, MSG_OF(mask_value, &secrets.at[i]));
	conn_request(conn, MSG(ping), (struct expect){on_masked, .arg = &answer, .deadline_ms = MASK_MS});
	while (!answer)
		loop_once(loop);
	conn_free(conn);
	loop_free(loop);
	scribe->told = secrets.n;
	if (answer > 0)
		return true;
	scribe->works = false;
	return err_set(err, ERR_UNAVAILABLE, "waldo-scribe gave no answer; try again");
}

struct tap *tap_open(struct scribe *scribe, struct tap_start order, const os_handle pipes[2], const char *stem,
                     const struct tap_ops *ops, void *arg)
{
	struct tap *tap = xalloc(sizeof(*tap));

	*tap = (struct tap){scribe, order, .stem = stem, .spills = {{.file = NO_HANDLE}, {.file = NO_HANDLE}},
	                    ops,    arg};
	LINK(scribe->taps, tap);
	order.out.pipe = helper_lend(&scribe->helper, pipes[0]);
	order.err.pipe = helper_lend(&scribe->helper, pipes[1]);
	conn_notify(scribe->helper.conn, MSG_OF(tap_start, &order));
	return tap;
}

void tap_free(struct tap *tap)
{
	if (!tap)
		return;
	UNLINK(tap->scribe->taps, tap);
	conn_notify(tap->scribe->helper.conn, MSG(tap_close, tap->order.tap));
	for (int i = 0; i < 2; i++) {
		handle_release(&tap->spills[i].file);
		free(tap->spills[i].path);
	}
	free(tap);
}

void tap_watch(struct tap *tap, const char *until)
{
	conn_notify(tap->scribe->helper.conn, MSG(tap_watch, tap->order.tap, ++tap->watch, until));
}

void tap_pause(struct tap *tap, bool paused)
{
	conn_pause(tap->scribe->helper.conn, paused);
}

static void on_taken(void *arg, struct frame *response, const struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	struct tap *tap = arg;
	struct tap_taken taken;

	if (err && err->code == ERR_TIMEOUT)
		tap->scribe->works = false;
	if (!response || !MSG_TAKE(response->message, tap_taken, &taken, &arena))
		taken = (struct tap_taken){
		        .err.text = bytes_of("[waldo-scribe has failed, and this command's output is lost]\n")};
	tap->ops->taken(tap->arg, with_files(tap, &taken, &arena));
}

void tap_take(struct tap *tap, struct tap_take request)
{
	request.tap = tap->order.tap;
	if (request.ended)
		tap_pause(tap, false);
	conn_request(tap->scribe->helper.conn, MSG_OF(tap_take, &request),
	             (struct expect){on_taken, .arg = tap, .deadline_ms = ANSWER_MS});
}
