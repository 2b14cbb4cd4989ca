#include "proto/stored.h"

#include <sodium.h>

#define MARK "\xc1J" /* msgpack never uses the first of these as a type */
#define MARK_BYTES 2
#define HEAD_BYTES (MARK_BYTES + 8)

static uint32_t load32(const char *at)
{
	const unsigned char *byte = (const unsigned char *)at;

	return byte[0] | byte[1] << 8 | byte[2] << 16 | (uint32_t)byte[3] << 24;
}

static void store32(char *at, uint32_t value)
{
	for (int i = 0; i < 4; i++)
		at[i] = (char)(value >> 8 * i);
}

uint32_t frame_checksum(const char *at, size_t n)
{
	static const unsigned char key[crypto_shorthash_KEYBYTES];
	char hash[crypto_shorthash_BYTES];

	crypto_shorthash((unsigned char *)hash, (const unsigned char *)at, n, key);
	return load32(hash);
}

size_t frame_begin(struct buf *out)
{
	static const char head[HEAD_BYTES] = MARK;

	buf_add(out, head, sizeof(head));
	return out->n;
}

void frame_end(struct buf *out, size_t begun)
{
	store32(out->at + begun - 8, (uint32_t)(out->n - begun));
	store32(out->at + begun - 4, frame_checksum(out->at + begun, out->n - begun));
}

void frame_add(struct buf *out, struct message message)
{
	size_t begun = frame_begin(out);

	message_pack(message, out);
	frame_end(out, begun);
}

bool frame_next(struct bytes *rest, struct bytes *body)
{
	for (; rest->n >= HEAD_BYTES; rest->at++, rest->n--) {
		*body = (struct bytes){rest->at + HEAD_BYTES, load32(rest->at + MARK_BYTES)};
		if (memcmp(rest->at, MARK, MARK_BYTES) == 0 && body->n <= rest->n - HEAD_BYTES &&
		    frame_checksum(body->at, body->n) == load32(body->at - 4)) {
			*rest = (struct bytes){body->at + body->n, rest->n - HEAD_BYTES - body->n};
			return true;
		}
	}
	return false;
}

/* A crash leaves the start of a frame, and a power cut may leave zeros in place of the rest. */
static bool is_torn(struct bytes skipped)
{
	size_t written = skipped.n;

	while (written && !skipped.at[written - 1])
		written--;
	return written < HEAD_BYTES ||
	       (memcmp(skipped.at, MARK, MARK_BYTES) == 0 && load32(skipped.at + MARK_BYTES) > written - HEAD_BYTES);
}

bool frames_next(struct frames *frames, struct bytes *body)
{
	struct bytes skipped = frames->rest;
	bool found = frame_next(&frames->rest, body);

	if (found) {
		skipped.n = (size_t)(body->at - HEAD_BYTES - skipped.at);
		frames->end += (int64_t)(skipped.n + HEAD_BYTES + body->n);
		frames->gaps += skipped.n > 0;
	}
	frames->overwritten |= !is_torn(skipped);
	return found;
}
