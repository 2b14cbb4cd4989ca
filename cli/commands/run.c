/* waldo run: one task. */
#include "cli/commands/follow.h"
#include "cli/os/stdio.h"
#include "cli/os/terminal.h"
#include "cli/terminal/print.h"
#include "cli/terminal/report.h"
#include "common/text.h"

#define PIPED_MAX_BYTES (8 * MIB)
#define PIPED_PATIENCE_MS 3000

struct piped {
	struct reader *reader;
	struct buf text;
	bool ended, interrupted;
};

static void on_piped(void *arg, struct bytes bytes)
{
	struct piped *piped = arg;

	buf_add(&piped->text, bytes.at, bytes.n);
	piped->ended = !bytes.n || piped->text.n > PIPED_MAX_BYTES;
	reader_want(piped->reader, !piped->ended);
}

static void on_silence(void *arg)
{
	if (!((struct piped *)arg)->text.n)
		complain("waiting for stdin, which is added to the prompt; --no-stdin goes without it");
}

static void on_interrupt(void *arg)
{
	((struct piped *)arg)->interrupted = true;
}

static bool read_piped(struct buf *text, struct err *err)
{
	struct loop *loop = loop_new();
	struct piped piped = {reader_new(loop, on_piped, &piped)};
	struct timer *silence = timer_new(loop, on_silence, &piped);

	loop_on_signal(loop, OS_INTERRUPT, on_interrupt, &piped);
	timer_set(silence, PIPED_PATIENCE_MS);
	reader_want(piped.reader, true);
	while (!piped.ended && !piped.interrupted)
		loop_once(loop);
	timer_free(silence);
	reader_free(piped.reader);
	loop_free(loop);
	*text = piped.text;
	if (piped.interrupted)
		return err_set(err, ERR_CANCELLED, "interrupted");
	return text->n <= PIPED_MAX_BYTES ||
	       err_set(err, ERR_LIMIT, "stdin is over 8 MiB; put it in a file, and name the file in the prompt");
}

static bool build_prompt(const struct cli *cli, struct buf *prompt, struct err *err)
{
	OWNED(buf) struct buf piped = {0};

	FOR_EACH (word, cli->operands) {
		if (str_eq(*word, "-") && cli->operands.n == 1)
			break;
		buf_puts(prompt, prompt->n ? " " : "");
		text_repair(prompt, bytes_of(*word));
	}
	if (cli_has(cli, "no-stdin") || handle_is_terminal(os_stdio(OS_STDIN)) || stdin_is_empty())
		return true;
	if (!read_piped(&piped, err))
		return false;

	struct bytes text = bytes_less_bom(buf_bytes(&piped));

	buf_puts(prompt, prompt->n && text.n ? "\n\n" : "");
	text_repair(prompt, text);
	return true;
}

static int detach(struct cli *cli, const struct turn *turn)
{
	struct turn_info info;
	struct err err;

	if (!CLI_ASK(cli, MSG_OF(turn, turn), turn_info, &info, &err))
		return cli_fail(&err);
	if (cli_has(cli, "json"))
		print_json(json_pack("{sssssI}", "type", "detached", "session", turn->session, "turn",
		                     (json_int_t)info.turn));
	else
		print(OS_STDOUT, "%s\n", turn->session);
	if (!cli_has(cli, "quiet"))
		complain("the task goes on by itself; `waldo attach %s` rejoins it", turn->session);
	return EXIT_DONE;
}

int cmd_run(struct cli *cli)
{
	OWNED(buf) struct buf prompt = {0};
	struct turn turn = {.kind = cli_has(cli, "plan") ? TURN_PLAN : TURN_PROMPT, .detach = cli_has(cli, "detach")};
	bool resumes = cli_has(cli, "resume") || cli_has(cli, "continue");
	struct session_open options = {.can_ask = terminal_present() || turn.detach || cli_has(cli, "ask")};
	struct session_info session;
	struct err err;

	if (!build_prompt(cli, &prompt, &err))
		return cli_fail(&err);
	turn.prompt = buf_text(&prompt)[strspn(buf_text(&prompt), " \t\r\n")] ? prompt.at : resumes ? "" : NULL;
	if (!turn.prompt)
		return cli_misuse(cli, "expected a prompt, as an argument or on stdin");
	if (!cli_open_session(cli, &options, &session, &err))
		return cli_misuse_if(cli, ERR_GRANT, &err);
	if (!cli_has(cli, "quiet") || !session.isolated)
		complain("%s", report_banner(&session, &cli->arena));
	turn.session = session.id;
	return turn.detach ? detach(cli, &turn) : follow_turn(cli, &session, &turn);
}
