/* The tool `more_output`: pages of a plug-in's long result, which is not asked for again. */
#include <inttypes.h>
#include <math.h>

#include "brain/plugins/kept.h"
#include "brain/plugins/plugins.h"
#include "brain/tools/catalogue.h"
#include "common/text.h"

#define MIN_PAGE_BYTES 256
#define LEAD_BYTES 200 /* shown before what was found */

size_t use_page_bytes(const struct use *use)
{
	const struct scope *scope = use->scope;
	int64_t max = scope->settings.output_shown;

	return (size_t)fmax(MIN_PAGE_BYTES, fmin((double)max, (double)(scope->page_bytes ?: max)));
}

/* A page ends with a line, unless that would leave much of it empty. */
static void show_page(struct use *use, const char *id, struct bytes text, size_t from)
{
	size_t n = text_cut((struct bytes){text.at + from, text.n - from}, use_page_bytes(use));

	for (size_t end = n; from + n < text.n && end > n * 3 / 4; end--)
		if (text.at[from + end - 1] == '\n') {
			n = end;
			break;
		}
	buf_add(&use->text, text.at + from, n);
	if (from + n < text.n)
		use_remark(use,
		           "bytes %zu to %zu of %zu. For the rest, call `" MORE_OUTPUT
		           "` with id \"%s\" and offset %zu",
		           from, from + n, text.n, id, from + n);
	else
		use_remark(use, "bytes %zu to %zu, the end", from, text.n);
}

/* The ID follows from the text, so that a model that repeats a call is seen to get the same result. */
void use_show_paged(struct use *use, struct bytes text)
{
	if (text.n <= use_page_bytes(use)) {
		buf_add(&use->text, text.at, text.n);
		return;
	}

	const char *id = arena_format(&use->arena, "r%010" PRIx64, hash_more(0, text) >> 24);

	kept_add(plugins_kept(use->scope->session->plugins), id, text);
	show_page(use, id, text, 0);
}

void more_output_start(struct use *use)
{
	const char *id = member_bytes(use->arguments, "id").at;
	struct bytes text = kept_text(plugins_kept(use->scope->session->plugins), id),
	             wanted = member_bytes(use->arguments, "find");
	int64_t offset = use_number(use, "offset");

	if (!text.n) {
		use_fail(use,
		         "No result with this id is kept. Only the latest are, and only while the session is open.");
		return;
	}
	if (offset >= (int64_t)text.n) {
		use_fail(use, "The result has only %zu bytes.", text.n);
		return;
	}

	size_t from = (size_t)(offset >= 0 ? offset : -offset < (int64_t)text.n ? (int64_t)text.n + offset : 0);
	const char *found =
	        wanted.n ? text_find((struct bytes){text.at + from, text.n - from}, wanted) : text.at + from;

	if (found) {
		size_t at = (size_t)(found - text.at), lead = use_page_bytes(use) > 4 * LEAD_BYTES ? LEAD_BYTES : 0;

		show_page(use, id, text, text_cut(text, at > from + lead ? at - lead : from));
	} else {
		use_remark(use, "that text does not occur from byte %zu on", from);
	}
	use_finish(use, false);
}
