/* From bytes to msgpack objects. msgpack-c allocates for whatever count an array or map announces,
 * so the limits are checked by walking the headers first. */
#include "proto/shape.h"

/* What follows each type byte from 0xc0 on: a big-endian count of `width` bytes, then `fixed` bytes,
 * then that many bytes, values, or pairs of values. */
static const struct {
	uint8_t width, fixed, values_each;
} formats[0x20] = {
        [0x04] = {1},       {2},       {4},                     /* bin */
        [0x07] = {1, 1},    {2, 1},    {4, 1},                  /* ext */
        [0x0a] = {0, 4},    {0, 8},                             /* float */
        [0x0c] = {0, 1},    {0, 2},    {0, 4}, {0, 8},          /* uint */
        [0x10] = {0, 1},    {0, 2},    {0, 4}, {0, 8},          /* int */
        [0x14] = {0, 2},    {0, 3},    {0, 5}, {0, 9}, {0, 17}, /* fixext */
        [0x19] = {1},       {2},       {4},                     /* str */
        [0x1c] = {2, 0, 1}, {4, 0, 1},                          /* array */
        [0x1e] = {2, 0, 2}, {4, 0, 2},                          /* map */
};

static bool skip(struct bytes *rest, uint64_t n)
{
	if (n > rest->n)
		return false;
	*rest = (struct bytes){rest->at + n, rest->n - n};
	return true;
}

/* Steps over one header and its payload, and tells how many values it contains. */
static bool skip_header(struct bytes *rest, uint64_t *values)
{
	const unsigned char *at = (const unsigned char *)rest->at;
	uint64_t count = 0;

	*values = 0;
	if (!skip(rest, 1))
		return false;
	if (*at < 0x80 || *at >= 0xe0)
		return true;
	if (*at >= 0xa0 && *at < 0xc0)
		return skip(rest, *at & 0x1f);
	if (*at < 0xa0) {
		*values = (uint64_t)(*at & 0x0f) * (*at < 0x90 ? 2 : 1);
		return true;
	}

	const __typeof__(formats[0]) *format = &formats[*at - 0xc0];

	if (!skip(rest, format->width))
		return false;
	for (int i = 1; i <= format->width; i++)
		count = count << 8 | at[i];
	*values = count * format->values_each;
	return format->values_each || skip(rest, format->fixed + count);
}

static bool within_limits(struct bytes *rest, int depth, uint64_t *total, struct err *err)
{
	uint64_t values;

	if (!skip_header(rest, &values))
		return err_set(err, ERR_INVALID, "the message is cut short");
	if ((*total += values) > WIRE_MAX_VALUES)
		return err_set(err, ERR_LIMIT, "a message holds at most %d values", WIRE_MAX_VALUES);
	if (values && depth == WIRE_MAX_DEPTH)
		return err_set(err, ERR_LIMIT, "a message nests at most %d deep", WIRE_MAX_DEPTH);
	while (values--)
		if (!within_limits(rest, depth + 1, total, err))
			return false;
	return true;
}

bool message_parse(const char *type, struct bytes packed, struct arena *arena, struct message *out, struct err *err)
{
	struct bytes rest = packed;
	uint64_t total = 0;

	if (!within_limits(&rest, 0, &total, err))
		return false;

	msgpack_object *object = arena_alloc(arena, sizeof(*object));

	if (msgpack_unpack(packed.at, packed.n, NULL, arena_zone(arena), object) != MSGPACK_UNPACK_SUCCESS)
		return err_set(err, ERR_INVALID, "the message is not one msgpack value");
	*out = (struct message){type, NULL, object};
	return true;
}
