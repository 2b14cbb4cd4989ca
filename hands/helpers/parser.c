#include "hands/helpers/parser.h"

#define ANSWER_MS 10000
#define IDLE_MS 1000

void parser_release(struct parser *parser)
{
	if (!parser->loop)
		return;
	helper_release(&parser->helper);
	timer_free(parser->idle);
	loop_free(parser->loop);
	*parser = (struct parser){parser->hands};
}

static void on_idle(void *parser)
{
	parser_release(parser);
}

static void on_silence(void *helper)
{
	helper_release(helper);
}

bool parser_read(struct parser *parser, const struct read_text *request, struct arena *arena, struct text_read *reading,
                 struct err *err)
{
	struct hands *hands = parser->hands;
	bool kept = parser->helper.conn;

	if (!parser->loop) {
		parser->loop = loop_new();
		parser->idle = timer_new(hands->loop, on_idle, parser);
	}
	timer_set(parser->idle, IDLE_MS);
	if (!kept && !helper_start(&parser->helper, hands->sandbox, parser->loop,
	                           STRS(paths_program(&hands->paths, "waldo-scribe", arena)), NULL, NULL, err))
		return false;

	struct timer *patience = timer_new(parser->loop, on_silence, &parser->helper);

	timer_set(patience, ANSWER_MS);

	bool read = CONN_CALL(parser->helper.conn, MSG_OF(read_text, request), text_read, reading, arena, err);

	timer_free(patience);
	if (read || err->code != ERR_CLOSED)
		return read;
	kept = kept && parser->helper.conn; /* one that was silent has had its time */
	helper_release(&parser->helper);
	if (kept) /* it may have died while it was idle */
		return parser_read(parser, request, arena, reading, err);
	return err_set(err, ERR_UNAVAILABLE, "waldo-scribe gave no answer; %s may say why", hands->paths.log);
}
