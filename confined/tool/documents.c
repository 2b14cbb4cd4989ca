#include "confined/tool/documents.h"

#include "common/os/file.h"
#include "common/os/paths.h"
#include "confined/tool/shown.h"
#include "rules/lists.h"
#include "rules/prose.h"

#define HEADING_BYTES 120 /* a document's heading and remark, its path aside */
#define IMPORTS_MAX 32    /* of one CLAUDE.md, at any depth */

struct importing {
	struct documents *documents;
	const char *top;
	size_t count;
};

static bool is_markdown(const char *path)
{
	return glob_matches("*.md", path);
}

struct document document_load(struct work *work, const char *folder, struct strs names, size_t max)
{
	FOR_EACH (name, names) {
		OWNED(source) struct lines source = {NO_HANDLE};
		OWNED(buf) struct buf text = {0};
		const char *path = path_join(folder, *name, work->arena);
		const char *real =
		        file_info(path).kind == FILE_MISSING ? NULL : path_resolve(NULL, path, work->arena, IGNORED);

		/* With no sandbox, a repository's link must not hand the model a key. */
		if (!real || (work->request->unwatched && !is_markdown(real)) || file_info(real).kind != FILE_REGULAR ||
		    !source_open(&source, real, max, IGNORED) || source.encoding.charset == CHARSET_BINARY)
			continue;
		for (struct bytes line; text.n <= max && lines_next(&source, &line, IGNORED);)
			text_repair(&text, line);
		return (struct document){path, real, bytes_of(prose_of(buf_bytes(&text), work->arena))};
	}
	return (struct document){0};
}

static bool is_new(struct documents *documents, const char *real)
{
	if (!real || strs_has(documents->seen, real))
		return false;
	strs_add(documents->work->arena, &documents->seen, real);
	return true;
}

static void add(struct documents *documents, struct document document)
{
	if (document.text.n)
		*LIST_PUSH(documents->work->arena, *documents) = document;
}

/* The Markdown file of the repository that a line names, if it is `@path` and no more. */
static const char *imported_by(struct importing *importing, const char *folder, struct bytes line)
{
	struct arena *arena = importing->documents->work->arena;

	if (*line.at != '@' || importing->count >= IMPORTS_MAX)
		return NULL;

	struct strs words = strs_split(arena_copy(arena, line.at + 1, line.n - 1), " \t\n", arena);
	const char *real = words.n == 1 ? path_resolve(folder, words.at[0], arena, IGNORED) : NULL;

	if (!real || !path_within(real, importing->top) || !is_markdown(real) || file_info(real).kind != FILE_REGULAR)
		return NULL;
	importing->count++;
	return real;
}

static void add_with_imports(struct importing *importing, struct document document)
{
	struct work *work = importing->documents->work;
	const char *folder = path_parent(document.real, work->arena);
	OWNED(buf) struct buf kept = {0};
	struct strs imports = {0};
	bool in_code = false;

	for (const char *at = document.text.at; *at;) {
		struct bytes line = {at, strcspn(at, "\n")};

		line.n += at[line.n] == '\n';
		in_code ^= str_starts(at, "```") || str_starts(at, "~~~");
		at += line.n;

		const char *import = in_code ? NULL : imported_by(importing, folder, line);

		if (import)
			strs_add(work->arena, &imports, import);
		else
			buf_add(&kept, line.at, line.n);
	}
	document.text = bytes_of(prose_of(buf_bytes(&kept), work->arena));
	add(importing->documents, document);
	FOR_EACH (import, imports) {
		document = document_load(work, path_parent(*import, work->arena), STRS(path_name(*import)), work->room);
		if (is_new(importing->documents, document.real))
			add_with_imports(importing, document);
	}
}

void documents_add_folder(struct documents *documents, const char *folder, struct strs names, const char *top)
{
	struct work *work = documents->work;
	struct document document = document_load(work, folder, names, work->room);

	if (document.path) {
		if (is_new(documents, document.real))
			add(documents, document);
		return;
	}
	document = document_load(work, folder, STRS("CLAUDE.md", ".claude/CLAUDE.md"), work->room);
	if (is_new(documents, document.real))
		add_with_imports(&(struct importing){documents, top}, document);
}

/* The most that each document may take: short ones leave their share to the long. */
static size_t fair_share(const struct documents *documents, size_t room)
{
	size_t share = 0;

	for (size_t before = SIZE_MAX; share != before;) {
		size_t left = room, longer = 0;

		FOR_EACH (document, *documents) {
			left -= document->text.n <= share ? document->text.n : 0;
			longer += document->text.n > share;
		}
		before = share;
		share = longer ? left / longer : share;
	}
	return share;
}

void documents_fit(struct documents *documents, size_t room)
{
	for (size_t i = 0; i < documents->n; i++) {
		size_t framing = HEADING_BYTES + strlen(documents->at[i].heading ?: documents->at[i].path);

		if (framing > room)
			documents->n = i;
		else
			room -= framing;
	}

	size_t share = fair_share(documents, room);

	FOR_EACH (document, *documents) {
		size_t n = shown_cut(document->text, share);

		if (n < document->text.n)
			document->text = bytes_of(
			        arena_format(documents->work->arena, "%.*s\n[this is only the start; %s]", (int)n,
			                     document->text.at, document->if_cut ?: "`read` the file for the rest"));
	}
}
