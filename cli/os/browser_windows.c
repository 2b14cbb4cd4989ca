#include "cli/os/browser.h"

/* Not `start`, since cmd.exe would read the address as a command line. */
struct strs browser_program(const char *url, struct strs env, struct arena *arena)
{
	struct strs argv = {0};

	if (env_get(env, "SSH_CONNECTION"))
		return argv;
	strs_add(arena, &argv, "rundll32");
	strs_add(arena, &argv, "url.dll,FileProtocolHandler");
	strs_add(arena, &argv, url);
	return argv;
}
