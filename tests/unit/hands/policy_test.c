/* Levels and rules for the ways that people lay out a home. The home here is inside /tmp. */
#include <setjmp.h>
#include <stdio.h>

#include "common/os/file.h"
#include "common/os/process.h"
#include "hands/policy/policy.h"
#include "rules/rules.h"
#include "tests/unit/hands/own_parser.h"

#include <cmocka.h>

struct fixture {
	struct arena arena;
	const char *home;
	struct strs env;
	struct paths paths;
	struct settings settings;
	struct policy *policy;
	struct cap_list granted;
	struct err err;
};

static const char *in_home(struct fixture *f, const char *name)
{
	return path_resolve(f->home, name, &f->arena, &f->err);
}

static void prepare(struct fixture *f, const char *script)
{
	struct process_spec spec = {
	        .argv = process_shell(arena_format(&f->arena, "set -e; cd %s; %s", f->home, script), &f->arena),
	        .stdio = {NO_HANDLE, NO_HANDLE, os_stdio(OS_STDERR)}};
	int64_t pid;

	assert_true(process_start(&spec, &pid, &f->err));
	assert_int_equal(process_wait(pid, true), 0);
}

static int set_up(void **state)
{
	struct fixture *f = *state = xalloc(sizeof(*f));
	char name[17];

	random_hex(name, sizeof(name));
	f->home = arena_format(&f->arena, "/tmp/policy-%s/home", name);
	strs_add(&f->arena, &f->env, arena_format(&f->arena, "HOME=%s", f->home));
	strs_add(&f->arena, &f->env, arena_format(&f->arena, "WALDO_HOME=%s/visible/waldo", f->home));
	return !(folder_make(in_home(f, "work"), &f->err) && paths_find(&f->paths, f->env, &f->arena, &f->err) &&
	         settings_load(&f->settings, NULL, f->env, (struct strs){0}, &f->arena, &f->err));
}

static int tear_down(void **state)
{
	struct fixture *f = *state;

	policy_free(f->policy);
	file_remove(in_home(f, ".."), &f->err);
	arena_release(&f->arena);
	free(f);
	return 0;
}

static bool open_at(struct fixture *f, const char *workspace)
{
	struct policy_spec spec = {
	        &f->paths, &f->settings, f->env, in_home(f, workspace), in_home(f, "visible/waldo/cache/s"), true};

	policy_free(f->policy);
	return (f->policy = policy_new(&spec, &f->err)) != NULL;
}

static enum access access_to(struct fixture *f, const char *name)
{
	struct confinement confinement = {0};

	policy_confine(f->policy, f->granted, false, &f->arena, &confinement, &(struct step_spec){0});
	return rules_access(confinement.rules, in_home(f, name), NULL);
}

static enum level level_of(struct fixture *f, struct needs needs)
{
	f->granted = (struct cap_list){0};
	assert_true(
	        policy_classify(f->policy, &needs, NEEDS_OF_REQUEST, f->home, false, &f->arena, &f->granted, &f->err));
	return policy_decide((struct grant_set){0}, f->granted, false, &f->arena).level;
}

static const char *variable(struct fixture *f, const char *name)
{
	policy_confine(f->policy, f->granted, false, &f->arena, &(struct confinement){0}, &(struct step_spec){0});
	return env_get(policy_environment(f->policy, f->granted, true, &f->arena), name);
}

