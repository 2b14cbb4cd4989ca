#include "proto/turns.h"

bool images_fit(struct image_list images, struct err *err)
{
	size_t bytes = 0;

	FOR_EACH (image, images)
		bytes += image->data.n;
	return (images.n <= TURN_MAX_IMAGES && bytes <= TURN_MAX_IMAGE_BYTES) ||
	       err_set(err, ERR_LIMIT, "a prompt takes up to %d images, of 7.5 MiB in all; send fewer or smaller ones",
	               TURN_MAX_IMAGES);
}

void bill_add(struct bill *bill, const struct usage *usage)
{
	if (!usage->priced || usage->cost < 0) {
		bill->unpriced_replies++;
		return;
	}
	bill->priced_replies++;
	if (__builtin_add_overflow(bill->cost, usage->cost, &bill->cost))
		bill->cost = INT64_MAX;
}
