#include "common/tool_name.h"

#include <inttypes.h>
#include <sodium.h>

#define PLAIN "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

bool tool_name_valid(struct bytes own)
{
	return own.n && own.n <= TOOL_NAME_MAX_OWN && strspn(own.at, PLAIN "./") == own.n;
}

bool prompt_name_valid(struct bytes own)
{
	for (size_t i = 0; i < own.n; i++)
		if ((unsigned char)own.at[i] < ' ')
			return false;
	return own.n && own.n <= TOOL_NAME_MAX_OWN;
}

void tool_name_for_model(struct buf *name, const char *server, const char *own)
{
	static const unsigned char key[crypto_shorthash_KEYBYTES];
	uint64_t hash; /* keeps long names apart */

	buf_printf(name, "mcp__%s__%s", server, own);
	crypto_shorthash((unsigned char *)&hash, (const unsigned char *)name->at, name->n, key);
	for (char *at = name->at; *(at += strspn(at, PLAIN));)
		*at = '_';
	if (name->n > TOOL_NAME_MAX) {
		buf_truncate(name, TOOL_NAME_MAX - strlen("_12345678"));
		buf_printf(name, "_%08" PRIx32, (uint32_t)hash);
	}
}
