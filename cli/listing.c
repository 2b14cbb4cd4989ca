#include "cli/listing.h"

#include <inttypes.h>

#include "cli/report.h"
#include "cli/table.h"
#include "cli/terminal/layout.h"

#define TITLE_COLUMNS 50

void listing_of_sessions(struct buf *out, struct session_info_list sessions, const char *home,
                         const struct palette *palette)
{
	OWNED(arena) struct arena arena = {0};
	struct strs cells = {0}, headings = STRS("ID", "USED", "STATE", "TURNS", "TITLE", "WORKSPACE");

	headings.n -= !home;
	FOR_EACH (heading, headings)
		strs_add(&arena, &cells, *heading);
	FOR_EACH (session, sessions) {
		OWNED(buf) struct buf title = {0}, workspace = {0};

		layout_clip(&title, bytes_of(text_cell(&arena, session->title)), TITLE_COLUMNS);
		report_path(&workspace, session->workspace, home, "~");
		strs_add(&arena, &cells, text_cell(&arena, session->id));
		strs_add(&arena, &cells, text_age_cell(&arena, session->updated));
		strs_add(&arena, &cells, session->waiting ? "asking" : session->running ? "running" : "idle");
		strs_add(&arena, &cells, arena_format(&arena, "%" PRId64, session->turns));
		strs_add(&arena, &cells, arena_text(&arena, buf_text(&title)));
		if (home)
			strs_add(&arena, &cells, arena_text(&arena, buf_text(&workspace)));
	}
	text_table(out, cells, headings.n, palette);
}
