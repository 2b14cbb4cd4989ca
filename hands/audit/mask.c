#include "hands/audit/mask.h"

#include "common/os/file.h"
#include "common/text.h"
#include "hands/audit/dotenv.h"

#define MIN_LINE_LENGTH 16 /* of one line in a longer secret */
#define CLOCK_GRAIN_MS 50  /* a file as young as this may change again with the same time */

/* A workspace's files are the model's to fill. */
#define DOTENV_MAX_FILES 64
#define DOTENV_MAX_SECRETS (256 * KIB)

/* A .env file, or a workspace with the .env files in it, as last seen. */
struct source {
	struct source *next, *files;
	char *path;
	struct file_info seen;
};

struct mask {
	struct matcher *values;
	struct matcher *own; /* those of them that no workspace gave */
	struct source *workspaces;
	size_t dotenv_bytes;
};

struct mask *mask_new(void)
{
	struct mask *mask = xalloc(sizeof(*mask));

	mask->values = matcher_new();
	mask->own = matcher_new();
	return mask;
}

static void sources_free(struct source *source)
{
	for (struct source *next; source; source = next) {
		next = source->next;
		sources_free(source->files);
		free(source->path);
		free(source);
	}
}

void mask_free(struct mask *mask)
{
	if (!mask)
		return;
	matcher_free(mask->values);
	matcher_free(mask->own);
	sources_free(mask->workspaces);
	free(mask);
}

/* A secret of several lines is seldom shown in one piece: tools number, indent or pick lines. And the file tools
 * repair one that is not UTF-8. */
static void add_with_lines(struct matcher *matcher, const char *value)
{
	OWNED(buf) struct buf shown = {0};

	matcher_add(matcher, bytes_of(value));
	if (!text_valid(bytes_of(value))) {
		text_repair(&shown, bytes_of(value));
		matcher_add(matcher, buf_bytes(&shown));
	}
	if (!value || !strpbrk(value, "\r\n"))
		return;
	for (size_t n, lines = 0; *(value += strspn(value, "\r\n\t ")); value += n, lines++) {
		n = strcspn(value, "\r\n");

		bool alone = !lines && !value[n + strspn(value + n, "\r\n\t ")];

		if ((alone || n >= MIN_LINE_LENGTH) && !str_starts(value, "-----"))
			matcher_add(matcher, (struct bytes){value, n});
	}
}

void mask_add(struct mask *mask, const char *value)
{
	add_with_lines(mask->values, value);
	add_with_lines(mask->own, value);
}

static struct source *source_named(struct source **list, const char *path)
{
	while (*list && !str_eq((*list)->path, path))
		list = &(*list)->next;
	if (!*list) {
		*list = xalloc(sizeof(**list));
		(*list)->path = xstrdup(path);
	}
	return *list;
}

static size_t count_files(const struct source *folder)
{
	size_t count = 0;

	for (const struct source *file = folder->files; file; file = file->next)
		count++;
	return count;
}

static bool source_changed(struct source *source)
{
	struct file_info now = file_info(source->path), before = source->seen;
	bool settled = now.kind != FILE_LINK && llabs(clock_unix_ms() - now.modified_ms) > CLOCK_GRAIN_MS;

	source->seen = settled ? now : (struct file_info){FILE_MISSING};
	return now.kind != FILE_MISSING &&
	       (now.kind != before.kind || now.size != before.size || now.modified_ms != before.modified_ms);
}

static void add_file(struct mask *mask, const char *path)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf text = {0};
	struct err unreadable;

	if (!file_read(path, DOTENV_MAX_BYTES, &text, &unreadable))
		return;

	struct strs secrets = dotenv_secrets(buf_bytes(&text), &arena);

	FOR_EACH (secret, secrets) {
		size_t before = matcher_size(mask->values);

		if (mask->dotenv_bytes + strlen(*secret) <= DOTENV_MAX_SECRETS)
			add_with_lines(mask->values, *secret);
		mask->dotenv_bytes += matcher_size(mask->values) - before;
	}
}

void mask_add_dotenv(struct mask *mask, const char *workspace)
{
	OWNED(arena) struct arena arena = {0};
	struct source *folder = source_named(&mask->workspaces, workspace);
	struct strs names = {0};
	struct err unreadable;

	if (source_changed(folder))
		folder_list(workspace, &arena, &names, &unreadable);
	FOR_EACH (name, names)
		if (dotenv_is_name(*name) && (count_files(folder) < DOTENV_MAX_FILES || str_eq(*name, ".env")))
			source_named(&folder->files, arena_format(&arena, "%s/%s", workspace, *name));
	for (struct source *file = folder->files; file; file = file->next)
		if (source_changed(file))
			add_file(mask, file->path);
}

bool mask_is_empty(const struct mask *mask)
{
	return !matcher_longest(mask->values);
}

struct matches mask_find(const struct mask *mask, struct bytes text)
{
	return matcher_scan(mask->values, text);
}

static void hide(struct matcher *values, struct bytes text, struct buf *out)
{
	OWNED(matches) struct matches matches = matcher_scan(values, text);
	size_t done = 0;

	FOR_EACH (span, matches) {
		buf_add(out, text.at + done, span->start - done);
		buf_puts(out, MASK_TEXT);
		done = span->end;
	}
	buf_add(out, done ? text.at + done : text.at, text.n - done);
}

void mask_apply(const struct mask *mask, struct bytes text, struct buf *out)
{
	hide(mask->values, text, out);
}

void mask_apply_own(const struct mask *mask, struct bytes text, struct buf *out)
{
	hide(mask->own, text, out);
}

size_t mask_pending(const struct mask *mask, struct bytes text)
{
	size_t longest = matcher_longest(mask->values), window = 3 * longest;
	struct bytes end = text.n > window ? (struct bytes){text.at + text.n - window, window} : text;
	size_t cut = end.n;

	while (cut && end.n - cut < longest && end.at[cut - 1] != '\n' && end.at[cut - 1] != '\r')
		cut--;

	/* What is let go must not end inside a whole value either. */
	OWNED(matches) struct matches matches = matcher_scan(mask->values, end);

	FOR_EACH (span, matches)
		if (span->start < cut && cut < span->end)
			return end.n - span->start;
	return end.n - cut;
}
