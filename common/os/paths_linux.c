#include "common/os/paths.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <pwd.h>
#include <unistd.h>

#include "common/buf.h"

#define MAX_LINKS 40

bool path_is_absolute(const char *path)
{
	return path[0] == '/';
}

size_t path_first_name_length(const char *path)
{
	return strcspn(path, "/");
}

/* A warden tries each change against every rule, and most differ within a few bytes. */
bool path_within(const char *path, const char *folder)
{
	size_t n = 0;

	while (folder[n] && folder[n] == path[n])
		n++;
	return !folder[n] && (path[n] == '\0' || path[n] == '/' || str_eq(folder, "/"));
}

/* Appends `path` to `done`, which is resolved and has no final slash. realpath() would refuse what
 * does not exist yet. */
static bool walk(struct buf *done, const char *path, int *links)
{
	if (path_is_absolute(path))
		buf_truncate(done, 0);
	for (size_t n; *(path += strspn(path, "/")); path += n) {
		size_t before = done->n;
		char target[PATH_MAX];

		n = strcspn(path, "/");
		if (n <= 2 && strspn(path, ".") == n) {
			if (n == 2 && before)
				buf_truncate(done, (size_t)(strrchr(done->at, '/') - done->at));
			continue;
		}
		buf_puts(done, "/");
		buf_add(done, path, n);

		ssize_t length = readlink(done->at, target, sizeof(target) - 1);

		if (length < 0 && errno == ENAMETOOLONG)
			return false;
		if (length < 0)
			continue;
		target[length] = '\0';
		buf_truncate(done, before);
		errno = ELOOP;
		if (++*links > MAX_LINKS || !walk(done, target, links))
			return false;
	}
	return true;
}

const char *path_resolve(const char *base, const char *path, struct arena *arena, struct err *err)
{
	OWNED(buf) struct buf done = {0};
	OWNED(mem) char *current = base || path_is_absolute(path) ? NULL : getcwd(NULL, 0);
	int links = 0;

	if (!path_is_absolute(path) && !base && !(base = current)) {
		err_system(err, "cannot find the current folder");
		return NULL;
	}
	if ((!path_is_absolute(path) && !walk(&done, base, &links)) || !walk(&done, path, &links)) {
		err_system(err, "cannot resolve %s", path);
		return NULL;
	}
	return arena_text(arena, done.n ? done.at : "/");
}

static const char *home_of(struct strs env, struct arena *arena, struct err *err)
{
	const char *home = env_get(env, "HOME");
	const struct passwd *user = str_empty(home) ? getpwuid(geteuid()) : NULL;

	if (user || !str_empty(home))
		return path_resolve(NULL, user ? user->pw_dir : home, arena, err);
	err_set(err, ERR_NOT_FOUND, "cannot find the home folder; set HOME");
	return NULL;
}

const char *paths_home_of_user(const char *name, struct arena *arena)
{
	const struct passwd *user = getpwnam(name);

	return user ? arena_text(arena, user->pw_dir) : NULL;
}

static const char *xdg_folder(const char *home, struct strs env, const char *variable, const char *usual,
                              struct arena *arena, struct err *err)
{
	const char *base = env_get(env, variable);

	return path_resolve(home, arena_format(arena, "%s/waldo", base && path_is_absolute(base) ? base : usual), arena,
	                    err);
}

static bool find_folders(struct paths *paths, struct strs env, struct arena *arena, struct err *err)
{
	const char *one = env_get(env, "WALDO_HOME");

	if (!str_empty(one))
		return (paths->state = paths->config_dir =
		                path_resolve(NULL, path_expand_home(paths->home, one, arena), arena, err)) &&
		       (paths->cache = path_resolve(paths->state, "cache", arena, err));
	return (paths->config_dir = xdg_folder(paths->home, env, "XDG_CONFIG_HOME", ".config", arena, err)) &&
	       (paths->state = xdg_folder(paths->home, env, "XDG_STATE_HOME", ".local/state", arena, err)) &&
	       (paths->cache = xdg_folder(paths->home, env, "XDG_CACHE_HOME", ".cache", arena, err));
}

bool paths_find(struct paths *paths, struct strs env, struct arena *arena, struct err *err)
{
	char *program = arena_alloc(arena, PATH_MAX);

	if (readlink("/proc/self/exe", program, PATH_MAX - 1) < 0)
		return err_system(err, "cannot find waldo's programs (is /proc mounted?)");
	*paths = (struct paths){.home = home_of(env, arena, err), .programs = dirname(program)};
	if (!paths->home || !find_folders(paths, env, arena, err))
		return false;
	paths_name_files(paths, arena);
	paths->control = arena_format(arena, "%s/control.sock", paths->run);
	paths->brain_socket = arena_format(arena, "%s/brain.sock", paths->run);
	return true;
}

const char *paths_program(const struct paths *paths, const char *name, struct arena *arena)
{
	return arena_format(arena, "%s/%s", paths->programs, name);
}

size_t path_root_length(UNUSED const char *path)
{
	return 1;
}
