/* Capture by scanning, where the file system fails or a job runs on between two steps. */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <setjmp.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/os/file.h"
#include "journal/scan/scan.h"

#include <cmocka.h>

/* Examining the entry with the first name fails, as does a listing that comes to the second. */
static const char *unseen, *unlisted;

int statx(int dirfd, const char *path, int flags, unsigned mask, struct statx *buf)
{
	errno = EIO;
	return unseen && str_eq(path, unseen) ? -1 : (int)syscall(SYS_statx, dirfd, path, flags, mask, buf);
}

struct dirent *readdir(DIR *dirp)
{
	struct dirent *entry = ((__typeof__(readdir) *)dlsym(RTLD_NEXT, "readdir"))(dirp);

	if (!entry || !str_eq(entry->d_name, unlisted))
		return entry;
	errno = EIO;
	return NULL;
}

struct fixture {
	struct arena arena;
	const char *top, *file;
	struct step_spec spec;
	struct scan *scan;
};

static void write_file(const struct fixture *fixture, const char *text)
{
	OWNED(handle) os_handle file = NO_HANDLE;
	struct err err;

	assert_true(file_open(fixture->file, FILE_APPEND, &file, &err) && handle_write(file, bytes_of(text), &err));
}

static int begin(void **state)
{
	struct fixture *fixture = *state = xalloc(sizeof(*fixture));
	struct arena *arena = &fixture->arena;
	struct err err;

	fixture->top = mkdtemp(arena_text(arena, "/tmp/waldo-scan.XXXXXX"));
	fixture->file = arena_format(arena, "%s/work/notes", fixture->top);
	fixture->spec = (struct step_spec){arena_format(arena, "%s/state/journals", fixture->top),
	                                   arena_format(arena, "%s/work", fixture->top), .max_bytes = GIB};
	strs_add(arena, &fixture->spec.roots, fixture->spec.workspace);
	assert_true(folder_make(fixture->spec.workspace, &err));
	write_file(fixture, "one");
	fixture->scan = scan_begin(&fixture->spec, false, &err);
	return !fixture->scan;
}

static int clean_up(void **state)
{
	OWNED(mem) struct fixture *fixture = *state;
	struct err err;

	unseen = unlisted = NULL;
	assert_true(file_remove(fixture->top, &err));
	arena_release(&fixture->arena);
	return 0;
}

static void assert_changes(struct changes changes, int64_t changed)
{
	assert_int_equal(changes.added, 0);
	assert_int_equal(changes.removed, 0);
	assert_int_equal(changes.changed, changed);
	assert_false(changes.lossy);
}

static void each_write_of_a_job_is_saved_in_its_own_step(void **state)
{
	struct fixture *fixture = *state;

	write_file(fixture, "two");
	assert_changes(scan_next(fixture->scan, &fixture->spec), 1);
	assert_changes(scan_next(fixture->scan, &fixture->spec), 0);
	write_file(fixture, "three");
	assert_changes(scan_end(fixture->scan), 1);
}

static void hide_for_a_step(struct fixture *fixture, const char **how)
{
	*how = "notes";
	assert_changes(scan_next(fixture->scan, &fixture->spec), 0);
	*how = NULL;
	write_file(fixture, "two");
	assert_changes(scan_end(fixture->scan), 1);
}

static void a_file_that_cannot_be_examined_is_neither_removed_nor_new(void **state)
{
	hide_for_a_step(*state, &unseen);
}

static void a_listing_that_breaks_off_removes_nothing(void **state)
{
	hide_for_a_step(*state, &unlisted);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test_setup_teardown(each_write_of_a_job_is_saved_in_its_own_step, begin, clean_up),
	        cmocka_unit_test_setup_teardown(a_file_that_cannot_be_examined_is_neither_removed_nor_new, begin,
	                                        clean_up),
	        cmocka_unit_test_setup_teardown(a_listing_that_breaks_off_removes_nothing, begin, clean_up),
	};

	os_init(argc, argv);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
