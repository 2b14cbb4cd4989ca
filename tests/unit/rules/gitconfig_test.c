/* Reading git's settings, and which of them a command may write. */
#include <setjmp.h>

#include "rules/gitconfig.h"
#include "rules/guard_git.h"

#include <cmocka.h>

static bool harmless(enum guarded_kind kind, const char *text, const char *path)
{
	struct rule rules[] = {{"/no-such/w", ACCESS_WRITE}, {"/no-such/tmp", ACCESS_WRITE, .scratch = true}};
	OWNED(arena) struct arena arena = {0};
	OWNED(guarded)
	struct guarded guarded = {&(struct confinement){.rules = {rules, countof(rules)}}, &arena, git_file_load};

	return git_file_harmless(&guarded, kind, bytes_of(text), path, NULL);
}

static void settings_are_read_as_git_reads_them(UNUSED void **state)
{
	OWNED(arena) struct arena arena = {0};
	const char *text =
	        "\xef\xbb\xbf; note\r\n[Core] Bare\r\n[a \"B\\\"c\"]\n\tk = \" x\" y\\\n z\\t  # note\n[old.Style]k=";
	struct git_config config;

	assert_true(git_config_parse(bytes_of(text), &arena, &config));
	assert_int_equal(config.n, 3);
	assert_string_equal(config.at[0].name, "core.bare");
	assert_string_equal(config.at[1].name, "a.B\"c.k");
	assert_string_equal(config.at[1].value, " x y z\t");
	assert_string_equal(config.at[2].name, "old.style.k");
}

static void a_long_section_with_many_keys_takes_bounded_memory(UNUSED void **state)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf text = {0};
	struct git_config config;

	buf_printf(&text, "[branch \"%01000d\"]\nk\n", 0);
	assert_true(git_config_parse(buf_bytes(&text), &arena, &config));
	while (text.n < GIT_CONFIG_MAX_BYTES)
		buf_puts(&text, "k\n");
	assert_false(git_config_parse(buf_bytes(&text), &arena, &config));
	assert_true(config.too_large);
	assert_in_range(config.n, 1, 10000);
}

static void no_spelling_hides_a_setting_that_runs_a_program(UNUSED void **state)
{
	struct strs texts =
	        STRS("[core]\nfsmonitor = x", "[CORE]HooksPath=x", "[user]\nname=a\\\\\n[core]\npager=x",
	             "[user]\nname=a # \\\n[core]pager=x", "[user]\rname\n[core]\rpager=x", "[include]\npath=x",
	             "[includeIf \"gitdir:/\"]\npath=x", "[alias]\nst=status", "[remote \"o\"]\nuploadpack=x",
	             "[remote \"o\"]\nurl=ext::sh", "[submodule \"s\"]\nupdate=\"!x\"", "[filter \"a\"]\nclean=x",
	             "[core]\nworktree=/", "[core\n", "pager=x", "[branch \"m\"]\nmergeoptions=-s x");

	FOR_EACH (text, texts)
		if (harmless(GUARDED_SETTINGS, *text, "/no-such/w/.git/config"))
			fail_msg("%s", *text);
	assert_true(harmless(GUARDED_SETTINGS, "[core]\nbare=false\n[remote \"a.b\"]\nurl=ssh://[::1]/x",
	                     "/no-such/w/.git/config"));
}

static void a_pointer_may_lead_only_into_a_guarded_repository(UNUSED void **state)
{
	const char *file = "/no-such/w/s/.git", *settings = "/no-such/w/.git/modules/s/config";

	assert_true(harmless(GUARDED_DOT_GIT, "gitdir: ../.git/modules/s\n", file));
	assert_true(harmless(GUARDED_DOT_GIT, "gitdir: /no-such/w/.git/worktrees/s\r\n", file));
	assert_false(harmless(GUARDED_DOT_GIT, "gitdir: ../.git/modules/../../x\n", file));
	assert_false(harmless(GUARDED_DOT_GIT, "gitdir: /no-such/tmp/.git/worktrees/s\n", file));
	assert_true(harmless(GUARDED_COMMONDIR, "../..\n", file));
	assert_false(harmless(GUARDED_COMMONDIR, "../../x\n", file));
	assert_true(harmless(GUARDED_SETTINGS, "[core]worktree=../../../s", settings));
	assert_false(harmless(GUARDED_SETTINGS, "[core]worktree=../../../..", settings));
	assert_false(harmless(GUARDED_SETTINGS, "[core]worktree=../../hooks", settings));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(settings_are_read_as_git_reads_them),
	        cmocka_unit_test(a_long_section_with_many_keys_takes_bounded_memory),
	        cmocka_unit_test(no_spelling_hides_a_setting_that_runs_a_program),
	        cmocka_unit_test(a_pointer_may_lead_only_into_a_guarded_repository),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
