/* Hosts have one spelling, addresses their right class, and a name cannot lead somewhere nearer. */
#include <setjmp.h>

#include "rules/proxy.h"

#include <cmocka.h>

static struct address address_of(const char *text)
{
	struct address address;

	assert_true(address_parse(text, &address));
	return address;
}

static struct host host_of(const char *text)
{
	struct host host;
	struct err err;

	assert_true(host_parse(bytes_of(text), &host, &err));
	return host;
}

static void expect_class(enum address_class class, struct strs addresses)
{
	FOR_EACH (text, addresses) {
		if (address_classify(address_of(*text)) != class)
			fail_msg("%s is in class %d", *text, address_classify(address_of(*text)));
		assert_int_equal(hosts_permit_resolved(STRS("example.com"), address_of(*text), 443),
		                 class == ADDRESS_PUBLIC);
	}
}

static void each_range_ends_where_it_should(UNUSED void **state)
{
	expect_class(ADDRESS_PUBLIC,
	             STRS("1.0.0.0", "9.255.255.255", "11.0.0.0", "100.63.255.255", "100.128.0.0", "126.255.255.255",
	                  "128.0.0.0", "169.253.255.255", "169.255.0.0", "172.15.255.255", "172.32.0.0",
	                  "192.167.255.255", "192.169.0.0", "198.17.255.255", "198.20.0.0", "223.255.255.255",
	                  "2001:200::1", "2600::1", "::ffff:11.0.0.0", "64:ff9b::11.0.0.0", "2002:b00::1"));
	expect_class(ADDRESS_LOOPBACK,
	             STRS("127.0.0.0", "127.255.255.255", "::1", "::ffff:127.0.0.1", "::ffff:7f00:2"));
	expect_class(ADDRESS_UNSPECIFIED, STRS("0.0.0.0", "::", "::ffff:0.0.0.0"));
	expect_class(ADDRESS_PRIVATE, STRS("10.0.0.0", "10.255.255.255", "172.16.0.0", "172.31.255.255", "192.168.0.0",
	                                   "192.168.255.255", "100.64.0.0", "100.127.255.255", "198.19.255.255",
	                                   "fc00::", "fdff::1", "::ffff:10.0.0.1"));
	expect_class(ADDRESS_LINK_LOCAL, STRS("169.254.0.0", "169.254.255.255", "168.63.129.16", "fe80::1", "febf::1"));
	expect_class(ADDRESS_RESERVED,
	             STRS("0.0.0.1", "192.0.0.192", "192.0.2.1", "224.0.0.1", "255.255.255.255", "ff02::1", "fec0::1",
	                  "::127.0.0.1", "64:ff9b::127.0.0.1", "64:ff9b::10.0.0.1", "64:ff9b:1::1",
	                  "2002:7f00:1::", "2001::1", "2001:db8::1"));
}

static void a_near_address_needs_a_grant_of_its_own_on_that_port(UNUSED void **state)
{
	struct strs granted = STRS("db.example:5432", "10.0.0.5:5432", "localhost:8080");

	assert_true(hosts_permit_resolved(granted, address_of("10.0.0.5"), 5432));
	assert_true(hosts_permit_resolved(granted, address_of("::ffff:10.0.0.5"), 5432));
	assert_true(hosts_permit_resolved(granted, address_of("::1"), 8080));
	assert_false(hosts_permit_resolved(granted, address_of("10.0.0.5"), 22));
	assert_false(hosts_permit_resolved(granted, address_of("10.0.0.6"), 5432));
	assert_false(hosts_permit_resolved(granted, address_of("127.0.0.1"), 5432));
	assert_false(hosts_permit_resolved(granted, address_of("127.0.0.2"), 8080));
}

static void a_host_has_one_spelling(UNUSED void **state)
{
	static const char *const spellings[][2] = {
	        {"*", "*"},
	        {"Example.COM.", "example.com"},
	        {"example.com.:022", "example.com:22"},
	        {"_a-1.b2", "_a-1.b2"},
	        {"3com.example", "3com.example"},
	        {"0:0:0:0:0:0:0:1", "[::1]"},
	        {"[2001:DB8:0::1]:80", "[2001:db8::1]:80"},
	        {"[::ffff:10.0.0.1]:1", "10.0.0.1:1"},
	        {"0.0.0.0:65535", "127.0.0.1:65535"},
	        {"HTTPS://Example.com", "example.com:443"},
	        {"http://a.example:b@c.example:81/d@e", "c.example:81"},
	        {"http://a.example#@b.example", "a.example:80"},
	        {"http://[::1]?x", "[::1]:80"},
	};
	OWNED(arena) struct arena arena = {0};
	struct err err;

	for (size_t i = 0; i < countof(spellings); i++)
		assert_string_equal(host_canonical(spellings[i][0], &arena, &err), spellings[i][1]);
}

