#include "common/store/pin.h"

#include <inttypes.h>
#include <sodium.h>

#include "common/os/file.h"

#define MAGIC "waldo pin 1\n"
#define FREE_ATTEMPTS 5
#define FIRST_WAIT_MS ((int64_t)60 * 1000)
#define MAX_DOUBLINGS 10 /* 17 hours */

/* The file, in the machine's byte order. Its size is fixed, so that an attempt can be counted in
 * place on a full disk. */
struct stored_pin {
	char magic[16];
	int64_t failures, attempted_ms;
	char hash[crypto_pwhash_argon2id_STRBYTES];
};

static char *pin_path(const struct paths *paths)
{
	return xformat("%s/pin", paths->state);
}

bool pin_is_set(const struct paths *paths)
{
	OWNED(mem) char *path = pin_path(paths);

	return file_info(path).kind != FILE_MISSING;
}

static bool take_lock(const struct paths *paths, os_handle *lock, struct err *err)
{
	OWNED(mem) char *path = xformat("%s/pin.lock", paths->state);

	return folder_make_private(paths->state, err) && file_lock(path, true, lock, err);
}

static bool load(const char *path, struct stored_pin *stored, struct err *err)
{
	OWNED(buf) struct buf contents = {0};

	if (!file_read(path, KIB, &contents, err))
		return err->code == ERR_NOT_FOUND && err_set(err, ERR_NOT_FOUND, "no PIN is set; run `waldo pin`");
	if (contents.n == sizeof(*stored))
		memcpy(stored, contents.at, sizeof(*stored));
	if (contents.n != sizeof(*stored) || !str_eq(contents.at, MAGIC) || stored->hash[sizeof(stored->hash) - 1] ||
	    stored->failures < 0 || stored->failures > INT32_MAX || stored->attempted_ms < 0)
		return err_set(err, ERR_INVALID,
		               "%s is damaged, or is from a later release; remove it and run `waldo pin`", path);
	return true;
}

bool pin_is_sound(const struct paths *paths, struct err *err)
{
	OWNED(mem) char *path = pin_path(paths);

	return !pin_is_set(paths) || load(path, &(struct stored_pin){0}, err);
}

static bool update(const char *path, const struct stored_pin *stored, struct err *err)
{
	OWNED(handle) os_handle file = NO_HANDLE;

	return (file_open(path, FILE_UPDATE, &file, err) &&
	        handle_write(file, (struct bytes){(const char *)stored, sizeof(*stored)}, err) &&
	        file_sync(file, err)) ||
	       err_context(err, "cannot count the attempt");
}

static int64_t wait_after(int64_t failures)
{
	int64_t doublings = failures - FREE_ATTEMPTS;

	return doublings < 0 ? 0 : FIRST_WAIT_MS << (doublings < MAX_DOUBLINGS ? doublings : MAX_DOUBLINGS);
}

static bool check(const char *path, const char *pin, struct err *err)
{
	struct stored_pin stored = {0};
	int64_t now = clock_unix_ms();

	if (!load(path, &stored, err))
		return false;

	/* A clock that was set back starts the wait again, rather than stretching it. */
	if (stored.attempted_ms > now) {
		stored.attempted_ms = now;
		if (!update(path, &stored, err))
			return false;
	}

	int64_t left = stored.attempted_ms + wait_after(stored.failures) - now;

	if (left > 0)
		return err_set(err, ERR_LIMIT, "too many wrong PINs; try again in %" PRId64 " s", (left + 999) / 1000);
	stored.failures++;
	stored.attempted_ms = now;
	if (!update(path, &stored, err))
		return false;
	if (!pin || crypto_pwhash_argon2id_str_verify(stored.hash, pin, strlen(pin)) != 0)
		return err_set(err, ERR_DENIED, "wrong PIN");
	stored.failures = 0;
	return update(path, &stored, err);
}

bool pin_check(const struct paths *paths, const char *pin, struct err *err)
{
	OWNED(mem) char *path = pin_path(paths);
	OWNED(handle) os_handle lock = NO_HANDLE;

	return take_lock(paths, &lock, err) && check(path, pin, err);
}

bool pin_set(const struct paths *paths, const char *old, const char *pin, struct err *err)
{
	OWNED(mem) char *path = pin_path(paths);
	OWNED(handle) os_handle lock = NO_HANDLE;
	struct stored_pin stored = {MAGIC};

	if (pin && (strlen(pin) < PIN_MIN_LENGTH || strlen(pin) > PIN_MAX_LENGTH))
		return err_set(err, ERR_INVALID, "a PIN has %d to %d characters", PIN_MIN_LENGTH, PIN_MAX_LENGTH);
	if (!take_lock(paths, &lock, err) || (pin_is_set(paths) && !check(path, old, err)))
		return false;
	if (!pin)
		return file_remove(path, err);
	if (crypto_pwhash_argon2id_str(stored.hash, pin, strlen(pin), crypto_pwhash_argon2id_OPSLIMIT_INTERACTIVE,
	                               crypto_pwhash_argon2id_MEMLIMIT_INTERACTIVE) != 0)
		return err_set(err, ERR_LIMIT, "there is not enough memory to hash the PIN");
	return file_replace(path, (struct bytes){(char *)&stored, sizeof(stored)}, err);
}
