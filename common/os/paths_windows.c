/* Above this layer a path is C:/folder/file or //server/share/file, in the one spelling that the
 * file system itself gives: long names, true letter case, no junction left to follow. */
#include "common/os/win32.h"

#include <ctype.h>
#include <shlobj.h>

#include "common/digest.h"
#include "common/os/paths.h"

#define PATH_MAX_UNITS 32768

static bool is_separator(char c)
{
	return c == '/' || c == '\\';
}

bool path_is_absolute(const char *path)
{
	return (path[0] && path[1] == ':' && is_separator(path[2])) || (is_separator(path[0]) && is_separator(path[1]));
}

size_t path_first_name_length(const char *path)
{
	return strcspn(path, "/\\");
}

size_t path_root_length(const char *path)
{
	size_t n = 0;

	for (int slashes = str_starts(path, "//") ? 4 : 1; slashes && path[n]; n++)
		slashes -= path[n] == '/';
	return n;
}

bool path_within(const char *path, const char *folder)
{
	OWNED(mem) wchar_t *inner = wide(path), *outer = wide(folder);
	size_t n = wcslen(outer);

	return n && wcslen(inner) >= n && CompareStringOrdinal(inner, (int)n, outer, (int)n, TRUE) == CSTR_EQUAL &&
	       (!inner[n] || inner[n] == L'/' || outer[n - 1] == L'/');
}

static char *portable_path(const wchar_t *path, struct arena *arena)
{
	OWNED(mem) char *text = narrow(path, wcslen(path));

	for (char *c = text; (c = strchr(c, '\\'));)
		*c = '/';
	if (str_starts(text, "//?/UNC/"))
		return arena_format(arena, "/%s", text + strlen("//?/UNC"));
	return arena_text(arena, str_starts(text, "//?/") && path_is_absolute(text + 4) ? text + 4 : text);
}

const char *path_of_handle(os_handle file, struct arena *arena)
{
	OWNED(mem) wchar_t *path = xgrow(NULL, PATH_MAX_UNITS, sizeof(*path));
	DWORD n = GetFinalPathNameByHandleW(native(file), path, PATH_MAX_UNITS, FILE_NAME_NORMALIZED | VOLUME_NAME_DOS);

	return n && n < PATH_MAX_UNITS ? portable_path(path, arena) : NULL;
}

/* CON and con.txt are devices to most programs, in any folder. */
static bool is_device_name(const char *name, size_t n)
{
	static const char *const devices[] = {"CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"};
	size_t stem = strcspn(name, "./");

	for (stem = stem < n ? stem : n; stem && name[stem - 1] == ' ';)
		stem--;
	for (size_t i = 0; i < countof(devices); i++)
		if (stem == strlen(devices[i]) && _strnicmp(name, devices[i], stem) == 0)
			return true;
	return (_strnicmp(name, "COM", 3) == 0 || _strnicmp(name, "LPT", 3) == 0) &&
	       ((stem == 4 && name[3] >= '0' && name[3] <= '9') ||
	        (stem == 5 && name[3] == '\xc2' && strchr("\xb9\xb2\xb3", name[4])));
}

/* Each of these is a second name for something, which policy and undo would take for another file. */
static bool check_names(const char *path, struct err *err)
{
	if (str_starts(path, "//./") || str_starts(path, "//?/"))
		return err_set(err, ERR_INVALID, "%s names a device, not a file", path);
	for (const char *name = path + 2; *(name += strspn(name, "/"));) {
		size_t n = strcspn(name, "/");

		if (strcspn(name, ":*?\"<>|") < n)
			return err_set(err, ERR_INVALID, "%s names an alternate stream, or has one of :*?\"<>| in it",
			               path);
		if (is_device_name(name, n))
			return err_set(err, ERR_INVALID, "%s has a device's name in it", path);
		if (name[n - 1] == '.' || name[n - 1] == ' ')
			return err_set(err, ERR_INVALID, "%s has a name that ends with a dot or a space", path);
		name += n;
	}
	return true;
}

