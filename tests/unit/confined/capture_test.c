/* A process that dies between recording a change and confirming it, on either side of the change. */
#include <fcntl.h>
#include <setjmp.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/os/file.h"
#include "confined/undo/choose.h"
#include "journal/capture/capture.h"

#include <cmocka.h>

static int make_change(const struct change *change)
{
	switch (change->kind) {
	case CHANGE_CREATE:
		return close(open(change->at.path, O_CREAT | O_WRONLY | O_CLOEXEC, 0600));
	case CHANGE_REMOVE:
		return unlink(change->at.path);
	case CHANGE_LINK:
		return link(change->at.path, change->to.path);
	default:
		return renameat2(AT_FDCWD, change->at.path, AT_FDCWD, change->to.path,
		                 change->kind == CHANGE_EXCHANGE ? RENAME_EXCHANGE : 0);
	}
}

static void die_in_change(const struct step_spec *spec, const struct change *change, bool after_it)
{
	pid_t child = fork();
	struct err err;
	int status;

	if (child == 0)
		_exit(!capture_before(capture_begin(spec, &(int){0}), change, false, &err) ||
		      (after_it && make_change(change)));
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

/* The files a and b exist. Returns how many the journal then says were touched. */
static int64_t count_after_death(enum change_kind kind, const char *at, const char *to, bool after_it)
{
	OWNED(journal) struct journal journal = {0};
	struct arena *arena = &journal.arena;
	const char *top = mkdtemp(arena_text(arena, "/tmp/waldo-capture.XXXXXX"));
	struct step_spec spec = {arena_format(arena, "%s/journals", top), top, .roots = STRS(top), .max_bytes = GIB};
	OWNED(handle) os_handle dir = open(top, O_PATH | O_CLOEXEC);
	struct change change = {kind,
	                        {(int)dir, at, arena_format(arena, "%s/%s", top, at)},
	                        {(int)dir, to, arena_format(arena, "%s/%s", top, to)}};
	struct err err;

	assert_true(file_replace_unsynced(arena_format(arena, "%s/a", top), bytes_of("a"), &err));
	assert_true(file_replace_unsynced(arena_format(arena, "%s/b", top), bytes_of("b"), &err));
	die_in_change(&spec, &change, after_it);
	assert_true(journal_open(&journal, store_folder(spec.journals, top, arena), (struct journal_limits){0}, &err));
	assert_int_equal(journal.catalog.steps.n, 1);

	const struct step_info *step = journal.catalog.steps.at;
	struct strs blobs = {0};

	assert_true(step->interrupted);
	folder_list(step_path(journal.store, 1, PART_KEPT, arena), arena, &blobs, &err);
	assert_true(after_it || blobs.n == 0);
	assert_true(file_remove(top, &err));
	return step->added + step->changed + step->removed;
}

static void the_log_says_what_took_place_and_nothing_else(void **state UNUSED)
{
	static const struct {
		enum change_kind kind;
		const char *at, *to;
		int64_t touched;
	} cases[] = {
	        {CHANGE_CREATE, "new", "", 1}, {CHANGE_REMOVE, "a", "", 1},    {CHANGE_MOVE, "a", "new", 1},
	        {CHANGE_MOVE, "a", "b", 2},    {CHANGE_EXCHANGE, "a", "b", 2}, {CHANGE_LINK, "a", "new", 1},
	};

	for (size_t i = 0; i < countof(cases); i++) {
		assert_int_equal(count_after_death(cases[i].kind, cases[i].at, cases[i].to, false), 0);
		assert_int_equal(count_after_death(cases[i].kind, cases[i].at, cases[i].to, true), cases[i].touched);
	}
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(the_log_says_what_took_place_and_nothing_else)};

	os_init(argc, argv);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
