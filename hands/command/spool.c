#include "hands/command/spool.h"

#include <inttypes.h>

#include "common/os/file.h"
#include "common/text.h"

void spool_init(struct spool *spool, const struct mask *mask, size_t shown, int64_t kept, const char *stem)
{
	*spool = (struct spool){mask, shown, kept, stem, .file = NO_HANDLE};
}

static void reset(struct spool *spool)
{
	buf_release(&spool->head);
	buf_release(&spool->tail);
	handle_release(&spool->file);
	spool->size = spool->filed = 0;
}

void spool_release(struct spool *spool)
{
	reset(spool);
	buf_release(&spool->unsure);
}

static const char *file_path(const struct spool *spool, struct arena *arena)
{
	return arena_format(arena, "%s.%" PRId64, spool->stem, spool->parts);
}

static void file_add(struct spool *spool, struct bytes bytes)
{
	struct err ignored;

	if ((int64_t)bytes.n > spool->kept - spool->filed)
		bytes.n = (size_t)(spool->kept - spool->filed);
	if (spool->file == NO_HANDLE || !bytes.n)
		return;
	if (handle_write(spool->file, bytes, &ignored))
		spool->filed += (int64_t)bytes.n;
	else
		handle_release(&spool->file);
}

/* From here on, the head is fixed and the tail moves. */
static void overflow(struct spool *spool)
{
	OWNED(arena) struct arena arena = {0};
	struct err ignored;

	spool->parts++;
	if (spool->stem && spool->kept)
		file_open(file_path(spool, &arena), FILE_CREATE_NEW, &spool->file, &ignored);
	file_add(spool, buf_bytes(&spool->tail));
	buf_add(&spool->head, spool->tail.at, text_cut(buf_bytes(&spool->tail), spool->shown / 2));
}

static struct bytes apply_mask(struct spool *spool, struct bytes bytes, bool last, struct buf *masked)
{
	OWNED(buf) struct buf all = spool->unsure;

	spool->unsure = (struct buf){0};
	if (all.n) {
		buf_add(&all, bytes.at, bytes.n);
		bytes = buf_bytes(&all);
	}

	size_t sure = last ? bytes.n : text_cut(bytes, bytes.n - mask_pending(spool->mask, bytes));

	if (sure < bytes.n)
		buf_add(&spool->unsure, bytes.at + sure, bytes.n - sure);
	mask_apply(spool->mask, (struct bytes){bytes.at, sure}, masked);
	return buf_bytes(masked);
}

struct bytes spool_add(struct spool *spool, struct bytes bytes, bool last, struct buf *scratch)
{
	if (spool->mask)
		bytes = apply_mask(spool, bytes, last, scratch);
	spool->size += (int64_t)bytes.n;
	buf_add(&spool->tail, bytes.at, bytes.n);
	if (!spool->shown || spool->size <= (int64_t)spool->shown)
		return bytes;
	if (spool->head.at)
		file_add(spool, bytes);
	else
		overflow(spool);
	if (spool->tail.n > 2 * spool->shown)
		buf_drop(&spool->tail, spool->tail.n - spool->shown);
	return bytes;
}

bool spool_withholds(const struct spool *spool, struct bytes text)
{
	OWNED(buf) struct buf end = {0};

	if (!text.n || !spool->unsure.n)
		return false;

	size_t before = spool->tail.n < text.n ? spool->tail.n : text.n - 1;

	if (before)
		buf_add(&end, spool->tail.at + spool->tail.n - before, before);
	buf_add(&end, spool->unsure.at, spool->unsure.n);
	return text_find(buf_bytes(&end), text);
}

struct bytes spool_recent(const struct spool *spool)
{
	return buf_bytes(&spool->tail);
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
	buf_printf(text, "%s[... %" PRId64 " bytes left out", head.n && head.at[head.n - 1] == '\n' ? "" : "\n",
	           spool->size - (int64_t)(head.n + tail.n));
	if (spool->filed && spool->filed < spool->size)
		buf_printf(text, "; only the first %" PRId64 " were kept", spool->filed);
	buf_puts(text, " ...]\n");
	text_repair(text, tail);
}

struct excerpt spool_take(struct spool *spool, struct arena *arena)
{
	OWNED(buf) struct buf text = {0};

	if (spool->head.at)
		abridge(spool, &text);
	else
		text_repair(&text, buf_bytes(&spool->tail));

	struct excerpt excerpt = {{arena_copy(arena, text.at, text.n), text.n},
	                          spool->size,
	                          spool->filed ? file_path(spool, arena) : NULL};

	reset(spool);
	return excerpt;
}

struct excerpt spool_take_raw(struct spool *spool, size_t n, struct arena *arena)
{
	struct excerpt excerpt = {{arena_copy(arena, spool->tail.at, n), n}, (int64_t)n};

	spool_drop(spool, n);
	return excerpt;
}

void spool_drop(struct spool *spool, size_t n)
{
	buf_drop(&spool->tail, n);
	spool->size -= (int64_t)n;
	if (!spool->size && spool->tail.room > MIB)
		reset(spool);
}
