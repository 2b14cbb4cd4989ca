/* The three resolvers of paths against the kernel's own, on a small tree whose links the input aims; and policy's
 * matching against slow definitions of it. A line of the input spells a path, a letter for each word. The first
 * lines are the links' targets. */
#include <fnmatch.h>
#include <limits.h>

#include "common/os/file.h"
#include "common/os/paths.h"
#include "rules/lists.h"
#include "rules/rules.h"
#include "warden/resolve.h"
#include "warden/warden.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define CHECK(condition, path) ((condition) ? (void)0 : die("%s: not %s", path, #condition))

enum { MAX_WORDS = 24, MAX_LINES = 9 };

/* A path may climb out of the tree, where no such name should be. */
static const char *const links[] = {"link~0", "dir~/link~1", "dir~/.dir~/link~2"};
static const char *const words[] = {"dir~",   ".dir~", "dir~~", "file~", "link~0", "link~1",
                                    "link~2", "none~", ".",     "..",    ""};

static struct {
	char path[PATH_MAX];
	int top, file;
	struct post post;
	struct warden warden;
} tree;

static void remove_tree(void)
{
	file_remove(tree.path, IGNORED);
}

static void plant_tree(void)
{
	char name[] = "/tmp/waldo-paths.XXXXXX";

	CHECK(mkdtemp(name) && realpath(name, tree.path) && atexit(remove_tree) == 0, name);
	tree.top = open(name, O_PATH);
	CHECK(!mkdirat(tree.top, "dir~", 0700) && !mkdirat(tree.top, "dir~/.dir~", 0700), name);
	CHECK(!mkdirat(tree.top, "dir~~", 0700) && !mknodat(tree.top, "dir~/file~", S_IFREG | 0600, 0), name);
	tree.file = openat(tree.top, "file~", O_CREAT | O_RDONLY, 0600);
	tree.post = (struct post){.proc = open("/proc", O_PATH), .own_descriptors = open("/proc/self/fd", O_PATH)};
	tree.warden = (struct warden){.post = &tree.post, .pidfd = -1};
}

/* A line may begin with / for the top of the tree, @ for the same by its descriptor, or # for a file by its. */
static const char *spell(const char *line, struct arena *arena)
{
	const char *path = *line == '/'   ? tree.path
	                   : *line == '@' ? arena_text(arena, fd_path(tree.top).text)
	                   : *line == '#' ? arena_text(arena, fd_path(tree.file).text)
	                                  : NULL;

	for (size_t i = path != NULL; line[i] && i < MAX_WORDS; i++) {
		const char *word = words[(unsigned char)(line[i] - 'a') % countof(words)];

		path = path ? arena_format(arena, "%s/%s", path, word) : *word ? word : ".";
	}
	return path ? path : ".";
}

/* Where the kernel finds `path`, or NULL with errno set. */
static const char *kernel_finds(const char *path, int flags, struct arena *arena)
{
	OWNED(fd) int file = openat(tree.top, path, O_PATH | (flags & AT_SYMLINK_NOFOLLOW ? O_NOFOLLOW : 0));
	char found[PATH_MAX];
	ssize_t n = file < 0 ? -1 : readlink(fd_path(file).text, found, sizeof(found));

	return n < 0 ? NULL : arena_copy(arena, found, (size_t)n);
}

/* Once something is where a missing file was said to belong, the kernel must find it there. */
static void check_missing(const char *path, int flags, const char *place, struct arena *arena)
{
	if (!path_within(place, tree.path))
		return;
	CHECK(mkdir(place, 0700) == 0, path);
	CHECK(str_eq(kernel_finds(path, flags, arena), place), path);
	rmdir(place);
}