/* Windows would complete "\name" and "C:name" from this process's own drive and folder, not from the base's. */
static const char *joined(const char *base, const char *path, struct arena *arena)
{
	if (!base || path_is_absolute(path))
		return *path ? path : ".";
	if (path[0] && path[1] == ':')
		return _strnicmp(base, path, 2) == 0 ? arena_format(arena, "%s/%s", base, path + 2)
		                                     : arena_format(arena, "%.2s/%s", path, path + 2);
	return arena_format(arena, "%.*s/%s", (int)(is_separator(path[0]) ? path_root_length(base) : strlen(base)),
	                    base, path);
}

static char *full_path(const char *base, const char *path, struct arena *arena, struct err *err)
{
	OWNED(mem) wchar_t *given = wide(joined(base, path, arena));
	OWNED(mem) wchar_t *full = xgrow(NULL, PATH_MAX_UNITS, sizeof(*full));
	DWORD n = GetFullPathNameW(given, PATH_MAX_UNITS, full, NULL);

	if (!n || n >= PATH_MAX_UNITS) {
		err_system(err, "cannot resolve %s", path);
		return NULL;
	}
	while (n > 3 && full[n - 1] == L'\\')
		full[--n] = L'\0';
	return portable_path(full, arena);
}

/* The longest part that exists is named by the file system; the rest is appended as it is. */
static const char *final_path(const char *path, struct arena *arena, struct err *err)
{
	OWNED(handle) os_handle file = path_open(path, 0, OPEN_EXISTING, 0);
	OWNED(handle)
	os_handle link =
	        file == NO_HANDLE ? path_open(path, 0, OPEN_EXISTING, FILE_FLAG_OPEN_REPARSE_POINT) : NO_HANDLE;
	const char *slash = strrchr(path, '/'), *found = file == NO_HANDLE ? NULL : path_of_handle(file, arena);

	if (found)
		return found;
	if (link != NO_HANDLE) {
		err_set(err, ERR_NOT_FOUND, "%s is a link that leads nowhere", path);
		return NULL;
	}

	/* An AppContainer may open a file and yet not learn its volume's name, or open any folder above. */
	if (file != NO_HANDLE || !slash || !slash[1] || slash < path + 2)
		return path;

	const char *parent =
	        final_path(arena_copy(arena, path, slash == path + 2 ? 3 : (size_t)(slash - path)), arena, err);

	return parent ? arena_format(arena, "%s%s", parent, slash + (parent[strlen(parent) - 1] == '/')) : NULL;
}

static void add_true_name(struct buf *path, const char *name, size_t n, bool *exists)
{
	size_t folder = path->n;
	WIN32_FIND_DATAW entry;

	buf_add(path, name, n);

	OWNED(mem) wchar_t *pattern = wide_path(path->at);
	HANDLE search = *exists && strcspn(name, "*?<>\"") >= n
	                        ? FindFirstFileExW(pattern, FindExInfoBasic, &entry, FindExSearchNameMatch, NULL, 0)
	                        : INVALID_HANDLE_VALUE;

	if (search == INVALID_HANDLE_VALUE) {
		*exists &= GetLastError() == ERROR_ACCESS_DENIED;
		return;
	}
	FindClose(search);

	OWNED(mem) char *listed = narrow(entry.cFileName, wcslen(entry.cFileName));

	buf_truncate(path, folder);
	buf_puts(path, listed);
}

static const char *with_true_names(const char *path, struct arena *arena)
{
	OWNED(buf) struct buf spelled = {0};
	const char *rest = path + path_root_length(path);
	bool exists = true;

	buf_add(&spelled, path, (size_t)(rest - path));
	spelled.at[0] = (char)toupper((unsigned char)*path);
	for (size_t n; (n = strcspn(rest, "/")); rest += n + (rest[n] == '/')) {
		add_true_name(&spelled, rest, n, &exists);
		buf_puts(&spelled, rest[n] ? "/" : "");
	}
	return arena_text(arena, spelled.at);
}

const char *path_spelling(const char *path, struct arena *arena)
{
	const char *full = path_is_absolute(path) ? full_path(NULL, path, arena, IGNORED) : NULL;

	return full ? with_true_names(full, arena) : path;
}

