/* What the web server's guards do as time passes. */
#include <setjmp.h>

#include "common/os/os.h"
#include "web/guard.h"

#include <cmocka.h>

#define START_MS 1000000

static void a_link_lasts_ten_minutes(UNUSED void **state)
{
	struct guard guard = {0};

	guard_new_link(&guard, START_MS);

	struct secret link = guard.link;

	assert_false(guard_redeem(&guard, link.text, START_MS + 600000));
	assert_true(guard_redeem(&guard, link.text, START_MS + 599999));
	assert_false(guard_redeem(&guard, link.text, START_MS));
	assert_false(guard_redeem(&guard, "", START_MS));
}

static int allowed_at(struct guard *guard, bool known, int64_t now_ms)
{
	int allowed = 0;

	for (int i = 0; i < 1000; i++)
		allowed += guard_rate_allows(guard, known, now_ms);
	return allowed;
}

static void a_burst_is_four_seconds_worth_and_comes_back_at_the_rate(UNUSED void **state)
{
	struct guard guard = {.per_second = 50};

	assert_int_equal(allowed_at(&guard, false, START_MS), 200);
	assert_int_equal(allowed_at(&guard, true, START_MS), 200);
	assert_int_equal(allowed_at(&guard, true, START_MS + 19), 0);
	assert_int_equal(allowed_at(&guard, true, START_MS + 1000), 50);
	assert_int_equal(allowed_at(&guard, true, START_MS + 3600000), 200);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(a_link_lasts_ten_minutes),
	        cmocka_unit_test(a_burst_is_four_seconds_worth_and_comes_back_at_the_rate),
	};

	os_init(argc, argv);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