/* Returns the place that the path names, even if nothing is there, or NULL. */
static const char *check_warden(const char *path, int flags, struct arena *arena)
{
	struct trap trap = {.warden = &tree.warden, .thread = getpid(), .arena = arena};
	OWNED(target) struct target target = NO_TARGET;
	int failure = resolve_text(&trap, tree.top, path, flags, &target);
	const char *found = kernel_finds(path, flags, arena);
	int expected = found ? 0 : -errno;
	struct stat info;

	if (failure || (target.exists && target.slash && !S_ISDIR(target.info.st_mode))) {
		CHECK(expected == (failure ? failure : -ENOTDIR), path);
		return NULL;
	}
	if (target.exists) {
		CHECK(str_eq(found, target.path), path);
		CHECK(target_open(&target) == 0 && lstat(target.path, &info) == 0 && same_file(&info, &target.info),
		      path);
	} else {
		CHECK(expected == -ENOENT, path);
		check_missing(path, flags, target.path, arena);
	}
	return target.path;
}

/* Returns the path resolved, or NULL if its links go round. */
static const char *check_resolvers(const char *path, struct finder *finder, struct arena *arena)
{
	struct err err;
	const char *place = check_warden(path, 0, arena), *resolved = path_resolve(tree.path, path, arena, &err);
	struct found found = finder_find(finder, path_is_absolute(path) ? path : path_join(tree.path, path, arena));

	check_warden(path, AT_SYMLINK_NOFOLLOW, arena);
	CHECK(!place || str_eq(resolved, place), path);
	CHECK(!resolved || str_eq(found.path, resolved), path);
	CHECK(!resolved || found.exists == (file_info(resolved).kind != FILE_MISSING), path);
	CHECK(!resolved || str_eq(path_resolve(NULL, resolved, arena, &err), resolved), path);
	return resolved;
}

/* Climbs from the path until a rule names the place. Of two that do, the later decides. */
static enum access slow_access(struct rule_list rules, const char *path, struct arena *arena)
{
	for (const char *child = ""; path; child = path_name(path), path = path_parent(path, arena))
		for (size_t i = rules.n; i-- > 0;)
			if (str_eq(rules.at[i].path, path))
				return rules.at[i].hides_dotfiles && *child == '.' && rules.at[i].access > ACCESS_LIST
				               ? ACCESS_LIST
				               : rules.at[i].access;
	return ACCESS_NONE;
}

static void check_rules(struct rule_list rules, struct strs paths, struct arena *arena)
{
	FOR_EACH (path, paths) {
		enum access access = rules_access(rules, *path, NULL);

		CHECK(access == slow_access(rules, *path, arena), *path);
		for (const char *above = *path; above; above = path_parent(above, arena))
			CHECK(rules_least_below(rules, above) <= access, *path);
	}
}

static void check_glob(const char *pattern, const char *text)
{
	if (strlen(pattern) <= MAX_WORDS && strlen(text) <= MAX_WORDS && !strpbrk(pattern, "?["))
		CHECK(glob_matches(pattern, text) == !fnmatch(pattern, text, FNM_CASEFOLD | FNM_NOESCAPE), pattern);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(arena) struct arena arena = {0};
	struct finder finder = {&arena};
	struct rule_list rules = {0};
	struct strs lines = {0}, paths = {0};

	for (char *rest = arena_copy(&arena, data, size); rest && lines.n < MAX_LINES;)
		strs_add(&arena, &lines, strsep(&rest, "\n"));
	if (lines.n <= countof(links))
		return 0;
	if (!*tree.path)
		plant_tree();
	for (size_t i = 0; i < countof(links); i++) {
		unlinkat(tree.top, links[i], 0);
		CHECK(symlinkat(spell(lines.at[i], &arena), tree.top, links[i]) == 0, links[i]);
	}
	for (size_t i = countof(links); i < lines.n; i++) {
		const char *resolved = check_resolvers(spell(lines.at[i], &arena), &finder, &arena);
		size_t dice = strlen(lines.at[i]);

		check_glob(lines.at[i - 1], lines.at[i]);
		if (resolved)
			strs_add(&arena, &paths, resolved);
		if (resolved && i % 2)
			*LIST_PUSH(&arena, rules) = (struct rule){resolved, dice % (ACCESS_WRITE + 1), dice & 4};
	}
	check_rules(rules, paths, &arena);
	return 0;
}