static void each_need_has_its_level(void **state)
{
	static const struct {
		const char *path;
		enum level read, write;
	} cases[] = {
	        {"work/new", LEVEL_A, LEVEL_A},
	        {"work/.git/hooks/pre-commit", LEVEL_A, LEVEL_B},
	        {"work/.git/config", LEVEL_A, LEVEL_B},
	        {"work/.vscode/tasks.json", LEVEL_A, LEVEL_B},
	        {"work/node_modules/x/.vscode/tasks.json", LEVEL_A, LEVEL_A},
	        {"work/hooks/config", LEVEL_A, LEVEL_A},
	        {"~/other", LEVEL_B, LEVEL_B},
	        {".config/app", LEVEL_B, LEVEL_B},
	        {"~/.ssh/id", LEVEL_C, LEVEL_C},
	        {"work/../.aws", LEVEL_C, LEVEL_C},
	        {"/usr/local/bin", LEVEL_A, LEVEL_C},
	        {"/etc/shadow", LEVEL_C, LEVEL_C},
	        {"/", LEVEL_B, LEVEL_STOP},
	        {"/dev/sda", LEVEL_STOP, LEVEL_STOP},
	        {"/dev/null", LEVEL_A, LEVEL_A},
	        {"visible/waldo/config.ini", LEVEL_STOP, LEVEL_STOP},
	        {"visible/waldo/cache/s/tmp/x", LEVEL_A, LEVEL_A},
	        {"visible/waldo/cache/s/out/x", LEVEL_A, LEVEL_STOP},
	};
	struct fixture *f = *state;

	assert_true(open_at(f, "work"));
	for (size_t i = 0; i < countof(cases); i++)
		if (level_of(f, (struct needs){.read = STRS(cases[i].path)}) != cases[i].read ||
		    level_of(f, (struct needs){.write = STRS(cases[i].path)}) != cases[i].write)
			fail_msg("%s", cases[i].path);
	assert_int_equal(level_of(f, (struct needs){.sockets = STRS("/run/postgresql/.s.PGSQL.5432")}), LEVEL_B);
	assert_int_equal(level_of(f, (struct needs){.sockets = STRS("/var/run/docker.sock")}), LEVEL_C);
	assert_int_equal(level_of(f, (struct needs){.sockets = STRS("/run/user/1000/bus")}), LEVEL_C);
	assert_int_equal(level_of(f, (struct needs){.sockets = STRS(f->paths.control)}), LEVEL_STOP);
	assert_int_equal(level_of(f, (struct needs){.unconfined = true}), LEVEL_C);
}

static void a_malformed_need_is_refused(void **state)
{
	struct fixture *f = *state;
	struct needs malformed[] = {{.read = STRS("")},      {.signal = STRS("-1")},   {.signal = STRS("0")},
	                            {.signal = STRS("12x")}, {.secrets = STRS("A=b")}, {.hosts = STRS("a b")}};

	assert_true(open_at(f, "work"));
	for (size_t i = 0; i < countof(malformed); i++)
		assert_false(policy_classify(f->policy, &malformed[i], NEEDS_OF_REQUEST, f->home, false, &f->arena,
		                             &f->granted, &f->err));
}

static void a_grant_from_above_opens_nothing_that_is_closed(void **state)
{
	struct fixture *f = *state;

	assert_true(open_at(f, "work"));
	level_of(f, (struct needs){.write = STRS("..")});
	assert_int_equal(access_to(f, "visible/x"), ACCESS_WRITE);
	assert_int_equal(access_to(f, "visible/waldo/run/token"), ACCESS_LIST);
	assert_int_equal(access_to(f, ".bashrc"), ACCESS_LIST);
	level_of(f, (struct needs){.read = STRS(".config")});
	assert_int_equal(access_to(f, ".config/app"), ACCESS_READ);
	assert_int_equal(access_to(f, ".config/gh/hosts.yml"), ACCESS_LIST);
}

static void any_ordinary_folder_can_be_the_workspace(void **state)
{
	struct fixture *f = *state;

	prepare(f, "mkdir -p .cargo/registry");
	assert_true(open_at(f, "."));
	assert_int_equal(access_to(f, "notes"), ACCESS_WRITE);
	assert_int_equal(access_to(f, ".anything"), ACCESS_LIST);
	assert_int_equal(access_to(f, ".cargo/registry/x"), ACCESS_READ);
	assert_true(open_at(f, ".config"));
	assert_int_equal(access_to(f, ".config/app"), ACCESS_WRITE);
	assert_int_equal(access_to(f, ".config/gcloud/x"), ACCESS_LIST);
	assert_true(open_at(f, "/usr/src/app"));
	assert_false(open_at(f, "/") || open_at(f, "/usr") || open_at(f, ".ssh") || open_at(f, "visible/waldo"));
}

