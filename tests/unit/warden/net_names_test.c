/* A command's hosts file, and the names in the queries that it may not send. */
#include <setjmp.h>

#include "warden/net_names.h"

#include <cmocka.h>

#define QUERY(rest) ((struct bytes){"\x12\x34\x01\0\0\x01\0\0\0\0\0\0" rest, 12 + sizeof(rest) - 1})

static void granted_names_replace_their_real_entries(UNUSED void **state)
{
	OWNED(buf) struct buf file = {0};

	names_hosts_file(STRS("a.example", "localhost:1", "a.example:22", "10.0.0.1:1", "b.example:1"),
	                 bytes_of("127.0.0.1 localhost\r\n# note\n::2\tA.example.\n\n10.0.0.1 b.example c # d"), &file);
	assert_string_equal(file.at, "127.87.0.1 a.example a.example.\n127.87.0.5 b.example b.example.\n"
	                             "127.0.0.1 localhost\n10.0.0.1 c\n");
}

static const char *name_at(const char *text, struct host *host)
{
	struct address address;

	assert_true(address_parse(text, &address));
	return names_standing_for(STRS("localhost:1", "a.example:22"), address, host) ? host->name : NULL;
}

static void only_a_granted_name_has_an_address(UNUSED void **state)
{
	struct strs others = STRS("127.87.0.0", "127.87.0.1", "127.87.0.3", "127.88.0.2");
	struct host host = {.port = 80};

	assert_string_equal(name_at("127.87.0.2", &host), "a.example");
	assert_int_equal(host.port, 80);
	FOR_EACH (text, others)
		assert_null(name_at(*text, &host));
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
	        cmocka_unit_test(granted_names_replace_their_real_entries),
	        cmocka_unit_test(only_a_granted_name_has_an_address),
	        cmocka_unit_test(a_query_names_its_host),
	        cmocka_unit_test(a_search_domain_is_taken_off_a_whole_name_only),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
