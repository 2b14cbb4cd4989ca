/* instructions: the AGENTS.md files that apply in the current folder, and an index of skills. */
#include <strings.h>

#include "common/os/file.h"
#include "common/os/paths.h"
#include "common/text.h"
#include "confined/tool/front_matter.h"
#include "confined/tool/shown.h"
#include "confined/tool/walk.h"
#include "rules/lists.h"

#define FRONT_MATTER_MAX (16 * KIB)
#define NAME_MAX_BYTES 64
#define DESCRIPTION_MAX_BYTES 1024
#define HEADING_BYTES 120 /* a document's heading and remark, its path aside */

struct document {
	const char *path;
	struct bytes text;
};

struct documents {
	struct document *at;
	size_t n;
};

struct index {
	struct buf text;
	struct strs names;
	size_t room, left_out;
};

/* From the current folder up to the repository's root. Outside a repository, only the first. */
static struct strs folders_upward(struct work *work)
{
	const char *top = repository_top(work->path, work->arena) ?: work->path;
	struct strs folders = {0};

	for (const char *folder = work->path; folder && path_within(folder, top);
	     folder = path_parent(folder, work->arena))
		strs_add(work->arena, &folders, folder);
	return folders;
}

/* With no sandbox, a repository's link must not hand the model a key. */
static bool may_follow(const struct work *work, const char *real)
{
	const char *dot = strrchr(real, '.');

	return !work->request->unwatched || (dot && strcasecmp(dot, ".md") == 0);
}

/* Reads a little over `max` bytes of the first of `names` that is a text, with LF line ends. */
static struct document load(struct work *work, const char *folder, struct strs names, size_t max)
{
	FOR_EACH (name, names) {
		OWNED(source) struct lines source = {NO_HANDLE};
		OWNED(buf) struct buf text = {0};
		const char *path = path_join(folder, *name, work->arena);
		const char *real =
		        file_info(path).kind == FILE_LINK ? path_resolve(NULL, path, work->arena, IGNORED) : path;

		if (!real || !may_follow(work, real) || file_info(real).kind != FILE_REGULAR ||
		    !source_open(&source, real, max, IGNORED) || source.encoding.charset == CHARSET_BINARY)
			continue;
		for (struct bytes line; text.n <= max && lines_next(&source, &line, IGNORED);) {
			text_repair(&text, shown_chomp(line));
			buf_puts(&text, line_is_whole(line) ? "\n" : "");
		}
		for (char *cr = text.at; cr && (cr = strchr(cr, '\r'));)
			*cr = '\n';
		while (text.n && strchr(" \t\n", buf_text(&text)[text.n - 1]))
			buf_truncate(&text, text.n - 1);

		size_t blank = strspn(buf_text(&text), "\n");

		return (struct document){path, bytes_of(arena_text(work->arena, buf_text(&text) + blank))};
	}
	return (struct document){0};
}

static void add_clipped(struct buf *out, const char *text, size_t max)
{
	text_visible(out, (struct bytes){text, text_cut(bytes_of(text), max)});
}

static void index_skill(struct work *work, struct index *index, const char *folder)
{
	struct document skill =
	        load(work, folder, STRS("SKILL.md", "skill.md", "Skill.md", "SKILL.MD"), FRONT_MATTER_MAX);

	if (!skill.text.n)
		return;

	const char *name = front_matter_get(skill.text.at, "name", work->arena);
	const char *description = front_matter_get(skill.text.at, "description", work->arena);
	size_t before = index->text.n;

	name = name ? name : strrchr(folder, '/') + 1;
	if (strs_has(index->names, name))
		return;
	strs_add(work->arena, &index->names, name);
	buf_puts(&index->text, "- ");
	add_clipped(&index->text, name, NAME_MAX_BYTES);
	buf_puts(&index->text, description ? ": " : "");
	add_clipped(&index->text, description ? description : "", DESCRIPTION_MAX_BYTES);
	buf_puts(&index->text, " (");
	text_visible_line(&index->text, bytes_of(work_shown(work, skill.path)));
	buf_puts(&index->text, ")\n");
	if (index->text.n > index->room) {
		buf_truncate(&index->text, before);
		index->left_out++;
	}
}

static void index_folder(struct work *work, struct index *index, const char *folder)
{
	const char *skills = path_join(folder, ".agents/skills", work->arena);
	struct folder_entries entries = {0};

	if (file_info(skills).kind == FILE_MISSING || !walk_list(skills, work->arena, &entries, IGNORED))
		return;
	FOR_EACH (entry, entries) {
		if (index->left_out)
			index->left_out++;
		else
			index_skill(work, index, arena_format(work->arena, "%s/%s", skills, entry->name));
	}
}

/* The most that each document may take: short ones leave their share to the long. */
static size_t fair_share(struct documents documents, size_t room)
{
	size_t share = 0;

	for (size_t before = SIZE_MAX; share != before;) {
		size_t left = room, longer = 0;

		FOR_EACH (document, documents) {
			left -= document->text.n <= share ? document->text.n : 0;
			longer += document->text.n > share;
		}
		before = share;
		share = longer ? left / longer : share;
	}
	return share;
}

static void add_documents(struct work *work, struct strs folders, size_t room)
{
	struct documents documents = {0};

	for (size_t i = folders.n; i--;) {
		struct document document =
		        load(work, folders.at[i], STRS("AGENTS.md", "agents.md", "Agents.md", "AGENTS.MD"), work->room);
		size_t framing = document.text.n ? HEADING_BYTES + strlen(document.path) : 0;

		if (document.text.n)
			*LIST_PUSH(work->arena, documents) = document;
		room -= framing < room ? framing : room;
	}

	size_t share = fair_share(documents, room);

	FOR_EACH (document, documents) {
		size_t n = shown_cut(document->text, share);

		buf_puts(&work->text, work->text.n ? "\nInstructions from " : "Instructions from ");
		text_visible_line(&work->text, bytes_of(work_shown(work, document->path)));
		buf_printf(&work->text, ":\n\n%.*s\n", (int)n, document->text.at);
		if (n < document->text.n)
			work_remark(work, "this is only the start; `read` the file for the rest");
	}
}

bool tool_instructions(struct work *work, UNUSED struct err *err)
{
	struct strs folders = folders_upward(work);
	struct index index = {.room = work->room / 2};

	/* Of two skills with one name, the nearer counts. */
	FOR_EACH (folder, folders)
		index_folder(work, &index, *folder);
	if (!str_empty(work->home))
		index_folder(work, &index, work->home);
	add_documents(work, folders, work->room - index.text.n);
	if (index.text.n)
		buf_printf(&work->text, "%sSkills. When one fits the task, `read` its file first and follow it:\n%s",
		           work->text.n ? "\n" : "", index.text.at);
	if (index.left_out)
		work_remark(work, "%zu more skills did not fit; `list` the folders .agents/skills for them",
		            index.left_out);
	buf_release(&index.text);
	return true;
}
