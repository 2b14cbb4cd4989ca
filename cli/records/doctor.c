/* waldo doctor: runs the table of checks, and prints what each found. */
#include "cli/records/checks.h"
#include "cli/records/enable.h"
#include "cli/terminal/print.h"
#include "cli/terminal/table.h"
#include "common/json.h"

#define BUDGET_MS 1700
#define NAME_WIDTH 12

static const char *const health_names[] = {"ok", "warning", "failed", "skipped"};
static const char *const missing[] = {
        [AFTER_SETTINGS] = "it needs the settings",
        [AFTER_SERVICE] = "it needs the service",
        [AFTER_SESSION] = "it needs a session",
};

static void print_checked(const struct exam *exam, const struct check *check, const struct checked *checked)
{
	struct cli *cli = exam->cli;
	const struct palette *palette = palette_for(exam->to);
	const char *colours[] = {palette->green, palette->yellow, palette->red, palette->dim};

	print(exam->to, "%s%-7s%s  %-*s %s\n", colours[checked->health], health_names[checked->health], palette->reset,
	      NAME_WIDTH, check->name, text_cell(&cli->arena, checked->detail));
	FOR_EACH (finding, checked->tried)
		if (cli_has(cli, "verbose"))
			print(exam->to, "%9s%*s   %s %s\n", "", NAME_WIDTH, "", finding->denied ? "cannot" : "CAN",
			      text_cell(&cli->arena, finding->what));
	if (checked->remedy)
		print(exam->to, "%9s%*s remedy: %s\n", "", NAME_WIDTH, "", checked->remedy);
}

static json_t *json_of_checked(const struct check *check, const struct checked *checked)
{
	json_t *tried = checked->tried.n ? json_array() : NULL;

	FOR_EACH (finding, checked->tried)
		json_array_append_new(
		        tried, json_pack("{sosb}", "what", json_of_text(finding->what), "denied", finding->denied));
	return json_pack("{sssssoss*so*}", "name", check->name, "status", health_names[checked->health], "detail",
	                 json_of_text(checked->detail), "remedy", checked->remedy, "tried", tried);
}

static struct checked run_check(struct exam *exam, const struct check *check, enum prerequisite *reached)
{
	if (check->after > *reached)
		return (struct checked){HEALTH_SKIPPED, missing[*reached + 1]};

	struct checked checked = check->run(exam, check);

	if (checked.health != HEALTH_FAILED && check->gives > *reached)
		*reached = check->gives;
	if (checked.health != HEALTH_OK && !checked.remedy)
		checked.remedy = check->remedy;
	return checked;
}

bool exam_run(struct exam *exam, struct check_table checks, bool json)
{
	OWNED(json) json_t *all = json_array();
	enum prerequisite reached = AFTER_NOTHING;
	bool ok = true;

	FOR_EACH (check, checks) {
		struct checked checked = run_check(exam, check, &reached);

		ok &= checked.health != HEALTH_FAILED;
		if (json)
			json_array_append_new(all, json_of_checked(check, &checked));
		else
			print_checked(exam, check, &checked);
	}
	client_release(&exam->cli->client);
	if (json)
		print_json(json_pack("{sbsO}", "ok", ok, "checks", all));
	return ok;
}

int cmd_doctor(struct cli *cli)
{
	struct exam exam = {cli, clock_ms() + BUDGET_MS, OS_STDOUT};

	if (cli_has(cli, "windows-appcontainer"))
		return enable_by_doctor(cli);
	return exam_run(&exam, checks_table(&cli->arena), cli_has(cli, "json")) ? EXIT_DONE : EXIT_FAILED;
}
