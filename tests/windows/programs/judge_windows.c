/* judge HOME NEEDS: prints what policy, as the appcontainer tier has it, makes of these needs (JSON) in the
 * current folder. The tier itself cannot start under Wine.
 * judge grant HOME NEEDS: also puts the rules into access lists, prints the SIDs that a command would hold
 * in place of its argv, and then tidies up as hands does a while after the command.
 * judge always HOME NEEDS: remembers them for always, and prints what a command that names no need gets.
 * judge share BASE PATH: succeeds if PATH may be resolved from BASE.
 * judge resolve BASE PATH, judge spell PATH: print it as policy has it, and as the kernel is given it. */
#include "hands/sandbox/win32.h"

#include <stdio.h>

#include "common/json.h"
#include "hands/command/decision.h"
#include "hands/session/grants.h"
#include "tests/unit/hands/own_parser.h"

/* These two take the place of profile_windows.c, since Wine has no profiles. */
const char *profile_create(const char *name, struct arena *arena, UNUSED struct err *err)
{
	return arena_format(arena, "S-1-15-2-1-2-3-4-5-6-%lu", strtoul(name + strlen(name) - 7, NULL, 16));
}

bool profile_delete(UNUSED const char *name, UNUSED struct err *err)
{
	return true;
}

static bool grant(const struct paths *paths, struct launch *launch, struct arena *arena, struct err *err)
{
	struct ledger *ledger = ledger_open(paths);
	struct containment containment = {0};

	if (!rules_apply(ledger, launch, arena, &containment, err))
		return false;
	launch->argv = (struct strs){0};
	strs_add(arena, &launch->argv, containment.sid);
	FOR_EACH (capability, containment.capabilities) {
		strs_add(arena, &launch->argv, *capability);
		ledger_return(ledger, *capability);
	}

	OWNED(buf) struct buf during = {0};
	const char *file = arena_format(arena, "%s/containers", paths->state);
	bool copied = file_read(file, MIB, &during, err) &&
	              file_replace_unsynced(arena_format(arena, "%s.during", file), buf_bytes(&during), err);

	ledger_tidy(ledger);
	ledger_close(ledger);
	return copied;
}

static bool show(const char *text)
{
	return text && fputs(text, stdout) >= 0;
}

static bool spell(const char *path)
{
	OWNED(mem) wchar_t *units = wide_path(path);
	OWNED(mem) char *text = narrow(units, wcslen(units));

	return show(text);
}

static bool remember(const struct policy_spec *spec, struct policy *policy, struct cap_list *caps, struct arena *arena,
                     struct err *err)
{
	struct hands hands = {.paths = *spec->paths, .journals = spec->paths->state, .settings = *spec->settings};
	struct session session = {&hands, .record = {{"judge", spec->workspace}, .name = spec->workspace},
	                          .transient = true};
	struct authority authority = {.site = {spec->workspace},
	                              .settings = *spec->settings,
	                              .isolated = true,
	                              .policy = policy,
	                              .allowed_hosts = spec->settings->allow_hosts};
	struct request request = {{&session, &authority, .is_brain = true}, .exec.cwd = spec->workspace};
	struct decision decision;

	grants_remember(&request.caller, *caps, CHOICE_ALWAYS);
	if (!decide(&request, arena, &decision, err))
		return false;
	*caps = decision.caps;
	return decision.allowed_by || err_set(err, ERR_UNASKED, "it takes a question");
}

static bool judge(const char *verb, const char *home, const char *text, struct arena *arena, struct err *err)
{
	struct paths paths;
	struct settings settings;
	struct policy_spec spec = {&paths, &settings, os_environment(), .isolated = true};
	OWNED(json) json_t *json = json_parse(bytes_of(text), err);
	struct message message;
	struct needs needs;
	struct question asked = {"judge"};
	struct launch launch = {STRS("judge"), "."};
	struct policy *policy;

	if (!json || !message_from_json("needs", json, arena, &message, err) ||
	    !MSG_READ(message, needs, &needs, arena, err) || !paths_find(&paths, spec.env, arena, err) ||
	    !(paths.home = path_resolve(NULL, home, arena, err)) ||
	    !(spec.workspace = path_resolve(NULL, ".", arena, err)) ||
	    !settings_load(&settings, paths.config, spec.env, (struct strs){0}, arena, err))
		return false;
	spec.scratch = arena_format(arena, "%s/session", paths.cache);
	if (!(policy = policy_new(&spec, err)) ||
	    !policy_classify(policy, &needs, NEEDS_OF_REQUEST, spec.workspace, false, arena, &asked.caps, err))
		return false;
	if (str_eq(verb, "always") && !remember(&spec, policy, &asked.caps, arena, err))
		return false;
	policy_confine(policy, asked.caps, false, arena, &launch.confinement, &launch.step);
	launch.env = policy_environment(policy, asked.caps, true, arena);
	launch.step.workspace = spec.workspace;
	if (str_eq(verb, "grant") && !grant(&paths, &launch, arena, err))
		return false;

	OWNED(json)
	json_t *both =
	        json_pack("[oo]", message_to_json(MSG_OF(question, &asked)), message_to_json(MSG_OF(launch, &launch)));

	return json_dumpf(both, stdout, 0) == 0;
}

int main(int argc, char **argv)
{
	OWNED(arena) struct arena arena = {0};
	struct strs args = os_init(argc, argv);
	struct err err = {ERR_INVALID, "usage: judge HOME NEEDS"};
	const char *verb = args.n > 2 ? args.at[1] : "", *first = args.n > 2 ? args.at[2] : "",
	           *last = args.at[args.n - 1];

	if (str_eq(verb, "share")     ? path_check_share(first, last, &err)
	    : str_eq(verb, "resolve") ? show(path_resolve(first, last, &arena, &err))
	    : str_eq(verb, "spell")   ? spell(last)
	    : args.n > 3              ? judge(verb, first, last, &arena, &err)
	                              : judge(NULL, verb, last, &arena, &err))
		return EXIT_SUCCESS;
	fprintf(stderr, "%s\n", err.text);
	return EXIT_FAILURE;
}
