#include "hands/session/setup.h"

#include <strings.h>

#include "common/os/file.h"
#include "hands/sandbox/tier.h"

static bool choose_tier(const struct hands *hands, struct setup *setup, struct err *err)
{
	const char *asked = setup->settings.sandbox;

	setup->isolated = !asked || strcasecmp(asked, "host") != 0;
	setup->tier = setup->isolated ? sandbox_tier() : "host";
	if (asked && strcasecmp(asked, setup->tier) != 0)
		return err_set(err, ERR_INVALID, "there is no sandbox \"%s\" on this system; choose %s or host", asked,
		               sandbox_tier());
	if (!asked && tier_is_opt_in() && !hands->unproved)
		return err_set(
		        err, ERR_UNAVAILABLE,
		        "no sandbox is chosen yet; `waldo doctor --windows-appcontainer` checks the %s tier and offers it",
		        setup->tier);
	if (setup->isolated && hands->unproved)
		return err_set(err, ERR_UNAVAILABLE,
		               "the %s sandbox cannot start: %s. Nothing was run. "
		               "--sandbox host works without isolation, and asks before every command",
		               setup->tier, hands->unproved);
	return true;
}

static bool check_umask(const char *mask, struct err *err)
{
	return !mask || (strlen(mask) == 3 && strspn(mask, "01234567") == 3) ||
	       err_set(err, ERR_INVALID, "umask is three octal digits, such as 022");
}

/* By contents, since two saves can have the same size and time. */
static bool vault_changed(const struct hands *hands, struct setup *setup)
{
	OWNED(mem) char *path = xformat("%s/vault", hands->paths.state);
	OWNED(buf) struct buf before = setup->sealed;
	struct err absent;

	setup->sealed = (struct buf){0};
	file_read(path, VAULT_MAX_BYTES, &setup->sealed, &absent);
	return before.n != setup->sealed.n || memcmp(buf_text(&before), buf_text(&setup->sealed), before.n) != 0;
}

bool setup_follow_vault(const struct hands *hands, struct setup *setup)
{
	struct err err;

	if (!vault_changed(hands, setup))
		return false;
	setup->vault_fault = NULL;
	if (!vault_load(&hands->paths, setup->request.vault_key, &setup->arena, &setup->secrets, &err))
		setup->vault_fault = arena_format(
		        &setup->arena, "the vault has changed, and this session must be opened again to read it (%s)",
		        err.text);
	return true;
}

/* A single command is no worse off for a vault that it cannot open; a model would see its secrets unmasked. */
static bool load_vault(const struct hands *hands, struct setup *setup, struct err *err)
{
	vault_changed(hands, setup);
	return vault_load(&hands->paths, setup->request.vault_key, &setup->arena, &setup->secrets, err) ||
	       (setup->request.transient && !setup->request.grants.secrets.n);
}

struct setup *setup_new(struct hands *hands, const struct session_open *request, const char *workspace,
                        const char *name, const char *scratch, struct err *err)
{
	struct setup *setup = xalloc(sizeof(*setup));
	struct arena *arena = &setup->arena;

	MSG_COPY(session_open, &setup->request, request, arena);
	request = &setup->request;
	if (settings_load(&setup->settings, hands->paths.config, request->env, request->settings, arena, err) &&
	    check_umask(request->umask, err) && settings_check_tools(&setup->settings, err) &&
	    choose_tier(hands, setup, err) && load_vault(hands, setup, err)) {
		struct policy_spec *spec = arena_alloc(arena, sizeof(*spec));

		*spec = (struct policy_spec){.paths = &hands->paths,
		                             .settings = &setup->settings,
		                             .env = request->env,
		                             .workspace = workspace,
		                             .scratch = scratch,
		                             .isolated = setup->isolated,
		                             .name = name};
		setup->policy = policy_new(spec, err);
	}
	if (setup->policy)
		return setup;
	setup_free(setup);
	return NULL;
}

void setup_free(struct setup *setup)
{
	if (!setup)
		return;
	if (setup->policy)
		policy_free(setup->policy);
	buf_release(&setup->sealed);
	arena_release(&setup->arena);
	free(setup);
}
