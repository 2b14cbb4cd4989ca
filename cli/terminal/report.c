#include "cli/terminal/report.h"

#include <inttypes.h>

#include "cli/terminal/print.h"
#include "cli/terminal/table.h"
#include "common/os/paths.h"
#include "common/text.h"

#define LARGE_JOURNAL (256 * MIB)

const char *report_banner(const struct session_info *session, struct arena *arena)
{
	return arena_format(arena, "%s%s%stier %s, %s%s", session->remote ? "on " : "", session->remote ?: "",
	                    session->remote ? ": " : "", text_cell(arena, session->tier),
	                    session->isolated ? "isolated; files, commands and the network are brokered"
	                                      : "NOT isolated; commands are brokered, but run with all your rights",
	                    session->read_only ? "; read-only" : "");
}

void report_counts(struct buf *out, const struct changes *changes)
{
	const struct {
		int64_t count;
		const char *verb;
	} parts[] = {{changes->added, "added"}, {changes->changed, "changed"}, {changes->removed, "removed"}};
	bool first = true;

	for (size_t i = 0; i < countof(parts); i++) {
		if (!parts[i].count)
			continue;
		if (first)
			buf_printf(out, "%" PRId64 " file%s %s", parts[i].count, parts[i].count == 1 ? "" : "s",
			           parts[i].verb);
		else
			buf_printf(out, ", %" PRId64 " %s", parts[i].count, parts[i].verb);
		first = false;
	}
	if (!first && changes->summed)
		buf_puts(out, " (counted per step)");
}

void report_changes(struct buf *out, const struct changes *changes, const char *undo)
{
	size_t before = out->n;

	report_counts(out, changes);
	if (out->n == before) {
		buf_puts(out, changes->lossy ? "files changed that cannot be taken back" : "");
		return;
	}
	buf_printf(out, "; `%s` takes back %s", undo,
	           changes->lossy ? "what could be saved, which is not all" : "all of it");
	if (changes->journal_bytes >= LARGE_JOURNAL) {
		buf_puts(out, "; the journal holds ");
		text_size(out, changes->journal_bytes);
		buf_puts(out, ", which `waldo history purge` frees");
	}
}

void report_held_space(const struct changes *changes, const char *remote, const char *folder)
{
	OWNED(buf) struct buf text = {0};

	if (!changes->held_bytes)
		return;
	text_held_space(&text, changes->held_bytes, changes->step, remote, folder);
	complain("%s", text.at);
}

/* NULL if only a person can grant it. */
static const char *granting_flag(const struct cap *cap)
{
	static const char *const flags[] = {
	        [CAP_READ] = "--allow-read",
	        [CAP_WRITE] = "--allow-write",
	        [CAP_HOST] = "--allow-host",
	        [CAP_SOCKET] = "--allow-socket",
	        [CAP_SECRET] = "--allow-secret",
	        [CAP_SIGNAL] = "--allow-signal",
	        [CAP_UNCONFINED] = "--allow-unconfined",
	};

	return cap->level <= LEVEL_B && (size_t)cap->kind < countof(flags) ? flags[cap->kind] : NULL;
}

static void add_flags(struct buf *out, struct cap_list caps)
{
	OWNED(arena) struct arena arena = {0};
	struct strs seen = {0};

	FOR_EACH (cap, caps) {
		OWNED(buf) struct buf flag = {0};

		if (!granting_flag(cap))
			continue;
		buf_printf(&flag, " %s", granting_flag(cap));
		if (cap->kind != CAP_UNCONFINED && cap->target) {
			buf_puts(&flag, " ");
			text_argument(&flag, cap->target, "NAME");
		}
		if (strs_has(seen, flag.at))
			continue;
		buf_printf(out, "%s%s", seen.n ? "" : "\n  to allow it, run again with:", flag.at);
		strs_add(&arena, &seen, arena_text(&arena, flag.at));
	}
}

void report_unasked(struct buf *out, const struct turn_ended *ended)
{
	struct cap_list caps = ended->unasked;

	buf_puts(out, ended->unanswered.n
	                      ? "nobody answered in time, so this was left undone, or ran without what it needed:"
	                      : "a request was denied, since there is no terminal to ask on");
	FOR_EACH (line, ended->unanswered) {
		buf_puts(out, "\n    ");
		text_visible_line(out, bytes_of(*line));
	}
	add_flags(out, caps);
	FOR_EACH (cap, caps) {
		if (granting_flag(cap))
			continue;
		buf_printf(out, "\n  no flag grants %s%s", cap_kind_name(cap->kind), str_empty(cap->target) ? "" : " ");
		text_visible_line(out, bytes_of(cap->target));
		buf_printf(out, ": %s at a terminal, or use --ask and `waldo approve`",
		           cap->level == LEVEL_C ? "give the PIN" : "answer");
	}
}

bool report_has_unasked(const struct turn_ended *ended)
{
	return ended->unasked.n || ended->unanswered.n;
}

const char *report_shell_line(struct strs argv)
{
	return argv.n == 3 && strs_has(STRS("bash", "sh"), argv.at[0]) && str_eq(argv.at[1], "-c") ? argv.at[2] : NULL;
}

void report_path(struct buf *out, const char *path, const char *folder, const char *alias)
{
	if (path && folder && path_within(path, folder) && !str_eq(folder, "/")) {
		path += strlen(folder);
		buf_puts(out, alias);
		if (!*alias)
			path = *path ? path + 1 : ".";
	}
	text_visible_line(out, bytes_of(path));
}

void report_place(struct buf *out, const char *remote, const char *workspace, const char *home)
{
	text_visible_line(out, bytes_of(remote));
	buf_puts(out, remote ? ":" : "");
	report_path(out, workspace, remote ? NULL : home, "~");
}

const char *report_short_path(const char *path, const char *home, struct arena *arena)
{
	OWNED(buf) struct buf text = {0};

	report_path(&text, path, home, "~");
	return arena_text(arena, buf_text(&text));
}

const char *report_resumption(const char *id, const char *remote, struct arena *arena)
{
	OWNED(buf) struct buf words = {0};

	buf_puts(&words, id);
	text_place_flags(&words, remote, NULL);
	return arena_text(arena, words.at);
}
