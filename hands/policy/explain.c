/* Says what the sandbox denied, and what would allow it. */
#include <ctype.h>
#include <inttypes.h>

#include "common/json.h"
#include "common/text.h"
#include "hands/policy/state.h"
#include "rules/host.h"
#include "rules/system.h"

extern const char rules_data_incidental_txt[];

static const struct wording {
	const char *need, *flag;
} wordings[] = {
        [CAP_READ] = {"read", "--allow-read"},        [CAP_WRITE] = {"write", "--allow-write"},
        [CAP_HOST] = {"hosts", "--allow-host"},       [CAP_SOCKET] = {"sockets", "--allow-socket"},
        [CAP_SECRET] = {"secrets", "--allow-secret"}, [CAP_SIGNAL] = {"signal", "--allow-signal"},
};

const char *flag_granting(enum cap_kind kind)
{
	return wordings[kind].flag;
}

static struct cap cap_of(const struct policy *policy, const struct confinement *confinement,
                         const struct denial *denial, struct arena *arena)
{
	if (denial->kind == CAP_SOCKET)
		return classify_socket(policy, denial->target, arena);
	if ((denial->kind == CAP_READ || denial->kind == CAP_WRITE) && path_is_absolute(denial->target))
		return classify_path(policy, confinement, denial->kind, denial->target, arena);
	if (denial->kind == CAP_HOST && str_eq(denial->target, "*"))
		return (struct cap){
		        CAP_HOST, "*", LEVEL_B,
		        "UDP beyond the session, and listening beyond the loopback, take the whole network"};
	return (struct cap){denial->kind, denial->target, LEVEL_B};
}

const char *who_listens(const char *target, struct arena *arena)
{
	OWNED(buf) struct buf shown = {0};
	struct host host;

	if (!host_parse(bytes_of(target), &host, IGNORED) || !host_is_loopback(&host))
		return NULL;

	int64_t pid = system_listener(host.port);
	const char *name = pid ? system_process_name(pid, arena) : NULL;

	if (!name)
		return NULL;
	text_visible_line(&shown, bytes_of(name));
	return arena_format(arena, "process %" PRId64 " (%s) listens there", pid, buf_text(&shown));
}

static void add_remedy(struct buf *hint, const struct cap *cap, bool for_model)
{
	const struct wording *wording = &wordings[cap->kind];

	if (cap->level == LEVEL_STOP) {
		buf_puts(hint, "Nothing allows that.");
	} else if (cap->level == LEVEL_A) {
		buf_puts(hint, "It would move, remove or bring in a path that is closed or guarded.");
	} else if (for_model) {
		OWNED(json) json_t *needs = json_pack("{s:[o]}", wording->need, json_of_text(cap->target));

		buf_puts(hint, "To ask the user, run it again with needs ");
		json_append(hint, needs);
		buf_puts(hint, cap->level == LEVEL_C ? ", which takes their PIN." : ".");
	} else {
		buf_printf(hint, "To allow it%s: %s ", cap->level == LEVEL_C ? ", with your PIN" : "", wording->flag);
		text_quote(hint, cap->target);
	}
}

enum probing policy_probing(const struct warden_want *want)
{
	OWNED(arena) struct arena arena = {0};
	struct strs lines = list_entries(rules_data_incidental_txt, (struct strs){0}, &arena);
	const char *target = want->kind == CAP_HOST ? host_scope(want->target, &arena) : want->target;

	FOR_EACH (line, lines) {
		struct strs words = strs_split(*line, " ", &arena);

		if (want->kind >= countof(wordings) || !str_eq(words.at[0], wordings[want->kind].need) ||
		    !glob_matches(words.at[1], target))
			continue;
		if (words.n == 2 || globs_match((struct strs){words.at + 3, words.n - 3}, want->program ?: ""))
			return words.n > 2 && str_eq(words.at[2], "for") ? PROBING_UNLESS_IT_FAILS : PROBING;
	}
	return NOT_PROBING;
}

const char *policy_hint(const struct policy *policy, const struct confinement *confinement, const struct denial *denial,
                        bool for_model, bool thorough, struct arena *arena)
{
	OWNED(arena) struct arena scratch = {0};
	OWNED(buf) struct buf hint = {0};

	if (denial->kind == CAP_UNCONFINED && str_starts(denial->target, "tracing "))
		return "A debugger can attach only within its own command. Start the program under it, in one command or "
		       "job: `gdb --args PROGRAM`, or `strace -f PROGRAM`.";
	if (denial->kind == CAP_ADMIN)
		return for_model
		               ? "Nothing gains rights in the sandbox. To ask the user, run it again without that, with needs {\"admin\":true}, which takes their PIN."
		               : "Nothing gains rights in the sandbox.";
	if (denial->kind >= countof(wordings))
		return "Only an unconfined command may do that.";

	struct cap cap = cap_of(policy, confinement, denial, &scratch);

	if (cap.kind == CAP_READ && cap.level == LEVEL_A)
		cap = (struct cap){CAP_READ, cap.target, LEVEL_B,
		                   "a program can run only if it was granted before the command started"};
	if (cap.level == LEVEL_C && cap.kind != CAP_SOCKET && globs_match(STRS("*/.gnupg/*", "*/.#lk0x*"), cap.target))
		return "gpg's folder holds private keys, so git signs through the user's agent: start that with "
		       "`gpgconf --launch gpg-agent`, outside waldo. Any other use of those keys has to run unconfined.";
	if (cap.level == LEVEL_C && glob_matches("*/.ssh/id_*", cap.target))
		cap.reason = "it is a store of secrets; once the user has run `ssh-add`, ssh and git can use the key "
		             "through the agent instead";
	if (cap.kind == CAP_WRITE && cap.level == LEVEL_B && !cap.floor && policy->survey.repository &&
	    path_within(cap.target, policy->survey.repository))
		cap.target = policy->survey.repository;
	if (cap.kind == CAP_HOST && !cap.reason && thorough)
		cap.reason = who_listens(cap.target, &scratch);
	if (cap.reason)
		buf_printf(&hint, "%c%s. ", toupper((unsigned char)*cap.reason), cap.reason + 1);
	add_remedy(&hint, &cap, for_model);
	return arena_text(arena, hint.at);
}
