/* What the model is told of a command, in a tier that cannot run here. */
#include <setjmp.h>

#include "brain/tools/tool.h"

#include <cmocka.h>

static bool is_hinted(const char *tier, int64_t exit_code, const char *out, const char *errors)
{
	struct scope scope = {.think.tier = tier};
	struct use use = {&scope, .name = "shell"};

	report_output(&use, &(struct result){exit_code, .out.text = bytes_of(out), .err.text = bytes_of(errors)});

	OWNED(buf) struct buf text = use.text;

	return strstr(buf_text(&text), "name that in `needs`");
}

static void where_no_warden_reports_what_sounds_denied_gets_a_hint(UNUSED void **state)
{
	assert_true(is_hinted("appcontainer", 1, "Access is denied.", ""));
	assert_true(is_hinted("appcontainer", 0, "", "No such host is known."));
	assert_false(is_hinted("appcontainer", 0, "a story in which access is denied", ""));
	assert_false(is_hinted("appcontainer", 1, "", "2 tests failed"));
	assert_false(is_hinted("linux", 1, "", "Permission denied"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(where_no_warden_reports_what_sounds_denied_gets_a_hint)};

	return cmocka_run_group_tests_name("report", tests, NULL, NULL);
}
