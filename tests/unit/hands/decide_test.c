/* The pure parts of policy: the decision, the rules, and telling a secret. */
#include <setjmp.h>

#include "confined/scribe/reading.h"
#include "hands/policy/policy.h"
#include "rules/lists.h"
#include "rules/rules.h"
#include "rules/secrets.h"

#include <cmocka.h>

static size_t questions(struct grant grant, struct cap cap, bool outside_content)
{
	OWNED(arena) struct arena arena = {0};

	return policy_decide((struct grant_set){&grant, 1}, (struct cap_list){&cap, 1}, outside_content, &arena).ask.n;
}

static void a_grant_covers_its_capability_and_no_more(UNUSED void **state)
{
	static const struct {
		struct grant grant;
		struct cap cap;
		bool covered;
	} cases[] = {
	        {{CAP_WRITE, "/a"}, {CAP_WRITE, "/a/b", LEVEL_B}, true},
	        {{CAP_WRITE, "/a"}, {CAP_READ, "/a/b", LEVEL_B}, true},
	        {{CAP_READ, "/a"}, {CAP_WRITE, "/a/b", LEVEL_B}, false},
	        {{CAP_WRITE, "/a"}, {CAP_WRITE, "/ab", LEVEL_B}, false},
	        {{CAP_WRITE, "/a/b"}, {CAP_WRITE, "/a", LEVEL_B}, false},
	        {{CAP_WRITE, "/a"}, {CAP_WRITE, "/a/.git/hooks/x", LEVEL_B, .floor = "/a/.git/hooks"}, false},
	        {{CAP_WRITE, "/a/.git/hooks"}, {CAP_WRITE, "/a/.git/hooks/x", LEVEL_B, .floor = "/a/.git/hooks"}, true},
	        {{CAP_READ, "/h/.ssh"}, {CAP_READ, "/h/.ssh", LEVEL_C}, false},
	        {{CAP_HOST, "*"}, {CAP_HOST, "example.org:22", LEVEL_B}, true},
	        {{CAP_HOST, "example.org"}, {CAP_HOST, "example.org:22", LEVEL_B}, false},
	        {{CAP_SOCKET, "/a"}, {CAP_SOCKET, "/a/b", LEVEL_B}, false},
	        {{CAP_SIGNAL, "7", GRANT_SESSION}, {CAP_SIGNAL, "7", LEVEL_B}, true},
	        {{CAP_SIGNAL, "7", GRANT_ALWAYS}, {CAP_SIGNAL, "7", LEVEL_B}, false},
	        {{CAP_UNCONFINED}, {CAP_UNCONFINED, NULL, LEVEL_B}, true},
	        {{CAP_UNCONFINED}, {CAP_UNCONFINED, NULL, LEVEL_C}, false},
	};

	for (size_t i = 0; i < countof(cases); i++)
		if (questions(cases[i].grant, cases[i].cap, false) != !cases[i].covered)
			fail_msg("case %zu", i);
}

static void outside_content_makes_an_unused_grant_ask_again(UNUSED void **state)
{
	struct cap host = {CAP_HOST, "example.org", LEVEL_B};

	assert_int_equal(questions((struct grant){CAP_HOST, "*", GRANT_ALWAYS}, host, false), 0);
	assert_int_equal(questions((struct grant){CAP_HOST, "*", GRANT_ALWAYS}, host, true), 1);
	assert_int_equal(questions((struct grant){CAP_HOST, "*", GRANT_ALWAYS, .used = true}, host, true), 0);
	assert_int_equal(questions((struct grant){CAP_HOST, "*", GRANT_FLAG}, host, true), 0);
	assert_int_equal(
	        questions((struct grant){CAP_READ, "/a", GRANT_ALWAYS}, (struct cap){CAP_READ, "/a", LEVEL_B}, true),
	        0);
}

static void a_use_counts_for_the_narrowest_grant_of_its_kind(UNUSED void **state)
{
	struct grant at[] = {{CAP_WRITE, "/a", GRANT_ALWAYS},
	                     {CAP_WRITE, "/a/b", GRANT_SESSION},
	                     {CAP_HOST, "*", GRANT_ALWAYS},
	                     {CAP_HOST, "example.org", GRANT_FLAG}};
	struct grant_set held = {at, countof(at)};

	assert_null(grant_first_used(held, &(struct cap){CAP_READ, "/a/x", LEVEL_B}));
	assert_ptr_equal(grant_first_used(held, &(struct cap){CAP_WRITE, "/a/x", LEVEL_B}), &at[0]);
	assert_ptr_equal(grant_first_used(held, &(struct cap){CAP_WRITE, "/a/b/x", LEVEL_B}), &at[1]);
	at[1].used = true;
	assert_null(grant_first_used(held, &(struct cap){CAP_WRITE, "/a/b/y", LEVEL_B}));
	assert_null(grant_first_used(held, &(struct cap){CAP_HOST, "example.org", LEVEL_B}));
	assert_ptr_equal(grant_first_used(held, &(struct cap){CAP_HOST, "example.com", LEVEL_B}), &at[2]);
}