static void what_could_be_read_two_ways_is_refused(UNUSED void **state)
{
	OWNED(arena) struct arena arena = {0};
	struct strs bad =
	        STRS("", ".", "a..b", "-a", "a b", "a\n", "a:", "a:0", "a:65536", "a:+1", ":80", "*.example.com",
	             "*:80", "2130706433", "0x7f.1", "127.1", "0177.0.0.1", "1.2.3.4.", "[::1", "[::1]x", "[a]",
	             "[1.2.3.4]", "[fe80::1%lo]", "bücher.example", "a/b", "ftp://a", "http://", "http://a\\@b",
	             arena_format(&arena, "a%063d", 0), arena_format(&arena, "a%0999d", 0));
	struct err err;

	FOR_EACH (text, bad) {
		if (host_canonical(*text, &arena, &err))
			fail_msg("%s was taken", *text);
		assert_int_equal(err.code, ERR_INVALID);
		assert_null(strchr(err.text, '\n'));
	}
}

static void a_grant_covers_its_name_and_port_only(UNUSED void **state)
{
	assert_true(host_covers("*", "*") && host_covers("*", "a.example:22"));
	assert_true(host_covers("a.example", "a.example") && host_covers("a.example", "a.example:80") &&
	            host_covers("a.example", "a.example:443"));
	assert_true(host_covers("localhost:1", "127.0.0.1:1") && host_covers("localhost:1", "[::1]:1"));
	assert_false(host_covers("a.example", "*"));
	assert_false(host_covers("a.example", "a.example:22"));
	assert_false(host_covers("a.example:443", "a.example"));
	assert_false(host_covers("a.example", "b.a.example"));
	assert_false(host_covers("localhost:1", "127.0.0.1:2"));
}

static bool bypassed(const char *list, const char *target)
{
	struct host host = host_of(target);

	return proxy_bypassed(list, &host);
}

static void no_proxy_takes_domains_addresses_and_ranges(UNUSED void **state)
{
	assert_true(bypassed("*", "a.example:443"));
	assert_true(bypassed("x, .Example ,y", "a.example:443"));
	assert_true(bypassed("*.example", "a.example:443"));
	assert_true(bypassed("a.example:443", "a.example:443"));
	assert_true(bypassed("10.0.0.0/9", "10.127.0.1:1"));
	assert_true(bypassed("fd00::/8", "[fd12::1]:1"));
	assert_false(bypassed("10.0.0.0/9", "10.128.0.1:1"));
	assert_false(bypassed("10.0.0.0/99", "10.0.0.0:1"));
	assert_false(bypassed("a.example", "aa.example:443"));
	assert_false(bypassed("a.example:80", "a.example:443"));
	assert_false(bypassed(NULL, "a.example:443"));
}

static void a_proxy_is_told_the_password_and_an_error_is_not(UNUSED void **state)
{
	OWNED(arena) struct arena arena = {0};
	struct proxies proxies =
	        proxies_of(STRS("HTTPS_PROXY=u:p%40ss@proxy.example:3128", "http_proxy=socks5://u:hunter2@p"));
	struct host secure = host_of("a.example:443"), plain = host_of("a.example:80");
	struct proxy proxy;
	struct err err;

	assert_true(proxy_choose(&proxies, &secure, &arena, &proxy, &err));
	assert_string_equal(host_text(&proxy.host, &arena), "proxy.example:3128");
	assert_string_equal(proxy.request, "CONNECT a.example:443 HTTP/1.1\r\nHost: a.example:443\r\n"
	                                   "Proxy-Authorization: Basic dTpwQHNz\r\n\r\n");
	assert_false(proxy_choose(&proxies, &plain, &arena, &proxy, &err));
	assert_null(strstr(err.text, "hunter2"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(each_range_ends_where_it_should),
	        cmocka_unit_test(a_near_address_needs_a_grant_of_its_own_on_that_port),
	        cmocka_unit_test(a_host_has_one_spelling),
	        cmocka_unit_test(what_could_be_read_two_ways_is_refused),
	        cmocka_unit_test(a_grant_covers_its_name_and_port_only),
	        cmocka_unit_test(no_proxy_takes_domains_addresses_and_ranges),
	        cmocka_unit_test(a_proxy_is_told_the_password_and_an_error_is_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
