/* Doctor's checks. Each tries something, and none takes a process's word for what it can try itself. */
#pragma once

#include "cli/core/command.h"

#define MEND_SETTING "mend that line, or remove it"
#define RESTART "run `waldo stop`, then this again; waldo.log in the state folder may say more"
#define UNPROVED "do not rely on the sandbox yet; see waldo.log in the state folder, and docs/security.md"
#define USE_HOST "`--sandbox host` works with no isolation, and asks for every command"

enum health { HEALTH_OK, HEALTH_WARNING, HEALTH_FAILED, HEALTH_SKIPPED };

struct checked {
	enum health health;
	const char *detail;
	const char *remedy; /* NULL: the check's usual one */
	struct finding_list tried;
};

/* What the checks have learnt so far. */
struct exam {
	struct cli *cli;
	int64_t deadline_ms; /* for the model, the one thing that may be slow */
	enum os_stdio to;
	bool tier_only; /* the tier is on trial, whichever is chosen */
	struct settings settings;
	struct service_status status;
	const char *scratch; /* a workspace that is removed afterwards */
	struct session_info session;
	struct finding_list findings;
	const char *probe_failure;
};

enum prerequisite { AFTER_NOTHING, AFTER_SETTINGS, AFTER_SERVICE, AFTER_SESSION };

struct check {
	const char *name;
	struct checked (*run)(struct exam *exam, const struct check *check);
	const char *remedy;
	enum prerequisite after;
	enum prerequisite gives; /* when it does not fail */
};

struct check_table {
	const struct check *at;
	size_t n;
};

struct check_table checks_table(struct arena *arena);

/* From checks_linux.c or checks_windows.c: this system's two parts of that table; and the trial of a tier
 * that the user must turn on, which is empty where there is none. */
struct check_table checks_of_system(void);
struct check_table checks_of_commands(void);
struct check_table checks_of_opt_in_tier(void);

/* From there too: whether the system's own notifier has a desktop to show something on. */
bool desktop_can_notify(struct strs env);

/* Runs and reports each check. Whether none failed. */
bool exam_run(struct exam *exam, struct check_table checks, bool json);

struct checked exam_found(struct exam *exam, enum health health, const char *fmt, ...) PRINTF(3, 4);
struct checked exam_failed(struct exam *exam, const struct err *err);

/* Runs waldo-tool as a command of the session. If all went well, there is no detail. */
struct checked exam_tool(struct exam *exam, const char *option, struct result *result);

struct checked check_settings(struct exam *exam, const struct check *check);
struct checked check_service(struct exam *exam, const struct check *check);
struct checked check_tier(struct exam *exam, const struct check *check);
struct checked check_token(struct exam *exam, const struct check *check);
struct checked check_denials(struct exam *exam, const struct check *check);
struct checked check_execute(struct exam *exam, const struct check *check);

/* The one check that waits on events. */
struct checked check_model(struct exam *exam, const struct check *check);
