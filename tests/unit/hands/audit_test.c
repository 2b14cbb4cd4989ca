/* The audit log's writer against its verifier: crashes, power cuts, full disks and tampering. */
#include <setjmp.h>
#include <signal.h>
#include <sys/resource.h>

#include "common/os/file.h"
#include "common/store/ledger.h"
#include "hands/audit/audit.h"

#include <cmocka.h>

struct scene {
	char *folder;
	struct paths paths;
	struct settings settings;
	struct ledger ledger;
	struct audit *audit;
	struct ledger_summary summary;
	struct buf log;
	struct err err;
};

static void reopen(struct scene *scene)
{
	audit_close(scene->audit);
	scene->audit = audit_open(&scene->paths, &scene->settings, &scene->err);
	assert_non_null(scene->audit);
}

static int set_up(void **state)
{
	struct scene *scene = *state = xalloc(sizeof(*scene));

	scene->folder = xstrdup("/tmp/audit-test-XXXXXX");
	scene->paths.state = xchecked(mkdtemp(scene->folder));
	reopen(scene);
	ledger_locate(&scene->ledger, &scene->paths);
	return !ledger_load_key(&scene->ledger, &scene->err);
}

static int tear_down(void **state)
{
	OWNED(mem) struct scene *scene = *state;
	OWNED(mem) char *folder = scene->folder;

	audit_close(scene->audit);
	ledger_release(&scene->ledger);
	buf_release(&scene->log);
	return !file_remove(folder, &scene->err);
}

static void write_notes(struct scene *scene, int count)
{
	while (count--)
		assert_true(audit_write(scene->audit, MSG(audit_note, .action = "test", .detail = "\"\n\xff"),
		                        &scene->err));
}

static struct buf *load(struct scene *scene, const char *path)
{
	buf_truncate(&scene->log, 0);
	assert_true(file_read(path, GIB, &scene->log, &scene->err));
	return &scene->log;
}

static void store(struct scene *scene, const char *path, const struct buf *contents)
{
	assert_true(file_replace_unsynced(path, buf_bytes(contents), &scene->err));
}

static size_t line_start(const struct buf *log, int line)
{
	const char *at = log->at;

	while (--line)
		at = strchr(at, '\n') + 1;
	return (size_t)(at - log->at);
}

static void keep_lines(struct scene *scene, int count, size_t more_bytes)
{
	struct buf *log = load(scene, scene->ledger.log);

	buf_truncate(log, line_start(log, count + 1) + more_bytes);
	store(scene, scene->ledger.log, log);
}

static void expect_intact(struct scene *scene, int64_t last)
{
	if (!ledger_verify(&scene->ledger, false, &scene->summary, &scene->err))
		fail_msg("%s", scene->err.text);
	assert_int_equal(scene->summary.last, last);
}

static void expect_wrong(struct scene *scene, const char *place)
{
	assert_false(ledger_verify(&scene->ledger, false, &scene->summary, &scene->err));
	if (!strstr(scene->err.text, place))
		fail_msg("\"%s\" does not say \"%s\"", scene->err.text, place);
}

static void restore_head_after(struct scene *scene, int notes)
{
	OWNED(buf) struct buf head = {0};

	assert_true(file_read(scene->ledger.head, KIB, &head, &scene->err));
	write_notes(scene, notes);
	audit_close(scene->audit);
	scene->audit = NULL;
	store(scene, scene->ledger.head, &head);
}

static void the_chain_goes_on_across_restarts(void **state)
{
	expect_intact(*state, 0);
	write_notes(*state, 3);
	reopen(*state);
	write_notes(*state, 2);
	expect_intact(*state, 5);
}

static void every_changed_byte_is_found_on_its_line(void **state)
{
	struct scene *scene = *state;

	write_notes(scene, 3);

	struct buf *log = load(scene, scene->ledger.log);

	for (size_t i = 0, line = 1; i < log->n; line += log->at[i++] == '\n') {
		OWNED(mem) char *place = xformat("line %zu:", line);
		char flip = i % 2 ? 0x20 : 0x01;

		log->at[i] = (char)(log->at[i] ^ flip);
		store(scene, scene->ledger.log, log);
		expect_wrong(scene, place);
		log->at[i] = (char)(log->at[i] ^ flip);
	}
}

