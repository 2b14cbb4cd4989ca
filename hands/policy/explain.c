/* Says what the sandbox denied, and what would allow it. A command's errors only ever lead to a
 * hint, so it does no harm that they can be forged. */
#include <ctype.h>
#include <inttypes.h>

#include "common/json.h"
#include "common/text.h"
#include "hands/policy/state.h"
#include "rules/host.h"
#include "rules/rules.h"
#include "rules/system.h"

extern const char rules_data_incidental_txt[];

enum { TAIL_BYTES = 16384, MAX_LINE = 1024, MAX_LOOKUPS = 256, MAX_ADDED = 8, MAX_DENIALS = 1024, MAX_LISTENERS = 4 };

struct reading {
	const struct confinement *confinement;
	const char *cwd;
	struct arena *arena, *lasting; /* the second is the list's */
	struct denial_list *denials;
	int lookups, added;
};

static void add_denial(struct reading *reading, enum cap_kind kind, const char *target)
{
	FOR_EACH (denial, *reading->denials)
		if (str_eq(denial->target, target))
			return;
	if (reading->added++ < MAX_ADDED && reading->denials->n < MAX_DENIALS)
		*LIST_PUSH(reading->lasting, *reading->denials) =
		        (struct denial){kind, arena_text(reading->lasting, target)};
}

static void try_path(struct reading *reading, const char *text)
{
	struct err ignored;

	if (reading->lookups++ >= MAX_LOOKUPS)
		return;

	const char *path = path_resolve(reading->cwd, text, reading->arena, &ignored);

	if (path && rules_access(reading->confinement->rules, path, NULL) < ACCESS_READ &&
	    file_info(path).kind == FILE_REGULAR)
		add_denial(reading, CAP_READ, path);
}

static void try_pieces(struct reading *reading, const char *line, const char *separators)
{
	while (*(line += strspn(line, separators), line += strspn(line, " "))) {
		size_t n = strcspn(line, separators);

		if (n)
			try_path(reading, arena_copy(reading->arena, line, n));
		line += n;
	}
}

/* Separators are single bytes, and those of a curly quote are in many letters too. */
static const char *with_straight_quotes(const char *line, struct arena *arena)
{
	char *straight = arena_text(arena, line);

	for (char *at = straight; (at = strstr(at, "\xe2\x80")); at++)
		if (at[2] == '\x98' || at[2] == '\x99')
			memset(at, '\'', 3);
	return straight;
}

/* How curl, git, ssh, node, wget, pip and go name a host that they could not look up. */
static void try_host(struct reading *reading, const char *line)
{
	static const struct {
		const char *lead, *port;
	} phrases[] = {
	        {"not resolve host: ", ""},     {"not resolve hostname ", ":22"}, {"getaddrinfo EAI_AGAIN ", ""},
	        {"getaddrinfo ENOTFOUND ", ""}, {"resolve host address ", ""},    {"ConnectionPool(host=", ""},
	        {"dial tcp: lookup ", ""},
	};
	static const char characters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-";
	struct err ignored;

	for (size_t i = 0; i < countof(phrases); i++) {
		const char *at = strstr(line, phrases[i].lead);

		if (!at)
			continue;
		at += strlen(phrases[i].lead);
		at += strcspn(at, characters);

		const char *name =
		        arena_format(reading->arena, "%.*s%s", (int)strspn(at, characters), at, phrases[i].port);
		const char *host = host_canonical(name, reading->arena, &ignored);

		if (host)
			add_denial(reading, CAP_HOST, host);
	}
}

static void read_errors(struct reading *reading, struct bytes errors)
{
	const struct network *network = &reading->confinement->network;
	const char *at = errors.at + (errors.n > TAIL_BYTES ? errors.n - TAIL_BYTES : 0), *end = errors.at + errors.n;

	bool offline = !network->everything && !network->hosts.n;

	/* The warden names the host, where it can read the refused query. */
	FOR_EACH (denial, *reading->denials)
		offline &= denial->kind != CAP_HOST;
	while (at < end) {
		const char *newline = memchr(at, '\n', (size_t)(end - at));
		size_t n = (size_t)((newline ? newline : end) - at);
		const char *line = arena_copy(reading->arena, at, n < MAX_LINE ? n : MAX_LINE);

		if (strstr(line, "ermission denied") || strstr(line, "EACCES") || strstr(line, "AccessDenied") ||
		    strstr(line, " is denied") || strstr(line, "EPERM")) {
			try_pieces(reading, line, "'\"\r"); /* with the colon of a drive */
			try_pieces(reading, with_straight_quotes(line, reading->arena), ":'\"`()\r");
			try_pieces(reading, line, ":'\"`()\r, ");
		}
		if (offline)
			try_host(reading, line);
		at += n + (newline != NULL);
	}
}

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
		return (struct cap){CAP_HOST, "*", LEVEL_B,
		                    "UDP, and listening beyond the loopback, take the whole network"};
	return (struct cap){denial->kind, denial->target, LEVEL_B};
}

/* NULL unless it is a local port, with a process of the user's behind it. */
static const char *who_listens(const char *target, struct arena *arena)
{
	OWNED(buf) struct buf shown = {0};
	struct host host;
	struct err ignored;

	if (!host_parse(bytes_of(target), &host, &ignored) || !host_is_loopback(&host))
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

static const char *hint_for(const struct cap *cap, bool for_model, struct arena *arena)
{
	OWNED(buf) struct buf hint = {0};

	if (cap->reason)
		buf_printf(&hint, "%c%s. ", toupper((unsigned char)*cap->reason), cap->reason + 1);
	add_remedy(&hint, cap, for_model);
	return arena_text(arena, hint.at);
}

static void drop_incidental(struct denial_list *denials, struct arena *arena)
{
	struct strs incidental = list_entries(rules_data_incidental_txt, (struct strs){0}, arena);
	size_t kept = 0;

	FOR_EACH (denial, *denials)
		if (denial->hint || denial->kind != CAP_WRITE || !denial->target ||
		    !globs_match(incidental, denial->target))
			denials->at[kept++] = *denial;
	denials->n = kept;
}

void policy_explain(const struct policy *policy, const struct confinement *confinement, const char *cwd,
                    struct bytes errors, bool for_model, struct arena *arena, struct denial_list *denials)
{
	OWNED(arena) struct arena scratch = {0};
	struct reading reading = {confinement, cwd, &scratch, arena, denials};

	if (denials->n && !text_find(errors, bytes_of("ermission denied")))
		drop_incidental(denials, &scratch);
	if (errors.n && confinement->rules.n)
		read_errors(&reading, errors);
	FOR_EACH (denial, *denials) {
		if (denial->hint)
			continue;
		if (denial->kind >= countof(wordings) || !denial->target) {
			denial->hint = "Only an unconfined command may do that.";
		} else {
			struct cap cap = cap_of(policy, confinement, denial, &scratch);

			/* Each search walks /proc, so a scan of ports gets only a few. */
			if (cap.kind == CAP_HOST && !cap.reason && denial - denials->at < MAX_LISTENERS)
				cap.reason = who_listens(cap.target, &scratch);
			denial->hint = hint_for(&cap, for_model, arena);
		}
	}
}
