/* waldo memory: the notes that a model has saved for this workspace. */
#include "cli/core/command.h"
#include "cli/os/terminal.h"
#include "cli/terminal/layout.h"
#include "cli/terminal/print.h"
#include "common/os/file.h"
#include "common/text.h"
#include "rules/notes.h"

#define INDENT "    "

/* Only hands knows which workspace a folder is, if it has moved. Nothing is run, so no sandbox need work. */
static const char *find_folder(struct cli *cli, struct err *err)
{
	struct session_open options = {cli_workspace(cli, err), cli->env, STRS("sandbox=host"), .transient = true};
	struct session_info session;
	struct tool_output output;

	if (!options.workspace || !session_start(&cli->client, &options, &session, &cli->arena, err) ||
	    !CLI_ASK(cli, MSG(tool, .session = session.id, .name = "memory"), tool_output, &output, err))
		return NULL;
	return arena_copy(&cli->arena, output.text.at, output.text.n);
}

/* Every line of a text is indented, so that none passes for a source. */
static void print_note(const char *id, struct note note)
{
	OWNED(buf) struct buf shown = {0};
	size_t columns = handle_is_terminal(os_stdio(OS_STDOUT)) ? terminal_size().columns : SIZE_MAX;

	text_visible_line(&shown, bytes_of(id));
	buf_printf(&shown, "  %s\n", note.source);
	for (struct bytes rest = bytes_of(note.text); rest.n;)
		layout_wrap(&shown, layout_take_line(&rest), INDENT, INDENT, columns);
	buf_puts(&shown, "\n");
	print_bytes(OS_STDOUT, buf_bytes(&shown));
}

static void print_folder(const char *folder, bool any)
{
	OWNED(buf) struct buf shown = {0};

	text_visible_line(&shown, bytes_of(folder));
	print(OS_STDOUT, "%s %s\n", any ? "Each is a file that you may edit, in" : "No notes. Each would be a file in",
	      shown.at);
}

int cmd_memory_list(struct cli *cli)
{
	OWNED(json) json_t *notes = json_array();
	int status = EXIT_DONE;
	struct err err;
	const char *folder = find_folder(cli, &err);

	if (!folder)
		return cli_fail(&err);

	struct strs ids = notes_ids(folder, &cli->arena);

	FOR_EACH (id, ids) {
		OWNED(buf) struct buf contents = {0};
		const char *path = notes_path(folder, *id, &cli->arena);

		if (!file_read(path, NOTES_MAX_BYTES, &contents, &err)) {
			status = cli_fail(&err);
			continue;
		}

		struct note note = note_parse(buf_bytes(&contents), &cli->arena);

		if (!cli_has(cli, "json"))
			print_note(*id, note);
		json_array_append_new(notes, json_pack("{so so so so}", "id", json_of_text(*id), "source",
		                                       json_of_text(note.source), "text", json_of_text(note.text),
		                                       "file", json_of_text(path)));
	}
	if (cli_has(cli, "json"))
		print_json(json_pack("{so sO}", "folder", json_of_text(folder), "notes", notes));
	else
		print_folder(folder, ids.n);
	return status;
}

int cmd_memory_rm(struct cli *cli)
{
	int status = EXIT_DONE;
	struct err err;
	const char *folder = find_folder(cli, &err);

	if (!folder)
		return cli_fail(&err);

	struct strs ids = notes_ids(folder, &cli->arena);

	FOR_EACH (id, cli->operands) {
		if (strs_has(ids, *id))
			continue;
		err_set(&err, ERR_NOT_FOUND, "there is no note %s, so none was removed; `waldo memory` lists them",
		        *id);
		return cli_fail(&err);
	}
	FOR_EACH (id, cli->operands)
		if (!file_remove(notes_path(folder, *id, &cli->arena), &err))
			status = cli_fail(&err);
	return status;
}
