/* Where a list of MCP servers keeps them, in each tool's layout, and what waldo calls each. Pure. */
#pragma once

#include "common/arena.h"
#include "common/json.h"

#define SERVERS_FILE_MAX_BYTES (256 * KIB)
#define SERVERS_LISTED_MAX 256
#define SERVER_NAME_MAX 32
#define SERVER_NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
#define HTTP_TOKEN_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~"

static inline bool server_name_is_plain(const char *name)
{
	return *name && strlen(name) <= SERVER_NAME_MAX && !name[strspn(name, SERVER_NAME_CHARACTERS)];
}

struct listed_server {
	const char *written;
	const char *name;  /* plain, and no other's */
	struct strs group; /* the members that lead from the top to the object that has it */
	json_t *entry;
};

struct server_list {
	struct listed_server *at;
	size_t n;
	struct strs group; /* where another belongs; it may not exist yet */
};

/* The list borrows from `file`. */
bool servers_find(json_t *file, struct arena *arena, struct server_list *list, struct err *err);

/* Whether a member's name is one of `names`, which spaces separate. Letter case, `_` and `-` make no difference. */
bool member_is(const char *key, const char *names);

/* The first such member that is not null. */
json_t *member_named(json_t *object, const char *names);
