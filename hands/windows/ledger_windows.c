/* The ledger is a packed `ledger_file`, rewritten at each change. */
#include "hands/windows/windows.h"

#include <sodium.h>

#include "common/digest.h"
#include "common/os/file.h"
#include "common/os/log.h"

#define LEDGER_VERSION 1

struct ledger {
	SRWLOCK lock;
	const char *path, *state;
	struct arena arena;
	struct ledger_file file;
};

/* It is the only record of which folders have entries. */
static void set_aside(const char *path, struct err *err)
{
	OWNED(mem) char *aside = xformat("%s.damaged", path);

	log_line("hands", "%s: %s; it is kept as %s", path, err->text, aside);
	file_rename(path, aside, err);
}

struct ledger *ledger_open(const struct paths *paths)
{
	struct ledger *ledger = xalloc(sizeof(*ledger));
	OWNED(buf) struct buf packed = {0};
	struct err err;

	ledger->state = arena_text(&ledger->arena, paths->state);
	ledger->path = arena_format(&ledger->arena, "%s/containers", paths->state);
	if (!file_read(ledger->path, WIRE_MAX_BYTES, &packed, &err) ||
	    !MSG_UNPACK(buf_bytes(&packed), ledger_file, &ledger->file, &ledger->arena, &err)) {
		if (err.code != ERR_NOT_FOUND)
			set_aside(ledger->path, &err);
		ledger->file = (struct ledger_file){LEDGER_VERSION};
	}
	FOR_EACH (entry, ledger->file.entries)
		entry->users = 0;
	return ledger;
}

void ledger_close(struct ledger *ledger)
{
	arena_release(&ledger->arena);
	free(ledger);
}

static void ledger_release(struct ledger **ledger)
{
	ReleaseSRWLockExclusive(&(*ledger)->lock);
}

static struct ledger *locked(struct ledger *ledger)
{
	AcquireSRWLockExclusive(&ledger->lock);
	return ledger;
}

static bool save(const struct ledger *ledger, struct err *err)
{
	OWNED(buf) struct buf packed = {0};

	if (ledger->file.version > LEDGER_VERSION)
		return err_set(err, ERR_CONFLICT, "%s was written by a later release of waldo", ledger->path);
	message_pack(MSG_OF(ledger_file, &ledger->file), &packed);
	return file_replace(ledger->path, buf_bytes(&packed), err);
}

const char *ledger_container(struct ledger *shared, const char *purpose, struct arena *arena, struct err *err)
{
	OWNED(ledger) struct ledger *ledger = locked(shared);
	const char *key = arena_format(arena, "%s\n%s", ledger->state, purpose);
	const char *name = arena_format(arena, "waldo.%s", digest_of(bytes_of(key)).hex);

	if (!strs_has(ledger->file.profiles, name)) {
		strs_add(&ledger->arena, &ledger->file.profiles, arena_text(&ledger->arena, name));
		if (!save(ledger, err)) {
			ledger->file.profiles.n--;
			return NULL;
		}
	}
	return profile_create(name, arena, err);
}

/* A file that replaces another may be given its time of creation, but not its index. */
int64_t file_index(const char *path)
{
	OWNED(handle) os_handle file = path_open(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, 0);
	BY_HANDLE_FILE_INFORMATION info;

	if (file == NO_HANDLE || !GetFileInformationByHandle(native(file), &info))
		return 0;
	return (int64_t)(((uint64_t)info.nFileIndexHigh << 32 | info.nFileIndexLow) & INT64_MAX);
}

/* With no `sid`, whichever was lent for this very file: one that was moved away took its entry along. */
static struct ledger_entry *find(const struct ledger *ledger, const char *sid, const char *path, enum access access)
{
	FOR_EACH (entry, ledger->file.entries)
		if (entry->access == access && str_eq(entry->path, path) &&
		    (sid ? str_eq(entry->sid, sid)
		         : entry->lent && (!entry->index || entry->index == file_index(path))))
			return entry;
	return NULL;
}

