/* Which process listens on a local port. A confined `ss -p` or `lsof` cannot tell, since the sandbox
 * closes other processes' descriptors. */
#include <netinet/tcp.h>
#include <stdio.h>

#include "common/os/tree.h"
#include "common/os/writers.h"
#include "rules/address.h"
#include "rules/system.h"

/* The kernel prints an address as 32-bit words in its own byte order. */
static bool takes_loopback(const char *hex)
{
	uint32_t words[4] = {0};
	struct address address;
	size_t n = strlen(hex) / 8;

	for (size_t i = 0; i < n; i++) {
		char word[9] = "";

		memcpy(word, hex + 8 * i, 8);
		words[i] = (uint32_t)strtoul(word, NULL, 16);
	}
	memcpy(address.bytes, words, sizeof(address.bytes));

	enum address_class class = address_classify(n == 1 ? address_of_v4(words) : address);

	return class == ADDRESS_LOOPBACK || class == ADDRESS_UNSPECIFIED;
}

/* The socket as a descriptor's link spells it, or NULL. A table has its listeners first. */
static const char *socket_in(const char *table, int port, struct arena *arena)
{
	FILE *file = fopen(table, "re");
	char line[256], address[33], its_port[5], state[3], inode[21];
	const char *found = NULL;

	if (!file)
		return NULL;
	while (!found && fgets(line, sizeof(line), file)) {
		if (sscanf(line, "%*s %32[0-9A-F]:%4s %*s %2s %*s %*s %*s %*s %*s %20s", address, its_port, state,
		           inode) != 4)
			continue;
		if (strtol(state, NULL, 16) != TCP_LISTEN)
			break;
		if (strtol(its_port, NULL, 16) == port && takes_loopback(address))
			found = arena_format(arena, "socket:[%s]", inode);
	}
	fclose(file);
	return found;
}

int64_t system_listener(int port)
{
	OWNED(arena) struct arena arena = {0};
	const char *socket = socket_in("/proc/net/tcp", port, &arena) ?: socket_in("/proc/net/tcp6", port, &arena);
	struct pids all = socket ? process_all(&arena) : (struct pids){0};

	FOR_EACH (process, all)
		if (process_writes(*process, socket))
			return *process;
	return 0;
}
