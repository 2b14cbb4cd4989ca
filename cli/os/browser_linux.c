#include "cli/os/browser.h"

/* With no display, xdg-open would start a text browser. */
struct strs browser_program(const char *url, struct strs env, struct arena *arena)
{
	struct strs argv = {0};

	if (str_empty(env_get(env, "DISPLAY")) && str_empty(env_get(env, "WAYLAND_DISPLAY")))
		return argv;
	strs_add(arena, &argv, "xdg-open");
	strs_add(arena, &argv, url);
	return argv;
}
