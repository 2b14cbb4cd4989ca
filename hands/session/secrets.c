#include "hands/session/secrets.h"

#include "rules/lists.h"
#include "rules/system.h"

#define CLOCK_GRAIN_MS 50 /* a file as young as this may change again with the same time */

/* A workspace's files are the model's to fill. */
#define DOTENV_MAX_BYTES MIB
#define DOTENV_MAX_FILES 64
#define DOTENV_MAX_SECRETS (256 * KIB)

struct secrets *secrets_new(void)
{
	struct secrets *secrets = xalloc(sizeof(*secrets));

	*secrets = (struct secrets){.all = matcher_new(), .own = matcher_new()};
	return secrets;
}

void secrets_free(struct secrets *secrets)
{
	EACH_LINKED (file, secrets->files)
		free(file->path);
	free(secrets->folder.path);
	matcher_free(secrets->all);
	matcher_free(secrets->own);
	arena_release(&secrets->arena);
	free(secrets);
}

static void add(struct session *session, const char *value)
{
	struct secrets *secrets = session->secrets;

	if (mask_add(secrets->all, value))
		strs_add(&secrets->arena, &secrets->values, arena_text(&secrets->arena, value));
	scribe_mask(&session->scribe, secrets->values);
}

static void add_own(struct session *session, const char *value)
{
	mask_add(session->secrets->own, value);
	add(session, value);
}

void secrets_add_variables(struct session *session, const struct authority *authority, struct strs env)
{
	OWNED(arena) struct arena arena = {0};
	struct strs values = policy_secret_values(authority->policy, env, &arena);

	FOR_EACH (value, values)
		add_own(session, *value);
}

void secrets_add_authority(struct session *session, const struct authority *authority)
{
	secrets_add_variables(session, authority, authority->request.env);
	FOR_EACH (secret, authority->secrets)
		add_own(session, secret->value);
}

static bool is_as_seen(const struct dotenv *file, const char *path, struct file_info now)
{
	return str_eq(file->path, path) && now.size == file->seen.size && now.modified_ms == file->seen.modified_ms;
}

static void note_seen(struct dotenv *file, const char *path, struct file_info now)
{
	free(file->path);
	file->path = llabs(clock_unix_ms() - now.modified_ms) > CLOCK_GRAIN_MS ? xstrdup(path) : NULL;
	file->seen = now;
}

static void note_name(struct secrets *secrets, const char *name)
{
	int count = 0;

	EACH_LINKED (file, secrets->files) {
		if (str_eq(file->name, name))
			return;
		count++;
	}
	if (count >= DOTENV_MAX_FILES && !str_eq(name, ".env"))
		return;

	struct dotenv *file = arena_alloc(&secrets->arena, sizeof(*file));

	file->name = arena_text(&secrets->arena, name);
	LINK(secrets->files, file);
}

static void find_files(struct secrets *secrets, const char *workspace, struct arena *arena)
{
	struct file_info now = file_info(workspace);
	struct strs names = {0};

	if (is_as_seen(&secrets->folder, workspace, now))
		return;
	note_seen(&secrets->folder, workspace, now);
	folder_list(workspace, arena, &names, IGNORED);
	FOR_EACH (name, names)
		if (globs_match(STRS(".env.*", ".env-*", ".env_*", "*.env", ".envrc"), *name))
			note_name(secrets, *name);
}

static bool learn_file(const struct caller *caller, struct cap_list caps, struct dotenv *file, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf text = {0};
	struct session *session = caller->session;
	struct secrets *secrets = session->secrets;
	const char *path = path_join(caller->authority->site.workspace, file->name, &arena);
	struct file_info now = file_info(path);
	struct text_read reading;

	if (now.kind == FILE_LINK && (path = path_resolve(NULL, path, &arena, err)))
		now = file_info(path);
	/* A file in /proc has no size, and the kernel may show hands more of it than it shows a command. */
	if (now.kind != FILE_REGULAR || !now.size || is_as_seen(file, path, now) ||
	    !policy_may_read(caller->authority->policy, caps, path) ||
	    !system_read_exactly(path, DOTENV_MAX_BYTES, &text, err))
		return true;
	if (!parser_read(&session->parser, &(struct read_text){TEXT_DOTENV, buf_bytes(&text), file->name}, &arena,
	                 &reading, err))
		return err_context(err, "looking for secrets in %s", file->name);
	note_seen(file, path, now);
	FOR_EACH (value, reading.values) {
		size_t known = secrets->values.n;

		if (secrets->dotenv_bytes + strlen(*value) <= DOTENV_MAX_SECRETS)
			add(session, *value);
		secrets->dotenv_bytes += (secrets->values.n - known) * strlen(*value);
	}
	return true;
}

bool secrets_learn(const struct caller *caller, struct cap_list caps, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	struct session *session = caller->session;

	if (authority_follow_vault(session->hands, caller->authority))
		secrets_add_authority(session, caller->authority);
	find_files(session->secrets, caller->authority->site.workspace, &arena);
	EACH_LINKED (file, session->secrets->files)
		if (!learn_file(caller, caps, file, err) && caller->is_brain)
			return false;
	return true;
}

const char *masked_by(struct matcher *mask, struct bytes text, struct arena *arena)
{
	OWNED(buf) struct buf masked = {0}, valid = {0};

	if (!text.at)
		return NULL;
	mask_apply(mask, text, &masked);
	text_repair(&valid, buf_bytes(&masked));
	return arena_copy(arena, valid.at, valid.n);
}

const char *session_masked(const struct session *session, struct bytes text, struct arena *arena)
{
	return masked_by(session->secrets->all, text, arena);
}

/* Not repaired, so that a question spells out the very bytes. */
struct strs masked_words(struct matcher *mask, struct strs words, struct arena *arena)
{
	struct strs masked = {0};

	FOR_EACH (word, words) {
		OWNED(buf) struct buf text = {0};

		mask_apply(mask, bytes_of(*word), &text);
		strs_add(arena, &masked, arena_text(arena, buf_text(&text)));
	}
	return masked;
}
