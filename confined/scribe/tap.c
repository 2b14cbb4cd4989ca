#include "confined/scribe/tap.h"

#include "common/os/encoding.h"
#include "confined/scribe/spool.h"

#define WIDE_MAX_BYTES (4 * KIB)

static const char erased_remark[] = "\n[carriage returns erased some text, as on a terminal; if they are in the data, "
                                    "pipe it through `tr '\\r' '\\n'`]\n";

struct side {
	struct tap *tap;
	struct stream *stream; /* NULL once it has ended */
	struct spool spool;
	struct buf peeked; /* what went to hands of the line that the spool holds back */
};

struct tap {
	struct taps *taps;
	int64_t id;
	struct side sides[2];
	int64_t live; /* how much more goes to hands as it comes */
	bool streamed, eager;

	bool watched;
	int64_t watch, searched;
	struct buf until;

	struct tap *next;
};

static bool is_full(const struct side *side)
{
	return side->spool.tail.n >= TAP_WHOLE_MAX;
}

static void send_live(struct side *side, struct bytes bytes)
{
	struct tap *tap = side->tap;

	if (!bytes.n)
		return;
	tap->live -= (int64_t)bytes.n + TAP_EVENT_COST;
	conn_notify(tap->taps->hands, MSG(command_output, tap->id, OS_STDOUT + (side - tap->sides), bytes));
}

/* Sends the text that is final, and the unfinished line as it now stands: after a CR, if that was written anew. */
static void show_progress(struct side *side, struct bytes final)
{
	OWNED(buf) struct buf now = {0}, peeked = side->peeked;

	side->peeked = (struct buf){0};
	spool_peek(&side->spool, &side->peeked);
	buf_puts(&now, "\r");
	buf_add(&now, final.at, final.n);
	buf_add(&now, side->peeked.at, side->peeked.n);

	bool goes_on = now.n > peeked.n && bytes_eq((struct bytes){now.at + 1, peeked.n}, buf_bytes(&peeked));

	buf_drop(&now, goes_on ? 1 + peeked.n : 0);
	send_live(side, (struct bytes){now.at, text_cut(buf_bytes(&now), (size_t)side->tap->live)});
}

static void keep(struct side *side, struct bytes bytes, bool last)
{
	OWNED(buf) struct buf scratch = {0};
	struct tap *tap = side->tap;
	int64_t stream = OS_STDOUT + (side - tap->sides);

	bytes = spool_mask(&side->spool, bytes, last, &scratch);
	if (tap->streamed)
		send_live(side, bytes);
	else
		spool_add(&side->spool, bytes);
	if (!tap->streamed && tap->live > 0)
		show_progress(side, bytes);
	if (side->spool.spill.n)
		conn_notify(tap->taps->hands, MSG(tap_spill, tap->id, stream, buf_bytes(&side->spool.spill)));
	buf_truncate(&side->spool.spill, 0);
}

static void throttle(struct tap *tap)
{
	for (struct side *side = tap->sides; side < tap->sides + 2; side++)
		if (side->stream)
			stream_pause(side->stream, is_full(side) || conn_congested(tap->taps->hands));
}

static void keep_watch(struct tap *tap)
{
	struct side *out = &tap->sides[0];
	struct bytes until = buf_bytes(&tap->until);

	if (!tap->watched)
		return;
	if (spool_withholds(&out->spool, until))
		keep(out, bytes_of(""), true);
	tap->watched = !spool_through_last(&out->spool, until, tap->searched) && !is_full(out);
	tap->searched = out->spool.size;
	if (!tap->watched)
		conn_notify(tap->taps->hands, MSG(tap_watch, tap->id, tap->watch));
}

static void on_data(void *arg, struct bytes bytes)
{
	struct side *side = arg;

	keep(side, bytes, false);
	keep_watch(side->tap);
	throttle(side->tap);
}

/* Output that is held whole is read by the line, or by whatever else `until` is. */
static struct excerpt take_stdout(struct side *out, const struct tap_take *request, struct arena *arena)
{
	if (out->spool.shown)
		return spool_take(&out->spool, arena);

	size_t matched = spool_through_last(&out->spool, bytes_of(request->until), 0);
	bool all = !request->until || request->ended || is_full(out);

	return spool_take_raw(&out->spool, matched ?: all ? out->spool.tail.n : 0, arena);
}

static struct tap_taken take(struct tap *tap, const struct tap_take *request, struct arena *arena)
{
	struct tap_taken taken = {tap->id};

	tap->eager = false;
	for (struct side *side = tap->sides; side < tap->sides + 2; side++) {
		if (side->stream)
			stream_poll(side->stream);
		if (request->ended || side->spool.shown) /* a job's prompt has no newline */
			keep(side, bytes_of(""), true);
	}
	if (!request->nothing) {
		if (plain_may_have_lost(&tap->sides[0].spool.plain, request->ended))
			spool_add(&tap->sides[0].spool, bytes_of(erased_remark));
		taken.out = take_stdout(&tap->sides[0], request, arena);
		taken.err = spool_take(&tap->sides[1].spool, arena);
		tap->watched = false;
	}
	taken.more = tap->sides[0].spool.size;
	keep_watch(tap);
	throttle(tap);
	return taken;
}

static void on_closed(void *arg)
{
	OWNED(arena) struct arena arena = {0};
	struct side *side = arg;
	struct tap *tap = side->tap;

	stream_free(side->stream);
	side->stream = NULL;
	if (!tap->eager || tap->sides[0].stream || tap->sides[1].stream)
		return;

	struct tap_taken all = take(tap, &(struct tap_take){.ended = true}, &arena);

	conn_notify(tap->taps->hands, MSG_OF(tap_taken, &all));
}

