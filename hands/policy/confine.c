/* From level A and a command's capabilities to the sandbox's rules. */
#include "hands/policy/state.h"
#include "rules/rules.h"
#include "rules/system.h"

extern const char rules_data_with_hosts_txt[];

/* What is wanted of a path. Where two name the same path, the later kind has the last word. */
enum wish_kind { WISH_SHARE, WISH_HOME, WISH_CLOSE, WISH_FREEZE, WISH_READ, WISH_WRITE, WISH_SCRATCH };

struct wish {
	const char *path;
	size_t length;
	enum wish_kind kind;
};

struct wishes {
	struct wish *at;
	size_t n;
	struct arena *arena;
};

static void wish(struct wishes *wishes, enum wish_kind kind, const char *path)
{
	*LIST_PUSH(wishes->arena, *wishes) = (struct wish){path, strlen(path), kind};
}

static void wish_all(struct wishes *wishes, enum wish_kind kind, struct strs paths)
{
	FOR_EACH (path, paths)
		wish(wishes, kind, *path);
}

static int shorter_first(const void *left, const void *right)
{
	const struct wish *a = left, *b = right;

	if (a->length != b->length)
		return a->length < b->length ? -1 : 1;

	int order = strcmp(a->path, b->path);

	return order ? order : (int)a->kind - (int)b->kind;
}

static void wish_existing(struct wishes *wishes, struct finder *finder, const char *path)
{
	struct found found = finder_find(finder, path);

	/* A link called known_hosts must not open the key that it leads to. */
	if (found.exists && str_eq(path_name(found.path), path_name(path)))
		wish(wishes, WISH_READ, found.path);
}

static void wish_public_parts(struct wishes *wishes, const struct policy *policy)
{
	struct arena *arena = wishes->arena;
	struct finder finder = {arena};
	struct strs paths = policy_paths(policy, rules_data_with_hosts_txt, (struct strs){0}, arena);

	FOR_EACH (path, paths) {
		const char *folder = path_parent(*path, arena);
		struct strs names = {0};

		folder_list(folder, arena, &names, IGNORED);
		FOR_EACH (name, names)
			if (glob_matches(path_name(*path), *name))
				wish_existing(wishes, &finder, path_join(folder, *name, arena));
	}
}

/* Most stores lie in a hidden entry of home that nothing opens, and need no rule. */
static void wish_stores_closed(struct wishes *wishes, const struct policy *policy)
{
	const char *home = policy->spec.paths->home;
	const char *hidden = path_join(home, ".", wishes->arena);
	struct strs opened = {0};

	FOR_EACH (each, *wishes)
		if (each->kind != WISH_CLOSE && str_starts(each->path, hidden))
			strs_add(wishes->arena, &opened, each->path);
	FOR_EACH (store, policy->survey.stores)
		if (!str_starts(*store, hidden) || path_within_any(*store, opened))
			wish(wishes, WISH_CLOSE, *store);
}

static void wish_level_a(struct wishes *wishes, const struct policy *policy, bool read_only)
{
	const struct policy_spec *spec = &policy->spec;

	wish(wishes, WISH_HOME, spec->paths->home);

	/* A container's home may be the root folder. */
	if (spec->settings->read_home && system_layout()->opens_home && *path_name(spec->paths->home))
		wish(wishes, WISH_READ, spec->paths->home);
	wish_all(wishes, WISH_SHARE, policy->survey.shared);
	wish_all(wishes, WISH_CLOSE, policy->survey.own);
	wish_all(wishes, WISH_CLOSE, policy->survey.closed);
	wish_all(wishes, WISH_READ, policy->survey.readable);
	wish(wishes, WISH_READ, paths_program(spec->paths, "waldo-tool", wishes->arena));
	wish(wishes, WISH_READ, paths_program(spec->paths, "waldo-fetch", wishes->arena));
	wish(wishes, WISH_READ, policy->out);
	wish_all(wishes, WISH_SCRATCH, system_layout()->devices);
	wish_all(wishes, WISH_SCRATCH, STRS(policy->temporary, policy->tool_cache));
	if (policy->survey.repository)
		wish(wishes, WISH_READ, policy->survey.repository);
	wish_all(wishes, read_only ? WISH_READ : WISH_WRITE, policy->survey.git_folders);
	if (read_only)
		wish(wishes, WISH_FREEZE, spec->workspace);
	else
		wish(wishes, WISH_WRITE, spec->workspace);
}

