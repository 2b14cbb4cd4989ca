/* What files have in common on every system. */
#include "common/os/file.h"

#include <inttypes.h>

/* The size is only a hint: a file may grow, and those in /proc claim to be empty. */
bool handle_read_all(os_handle file, int64_t expected, int64_t max, struct buf *out, struct err *err)
{
	for (int64_t total = 0; expected <= max && total <= max;) {
		size_t room = (size_t)(expected > total ? expected - total + 4 * KIB : 4 * KIB);
		int64_t n = handle_read(file, buf_reserve(out, room), room, err);

		buf_commit(out, n > 0 ? (size_t)n : 0);
		if (n <= 0)
			return n == 0;
		total += n;
	}
	return err_set(err, ERR_LIMIT, "larger than the limit of %" PRId64 " bytes", max);
}
