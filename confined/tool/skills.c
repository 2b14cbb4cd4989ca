#include "confined/tool/skills.h"

#include "common/text.h"
#include "confined/tool/documents.h"
#include "confined/tool/front_matter.h"
#include "confined/tool/shown.h"
#include "confined/tool/walk.h"
#include "rules/lists.h"

#define FRONT_MATTER_MAX (16 * KIB)
#define NAME_MAX_BYTES 64
#define DESCRIPTION_MAX_BYTES 1024
#define OPERANDS_MAX_BYTES 200
#define SKILLS_MAX 500

static const char *clipped(struct work *work, const char *text, size_t max)
{
	OWNED(buf) struct buf safe = {0};

	if (!text)
		return NULL;
	text_visible_line(&safe, (struct bytes){text, shown_cut(bytes_of(text), max)});
	return arena_text(work->arena, safe.at);
}

static void add_skill(struct work *work, const char *folder)
{
	struct document file =
	        document_load(work, folder, STRS("SKILL.md", "skill.md", "Skill.md", "SKILL.MD"), FRONT_MATTER_MAX);

	if (!file.text.n)
		return;

	const char *name =
	        clipped(work, front_matter_get(file.text.at, "name", work->arena) ?: path_name(folder), NAME_MAX_BYTES);

	FOR_EACH (nearer, work->skills)
		if (str_eq(nearer->name, name))
			return;
	*LIST_PUSH(work->arena, work->skills) = (struct named_prompt){
	        .name = name,
	        .description = clipped(work, front_matter_get(file.text.at, "description", work->arena),
	                               DESCRIPTION_MAX_BYTES),
	        .operands =
	                clipped(work, front_matter_get(file.text.at, "argument-hint", work->arena), OPERANDS_MAX_BYTES),
	        .path = clipped(work, work_shown(work, file.path), SIZE_MAX),
	};
}

/* Returns how many entries were past the limit. */
static size_t add_skills_of(struct work *work, const char *folder)
{
	struct strs places = STRS(".agents/skills", ".claude/skills");
	size_t unread = 0;

	FOR_EACH (place, places) {
		const char *skills = path_join(folder, *place, work->arena);
		struct folder_entries entries = {0};

		if (file_info(skills).kind == FILE_MISSING || !walk_list(skills, work->arena, &entries, IGNORED))
			continue;
		FOR_EACH (entry, entries) {
			if (work->skills.n < SKILLS_MAX)
				add_skill(work, path_join(skills, entry->name, work->arena));
			else
				unread++;
		}
	}
	return unread;
}

void skills_find(struct work *work, struct strs folders, size_t room, struct buf *index)
{
	size_t left_out = 0;

	FOR_EACH (folder, folders)
		left_out += add_skills_of(work, *folder);
	if (!str_empty(work->home))
		left_out += add_skills_of(work, work->home);
	if (work->skills.n)
		buf_puts(index, "Skills. When one fits the task, `read` its file first and follow it:\n");
	FOR_EACH (skill, work->skills) {
		size_t before = index->n;

		buf_printf(index, "- %s%s%s (%s)\n", skill->name, skill->description ? ": " : "",
		           skill->description ?: "", skill->path);
		if (index->n > room) {
			buf_truncate(index, before);
			left_out++;
		}
	}
	if (left_out)
		buf_printf(index, "[%zu more skills did not fit; `list` .agents/skills and .claude/skills for them]\n",
		           left_out);
}
