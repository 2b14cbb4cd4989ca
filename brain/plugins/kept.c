#include "brain/plugins/kept.h"

/* An object keeps the order in which its members were added. */
static void put_last(json_t *kept, const char *id, json_t *taken)
{
	json_object_del(kept, id);
	json_object_set_new(kept, id, taken);
}

void kept_add(json_t *kept, const char *id, struct bytes text)
{
	size_t bytes = 0;

	put_last(kept, id, json_of_bytes(text));
	EACH_MEMBER (name, each, kept)
		bytes += json_string_length(each);
	while (json_object_size(kept) > KEPT_MAX_RESULTS || (bytes > KEPT_MAX_BYTES && json_object_size(kept) > 1)) {
		void *oldest = json_object_iter(kept);

		bytes -= json_string_length(json_object_iter_value(oldest));
		json_object_del(kept, json_object_iter_key(oldest));
	}
}

struct bytes kept_text(json_t *kept, const char *id)
{
	json_t *text = json_object_get(kept, id);

	if (text)
		put_last(kept, id, json_incref(text));
	return (struct bytes){json_string_value(text), json_string_length(text)};
}