static void start(struct taps *taps, const struct tap_start *order, struct frame *frame)
{
	static const struct stream_ops ops = {.data = on_data, .closed = on_closed};
	const struct tap_stream streams[] = {order->out, order->err};
	struct tap *tap = xalloc(sizeof(*tap));

	*tap = (struct tap){taps, order->tap, .live = order->live, .streamed = order->streamed, .eager = order->eager};
	for (int i = 0, lent = 0; i < 2; i++) {
		const struct tap_stream *each = &streams[i];
		os_handle pipe = !each->pipe                ? NO_HANDLE
		                 : stream_carries_handles() ? frame_take(frame, lent++)
		                                            : each->pipe;

		/* What is held whole is for a program, and what is not masked is a client's own. */
		tap->sides[i] =
		        (struct side){tap, .spool = {each->masked ? taps->mask : NULL, (size_t)each->shown, order->kept,
		                                     .cleaned = each->masked && each->shown && !order->streamed}};
		if (pipe != NO_HANDLE)
			tap->sides[i].stream = stream_new(conn_loop(taps->hands), pipe, &ops, &tap->sides[i]);
	}
	LINK(taps->all, tap);
}

static struct tap *find(const struct taps *taps, int64_t id)
{
	EACH_LINKED (tap, taps->all)
		if (tap->id == id)
			return tap;
	return NULL;
}

static void begin_watch(struct tap *tap, const struct tap_watch *watch)
{
	buf_truncate(&tap->until, 0);
	buf_puts(&tap->until, watch->until ?: "");
	tap->watched = true;
	tap->watch = watch->number;
	tap->searched = 0;
	keep_watch(tap);
}

static void end(struct tap *tap)
{
	UNLINK(tap->taps->all, tap);
	for (int i = 0; i < 2; i++) {
		stream_free(tap->sides[i].stream);
		spool_release(&tap->sides[i].spool);
		buf_release(&tap->sides[i].peeked);
	}
	buf_release(&tap->until);
	free(tap);
}

struct lesson {
	struct taps *taps;
	struct conn *conn;
};

/* A value that has a CR or the like in it reaches the mask without that. */
static void add_as_plain(struct matcher *mask, struct bytes value, size_t shown)
{
	OWNED(buf) struct buf plain = {0};

	plain_text(value, &plain);
	if (plain.n != value.n)
		matcher_add(mask, buf_bytes(&plain),
		            shown < plain.n && memcmp(plain.at, value.at, shown) == 0 ? shown : 0);
}

/* As `cat` shows a file that PowerShell wrote. */
static void add_in_utf16(struct matcher *mask, struct mask_value secret, enum charset charset)
{
	OWNED(buf) struct buf wide = {0};

	encoding_encode(charset, (struct bytes){secret.value, (size_t)secret.shown}, &wide);

	size_t shown = wide.n;

	encoding_encode(charset, bytes_of(secret.value + secret.shown), &wide);
	matcher_add(mask, buf_bytes(&wide), shown);
	add_as_plain(mask, buf_bytes(&wide), shown);
}

static void on_secret(void *lesson, struct frame *event)
{
	OWNED(arena) struct arena arena = {0};
	const struct taps *taps = ((struct lesson *)lesson)->taps;
	struct mask_value secret;

	if (!MSG_TAKE(event->message, mask_value, &secret, &arena) ||
	    !mask_add(taps->mask, secret.value, (size_t)secret.shown))
		return;
	add_as_plain(taps->mask, bytes_of(secret.value), (size_t)secret.shown);
	if (taps->wide && strlen(secret.value) <= WIDE_MAX_BYTES) {
		add_in_utf16(taps->mask, secret, CHARSET_UTF16LE);
		add_in_utf16(taps->mask, secret, CHARSET_UTF16BE);
	}
}

static void on_last_secret(UNUSED void *lesson, struct call *call)
{
	call_reply(call, MSG(ok));
}

static void on_learnt(void *lesson, UNUSED const struct err *why)
{
	conn_free(((struct lesson *)lesson)->conn);
	free(lesson);
}

static void learn(struct taps *taps, os_handle channel)
{
	static const struct conn_ops ops = {.request = on_last_secret, .event = on_secret, .closed = on_learnt};
	struct lesson *lesson = xalloc(sizeof(*lesson));

	*lesson = (struct lesson){taps, conn_new(conn_loop(taps->hands), channel, &ops, lesson)};
}

void taps_obey(struct taps *taps, struct frame *event)
{
	OWNED(arena) struct arena arena = {0};
	struct mask_channel secrets;
	struct tap_start order;
	struct tap_watch watch;
	struct tap_close closing;
	struct tap *tap;

	if (MSG_TAKE(event->message, tap_start, &order, &arena))
		start(taps, &order, event);
	else if (MSG_TAKE(event->message, tap_watch, &watch, &arena) && (tap = find(taps, watch.tap)))
		begin_watch(tap, &watch);
	else if (MSG_TAKE(event->message, tap_close, &closing, &arena) && (tap = find(taps, closing.tap)))
		end(tap);
	else if (MSG_TAKE(event->message, mask_channel, &secrets, &arena))
		learn(taps, stream_carries_handles() ? frame_take(event, 0) : secrets.channel);
}

void taps_take(struct taps *taps, struct call *call)
{
	struct tap_take request;
	struct tap *tap;

	if (!CALL_READ(call, tap_take, &request))
		return;
	if (!(tap = find(taps, request.tap))) {
		call_refuse(call, ERR_NOT_FOUND, "an earlier one died");
		return;
	}

	struct tap_taken taken = take(tap, &request, &call->arena);

	call_reply(call, MSG_OF(tap_taken, &taken));
}

void taps_resume(struct taps *taps)
{
	EACH_LINKED (tap, taps->all)
		throttle(tap);
}
