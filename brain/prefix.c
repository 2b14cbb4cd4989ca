#include "brain/prefix.h"

#include "brain/briefing.h"
#include "brain/tools/catalogue.h"

void prefix_set(struct open_turn *turn)
{
	OWNED(buf) struct buf plugins = {0};
	struct session *session = turn->scope.session;

	session->window_tokens = model_window(turn->window.model);

	json_t *tools = turn_tools(turn);

	catalogue_describe(&turn->scope, tools, &plugins);
	briefing_set_plugins(session->conversation, buf_bytes(&plugins));
	window_set_prefix(&turn->window, tools);
}