static struct ledger_entry *add(struct ledger *ledger, const char *sid, const char *path, enum access access)
{
	struct arena *arena = &ledger->arena;
	struct ledger_entry *entry = LIST_PUSH(arena, ledger->file.entries);

	*entry = (struct ledger_entry){arena_text(arena, sid), arena_text(arena, path), access};
	return entry;
}

/* The index says that the whole tree was done; the user may have reset the list since. */
static bool apply(struct ledger *ledger, struct ledger_entry *entry, struct err *err)
{
	int64_t index = file_index(entry->path);

	if (index && entry->index == index && acl_has(entry->path, entry->sid))
		return true;
	if (!save(ledger, err) || !acl_grant(entry->path, entry->sid, entry->access, err))
		return false;
	entry->index = index;
	return save(ledger, err);
}

bool ledger_grant(struct ledger *shared, const char *sid, const char *path, enum access access, struct err *err)
{
	OWNED(ledger) struct ledger *ledger = locked(shared);
	struct ledger_entry *entry = find(ledger, sid, path, access);

	return apply(ledger, entry ? entry : add(ledger, sid, path, access), err);
}

/* The form that DeriveCapabilitySidsFromName gives, with random numbers in place of a name's hash. */
static const char *new_capability(struct arena *arena)
{
	uint32_t n[8];

	randombytes_buf(n, sizeof(n));
	return arena_format(arena, "S-1-15-3-1024-%u-%u-%u-%u-%u-%u-%u-%u", n[0], n[1], n[2], n[3], n[4], n[5], n[6],
	                    n[7]);
}

const char *ledger_lend(struct ledger *shared, const char *path, enum access access, bool lasting, struct arena *arena,
                        struct err *err)
{
	OWNED(ledger) struct ledger *ledger = locked(shared);
	struct ledger_entry *entry = find(ledger, NULL, path, access);

	if (!entry)
		entry = add(ledger, new_capability(arena), path, access);
	entry->lent = true;
	entry->lasting |= lasting;
	if (!apply(ledger, entry, err))
		return NULL;
	entry->users++;
	return arena_text(arena, entry->sid);
}

void ledger_return(struct ledger *shared, const char *capability)
{
	OWNED(ledger) struct ledger *ledger = locked(shared);

	FOR_EACH (entry, ledger->file.entries)
		if (entry->users && str_eq(entry->sid, capability))
			entry->users--;
}

static bool is_spent(const struct ledger_entry *entry)
{
	return entry->lent && !entry->users &&
	       !(entry->lasting && entry->index && entry->index == file_index(entry->path));
}

/* One that cannot be removed stays written down, unless it was never applied. */
static bool remove_entries(struct ledger *ledger, bool all, struct err *err)
{
	struct ledger_entry_list *entries = &ledger->file.entries;
	size_t kept = 0, before = entries->n;
	bool removed_all = true;

	FOR_EACH (entry, *entries) {
		bool due = all || is_spent(entry);
		bool gone = due && (acl_revoke(entry->path, entry->sid, entry->access, err) || !entry->index);

		removed_all &= gone || !due;
		if (!gone)
			entries->at[kept++] = *entry;
	}
	entries->n = kept;
	return (kept == before || save(ledger, err)) && removed_all;
}

void ledger_tidy(struct ledger *shared)
{
	OWNED(ledger) struct ledger *ledger = locked(shared);
	struct err err;

	if (!remove_entries(ledger, false, &err))
		log_line("hands", "%s", err.text);
}

/* What fails stays written down, for the next attempt. */
bool ledger_withdraw(struct ledger *shared, struct err *err)
{
	OWNED(ledger) struct ledger *ledger = locked(shared);
	struct strs *profiles = &ledger->file.profiles;
	size_t kept = 0;

	FOR_EACH (name, *profiles)
		if (!profile_delete(*name, err))
			profiles->at[kept++] = *name;
	profiles->n = kept;
	if (remove_entries(ledger, true, kept ? IGNORED : err) && !kept)
		return file_remove(ledger->path, err);
	save(ledger, IGNORED);
	return false;
}
