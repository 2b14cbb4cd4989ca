/* Restoring the attributes of a file that was another user's. */
#include <errno.h>
#include <setjmp.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/os/file.h"
#include "confined/undo/actor.h"

#include <cmocka.h>

/* As for a plain user, whoever runs the test. */
int fchownat(UNUSED int fd, UNUSED const char *file, uid_t owner, UNUSED gid_t group, UNUSED int flag)
{
	errno = EPERM;
	return owner == (uid_t)-1 || owner == geteuid() ? 0 : -1;
}

static mode_t restored_mode(uid_t owner)
{
	OWNED(arena) struct arena arena = {0};
	const char *top = mkdtemp(arena_text(&arena, "/tmp/waldo-actor.XXXXXX"));
	const char *path = arena_format(&arena, "%s/program", top);
	struct fs_state before = {FS_FILE, .mode = 04755, .owner = owner, .group = getegid()};
	struct err err;
	struct stat st;
	OWNED(store) struct store *store = store_open(top, top, (struct journal_limits){GIB}, &err);
	OWNED(actor) struct actor actor = {0};

	assert_true(store && store_lock(store, &err) && file_replace_unsynced(path, bytes_of("x"), &err));
	writer_init(&actor.recorder.writer, store, &(struct step_info){.kind = STEP_UNDO});
	assert_true(actor_restyle(&actor, path, &before, &err));
	assert_int_equal(stat(path, &st), 0);
	assert_true(file_remove(top, &err));
	return st.st_mode & ALLPERMS;
}

static void a_program_is_set_user_id_only_for_the_owner_that_it_had(UNUSED void **state)
{
	assert_int_equal(restored_mode(geteuid()), 04755);
	assert_int_equal(restored_mode(geteuid() + 1), 0755);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(a_program_is_set_user_id_only_for_the_owner_that_it_had)};

	os_init(argc, argv);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
