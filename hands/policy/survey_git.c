/* The user's git configuration. Git stops if it cannot read a file of it, so one that holds a
 * credential is replaced by a copy without. */
#include "hands/policy/state.h"
#include "rules/gitconfig.h"
#include "rules/system.h"

enum { MAX_FILES = 64 };

struct walk {
	struct policy *policy;
	struct finder *finder;
	int files, copies;
	bool signs;
};

static const char *take_file(struct walk *walk, const char *path);

static bool is_credential(const struct policy *policy, const struct git_setting *setting)
{
	const char *key = strrchr(setting->name, '.') + 1;

	return looks_secret(&policy->signs, bytes_of(key), setting->value) || url_credential(setting->name).at ||
	       (str_starts(setting->name, "credential.") && strstr(setting->value, "password="));
}

/* They lie in secret stores, which survey_open keeps closed. */
static void open_public_keys(struct policy *policy, struct arena *arena)
{
	struct strs parts = policy_public_parts(policy, arena);

	FOR_EACH (part, parts)
		if (globs_match(STRS("*.pub", "pubring.*"), path_name(*part)))
			strs_add(arena, &policy->survey.readable, *part);
}

static void take_named_path(struct walk *walk, const struct git_setting *setting)
{
	struct policy *policy = walk->policy;
	struct arena *arena = walk->finder->arena;
	bool runs = str_eq(setting->name, "core.hookspath") || str_eq(setting->name, "init.templatedir");

	policy->survey.git_templates |= str_eq(setting->name, "init.templatedir");
	walk->signs |= globs_match(STRS("user.signingkey", "*.gpgsign"), setting->name);
	if (!*setting->value || (!runs && !strs_has(STRS("core.excludesfile", "core.attributesfile", "commit.template",
	                                                 "gpg.ssh.allowedsignersfile"),
	                                            setting->name)))
		return;
	if (!path_is_absolute(setting->value) && !str_starts(setting->value, "~/")) {
		if (runs)
			strs_add(arena, &policy->survey.guarded, setting->value);
		return;
	}

	const char *path = git_setting_path(setting, NULL, policy->spec.paths->home, arena);

	survey_open(policy, walk->finder, path);
	if (runs)
		strs_add(arena, &policy->survey.guarded, path_join(path, "*", arena));
}

/* If the copy cannot be written, git fails for want of it, and nothing leaks. */
static const char *write_copy(struct walk *walk, struct git_config config)
{
	OWNED(buf) struct buf text = {0};
	const char *path = arena_format(walk->finder->arena, "%s/gitconfig-%d", walk->policy->out, walk->copies++);

	git_config_write(config, &text);
	if (folder_make(walk->policy->out, IGNORED))
		file_replace_unsynced(path, buf_bytes(&text), IGNORED);
	return path;
}

/* The path of a copy of the settings, or NULL if they will do as they are. */
static const char *take_settings(struct walk *walk, struct git_config config, const char *folder, bool *has_credential)
{
	struct arena *arena = walk->finder->arena;
	struct git_config kept = {0};
	bool redirected = false;

	FOR_EACH (setting, config) {
		if (!strchr(setting->name, '.') || is_credential(walk->policy, setting)) {
			*has_credential = true;
			continue;
		}
		if (git_setting_includes(setting)) {
			const char *path = git_setting_path(setting, folder, walk->policy->spec.paths->home, arena);

			setting->value = take_file(walk, path);
			redirected |= setting->value != path;
		}
		take_named_path(walk, setting);
		*LIST_PUSH(arena, kept) = *setting;
	}
	return redirected || *has_credential ? write_copy(walk, kept) : NULL;
}

/* The links on the way to git's settings are guarded, so one in a visible folder of home is the user's own. */
static bool has_foreign_link(const struct policy *policy, struct found found)
{
	FOR_EACH (link, found.links)
		if (policy_takes_links(policy, *link))
			return true;
	return false;
}

/* What git should read for `path`: itself, or a copy. */
static const char *take_file(struct walk *walk, const char *path)
{
	struct survey *survey = &walk->policy->survey;
	struct found found = finder_find(walk->finder, path);
	struct text_read reading;
	bool has_credential = false;

	if (strs_has(system_layout()->devices, found.path))
		return path;
	strs_add(&survey->arena, &survey->guarded, path);
	if (walk->files++ >= MAX_FILES || !survey_inspect(walk->policy, TEXT_GIT, found.path, &reading) ||
	    reading.malformed)
		return path;

	struct git_config config = {reading.settings.at, reading.settings.n};
	const char *copy = take_settings(walk, config, path_parent(path, &survey->arena), &has_credential);

	if (has_credential)
		strs_add(&survey->arena, &survey->stores, found.path);
	else
		survey_open(walk->policy, walk->finder, has_foreign_link(walk->policy, found) ? path : found.path);
	return copy ? copy : path;
}

void survey_git(struct policy *policy, struct finder *finder)
{
	const char *only = env_get(policy->spec.env, "GIT_CONFIG_GLOBAL");
	const char *xdg = env_get(policy->spec.env, "XDG_CONFIG_HOME");
	struct git_setting usual[] = {
	        {"include.path", str_empty(xdg) ? "~/.config/git/config" : path_join(xdg, "git/config", finder->arena)},
	        {"include.path", "~/.gitconfig"},
	};
	struct git_setting chosen = {"include.path", only};
	struct walk walk = {policy, finder};
	bool has_credential = false;

	policy->survey.git_config = take_settings(
	        &walk, str_empty(only) ? (struct git_config){usual, countof(usual)} : (struct git_config){&chosen, 1},
	        policy->spec.workspace, &has_credential);
	if (walk.signs)
		open_public_keys(policy, finder->arena);
}