/* The rule that a wish makes of what its path has so far. */
static struct rule grant_wish(const struct wish *wish, struct rule now)
{
	switch (wish->kind) {
	case WISH_HOME:
		return (struct rule){now.path, now.shared ? ACCESS_LIST : now.access, .hides_dotfiles = true};
	case WISH_SHARE:
		return now.access == ACCESS_WRITE ? now : (struct rule){now.path, ACCESS_WRITE, .shared = true};
	case WISH_CLOSE:
		return (struct rule){now.path, ACCESS_LIST};
	case WISH_FREEZE:
		return (struct rule){now.path, ACCESS_READ, now.hides_dotfiles};
	case WISH_READ:
		return now.access >= ACCESS_READ ? now : (struct rule){now.path, ACCESS_READ, now.hides_dotfiles};
	case WISH_WRITE:
		return (struct rule){now.path, ACCESS_WRITE, now.hides_dotfiles};
	case WISH_SCRATCH:
		break;
	}
	return (struct rule){now.path, ACCESS_WRITE, .scratch = true};
}

static struct rule inherited(struct rule_list rules, const char *path)
{
	const struct rule *above;
	enum access access = rules_access(rules, path, &above);

	return (struct rule){path, access, .scratch = above && above->scratch, .shared = above && above->shared};
}

/* Shorter paths first, so that each wish meets what the folders above it have settled. A wish that
 * changes nothing leaves no rule. */
static struct rule_list settle(struct wishes wishes)
{
	struct rule_list rules = {0};

	*LIST_PUSH(wishes.arena, rules) = (struct rule){system_layout()->root, ACCESS_LIST};
	qsort(wishes.at, wishes.n, sizeof(*wishes.at), shorter_first);
	FOR_EACH (each, wishes) {
		struct rule *last = &rules.at[rules.n - 1];

		if (str_eq(last->path, each->path)) {
			*last = grant_wish(each, *last);
			continue;
		}

		struct rule before = inherited(rules, each->path), after = grant_wish(each, before);

		if (after.access != before.access || after.hides_dotfiles || after.scratch != before.scratch ||
		    after.shared != before.shared)
			*LIST_PUSH(wishes.arena, rules) = after;
	}
	return rules;
}

static struct strs copy_of(struct strs list, struct arena *arena)
{
	struct strs copy = {0};

	FOR_EACH (text, list)
		strs_add(arena, &copy, arena_text(arena, *text));
	return copy;
}

void policy_rules(const struct policy *policy, struct cap_list caps, bool read_only, struct arena *arena,
                  struct confinement *confinement)
{
	struct wishes wishes = {.arena = arena};

	wish_level_a(&wishes, policy, read_only);
	if (caps_have(caps, CAP_HOST))
		wish_public_parts(&wishes, policy);
	FOR_EACH (cap, caps) {
		if (cap->kind == CAP_READ || cap->kind == CAP_WRITE) {
			wish(&wishes, cap->kind == CAP_READ ? WISH_READ : WISH_WRITE, cap->target);
			strs_add(arena, &confinement->granted, cap->target);
		}
		if (cap->kind == CAP_WRITE)
			strs_add(arena, &confinement->unguarded, cap->target);
		else if (cap->kind == CAP_SOCKET)
			strs_add(arena, &confinement->sockets, cap->target);
		else if (cap->kind == CAP_SIGNAL)
			strs_add(arena, &confinement->signals, cap->target);
	}
	wish_stores_closed(&wishes, policy);
	confinement->rules = settle(wishes);

	/* The confinement may outlive the survey. */
	FOR_EACH (rule, confinement->rules)
		rule->path = arena_text(arena, rule->path);
	confinement->guarded = copy_of(policy->survey.guarded, arena);
	confinement->rebuildable = policy->rebuildable;
	confinement->home = policy->spec.paths->home;
}

void policy_confine(struct policy *policy, struct cap_list caps, bool read_only, struct arena *arena,
                    struct confinement *confinement, struct step_spec *step)
{
	if (file_info(policy->tool_cache).kind == FILE_MISSING)
		folder_make(policy->tool_cache, IGNORED); /* without its cache a tool fails by itself, and says so */
	survey_refresh(policy);
	policy_rules(policy, caps, read_only, arena, confinement);
	FOR_EACH (rule, confinement->rules)
		if (rule->access == ACCESS_WRITE && !rule->scratch && !rule->shared &&
		    !path_within_any(rule->path, step->roots))
			strs_add(arena, &step->roots, rule->path);
	step->rebuildable = policy->spec.settings->rebuildable;
}
