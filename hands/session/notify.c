#include "hands/session/notify.h"

#include "common/os/process.h"
#include "common/text.h"

static void await_exit(void *pid)
{
	process_wait(*(int64_t *)pid, true);
}

/* It shows nothing that a model or a command wrote, so it can neither leak nor mislead. */
void notify_user(const struct caller *caller, const char *happened, const char *command)
{
	const struct session *session = caller->session;
	const struct authority *authority = caller->authority;
	const char *program = authority->settings.notify_program;
	struct strs desktop =
	        STRS("HOME", "DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR", "SYSTEMROOT");
	struct process_spec spec = {.stdio = {NO_HANDLE, NO_HANDLE, NO_HANDLE}, .detached = true};
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf title = {0};
	int64_t pid;

	if (!authority->settings.notify)
		return;
	buf_puts(&title, "waldo in ");
	text_visible_line(&title, bytes_of(strrchr(session->record.info.workspace, '/') + 1));
	buf_printf(&title, " %s", happened);

	const char *body = arena_format(&arena, "Run: %s", command);

	strs_add(&arena, &spec.env, "PATH=/usr/bin:/bin");
	FOR_EACH (name, desktop)
		if (env_get(authority->request.env, *name))
			strs_add(&arena, &spec.env,
			         arena_format(&arena, "%s=%s", *name, env_get(authority->request.env, *name)));

	struct strs own = STRS(program, title.at, body);

	if (program)
		spec.argv = own;
	else
		notifier_command(title.at, body, &arena, &spec.argv, &spec.env);
	if (path_is_absolute(spec.argv.at[0]) && process_start(&spec, &pid, IGNORED))
		loop_offload(session->hands->loop, await_exit, free, memcpy(xalloc(sizeof(pid)), &pid, sizeof(pid)));
}
