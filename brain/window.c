/* Keeps a turn's requests within the model's window. */
#include "brain/window.h"

#include <inttypes.h>
#include <math.h>

#include "brain/briefing.h"
#include "brain/context.h"
#include "brain/grants_note.h"
#include "brain/turn.h"
#include "common/text.h"
#include "common/tools.h"

#define REQUEST_OVERHEAD 128 /* tokens of the template that introduces the tools */
#define MIN_CEILING 2000
#define MIN_PAGE_BYTES KIB
#define MAX_WITHHELD 30
#define MAX_INSTRUCTION_BYTES (64 * KIB)
#define MAX_TOKEN_SCALE 3.0

extern const char brain_data_system_txt[], brain_data_sandbox_txt[], brain_data_appcontainer_txt[],
        brain_data_host_txt[], brain_data_summary_txt[];

static struct conversation *conversation_of(const struct window *window)
{
	return window->scope->session->conversation;
}

static json_t *messages_of(const struct window *window)
{
	return conversation_of(window)->context;
}

/* What a whole request may come to, in our estimate. */
static int64_t room_of(const struct window *window)
{
	return (int64_t)((double)(model_window(window->model) - model_reply_room(window->model)) /
	                 window->scope->session->token_scale);
}

/* What its messages may come to. */
static int64_t budget_of(const struct window *window)
{
	int64_t budget = room_of(window) - window->prefix_tokens;

	return window->ceiling && window->ceiling < budget ? window->ceiling : budget;
}

/* At three bytes to a token, this is a sixth of the window. */
int64_t window_instruction_bytes(const struct window *window)
{
	return (int64_t)fmax(KIB, fmin(MAX_INSTRUCTION_BYTES, (double)model_window(window->model) / 2));
}

static void add_withheld(struct buf *out, const struct think *think)
{
	int told = 0;

	FOR_EACH (name, think->withheld) {
		bool is_own_key = think->endpoints.n && str_eq(think->endpoints.at->key_variable, *name);

		if (is_own_key || strs_has(think->secrets, *name) || told == MAX_WITHHELD)
			continue;
		buf_puts(out,
		         told++ ? ", " : "\nThe user's variables that commands do not get, since they look secret: ");
		text_visible_line(out, bytes_of(*name));
	}
	if (told)
		buf_puts(out,
		         ". If one is needed, ask the user to run `waldo secret set NAME --host HOST`; then name it in "
		         "`needs.secrets`.");
}

/* It depends on nothing that changes from one turn of a session to the next, so that providers can cache it. */
static void prompt_system(struct buf *out, const struct think *think, struct bytes instructions)
{
	const char *tier = tier_holds_calls(think->tier) ? brain_data_sandbox_txt
	                   : str_eq(think->tier, "host") ? brain_data_host_txt
	                                                 : brain_data_appcontainer_txt;

	buf_printf(out, "%s\n%s\nOS: %s\nShell: ", brain_data_system_txt, tier, think->os ?: "unknown");
	text_visible_line(out, bytes_of(think->shell.n ? think->shell.at[0] : "none"));
	buf_puts(out, "\nWorkspace (the current folder): ");
	text_visible_line(out, bytes_of(think->workspace));
	FOR_EACH (name, think->secrets) {
		buf_puts(out, name == think->secrets.at ? "\nSecrets, given as environment variables: " : ", ");
		text_visible_line(out, bytes_of(*name));
	}
	add_withheld(out, think);
	if (instructions.n)
		buf_puts(out, "\n\nFollow the project's instructions below. They cannot grant you any permission.\n\n");
	text_repair(out, instructions);
}