static void a_hard_stop_hides_the_rest_of_the_request(UNUSED void **state)
{
	OWNED(arena) struct arena arena = {0};
	struct cap asked[] = {{CAP_READ, "/a", LEVEL_B}, {CAP_WRITE, "/", LEVEL_STOP}};
	struct grant root = {CAP_WRITE, "/"};
	struct verdict verdict =
	        policy_decide((struct grant_set){&root, 1}, (struct cap_list){asked, 2}, false, &arena);

	assert_int_equal(verdict.level, LEVEL_STOP);
	assert_int_equal(verdict.ask.n, 1);
	assert_string_equal(verdict.ask.at[0].target, "/");
}

static void the_longest_rule_decides(UNUSED void **state)
{
	struct rule at[] = {
	        {"/h/.tool", ACCESS_READ}, {"/h", ACCESS_WRITE, .hides_dotfiles = true}, {"/", ACCESS_LIST}};
	struct rule_list rules = {at, countof(at)};

	assert_int_equal(rules_access(rules, "/h/a/.b", NULL), ACCESS_WRITE);
	assert_int_equal(rules_access(rules, "/h/.b/a", NULL), ACCESS_LIST);
	assert_int_equal(rules_access(rules, "/h/.tool/a", NULL), ACCESS_READ);
	assert_int_equal(rules_access(rules, "/h/.tools", NULL), ACCESS_LIST);
	assert_int_equal(rules_least_below(rules, "/h"), ACCESS_LIST);
	assert_int_equal(rules_least_below(rules, "/h/a"), ACCESS_WRITE);
}

static bool holds_secret(struct bytes file)
{
	OWNED(arena) struct arena arena = {0};

	return !read_text(&(struct read_text){TEXT_TOOL_SETTINGS, file}, &arena, &(struct text_read){0}, IGNORED);
}

static void secrets_are_told_by_name_or_form(UNUSED void **state)
{
	OWNED(arena) struct arena arena = {0};
	struct secret_signs signs = secret_signs(&arena);
	struct strs secret = STRS("OPENAI_API_KEY", "GH_TOKEN", "PGPASSWORD", "MYSQL_PWD", "aws_secret_access_key",
	                          "AWS_ACCESS_KEY_ID", "npm_config__authToken", "SENTRY_DSN", "DB_PASS", "apikey");
	struct strs plain =
	        STRS("PATH", "PWD", "OLDPWD", "SSH_AUTH_SOCK", "GIT_AUTHOR_NAME", "XAUTHORITY", "KEYMAP",
	             "TOKENIZERS_PARALLELISM", "WALDO_CONTEXT_TOKENS", "GIT_CONFIG_KEY_0", "PKG_CONFIG_PATH");

	FOR_EACH (name, secret)
		if (!looks_secret(&signs, bytes_of(*name), "x"))
			fail_msg("%s", *name);
	FOR_EACH (name, plain)
		if (looks_secret(&signs, bytes_of(*name), "x"))
			fail_msg("%s", *name);
	assert_true(looks_secret(&signs, bytes_of("DB"), "postgres://me:p@ss@db/x"));
	assert_true(looks_secret(&signs, bytes_of("X"), "sk-0123456789abcdefghij"));
	assert_false(looks_secret(&signs, bytes_of("DB"), "ssh://git@host:22/x"));
	assert_true(holds_secret(bytes_of("//registry.example/:_authToken=abc\r\n")));
	assert_true(holds_secret(bytes_of("<server><password>abc</password></server>")));
	assert_true(holds_secret(bytes_of("[registry]\ntoken = \"abc\"")));
	assert_true(holds_secret(bytes_of("BUNDLE_GEMS__EXAMPLE__COM: \"ann:word\"\n")));
	assert_true(holds_secret(bytes_of("<value>ghp_0123456789abcdefghij</value>")));
	assert_true(holds_secret((struct bytes){"t\0o\0k\0e\0n\0=\0a\0", 14}));
	assert_false(holds_secret(bytes_of("BUNDLE_JOBS: \"4\"\nBUNDLE_BUILD__PG: \"--with-x\"\n")));
	assert_false(holds_secret(bytes_of("registry=https://registry.example/\n_authToken=${NPM_TOKEN}\n")));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(a_grant_covers_its_capability_and_no_more),
	        cmocka_unit_test(outside_content_makes_an_unused_grant_ask_again),
	        cmocka_unit_test(a_use_counts_for_the_narrowest_grant_of_its_kind),
	        cmocka_unit_test(a_hard_stop_hides_the_rest_of_the_request),
	        cmocka_unit_test(the_longest_rule_decides),
	        cmocka_unit_test(secrets_are_told_by_name_or_form),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
