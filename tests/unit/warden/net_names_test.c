/* A command's hosts file, and the names in the queries that it may not send. */
#include <setjmp.h>

#include "warden/net_names.h"

#include <cmocka.h>

#define QUERY(rest) ((struct bytes){"\x12\x34\x01\0\0\x01\0\0\0\0\0\0" rest, 12 + sizeof(rest) - 1})

static void other_machines_names_replace_their_real_entries(UNUSED void **state)
{
	OWNED(stand_ins) struct stand_ins stand_ins = {0};
	OWNED(buf) struct buf file = {0};
	struct bytes real = bytes_of("127.0.0.1 localhost\r\n# note\n::2\tA.example.\n\n10.0.0.1 b me # d\n9.9.9.9 c");

	assert_true(names_hosts_file(&stand_ins, STRS("a.example", "localhost:1", "a.example:22", "10.0.0.1:1"), "me",
	                             real, &file));
	assert_string_equal(file.at, "127.87.0.1 a.example a.example. # waldo's stand-in\n127.0.0.1 localhost\n"
	                             "# ::2 A.example.\n127.87.0.2 b b. # waldo's stand-in\n# 10.0.0.1 b\n10.0.0.1 me\n"
	                             "127.87.0.3 c c. # waldo's stand-in\n# 9.9.9.9 c\n");
	assert_string_equal(table_get(&stand_ins.private_addresses, 0, "b"), "10.0.0.1");
	assert_null(table_get(&stand_ins.private_addresses, 0, "c"));
	real = bytes_of("127.0.0.1 localhost\n0.0.0.0 blocked.example\nff02::1 ip6-allnodes\n10.0.0.1 me");
	assert_false(names_hosts_file(&stand_ins, (struct strs){0}, "me", real, &file));
}

static const char *name_at(const struct stand_ins *stand_ins, const char *text, struct host *host)
{
	struct address address;

	assert_true(address_parse(text, &address));
	return stand_in_name(stand_ins, address, host) ? host->name : NULL;
}

static void only_a_name_that_was_looked_up_has_an_address(UNUSED void **state)
{
	OWNED(stand_ins) struct stand_ins stand_ins = {0};
	struct strs others = STRS("127.87.0.0", "127.87.0.2", "127.88.0.1");
	struct host host = {.port = 80};
	struct address first, again;

	assert_true(stand_in_for(&stand_ins, "a.example", &first) && stand_in_for(&stand_ins, "a.example", &again));
	assert_true(address_equal(first, again));
	assert_string_equal(name_at(&stand_ins, "127.87.0.1", &host), "a.example");
	assert_int_equal(host.port, 80);
	FOR_EACH (text, others)
		assert_null(name_at(&stand_ins, *text, &host));
}

static void a_reply_has_an_address_only_for_a_query_of_its_kind(UNUSED void **state)
{
	static const char expected[] = "\x12\x34\x81\x80\0\x01\0\x01\0\0\0\0\001a\0\0\x01\0\x01"
	                               "\xc0\x0c\0\x01\0\x01\0\0\0\x3c\0\x04\x7f\x57\0\x01";
	OWNED(buf) struct buf four = {0}, six = {0}, refusal = {0};
	struct address address = address_of_v4((uint8_t[]){127, 87, 0, 1});

	names_reply(QUERY("\001a\0\0\x01\0\x01 and an extension"), &address, &four);
	names_reply(QUERY("\001a\0\0\x1c\0\x01"), &address, &six);
	names_reply(QUERY("\001a\0\0\x01\0\x01"), NULL, &refusal);
	assert_true(bytes_eq(buf_bytes(&four), (struct bytes){expected, sizeof(expected) - 1}));
	assert_memory_equal(six.at + 2, "\x81\x80\0\x01\0\0", 6);
	assert_memory_equal(refusal.at + 2, "\x81\x85\0\x01\0\0", 6);
}

static void a_query_names_its_host(UNUSED void **state)
{
	struct host host;

	assert_true(names_asked(QUERY("\003WWW\007example\0\0\x1c\0\x01"), &host));
	assert_string_equal(host.name, "www.example");
	assert_false(names_asked(QUERY("\003www\007example\0\0\x10\0\x01"), &host));
	assert_false(names_asked(QUERY("\003w\033w\0\0\x01\0\x01"), &host));
	assert_false(names_asked(QUERY("\003www\007exa"), &host));
	assert_false(names_asked(QUERY("\xc0\x0c\0\x01\0\x01"), &host));
}

static void a_search_domain_is_taken_off_a_whole_name_only(UNUSED void **state)
{
	struct bytes conf = bytes_of("nameserver ::1\nsearch ns.corp.example corp.example\n");
	struct host whole = {"a.org.ns.corp.example"}, inside = {"git.corp.example"};

	names_unsearch(conf, &whole);
	names_unsearch(conf, &inside);
	assert_string_equal(whole.name, "a.org");
	assert_string_equal(inside.name, "git.corp.example");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(other_machines_names_replace_their_real_entries),
	        cmocka_unit_test(only_a_name_that_was_looked_up_has_an_address),
	        cmocka_unit_test(a_reply_has_an_address_only_for_a_query_of_its_kind),
	        cmocka_unit_test(a_query_names_its_host),
	        cmocka_unit_test(a_search_domain_is_taken_off_a_whole_name_only),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