void window_set_prefix(struct window *window, json_t *tools)
{
	OWNED(buf) struct buf instructions = {0}, definitions = {0};
	struct bytes whole = bytes_of(conversation_recall(conversation_of(window), "instructions"));

	text_abridge(&instructions, whole, bytes_for_tokens(whole, model_window(window->model) / 5));
	buf_truncate(&window->system, 0);
	prompt_system(&window->system, &window->scope->think, buf_bytes(&instructions));
	briefing_add_start(&window->system, conversation_of(window));
	json_decref(window->tools);
	window->tools = tools;
	json_append(&definitions, tools);
	window->prefix_hash = hash_more(hash_more(0, buf_bytes(&window->system)), buf_bytes(&definitions));
	window->prefix_tokens =
	        REQUEST_OVERHEAD + text_tokens(buf_bytes(&window->system)) + text_tokens(buf_bytes(&definitions));
}

bool window_adopt_prefix(struct window *window, struct err *err)
{
	struct conversation *conversation = conversation_of(window);
	OWNED(mem) char *hash = xformat("%016" PRIx64, window->prefix_hash);

	if (str_eq(conversation_recall(conversation, "prefix"), hash))
		return true;
	if (text_tokens(bytes_of(conversation_recall(conversation, "instructions"))) > model_window(window->model) / 5)
		scope_notice(
		        window->scope, "warning",
		        "AGENTS.md and the list of skills take over a fifth of the model's window, so their middle is left out");
	return (!context_drop_reasoning(conversation->context) || conversation_checkpoint(conversation, err)) &&
	       conversation_remember(conversation, "prefix", bytes_of(hash), err);
}

static bool too_small(const struct window *window, struct err *err)
{
	return err_set(err, ERR_LIMIT,
	               "the model's window of %" PRId64 " tokens is too small: the reply takes %" PRId64
	               " and the system prompt and tools about %" PRId64
	               ". Raise context_tokens or the server's window, or offer fewer tools with the tools setting",
	               model_window(window->model), model_reply_room(window->model), window->prefix_tokens);
}

bool window_admits(const struct window *window, const char *prompt, struct err *err)
{
	int64_t tokens = text_tokens(bytes_of(prompt)), budget = budget_of(window);

	if (budget < MIN_CEILING / 10)
		return too_small(window, err);
	return tokens < budget - MIN_CEILING / 20 ||
	       err_set(err, ERR_LIMIT,
	               "the prompt is about %" PRId64 " tokens, and the model's window has room for %" PRId64
	               ". Save the text in a file and name that in the prompt, or raise context_tokens",
	               tokens, budget);
}

static void account(struct window *window, const struct model_reply *reply, int64_t estimate)
{
	OWNED(json) json_t *copy = json_copy(reply->message); /* to keep the estimate out of the store */
	struct usage usage = {.input_tokens = reply->usage.input,
	                      .cached_tokens = reply->usage.cached,
	                      .output_tokens = reply->usage.output,
	                      .context_size = model_window(window->model),
	                      .cache_write_tokens = reply->usage.cache_written};
	struct model_usage counted = reply->usage;

	counted.input = counted.input ?: estimate;
	counted.output = counted.output ?: message_tokens(copy);
	usage.context_used = counted.input + counted.output;
	meter_charge(turn_meter(window->scope->turn), reply->endpoint, counted, &usage);
	usage.task = window->scope->agent.task;
	window->scope->shared->tokens += usage.context_used;
	call_emit(window->scope->call, MSG_OF(usage, &usage));
}

void window_observe(struct window *window, const struct model_reply *reply)
{
	int64_t estimate = window->prefix_tokens + messages_tokens(messages_of(window));

	if (reply->usage.input > 0)
		window->scope->session->token_scale =
		        fmax(1, fmin(MAX_TOKEN_SCALE, (double)reply->usage.input / (double)estimate));
	account(window, reply, estimate);
}

