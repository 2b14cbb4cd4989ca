/* waldo run: one task; and waldo send: more words for it. */
#include "cli/commands/follow.h"
#include "cli/os/stdio.h"
#include "cli/os/terminal.h"
#include "cli/terminal/print.h"
#include "cli/terminal/report.h"
#include "client/image.h"
#include "common/text.h"

#define PIPED_MAX_BYTES (8 * MIB)
#define PIPED_PATIENCE_MS 3000

struct piped {
	struct reader *reader;
	struct buf text;
	bool ended, interrupted;
	const char *waiting; /* what to say if nothing comes */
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
	const struct piped *piped = arg;

	if (!piped->text.n)
		complain("%s", piped->waiting);
}

static void on_interrupt(void *arg)
{
	((struct piped *)arg)->interrupted = true;
}

static bool read_piped(const char *waiting, struct buf *text, struct err *err)
{
	struct loop *loop = loop_new();
	struct piped piped = {reader_new(loop, on_piped, &piped), .waiting = waiting};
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

static void add_words(struct buf *out, struct strs words)
{
	if (words.n == 1 && str_eq(words.at[0], "-"))
		return;
	FOR_EACH (word, words) {
		buf_puts(out, out->n ? " " : "");
		text_repair(out, bytes_of(*word));
	}
}

static bool add_piped(struct buf *out, const char *waiting, struct err *err)
{
	OWNED(buf) struct buf piped = {0};

	if (handle_is_terminal(os_stdio(OS_STDIN)) || stdin_is_empty())
		return true;
	if (!read_piped(waiting, &piped, err))
		return false;

	struct bytes text = bytes_less_bom(buf_bytes(&piped));

	buf_puts(out, out->n && text.n ? "\n\n" : "");
	text_repair(out, text);
	return true;
}

static bool is_blank(const struct buf *text)
{
	return !buf_text(text)[strspn(buf_text(text), " \t\r\n")];
}

static bool load_images(struct cli *cli, struct image_list *images, struct err *err)
{
	struct strs paths = cli_values(cli, "image");

	FOR_EACH (path, paths)
		if (!image_load(path_expand_home(cli->paths.home, *path, &cli->arena), &cli->arena,
		                LIST_PUSH(&cli->arena, *images), err) ||
		    !images_fit(*images, err))
			return err_context(err, "--image");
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
	bool shell = cli_has(cli, "shell");
	struct turn turn = {.kind = shell                  ? TURN_SHELL
	                            : cli_has(cli, "plan") ? TURN_PLAN
	                                                   : TURN_PROMPT,
	                    .detach = cli_has(cli, "detach")};
	bool resumes = cli_has(cli, "resume") || cli_has(cli, "continue");
	struct session_open options = {.can_ask = terminal_present() || turn.detach || cli_has(cli, "ask")};
	struct session_info session;
	struct err err;

	add_words(&prompt, cli->operands);
	if (shell && (cli_has(cli, "plan") || cli_has(cli, "image") || is_blank(&prompt)))
		return cli_misuse(cli, "--shell takes a command line as its argument, and neither --plan nor --image");

	/* After a command line, what is piped in would be run. */
	if (!load_images(cli, &turn.images, &err) ||
	    (!shell && !cli_has(cli, "no-stdin") &&
	     !add_piped(&prompt, "waiting for stdin, which is added to the prompt; --no-stdin goes without it", &err)))
		return cli_fail(&err);
	if (is_blank(&prompt) && !resumes && !turn.images.n)
		return cli_misuse(cli, "expected a prompt, as an argument or on stdin");
	turn.prompt = is_blank(&prompt) ? "" : prompt.at;
	if (!cli_open_session(cli, &options, &session, &err))
		return cli_misuse_if(cli, ERR_GRANT, &err);
	if (!cli_has(cli, "quiet") || !session.isolated)
		complain("%s", report_banner(&session, &cli->arena));
	turn.session = session.id;
	return turn.detach ? detach(cli, &turn) : follow_turn(cli, &session, &turn);
}

int cmd_send(struct cli *cli)
{
	OWNED(buf) struct buf text = {0};
	struct err err;

	if (!*cli->operands.at[0])
		return cli_misuse(cli, EMPTY_ID);
	add_words(&text, (struct strs){cli->operands.at + 1, cli->operands.n - 1});
	if (!text.n && !add_piped(&text, "waiting for the message on stdin", &err))
		return cli_fail(&err);
	if (is_blank(&text))
		return cli_misuse(cli, "expected a message, after the ID or on stdin");
	return cli_tell(cli, MSG(steer, cli->operands.at[0], text.at), &err) ? EXIT_DONE : cli_fail(&err);
}
