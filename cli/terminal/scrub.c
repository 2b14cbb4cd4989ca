#include "cli/terminal/scrub.h"

#include "common/text.h"

static void spell_but_returns(struct buf *out, struct bytes text)
{
	for (const char *at; (at = memchr(text.at, '\r', text.n));) {
		text_visible(out, (struct bytes){text.at, (size_t)(at - text.at)});
		buf_puts(out, "\r");
		text = (struct bytes){at + 1, text.n - (size_t)(at + 1 - text.at)};
	}
	text_visible(out, text);
}

void scrub_feed(struct scrub *scrub, struct bytes bytes, struct buf *out)
{
	OWNED(buf) struct buf text = {0};

	buf_add(&text, scrub->partial, scrub->partial_length);

	char *kept = buf_reserve(&text, bytes.n);
	size_t n = 0;

	for (size_t i = 0; i < bytes.n; i++) {
		char byte = bytes.at[i];
		bool is_text = (scrub->state == ESCAPE_NONE && byte != '\033') || byte == '\n';

		scrub->state = escape_next(scrub->state, (unsigned char)byte);
		if (is_text && (byte != '\r' || scrub->keeps_returns))
			kept[n++] = byte;
	}
	buf_commit(&text, n);

	size_t whole = text_cut(buf_bytes(&text), text.n);

	scrub->partial_length = text.n - whole;
	memcpy(scrub->partial, text.at + whole, scrub->partial_length);
	spell_but_returns(out, (struct bytes){text.at, whole});
}

void scrub_finish(struct scrub *scrub, struct buf *out)
{
	text_visible(out, (struct bytes){scrub->partial, scrub->partial_length});
	*scrub = (struct scrub){.keeps_returns = scrub->keeps_returns};
}

void scrub_controls(struct buf *out, struct bytes text)
{
	OWNED(buf) struct buf valid = {0};

	text_repair(&valid, text);
	for (const char *at = buf_text(&valid); *at;) {
		unsigned char byte = (unsigned char)*at;
		bool c0 = (byte < ' ' && !(byte == '\r' && at[1] == '\n')) || byte == 0x7f;
		bool c1 = byte == 0xc2 && (unsigned char)at[1] < 0xa0;
		bool override = str_starts(at, "\xe2\x80") && (at[2] == '\xad' || at[2] == '\xae');
		size_t n = override ? 3 : c1 ? 2 : 1;

		if (c0 || c1 || override)
			text_visible(out, (struct bytes){at, n});
		else
			buf_add(out, at, n);
		at += n;
	}
}