/* To open a path on another machine is to use the network, and to offer it the user's credentials. A
 * request's path is resolved before anyone has approved it, so it may not leave its base's share. */
bool path_check_share(const char *base, const char *path, struct err *err)
{
	size_t n = path_root_length(path);
	OWNED(mem) char *share = xformat("%.*s", (int)n - (path[n - 1] == '/'), path);

	return !str_starts(path, "//") || path_within(base, share) ||
	       err_set(err, ERR_INVALID, "%s is on a network share; start waldo in that share to use it", path);
}

/* Wine, and some drivers, give an open file's name back as it was asked for. */
const char *path_resolve(const char *base, const char *path, struct arena *arena, struct err *err)
{
	if (base && !(base = full_path(NULL, base, arena, err)))
		return NULL;

	const char *full = full_path(base, path, arena, err);

	if (!full || !check_names(full, err) || (base && !path_check_share(base, full, err)))
		return NULL;
	return final_path(with_true_names(full, arena), arena, err);
}

static const char *known_folder(struct strs env, const char *variable, const KNOWNFOLDERID *id, const char *below,
                                struct arena *arena, struct err *err)
{
	const char *base = env_get(env, variable);
	wchar_t *known = NULL;

	if (str_empty(base) && SUCCEEDED(SHGetKnownFolderPath(id, KF_FLAG_DONT_VERIFY, NULL, &known)))
		base = portable_path(known, arena);
	CoTaskMemFree(known);
	if (!str_empty(base))
		return path_resolve(base, below, arena, err);
	err_set(err, ERR_NOT_FOUND, "cannot find the user's folders; set %s", variable);
	return NULL;
}

/* No shell of Windows has ~user. */
const char *paths_home_of_user(UNUSED const char *name, UNUSED struct arena *arena)
{
	return NULL;
}

static bool find_folders(struct paths *paths, struct strs env, struct arena *arena, struct err *err)
{
	const char *one = env_get(env, "WALDO_HOME");

	if (!str_empty(one))
		return (paths->state = paths->config_dir =
		                path_resolve(NULL, path_expand_home(paths->home, one, arena), arena, err)) &&
		       (paths->cache = path_resolve(paths->state, "cache", arena, err));
	return (paths->config_dir = known_folder(env, "APPDATA", &FOLDERID_RoamingAppData, "waldo", arena, err)) &&
	       (paths->state = known_folder(env, "LOCALAPPDATA", &FOLDERID_LocalAppData, "waldo/state", arena, err)) &&
	       (paths->cache = known_folder(env, "LOCALAPPDATA", &FOLDERID_LocalAppData, "waldo/cache", arena, err));
}

/* Named after the state folder, so that each has a pair of its own; in lower case, as it may not exist yet. */
static const char *pipe_name(const char *state, const char *which, struct arena *arena)
{
	char *folder = _strlwr(arena_text(arena, state));

	return arena_format(arena, "\\\\.\\pipe\\waldo-%s-%s", digest_of(bytes_of(folder)).hex, which);
}

bool paths_find(struct paths *paths, struct strs env, struct arena *arena, struct err *err)
{
	OWNED(mem) wchar_t *program = xalloc(PATH_MAX_UNITS * sizeof(*program));

	*paths = (struct paths){0};
	if (!GetModuleFileNameW(NULL, program, PATH_MAX_UNITS - 1))
		return err_system(err, "cannot find waldo's programs");
	if (!(paths->programs = path_resolve(portable_path(program, arena), "..", arena, err)) ||
	    !(paths->home = known_folder(env, "USERPROFILE", &FOLDERID_Profile, ".", arena, err)) ||
	    !find_folders(paths, env, arena, err))
		return false;
	paths_name_files(paths, arena);
	paths->control = pipe_name(paths->state, "control", arena);
	paths->brain_socket = pipe_name(paths->state, "brain", arena);
	return true;
}

const char *paths_program(const struct paths *paths, const char *name, struct arena *arena)
{
	return arena_format(arena, "%s/%s.exe", paths->programs, name);
}

const char *trial_mark(const struct paths *paths, struct arena *arena)
{
	return arena_format(arena, "%s/trial", paths->state);
}