static void a_chain_rebuilt_without_the_key_is_found_where_it_starts(void **state)
{
	struct scene *scene = *state;
	OWNED(buf) struct buf line = {0};
	struct ledger forger = {0};
	struct mark mark;

	write_notes(scene, 1100);
	assert_true(mark_read(&scene->ledger, MARK_WRITTEN, &mark));
	crypto_sign_keypair(forger.public_key, forger.secret_key);
	load(scene, scene->ledger.log);
	for (int i = 0; i < 50; i++) {
		entry_seal(&forger, &mark, "note", bytes_of("{}"), &line);
		buf_add(&scene->log, line.at, line.n);
	}
	store(scene, scene->ledger.log, &scene->log);
	expect_wrong(scene, "line 1101: record 1101 was changed");
}

static void a_cut_tail_stays_evident_when_the_log_goes_on(void **state)
{
	write_notes(*state, 5);
	keep_lines(*state, 3, 0);
	expect_wrong(*state, "line 4: the tail was cut");
	write_notes(*state, 1);
	expect_wrong(*state, "line 4: record 4 was removed");
	reopen(*state);
	expect_wrong(*state, "line 4: record 4 was removed");
}

static void a_cut_cannot_pass_for_a_torn_line(void **state)
{
	write_notes(*state, 5);
	keep_lines(*state, 4, 30);
	expect_wrong(*state, "the tail was cut");
	reopen(*state);
	write_notes(*state, 1);
	expect_wrong(*state, "line 5:");
}

static void a_lost_head_leaves_an_alarm(void **state)
{
	struct scene *scene = *state;

	write_notes(scene, 5);
	keep_lines(scene, 3, 0);
	assert_true(file_remove(scene->ledger.head, &scene->err));
	expect_wrong(scene, "missing or forged");
	reopen(scene);
	write_notes(scene, 1);
	expect_wrong(scene, "line 4: waldo found audit.head missing");
}

static void a_torn_line_is_no_tampering(void **state)
{
	struct scene *scene = *state;

	write_notes(scene, 2);
	restore_head_after(scene, 1);
	keep_lines(scene, 2, 30);
	expect_intact(scene, 2);
	assert_int_equal(scene->summary.torn_bytes, 30);
	reopen(scene);
	write_notes(scene, 1);
	expect_intact(scene, 4);
	assert_int_equal(scene->summary.recoveries, 1);
	assert_int_equal(scene->summary.torn_bytes, 0);
}

static void records_past_the_mark_are_kept(void **state)
{
	restore_head_after(*state, 3);
	expect_intact(*state, 3);
	reopen(*state);
	write_notes(*state, 1);
	expect_intact(*state, 4);
}

/* Six records, of which four were synced, and then a new boot. */
static void cut_power(struct scene *scene, int surviving)
{
	struct mark synced, written;

	write_notes(scene, 4);
	audit_sync(scene->audit);
	write_notes(scene, 2);
	assert_true(mark_read(&scene->ledger, MARK_SYNCED, &synced));
	assert_true(mark_read(&scene->ledger, MARK_WRITTEN, &written));
	audit_close(scene->audit);
	scene->audit = NULL;
	written.boot -= 3600000;
	assert_true(mark_write(&scene->ledger, MARK_SYNCED, &synced, &scene->err));
	assert_true(mark_write(&scene->ledger, MARK_WRITTEN, &written, &scene->err));
	keep_lines(scene, surviving, 10);
}

static void a_power_cut_may_lose_what_was_not_synced(void **state)
{
	struct scene *scene = *state;

	cut_power(scene, 4);
	expect_intact(scene, 4);
	assert_int_equal(scene->summary.lost_records, 2);
	reopen(scene);
	expect_intact(scene, 5);
	assert_non_null(strstr(load(scene, scene->ledger.log)->at, "2 records were not yet on disk"));
}

