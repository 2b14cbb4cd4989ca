/* grep: path:line:text for each line that matches. */
#include <inttypes.h>

#include "common/text.h"
#include "confined/tool/shown.h"
#include "confined/tool/walk.h"

#define LONGEST_LINE (16 * MIB) /* a longer one is searched in pieces */
#define SHOWN_BEFORE 80
#define SHOWN_AFTER 300
#define CLOCK_EVERY 256 /* lines */

struct search {
	struct pattern *pattern;
	size_t matches, too_hard;
	bool full;
	struct err *err; /* why the last unreadable file was */
};

static void add_excerpt(struct buf *out, struct bytes line, size_t match)
{
	size_t from = line.n > SHOWN_AFTER && match > SHOWN_BEFORE ? shown_start(line, match - SHOWN_BEFORE) : 0;
	size_t to = shown_cut(line, match + SHOWN_AFTER);

	buf_puts(out, from ? "..." : "");
	text_repair(out, (struct bytes){line.at + from, to - from});
	buf_puts(out, to < line.n ? "...\n" : "\n");
}

static void report(struct walk *walk, const char *path, int64_t number, struct bytes line, size_t match)
{
	struct search *search = walk->arg;
	struct buf *out = &walk->work->text;
	size_t before = out->n;

	text_visible_line(out, bytes_of(work_shown(walk->work, path)));
	buf_printf(out, ":%" PRId64 ":", number);
	add_excerpt(out, line, match);
	if (out->n > walk->work->room && before) {
		buf_truncate(out, before);
		walk->stopped = search->full = true;
	} else {
		search->matches++;
	}
}

static void search_lines(struct walk *walk, const char *path, struct lines *lines)
{
	struct search *search = walk->arg;
	int64_t number = 1;

	for (struct bytes line; !walk->stopped && lines_next(lines, &line, search->err);
	     number += line_is_whole(line)) {
		size_t start;
		enum match match = pattern_match(search->pattern, shown_chomp(line), &start);

		if (match == MATCH_FOUND)
			report(walk, path, number, shown_chomp(line), start);
		search->too_hard += match == MATCH_TOO_HARD;
		if (match == MATCH_TOO_HARD || number % CLOCK_EVERY == 0 || line.n > KIB)
			walk_goes_on(walk);
	}
	walk->unreadable += lines->failed;
}

static void search_file(struct walk *walk, const char *path, enum file_kind kind)
{
	OWNED(source) struct lines source = {NO_HANDLE};
	struct search *search = walk->arg;

	if (kind != FILE_REGULAR)
		return;
	if (!source_open(&source, path, LONGEST_LINE, search->err))
		walk->unreadable++;
	else if (source.encoding.charset != CHARSET_BINARY || str_eq(path, walk->work->path))
		search_lines(walk, path, &source);
}

bool tool_grep(struct work *work, struct err *err)
{
	const char *regex = work->request->pattern;

	if (str_empty(regex))
		return err_set(err, ERR_INVALID, "`pattern` is missing");

	OWNED(pattern) struct pattern *pattern = pattern_regex(regex, err);
	struct search search = {pattern, .err = err};
	struct walk walk = {work, search_file, &search};
	bool one_file = file_info(work->path).kind != FILE_FOLDER;

	if (!pattern)
		return err_set(err, ERR_INVALID,
		               "`pattern` is not a regular expression: %s; put \\ before ( [ { * + ? to match them",
		               err->text);
	if ((one_file && !work_expect_file(work, err)) || !walk_run(&walk, err) || (one_file && walk.unreadable))
		return false;
	if (search.full)
		work_remark(work, "these are the first %zu matches; narrow `pattern` or `path` for the rest",
		            search.matches);
	else if (!search.matches)
		work_remark(work, "no matches%s",
		            strchr(regex, '\n') || strstr(regex, "\\n")
		                    ? "; each line is searched alone, without its end"
		                    : "");
	if (search.too_hard)
		work_remark(work, "`pattern` backtracks too much: %zu lines were not decided", search.too_hard);
	walk_remark(&walk);
	return true;
}
