#include "warden/hold.h"

#include <limits.h>
#include <sodium.h>

#include "common/os/file.h"
#include "common/os/tree.h"
#include "rules/lists.h"
#include "warden/warden.h"

#define MAX_HELD 1024
#define MAX_ARGUMENTS 200

/* Past this many the warden forgets them, so a target may be asked for or reported again but none is left out. */
#define MAX_REMEMBERED 65536

enum progress { WANT_NEW, WANT_ASKED, WANT_SETTLED, WANT_REPORTED };

struct held {
	struct trap trap;
	int64_t want;
	bool by_id;
	struct held *next;
};

static int64_t hash_of(const struct warden_want *want)
{
	const int64_t key[crypto_shorthash_KEYBYTES / sizeof(int64_t)] = {want->kind, want->version};
	int64_t hash;

	crypto_shorthash((unsigned char *)&hash, (const unsigned char *)want->target, strlen(want->target),
	                 (const unsigned char *)key);
	return hash;
}

static struct holding *lock(struct warden *warden)
{
	pthread_mutex_lock(&warden->post->reporting);
	return &warden->holding;
}

static void unlock(struct warden *warden)
{
	pthread_mutex_unlock(&warden->post->reporting);
}

static enum progress advance(struct holding *holding, int64_t want, enum progress least)
{
	enum progress before = (enum progress)table_number(&holding->wants, want);

	if (before == WANT_NEW && holding->wants.n >= MAX_REMEMBERED)
		table_release(&holding->wants);
	if (before < least)
		table_set_number(&holding->wants, want, least);
	return before;
}

static void add(struct holding *holding, struct held call)
{
	struct held *held = xalloc(sizeof(*held));

	*held = call;
	LINK(holding->calls, held);
	holding->count++;
}

static bool take(struct holding *holding, struct held *held, struct trap *trap)
{
	if (!held)
		return false;
	*trap = held->trap;
	UNLINK(holding->calls, held);
	holding->count--;
	free(held);
	return true;
}

void holding_release(struct holding *holding)
{
	while (take(holding, holding->calls, &(struct trap){0}))
		continue;
	table_release(&holding->wants);
}

/* A script is known by its process's name, and that can be anything, so the program's own is given too. */
static const char *program_of(const struct trap *trap)
{
	struct process_info process = {0};
	char path[PATH_MAX] = "";

	process_info((pid_t)process_status(trap->thread, "Tgid", 10), &process);
	if (readlink(arena_format(trap->arena, "/proc/%d/exe", trap->thread), path, sizeof(path) - 1) < 0)
		return NULL;
	if (str_starts(path_name(path), process.name))
		return arena_text(trap->arena, path_name(path));
	return arena_format(trap->arena, "%s (%s)", process.name, path_name(path));
}

/* All of them or none, since a secret that is cut short would not be masked. */
static const char *arguments_of(const struct trap *trap)
{
	OWNED(buf) struct buf words = {0};

	if (!file_read(arena_format(trap->arena, "/proc/%d/cmdline", trap->thread), MAX_ARGUMENTS, &words, IGNORED) ||
	    !words.n)
		return NULL;
	for (size_t i = 0; i + 1 < words.n; i++)
		words.at[i] = (char)(words.at[i] ?: ' ');
	return arena_text(trap->arena, buf_text(&words));
}

bool trap_await(struct trap *trap, struct warden_want wanted)
{
	int64_t want = hash_of(&wanted);
	struct holding *holding = lock(trap->warden);
	enum progress before = holding->count < MAX_HELD ? advance(holding, want, WANT_ASKED) : WANT_SETTLED;

	if (before <= WANT_ASKED)
		add(holding, (struct held){*trap, want});
	unlock(trap->warden);
	if (before == WANT_NEW) {
		wanted.program = program_of(trap);
		wanted.by_command = process_status(trap->thread, "Tgid", 10) == trap->warden->command;
		wanted.arguments = wanted.kind == CAP_WRITE ? arguments_of(trap) : NULL;
		warden_report(trap->warden, MSG_OF(warden_want, &wanted));
	}
	return before <= WANT_ASKED;
}

static void report(struct warden *warden, enum cap_kind kind, const char *target, const struct trap *trap)
{
	enum progress before = advance(lock(warden), hash_of(&(struct warden_want){kind, target}), WANT_REPORTED);

	unlock(warden);
	if (before != WANT_REPORTED)
		warden_report(warden, MSG(warden_denied, {kind, target, trap ? program_of(trap) : NULL}));
}

void warden_deny(struct warden *warden, enum cap_kind kind, const char *target)
{
	report(warden, kind, target, NULL);
}

int trap_deny(struct trap *trap, enum cap_kind kind, const char *target)
{
	if (!str_eq(target, "*") && trap_await(trap, (struct warden_want){kind, target}))
		return TRAP_ANSWERED;
	report(trap->warden, kind, target, trap);
	return -EACCES;
}

void hold_settle(struct warden *warden, const struct warden_want *want)
{
	advance(lock(warden), hash_of(want), WANT_SETTLED);
	warden->holding.due = true;
	unlock(warden);
}

void hold_forget(struct warden *warden)
{
	struct holding *holding = lock(warden);
	struct table before = holding->wants;

	holding->wants = (struct table){0};
	EACH_LINKED (held, holding->calls)
		advance(holding, held->want, (enum progress)table_number(&before, held->want));
	table_release(&before);
	unlock(warden);
}

void hold_keep(const struct trap *trap, bool for_loss)
{
	add(lock(trap->warden), (struct held){*trap, .by_id = !for_loss});
	trap->warden->holding.due |= for_loss;
	unlock(trap->warden);
}

bool hold_take(struct warden *warden, uint64_t id, struct trap *trap)
{
	struct held *held = lock(warden)->calls;

	while (held && held->trap.id != id)
		held = held->next;
	bool found = take(&warden->holding, held, trap);

	unlock(warden);
	return found;
}

bool hold_take_due(struct warden *warden, struct trap *trap)
{
	struct holding *holding = lock(warden);
	struct held *held = holding->due ? holding->calls : NULL;

	while (held && (held->by_id || table_number(&holding->wants, held->want) == WANT_ASKED))
		held = held->next;
	holding->due = take(holding, held, trap);
	unlock(warden);
	return held != NULL;
}
