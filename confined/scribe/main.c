/* waldo-scribe: reads for hands what a model or a command could have written. Its stdin is a channel to hands, and it
 * has nothing else: no file, no network, and no way to start a program. */
#include "common/os/charset.h"
#include "common/os/confine.h"
#include "common/os/log.h"
#include "confined/scribe/reading.h"
#include "confined/scribe/tap.h"

static void serve_reading(struct call *call)
{
	struct read_text request;
	struct text_read reading;
	struct err err;

	if (!CALL_READ(call, read_text, &request))
		return;
	if (read_text(&request, &call->arena, &reading, &err))
		call_reply(call, MSG_OF(text_read, &reading));
	else
		call_fail(call, &err);
}

static void on_request(void *taps, struct call *call)
{
	if (MSG_IS(call->frame.message, tap_take))
		taps_take(taps, call);
	else
		serve_reading(call);
}

static void on_event(void *taps, struct frame *event)
{
	taps_obey(taps, event);
}

static void on_drained(void *taps)
{
	taps_resume(taps);
}

static void on_closed(UNUSED void *taps, UNUSED const struct err *why)
{
	_Exit(EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
	static const struct conn_ops ops = {on_request, on_event, on_drained, on_closed};
	static struct taps taps;
	struct err err;

	if (os_init(argc, argv).n > 1 || handle_is_terminal(os_stdio(OS_STDIN))) {
		log_line("scribe", "this program is started by waldo-hands; see `waldo start`");
		return 2;
	}

	struct loop *loop = loop_new();

	taps = (struct taps){conn_new(loop, os_stdio(OS_STDIN), &ops, &taps), matcher_new(), charset_load_utf16()};
	conn_accept_handles(taps.hands);
	if (!confine_self(&(struct self_limits){.network = SELF_NETWORK_NONE}, &err)) {
		log_line("scribe", "%s", err.text);
		return EXIT_FAILURE;
	}
	loop_run(loop);
	return EXIT_SUCCESS;
}
