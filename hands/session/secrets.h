/* The values that a session keeps from its model, its events and the audit log. What was masked stays masked. */
#pragma once

#include "common/os/file.h"
#include "hands/session/session.h"
#include "rules/mask.h"

#define SECRETS_FILES_KEPT 256

/* A file of secrets, or the workspace, as it was when it was last read. */
struct sighting {
	char *path;
	struct file_info seen;
};

struct secrets {
	struct arena arena;
	struct mask_value_list values;
	struct matcher *all;
	/* Less those from .env files. A model can write those, and must not be able to hide part of a command from the
	 * user who approves it. */
	struct matcher *own;
	struct sighting folder;
	struct strs names;                        /* of such files at the workspace's top */
	struct sighting read[SECRETS_FILES_KEPT]; /* the latest, wherever they lie */
	size_t reads;
	size_t learnt_bytes[2]; /* keys apart, since a folder of test keys must not crowd out the rest */
};

struct secrets *secrets_new(void);
void secrets_free(struct secrets *secrets);

/* Those of its vault and its environment. */
void secrets_add_authority(struct session *session, const struct authority *authority);

/* Those of these variables that look secret. */
void secrets_add_variables(struct session *session, const struct authority *authority, struct strs env);

/* Catches up with the vault, and with those of the workspace's .env files that a command with `caps` could read:
 * masking confirms a guess, so it must know no other. Cheap when nothing has changed. Only for the brain is failing an
 * error. */
bool secrets_learn(const struct caller *caller, struct cap_list caps, struct err *err);

/* The same for one resolved path, which a command is about to open. What is printed after this returns is masked. */
bool secrets_learn_file(const struct caller *caller, struct cap_list caps, const char *path, struct err *err);

/* Valid text, with the mask's values hidden; NULL for none. */
const char *masked_by(struct matcher *mask, struct bytes text, struct arena *arena);
const char *session_masked(const struct session *session, struct bytes text, struct arena *arena);
struct strs masked_words(struct matcher *mask, struct strs words, struct arena *arena);