static void a_secret_is_closed_wherever_its_link_leads(void **state)
{
	struct fixture *f = *state;

	prepare(f,
	        "mkdir -p .ssh dots visible/waldo; touch dots/key dots/netrc dots/ini dots/vimrc; ln -s ../dots/key .ssh/id;"
	        "ln -s dots/netrc .netrc; ln -s ../../dots/ini visible/waldo/config.ini; ln -s /dev/null .bash_history");
	assert_true(open_at(f, "dots"));
	assert_int_equal(access_to(f, "dots/key"), ACCESS_LIST);
	assert_int_equal(access_to(f, "dots/netrc"), ACCESS_LIST);
	assert_int_equal(access_to(f, "dots/ini"), ACCESS_LIST);
	assert_int_equal(access_to(f, "dots/vimrc"), ACCESS_WRITE);
	assert_int_equal(access_to(f, "/dev/null"), ACCESS_WRITE);
}

static void a_link_that_a_command_could_plant_opens_nothing(void **state)
{
	struct fixture *f = *state;

	prepare(f, "mkdir .private .real; ln -s ../.private work/venv; ln -s .real .pyenv");
	strs_add(&f->arena, &f->env, arena_format(&f->arena, "VIRTUAL_ENV=%s/work/venv", f->home));
	assert_true(open_at(f, "work"));
	assert_int_equal(access_to(f, ".private/x"), ACCESS_LIST);
	assert_int_equal(access_to(f, ".real/x"), ACCESS_READ);
}

static void settings_are_open_until_they_hold_a_credential(void **state)
{
	struct fixture *f = *state;

	prepare(f, "echo fund=false >.npmrc; printf '[include]\\npath=.more' >.gitconfig; echo '[user]name=a' >.more");
	assert_true(open_at(f, "work"));
	assert_int_equal(access_to(f, ".npmrc"), ACCESS_READ);
	assert_int_equal(access_to(f, ".more"), ACCESS_READ);
	assert_null(variable(f, "GIT_CONFIG_GLOBAL"));
	prepare(f, "echo _authToken=abc >>.npmrc; echo '[github]token=abc' >>.more");
	assert_int_equal(access_to(f, ".npmrc"), ACCESS_LIST);
	assert_int_equal(access_to(f, ".more"), ACCESS_LIST);
	assert_int_equal(access_to(f, variable(f, "GIT_CONFIG_GLOBAL")), ACCESS_READ);
}

static void the_public_parts_of_ssh_come_with_a_host(void **state)
{
	struct fixture *f = *state;

	prepare(f, "mkdir .ssh; cd .ssh; touch known_hosts id id.pub; ln -s id trick.pub");
	assert_true(open_at(f, "work"));
	assert_int_equal(access_to(f, ".ssh/known_hosts"), ACCESS_LIST);
	level_of(f, (struct needs){.hosts = STRS("example.org:22")});
	assert_int_equal(access_to(f, ".ssh/known_hosts"), ACCESS_READ);
	assert_int_equal(access_to(f, ".ssh/id.pub"), ACCESS_READ);
	assert_int_equal(access_to(f, ".ssh/id"), ACCESS_LIST);
}

static void settings_too_large_to_read_hide_no_hooks(void **state)
{
	struct fixture *f = *state;

	prepare(f, "mkdir work/.git; echo '[core]hooksPath=run' >work/.git/config");
	assert_true(open_at(f, "work"));
	assert_int_equal(level_of(f, (struct needs){.write = STRS("work/run/pre-commit")}), LEVEL_B);
	assert_int_equal(level_of(f, (struct needs){.write = STRS("work/other")}), LEVEL_A);
	prepare(f, "yes '#' | head -c 1100000 >>work/.git/config");
	assert_int_equal(level_of(f, (struct needs){.write = STRS("work/run/pre-commit")}), LEVEL_B);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
	        TEST(each_need_has_its_level),
	        TEST(a_malformed_need_is_refused),
	        TEST(a_grant_from_above_opens_nothing_that_is_closed),
	        TEST(any_ordinary_folder_can_be_the_workspace),
	        TEST(a_secret_is_closed_wherever_its_link_leads),
	        TEST(a_link_that_a_command_could_plant_opens_nothing),
	        TEST(settings_are_open_until_they_hold_a_credential),
	        TEST(settings_too_large_to_read_hide_no_hooks),
	        TEST(the_public_parts_of_ssh_come_with_a_host),
	};

	os_init(argc, argv);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
