#include "cli/chat/attach.h"

#include <ctype.h>

#include "cli/core/address.h"
#include "client/image.h"
#include "common/image.h"
#include "common/os/file.h"
#include "common/os/paths.h"
#include "proto/turns.h"
#include "rules/lists.h"

#define PATH_MAX_BYTES KIB
#define IMAGE_START_BYTES 32
#define MAX_LOOKS 256 /* at the disk, for one prompt */
#define BEFORE_A_PATH " \t\n(\"'`<"

struct search {
	const char *workspace, *home;
	struct arena *arena;
	struct strs found;
	size_t looks;
};

/* Past the ending, if `dot` starts that of an image and a name ends there. */
static const char *after_ending(const char *dot)
{
	struct strs endings = STRS(".png", ".jpg", ".jpeg", ".gif", ".webp");

	FOR_EACH (ending, endings) {
		size_t n = 0;

		while ((*ending)[n] && tolower((unsigned char)dot[n]) == (*ending)[n])
			n++;
		if (!(*ending)[n] && (dot[n] == '.' ? strchr(" \t\n", dot[n + 1]) : strchr(" \t\n)\"'`>,;:?!", dot[n])))
			return dot + n;
	}
	return NULL;
}

/* Terminals write a space as "\ ", or quote the whole and write an apostrophe as '\''. */
static const char *unescaped(const char *text, struct arena *arena)
{
	char *plain = arena_text(arena, text), *to = plain;

	for (; *text; text++) {
		if (str_starts(text, "'\\''"))
			text += 3;
		else if (*text == '\\' && text[1])
			text++;
		*to++ = *text;
	}
	*to = '\0';
	return plain;
}

/* Whether a folder on the way, or the file itself, is a link that a command may have made. */
static bool is_led_astray(const struct search *search, const char *written, const char *resolved)
{
	if (path_within(resolved, search->workspace))
		return false;
	if (file_info(written).kind == FILE_LINK)
		return true;
	for (const char *slash = strchr(written + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		const char *folder = arena_copy(search->arena, written, (size_t)(slash - written));
		const char *above = path_parent(folder, search->arena);

		if (file_info(folder).kind == FILE_LINK && above &&
		    (above = path_resolve(NULL, above, search->arena, IGNORED)) &&
		    path_within(above, search->workspace))
			return true;
	}
	return false;
}

static bool is_image(const char *path)
{
	OWNED(handle) os_handle file = NO_HANDLE;
	char start[IMAGE_START_BYTES];
	int64_t n;

	return file_info(path).kind == FILE_REGULAR && file_open(path, FILE_READ, &file, IGNORED) &&
	       (n = handle_read(file, start, sizeof(start), IGNORED)) > 0 &&
	       image_type((struct bytes){start, (size_t)n});
}

static bool take_path(struct search *search, const char *path)
{
	struct arena *arena = search->arena;

	search->looks++;
	if (str_starts(path, "~/"))
		path = path_join(search->home, path + 2, arena);
	else if (!path_is_absolute(path))
		path = path_join(search->workspace, path, arena);

	const char *resolved = path_resolve(NULL, path, arena, IGNORED);

	if (!resolved || is_led_astray(search, path, resolved) || !is_image(resolved))
		return false;
	if (!strs_has(search->found, resolved))
		strs_add(arena, &search->found, resolved);
	return true;
}

static bool take_written(struct search *search, const char *start, const char *end)
{
	bool is_mention = *start == '@';

	if (!is_mention && !path_is_absolute(start) && !str_starts(start, "~/") && !str_starts(start, "file://"))
		return false;
	start += is_mention + (is_mention && strchr("\"'", start[1]));

	const char *text = arena_copy(search->arena, start, (size_t)(end - start));

	if (str_starts(text, "file://"))
		return (text = address_path(text, search->arena)) && take_path(search, text);
	return take_path(search, text) || (strchr(text, '\\') && take_path(search, unescaped(text, search->arena)));
}

/* A name may hold spaces, so each word before the ending may be where its path starts. */
struct strs attach_find(const char *prompt, const char *workspace, const char *home, struct arena *arena)
{
	struct search search = {workspace, home, arena};
	const char *first = prompt;

	for (const char *dot = prompt; (dot = strchr(dot, '.')) && search.looks < MAX_LOOKS; dot++) {
		const char *end = after_ending(dot);

		if (!end)
			continue;
		for (const char *at = dot; at >= first && *at != '\n' && dot - at < PATH_MAX_BYTES; at--)
			if ((at == prompt || strchr(BEFORE_A_PATH, at[-1])) &&
			    (search.looks >= MAX_LOOKS || take_written(&search, at, end) || at == prompt))
				break;
		first = end;
	}
	return search.found;
}

bool attach_read(struct strs paths, struct arena *arena, struct image_list *images, struct err *err)
{
	if (paths.n > TURN_MAX_IMAGES)
		return err_set(err, ERR_LIMIT, "a prompt takes at most %d images, and this names %zu", TURN_MAX_IMAGES,
		               paths.n);
	FOR_EACH (path, paths)
		if (!image_load(*path, arena, LIST_PUSH(arena, *images), err))
			return false;
	return true;
}