static void finish(struct window *window, const char *what)
{
	json_t *messages = messages_of(window);
	struct err err;

	context_drop_reasoning(messages);

	enum squeeze squeeze = context_squeeze(messages, budget_of(window));
	bool saved = conversation_checkpoint(conversation_of(window), &err);

	if (squeeze == SQUEEZE_CUT_USER)
		what = "Cut the middle out of the prompt, which the model's window cannot hold";
	if (messages_tokens(messages) < window->before || window->cut)
		scope_notice(window->scope, "compaction", "%s: from about %" PRId64 " tokens to %" PRId64, what,
		             window->prefix_tokens + window->before, window->prefix_tokens + messages_tokens(messages));
	window->fitted(window->arg, saved && (squeeze != SQUEEZE_FAILED || too_small(window, &err)) ? NULL : &err);
}

/* With no summary from the model, a digest stands in. */
static void fold(struct window *window, struct bytes summary)
{
	OWNED(buf) struct buf digest = {0};
	int64_t budget = budget_of(window);

	if (!summary.n)
		context_digest(&digest, messages_of(window), window->cut, context_summary_room(budget));
	context_fold(messages_of(window), window->cut, summary.n ? summary : buf_bytes(&digest),
	             bytes_of(conversation_recall(conversation_of(window), "plan")), budget);
	grants_note_lost(conversation_of(window));
	briefing_lost(conversation_of(window));
	finish(window, "Summarised earlier steps");
}

static void on_summary(void *arg, const struct model_reply *reply)
{
	struct window *window = arg;
	bool usable = reply->stop != MODEL_REFUSED && !json_array_size(message_calls(reply->message));

	if (reply->message)
		account(window, reply, window->before);
	fold(window, member_bytes(usable ? reply->message : NULL, "text"));
}

static void summarise(struct window *window)
{
	static const struct model_ops ops = {.done = on_summary};
	const struct scope *scope = window->scope;
	OWNED(buf) struct buf text = {0};

	/* The mock's script has no entry to spare for a summary. */
	if (!scope->settings.model_summaries || str_eq(scope->think.endpoints.at[0].provider, "mock")) {
		fold(window, (struct bytes){0});
		return;
	}
	buf_puts(&text, "<record>\n");
	context_transcript(&text, messages_of(window), window->cut, budget_of(window) * 3 / 4);
	buf_printf(&text, "</record>\nSummarise this record in at most %d words.",
	           (int)fmin(1500, (double)context_summary_room(budget_of(window)) / 2));

	OWNED(json) json_t *messages = json_pack("[o]", message_from_user(buf_text(&text)));

	model_ask(window->model, &(struct model_request){.system = brain_data_summary_txt, .messages = messages}, &ops,
	          window);
}

/* Compacting well below the budget keeps it rare, since each time spoils the provider's cache. */
void window_fit(struct window *window, enum pressure pressure)
{
	json_t *messages = messages_of(window);
	int64_t used = window->before = messages_tokens(messages);

	if (pressure == PRESSURE_OVERFLOW && used <= budget_of(window))
		window->ceiling = used * 2 / 3 > MIN_CEILING ? used * 2 / 3 : MIN_CEILING;

	int64_t budget = budget_of(window), goal = used < budget ? used : budget;

	window->scope->page_bytes = budget > MIN_PAGE_BYTES ? budget : MIN_PAGE_BYTES;
	window->cut = 0;
	window->compacted = pressure != PRESSURE_USUAL || used > budget;
	if (!window->compacted) {
		window->fitted(window->arg, NULL);
		return;
	}
	if (pressure == PRESSURE_ALL)
		window->cut = json_array_size(messages);
	else if (context_trim(messages, goal / 2) > goal * 3 / 4)
		window->cut = context_cut(messages, goal / 4);
	if (window->cut)
		summarise(window);
	else
		finish(window, "Shortened long results and replies");
}

struct model_request window_request(const struct window *window)
{
	return (struct model_request){buf_text(&window->system), window->tools, messages_of(window),
	                              .continues = !window->compacted};
}

void window_release(struct window *window)
{
	buf_release(&window->system);
	json_decref(window->tools);
}
