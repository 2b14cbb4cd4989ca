/* A terminal's output gives the same text however it is split, with no escape or return left in it. */
#include "common/plain.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(buf) struct buf whole = {0}, pieces = {0}, again = {0};
	OWNED(plain) struct plain plain = {0};

	plain_text((struct bytes){(const char *)data, size}, &whole);
	for (size_t at = 0; at < size; at++) {
		plain_add(&plain, (struct bytes){(const char *)data + at, 1}, &pieces);
		if (plain.line.n > PLAIN_LINE_MAX || plain.cursor > plain.line.n)
			die("the line is out of bounds");
	}
	plain_flush(&plain, &pieces);
	plain_text(buf_bytes(&whole), &again);
	if (size <= PLAIN_LINE_MAX && !bytes_eq(buf_bytes(&whole), buf_bytes(&pieces)))
		die("the split made a difference");
	if (!bytes_eq(buf_bytes(&whole), buf_bytes(&again)))
		die("something that acts was left");
	return 0;
}