static void a_power_cut_does_not_excuse_a_synced_record(void **state)
{
	cut_power(*state, 3);
	expect_wrong(*state, "the tail was cut");
	reopen(*state);
	write_notes(*state, 1);
	expect_wrong(*state, "line 4:");
}

static void rotation_keeps_the_chain(void **state)
{
	struct scene *scene = *state;
	OWNED(arena) struct arena arena = {0};

	scene->settings.audit_file_size = KIB;
	reopen(scene);
	write_notes(scene, 20);
	expect_intact(scene, 20);

	struct strs archives = ledger_archives(&scene->ledger, &arena);

	assert_in_range(archives.n, 4, 6);
	FOR_EACH (archive, archives) {
		load(scene, *archive);
		assert_true(file_remove(*archive, &scene->err));
		expect_wrong(scene, "was removed");
		assert_true(ledger_verify(&scene->ledger, true, &scene->summary, &scene->err));
		store(scene, *archive, &scene->log);
	}
}

static void retired_files_are_not_missed(void **state)
{
	struct scene *scene = *state;
	OWNED(arena) struct arena arena = {0};

	scene->settings = (struct settings){.audit_file_size = 1, .audit_files_kept = 2};
	reopen(scene);
	write_notes(scene, 6);
	expect_intact(scene, 6);
	assert_int_equal(scene->summary.first, 4);
	assert_int_equal(ledger_archives(&scene->ledger, &arena).n, 2);
}

static void a_crash_in_a_rotation_loses_nothing(void **state)
{
	struct scene *scene = *state;
	OWNED(mem) char *archive = ledger_archive(&scene->ledger, 1);

	write_notes(scene, 3);
	assert_true(file_rename(scene->ledger.log, archive, &scene->err));
	expect_intact(scene, 3);
	reopen(scene);
	write_notes(scene, 1);
	expect_intact(scene, 4);
}

static void a_failed_write_leaves_the_log_valid(void **state)
{
	struct scene *scene = *state;
	struct rlimit usual;

	write_notes(scene, 2);
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &usual);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){(rlim_t)file_info(scene->ledger.log).size + 50, usual.rlim_max});

	bool written = audit_write(scene->audit, MSG(audit_note, .action = "too much"), &scene->err);

	setrlimit(RLIMIT_FSIZE, &usual);
	assert_false(written);
	expect_intact(scene, 2);
	assert_int_equal(scene->summary.torn_bytes, 0);
	write_notes(scene, 1);
	expect_intact(scene, 3);
}

static void a_log_with_no_key_is_left_alone(void **state)
{
	struct scene *scene = *state;

	write_notes(scene, 1);
	assert_true(file_remove(scene->ledger.key, &scene->err));
	assert_null(audit_open(&scene->paths, &scene->settings, &scene->err));
	assert_non_null(strstr(scene->err.text, "to begin a new log"));
	expect_intact(scene, 1);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
	        TEST(the_chain_goes_on_across_restarts),
	        TEST(every_changed_byte_is_found_on_its_line),
	        TEST(a_chain_rebuilt_without_the_key_is_found_where_it_starts),
	        TEST(a_cut_tail_stays_evident_when_the_log_goes_on),
	        TEST(a_cut_cannot_pass_for_a_torn_line),
	        TEST(a_lost_head_leaves_an_alarm),
	        TEST(a_torn_line_is_no_tampering),
	        TEST(records_past_the_mark_are_kept),
	        TEST(a_power_cut_may_lose_what_was_not_synced),
	        TEST(a_power_cut_does_not_excuse_a_synced_record),
	        TEST(rotation_keeps_the_chain),
	        TEST(retired_files_are_not_missed),
	        TEST(a_crash_in_a_rotation_loses_nothing),
	        TEST(a_failed_write_leaves_the_log_valid),
	        TEST(a_log_with_no_key_is_left_alone),
	};

	os_init(argc, argv);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
