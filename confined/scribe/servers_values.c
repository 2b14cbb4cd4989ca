/* The variables in a list of servers, as each tool spells them. */
#include <ctype.h>

#include "confined/scribe/servers.h"
#include "rules/lists.h"

#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ_"

struct expansion {
	enum value_place place;
	const struct servers_context *context;
	struct arena *arena;
	struct buf out;
};

static const char *variable(const struct expansion *x, const char *name)
{
	return (x->place == VALUE_PRIVATE ? env_get(x->context->secrets, name) : NULL)
	               ?: env_get(x->context->env, name);
}

static const char *predefined(const struct servers_context *context, const char *name)
{
	const struct {
		const char *name, *value;
	} known[] = {
	        {"workspaceFolder", context->workspace},
	        {"workspaceRoot", context->workspace},
	        {"cwd", context->workspace},
	        {"workspaceFolderBasename", context->workspace ? path_name(context->workspace) : NULL},
	        {"userHome", context->home},
	        {"pathSeparator", "/"},
	        {"/", "/"},
	};

	for (size_t i = 0; i < countof(known); i++)
		if (str_eq(known[i].name, name))
			return known[i].value;
	return NULL;
}

/* What an editor would ask for, or read from a file. */
static bool refuse_source(const struct expansion *x, const char *spelled, const char *source, struct err *err)
{
	char *name = arena_text(x->arena, str_starts(source, "input:") ? source + strlen("input:") : "NAME");

	for (char *c = name; *c; c++)
		*c = (char)(isalnum((unsigned char)*c) ? toupper((unsigned char)*c) : '_');
	if (!x->context->env.n)
		return err_set(err, ERR_INVALID,
		               "waldo does not fill in %s; list this server in your own mcp.json, with ${%s} there",
		               spelled, name);
	return err_set(err, ERR_INVALID, "waldo does not fill in %s; write ${%s} there, and %s %s%s", spelled, name,
	               x->place == VALUE_PRIVATE ? "run `waldo secret set" : "set the variable", name,
	               x->place == VALUE_PRIVATE ? "`" : "");
}

static bool refuse_unset(const struct expansion *x, const char *spelled, const char *name, struct err *err)
{
	if (!x->context->env.n)
		return err_set(err, ERR_NOT_FOUND,
		               "%s has no value here: a workspace's list gets none of your variables", spelled);
	if (x->place == VALUE_PUBLIC)
		return err_set(err, ERR_NOT_FOUND,
		               "%s has no value here; set that variable. The vault serves only env and headers",
		               spelled);
	return err_set(err, ERR_NOT_FOUND, "%s has no value here; set that variable, or run `waldo secret set %s`",
	               spelled, name);
}

/* ${NAME}, ${NAME:-default}, ${env:NAME} or {env:NAME}. */
static bool add_braced(struct expansion *x, struct bytes whole, struct err *err)
{
	const char *spelled = arena_copy(x->arena, whole.at, whole.n), *inside = strchr(spelled, '{') + 1;
	char *name = arena_copy(x->arena, inside, strlen(inside) - 1), *fallback = strstr(name, ":-");
	bool of_env = str_starts(name, "env:");

	if (fallback)
		*fallback = '\0';
	name += of_env ? strlen("env:") : 0;

	const char *found = (of_env ? NULL : predefined(x->context, name)) ?: variable(x, name);

	if (!found && !fallback)
		return strchr(name, ':') ? refuse_source(x, spelled, name, err) : refuse_unset(x, spelled, name, err);
	buf_puts(&x->out, found ?: fallback + 2);
	return true;
}

/* Gemini CLI's $NAME, as the last word of a value. Elsewhere it may be a shell's, or part of a password. */
static bool is_bare(const struct expansion *x, const char *text, const char *at)
{
	return x->place == VALUE_PRIVATE && *at == '$' && (at == text || at[-1] == ' ') && at[1] &&
	       strchr(CAPITALS, at[1]) && strchr("/", at[1 + strspn(at + 1, CAPITALS "0123456789")]);
}

static bool add_bare(struct expansion *x, struct bytes whole, struct err *err)
{
	const char *spelled = arena_copy(x->arena, whole.at, whole.n), *found = variable(x, spelled + 1);

	buf_puts(&x->out, found ?: "");
	return found || refuse_unset(x, spelled, spelled + 1, err);
}

/* No shell sees these words. Also after the `=` of a flag. */
static bool is_home(const struct expansion *x, const char *text, const char *at)
{
	return *at == '~' && x->context->home && strchr("/\\", at[1]) &&
	       (at == text || (*text == '-' && at == text + strcspn(text, "= ") + 1 && at[-1] == '='));
}

static bool expand(struct expansion *x, const char *text, struct err *err)
{
	const char *last_brace = strrchr(text, '}');
	bool fine = true;

	for (struct bytes part = {text}; fine && *(part.at += part.n);) {
		const char *at = part.at;

		part.n = 1;
		if (last_brace && at < last_brace &&
		    (str_starts(at, "${") || str_starts(at, "{env:") || str_starts(at, "{file:"))) {
			part.n = strcspn(at, "}") + 1;
			fine = add_braced(x, part, err);
		} else if (is_bare(x, text, at)) {
			part.n = strcspn(at, "/");
			fine = add_bare(x, part, err);
		} else if (is_home(x, text, at)) {
			buf_puts(&x->out, x->context->home);
		} else {
			buf_add(&x->out, at, 1);
		}
	}
	return fine;
}

const char *server_value(const json_t *value, enum value_place place, const struct servers_context *context,
                         struct arena *arena, struct err *err)
{
	struct expansion x = {place, context, arena};
	bool fine = true;

	if (json_is_string(value) && context->literal)
		buf_puts(&x.out, json_string_value(value));
	else if (json_is_string(value))
		fine = expand(&x, json_string_value(value), err);
	else if (json_is_real(value))
		buf_printf(&x.out, "%.15g", json_real_value(value));
	else if (json_is_integer(value) || json_is_boolean(value))
		json_append(&x.out, value);
	else
		fine = err_set(err, ERR_INVALID,
		               "each of args, env and headers must be a string, a number or a boolean");

	const char *text = fine ? arena_text(arena, buf_text(&x.out)) : NULL;

	buf_release(&x.out);
	return text;
}
