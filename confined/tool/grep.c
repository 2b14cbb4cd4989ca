/* grep: path:line:text for each line that matches, and path-line-text for those around it. */
#include <inttypes.h>

#include "common/text.h"
#include "confined/tool/shown.h"
#include "confined/tool/spelling.h"
#include "confined/tool/walk.h"

#define LONGEST_LINE (16 * MIB) /* a longer one is searched in pieces */
#define SHOWN_BEFORE 80
#define SHOWN_AFTER 300
#define CONTEXT_MAX 200
#define CLOCK_EVERY 256 /* lines */

struct search {
	struct pattern *pattern;
	size_t matches, too_hard;
	bool full, saw_notebook;
	struct err *err; /* why the last unreadable file was */

	size_t context;
	struct buf before[CONTEXT_MAX]; /* the starts of the last lines, each at its number modulo `context` */
};

/* Of one file. */
struct place {
	const char *path;
	int64_t line, last_shown, last_match;
};

static void search_release(struct search *search)
{
	pattern_release(&search->pattern);
	for (size_t i = 0; i < search->context; i++)
		buf_release(&search->before[i]);
}

static void add_excerpt(struct buf *out, struct bytes line, size_t match)
{
	size_t from = line.n > SHOWN_AFTER && match > SHOWN_BEFORE ? shown_start(line, match - SHOWN_BEFORE) : 0;
	size_t to = shown_cut(line, match + SHOWN_AFTER);

	buf_puts(out, from ? "..." : "");
	text_repair(out, (struct bytes){line.at + from, to - from});
	buf_puts(out, to < line.n ? "...\n" : "\n");
}

static void add_line(struct work *work, const char *path, int64_t number, char sign, struct bytes line, size_t match)
{
	text_visible_line(&work->text, bytes_of(work_shown(work, path)));
	buf_printf(&work->text, "%c%" PRId64 "%c", sign, number, sign);
	add_excerpt(&work->text, line, match);
}

/* The lines before a match that have not been shown, up to `count`. */
static void add_lead(struct walk *walk, const struct place *place, int64_t count)
{
	struct search *search = walk->arg;
	int64_t from = place->line - count > place->last_shown ? place->line - count : place->last_shown + 1;

	if (search->context && search->matches && (!place->last_shown || from > place->last_shown + 1))
		buf_puts(&walk->work->text, "--\n");
	for (; search->context && from < place->line; from++)
		add_line(walk->work, place->path, from, '-', buf_bytes(&search->before[(size_t)from % search->context]),
		         0);
}

/* Takes back what was added, if that does not fit. */
static bool fits(struct walk *walk, size_t before)
{
	struct search *search = walk->arg;

	if (walk->work->text.n <= walk->work->room || !before)
		return true;
	buf_truncate(&walk->work->text, before);
	walk->stopped = search->full = true;
	return false;
}

/* The first match is shown even if not all before it can be. */
static void report(struct walk *walk, struct place *place, struct bytes line, size_t match)
{
	struct search *search = walk->arg;
	struct work *work = walk->work;
	size_t before = work->text.n, lead = search->context;

	do {
		buf_truncate(&work->text, before);
		add_lead(walk, place, (int64_t)lead);
		add_line(work, place->path, place->line, ':', line, match);
	} while (!before && work->text.n > work->room && lead--);
	search->matches += fits(walk, before);
	place->last_shown = place->last_match = place->line;
}

static void pass_over(struct walk *walk, struct place *place, struct bytes line)
{
	struct search *search = walk->arg;
	struct buf *kept = &search->before[(size_t)place->line % search->context];
	size_t before = walk->work->text.n;

	buf_truncate(kept, 0);
	buf_add(kept, line.at, line.n < 2 * (size_t)SHOWN_AFTER ? line.n : 2 * (size_t)SHOWN_AFTER);
	if (!place->last_match || place->line - place->last_match > (int64_t)search->context)
		return;
	add_line(walk->work, place->path, place->line, '-', line, 0);
	fits(walk, before);
	place->last_shown = place->line;
}

static void search_lines(struct walk *walk, const char *path, struct lines *lines)
{
	struct search *search = walk->arg;
	struct place place = {path, 1};
	bool begins = true;

	for (struct bytes line; !walk->stopped && lines_next(lines, &line, search->err);
	     place.line += begins = line_is_whole(line)) {
		size_t start;
		enum match match = pattern_match(search->pattern, shown_chomp(line), &start);

		if (match == MATCH_FOUND)
			report(walk, &place, shown_chomp(line), start);
		else if (search->context && begins)
			pass_over(walk, &place, shown_chomp(line));
		search->too_hard += match == MATCH_TOO_HARD;
		if (match == MATCH_TOO_HARD || place.line % CLOCK_EVERY == 0 || line.n > KIB)
			walk_goes_on(walk);
	}
	walk->unreadable += lines->failed;
	search->saw_notebook |= source_is_notebook(lines);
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

static void remark_no_match(struct walk *walk, const char *regex)
{
	struct search *search = walk->arg;

	work_remark(walk->work, "no matches%s%s",
	            strchr(regex, '\n') || strstr(regex, "\\n") ? "; each line is searched alone, without its end" : "",
	            search->saw_notebook ? "; a notebook is searched as its cells, not as JSON" : "");
	walk_remark_ignored(walk);
}

bool tool_grep(struct work *work, struct err *err)
{
	const struct tool *request = work->request;

	if (str_empty(request->pattern))
		return err_set(err, ERR_INVALID, "`pattern` is missing");
	if (request->context < 0 || request->context > CONTEXT_MAX)
		return err_set(err, ERR_INVALID, "`context` is from 0 to %d lines; `read` shows more", CONTEXT_MAX);
	spelling_find(work);

	OWNED(search)
	struct search search = {pattern_regex(request->pattern, request->ignore_case, err), .err = err,
	                        .context = (size_t)request->context};
	OWNED(walk) struct walk walk = {work, search_file, &search};
	bool one_file = file_info(work->path).kind != FILE_FOLDER;

	if (!search.pattern)
		return err_set(err, ERR_INVALID,
		               "`pattern` is not a regular expression: %s; put \\ before ( [ { * + ? to match them",
		               err->text);
	if ((one_file && !work_expect_file(work, err)) || !walk_run(&walk, err) || (one_file && walk.unreadable))
		return false;
	if (search.full)
		work_remark(work, "these are the first %zu matches; narrow `pattern` or `path`%s for the rest",
		            search.matches, search.context ? ", or lower `context`," : "");
	else if (!search.matches)
		remark_no_match(&walk, request->pattern);
	if (search.too_hard)
		work_remark(work, "`pattern` backtracks too much: %zu lines were not decided", search.too_hard);
	walk_remark(&walk);
	return true;
}
