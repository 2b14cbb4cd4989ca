#include "confined/scribe/spool.h"

#include <inttypes.h>

static void reset(struct spool *spool)
{
	buf_release(&spool->head);
	buf_release(&spool->tail);
	spool->size = spool->spilt = 0;
}

void spool_release(struct spool *spool)
{
	reset(spool);
	plain_release(&spool->plain);
	buf_release(&spool->unsure);
	key_filter_release(&spool->keys);
	buf_release(&spool->spill);
}

static void spill(struct spool *spool, struct bytes bytes)
{
	if ((int64_t)bytes.n > spool->kept - spool->spilt)
		bytes.n = (size_t)(spool->kept - spool->spilt);
	buf_add(&spool->spill, bytes.at, bytes.n);
	spool->spilt += (int64_t)bytes.n;
}

static void mask(struct spool *spool, struct bytes bytes, bool last, struct buf *masked)
{
	OWNED(buf) struct buf all = spool->unsure, known = {0};

	spool->unsure = (struct buf){0};
	if (all.n) {
		buf_add(&all, bytes.at, bytes.n);
		bytes = buf_bytes(&all);
	}

	size_t sure = last ? bytes.n : text_cut(bytes, bytes.n - mask_pending(spool->mask, bytes));

	if (sure < bytes.n)
		buf_add(&spool->unsure, bytes.at + sure, bytes.n - sure);
	mask_apply(spool->mask, (struct bytes){bytes.at, sure}, &known);
	key_filter_add(&spool->keys, buf_bytes(&known), last, masked);
}

struct bytes spool_mask(struct spool *spool, struct bytes bytes, bool last, struct buf *masked)
{
	OWNED(buf) struct buf text = {0};

	if (!spool->mask)
		return bytes;
	if (spool->cleaned)
		plain_add(&spool->plain, bytes, &text);
	if (spool->cleaned && last)
		plain_flush(&spool->plain, &text);
	mask(spool, spool->cleaned ? buf_bytes(&text) : bytes, last, masked);
	return buf_bytes(masked);
}

/* The mask would hold back the end of each form of a progress bar, so then the last whole one is shown. */
void spool_peek(const struct spool *spool, struct buf *out)
{
	OWNED(spool) struct spool copy = {spool->mask, .keys.scan = spool->keys.scan};
	const struct plain *plain = &spool->plain;

	if (!plain->line.n && !plain->frame.n)
		return;

	bool framed = plain->frame.n && (!plain->line.n || mask_pending(spool->mask, buf_bytes(&plain->line)));

	buf_add(&copy.unsure, spool->unsure.at, spool->unsure.n);
	buf_add(&copy.keys.text, spool->keys.text.at, spool->keys.text.n);
	mask(&copy, buf_bytes(framed ? &plain->frame : &plain->line), framed, out);
}

void spool_add(struct spool *spool, struct bytes bytes)
{
	spool->size += (int64_t)bytes.n;
	buf_add(&spool->tail, bytes.at, bytes.n);
	if (!spool->shown || spool->size <= (int64_t)spool->shown)
		return;
	spill(spool, spool->head.at ? bytes : buf_bytes(&spool->tail));
	if (!spool->head.at)
		buf_add(&spool->head, spool->tail.at, text_cut(buf_bytes(&spool->tail), spool->shown / 2));
	if (spool->tail.n > 2 * spool->shown)
		buf_drop(&spool->tail, spool->tail.n - spool->shown);
}

bool spool_withholds(const struct spool *spool, struct bytes text)
{
	OWNED(buf) struct buf end = {0};
	struct bytes word = key_filter_held(&spool->keys);

	if (!text.n || !(word.n + spool->unsure.n + spool->plain.line.n))
		return false;

	size_t before = spool->tail.n < text.n ? spool->tail.n : text.n - 1;

	if (before)
		buf_add(&end, spool->tail.at + spool->tail.n - before, before);
	buf_add(&end, word.at, word.n);
	buf_add(&end, spool->unsure.at, spool->unsure.n);
	buf_add(&end, spool->plain.line.at, spool->plain.line.n);
	return text_find(buf_bytes(&end), text);
}

size_t spool_through_last(const struct spool *spool, struct bytes text, int64_t skip)
{
	struct bytes all = buf_bytes(&spool->tail);
	size_t fresh = (size_t)(spool->size - skip) + text.n, from = fresh < all.n ? all.n - fresh : 0, end = 0;

	for (const char *at; text.n && (at = text_find((struct bytes){all.at + from, all.n - from}, text));)
		from = end = (size_t)(at - all.at) + text.n;
	return end;
}

/* Whole lines where there are any, and else whole characters. */
static struct bytes head_of(struct bytes head)
{
	for (size_t n = head.n; n > head.n / 2; n--)
		if (head.at[n - 1] == '\n')
			return (struct bytes){head.at, n};
	return head;
}

static struct bytes tail_of(struct bytes tail, size_t max)
{
	size_t from = text_cut(tail, tail.n - max);
	const char *line = memchr(tail.at + from, '\n', max / 2);

	if (line)
		from = (size_t)(line + 1 - tail.at);
	return (struct bytes){tail.at + from, tail.n - from};
}

static void abridge(const struct spool *spool, struct buf *text)
{
	struct bytes head = head_of(buf_bytes(&spool->head)), tail = tail_of(buf_bytes(&spool->tail), spool->shown / 2);

	text_repair(text, head);
	buf_printf(text, "%s[... %" PRId64 " bytes left out ...]\n", head.n && head.at[head.n - 1] == '\n' ? "" : "\n",
	           spool->size - (int64_t)(head.n + tail.n));
	text_repair(text, tail);
}

struct excerpt spool_take(struct spool *spool, struct arena *arena)
{
	OWNED(buf) struct buf text = {0};

	if (spool->head.at)
		abridge(spool, &text);
	else
		text_repair(&text, buf_bytes(&spool->tail));

	struct excerpt excerpt = {{arena_copy(arena, text.at, text.n), text.n}, spool->size};

	reset(spool);
	return excerpt;
}

struct excerpt spool_take_raw(struct spool *spool, size_t n, struct arena *arena)
{
	struct excerpt excerpt = {{arena_copy(arena, spool->tail.at, n), n}, (int64_t)n};

	buf_drop(&spool->tail, n);
	if (!(spool->size -= (int64_t)n))
		reset(spool);
	return excerpt;
}
