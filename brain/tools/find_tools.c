/* The tool `find_tools`. A word counts for more in a name than in a description, and the fewer tools have it. */
#include <ctype.h>
#include <math.h>

#include "brain/plugins/plugins.h"
#include "brain/tools/catalogue.h"
#include "common/text.h"

#define MAX_WORDS 24
#define MAX_QUERY_BYTES 1000
#define MAX_IN_FULL 5 /* unless more are asked for by name */
#define MAX_IN_BRIEF 20
#define BRIEF_BYTES 80
#define NAME_WEIGHT 3
#define BY_NAME 1e6 /* more than words can score */
#define BETWEEN_NAMES " \t\r\n,;:`'\"()[]"
#define BETWEEN_WORDS BETWEEN_NAMES "_-./?!*+"

struct candidate {
	json_t *tool;
	const char *name, *about; /* as words_of has them */
	double score;
};

struct candidates {
	struct candidate *at;
	size_t n;
};

/* In lower case, with a space before each word: "getIssue_list" is " get issue list". */
static const char *words_of(const char *text, struct arena *arena)
{
	OWNED(buf) struct buf words = {0};

	buf_puts(&words, " ");
	for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
		if (at > (const unsigned char *)text && isupper(*at) && islower(at[-1]))
			buf_puts(&words, " ");
		buf_add(&words, &(char){(char)(strchr(BETWEEN_WORDS, *at) ? ' ' : tolower(*at))}, 1);
	}
	return arena_text(arena, words.at);
}

static struct candidate candidate_of(json_t *tool, struct arena *arena)
{
	OWNED(buf) struct buf about = {0};

	buf_puts(&about, member_bytes(tool, "description").at);
	EACH_MEMBER (name, schema, json_object_get(json_object_get(tool, "parameters"), "properties"))
		buf_printf(&about, " %s", name);
	return (struct candidate){tool, words_of(json_text_at(tool, "name") + strlen("mcp__"), arena),
	                          words_of(buf_text(&about), arena)};
}

/* What to look for: the start of a word, less an English ending. Other scripts may have no spaces. */
static const char *stem_of(const char *word, struct arena *arena)
{
	struct strs endings = STRS("ies", "ing", "es", "ed", "s", "e", "y");
	size_t n = strlen(word);

	FOR_EACH (ending, endings)
		if (n >= strlen(*ending) + 3 && str_eq(word + n - strlen(*ending), *ending))
			return arena_format(arena, " %.*s", (int)(n - strlen(*ending)), word);
	return *word & 0x80 ? word : arena_format(arena, " %s", word);
}

static int weight_in(const struct candidate *candidate, const char *stem)
{
	return strstr(candidate->name, stem) ? NAME_WEIGHT : !!strstr(candidate->about, stem);
}

static void score_word(struct candidates all, const char *stem)
{
	double having = 0;

	FOR_EACH (candidate, all)
		having += weight_in(candidate, stem) > 0;
	FOR_EACH (candidate, all)
		candidate->score += weight_in(candidate, stem) * log(1 + (double)all.n / fmax(1, having));
}

/* In full, or as the index has it. One plain word is more likely a keyword. */
static bool is_named_in(const json_t *tool, struct strs names)
{
	const char *full = json_text_at(tool, "name");

	for (const char *rest = full; (rest = strstr(rest + 1, "__"));)
		if (strs_has(names, rest + 2) && (names.n == 1 || strpbrk(rest + 2, "_-")))
			return true;
	return strs_has(names, full);
}

/* Of equals, the one whose name says least else. */
static int best_first(const void *a, const void *b)
{
	const struct candidate *one = a, *other = b;

	if (one->score != other->score)
		return one->score > other->score ? -1 : 1;
	return (int)strlen(one->name) - (int)strlen(other->name)
	               ?: strcmp(json_text_at(one->tool, "name"), json_text_at(other->tool, "name"));
}

static struct candidates ranked(const json_t *tools, const char *whole_query, struct arena *arena)
{
	const char *query = arena_copy(arena, whole_query, text_cut(bytes_of(whole_query), MAX_QUERY_BYTES));
	struct strs names = strs_split(query, BETWEEN_NAMES, arena),
	            words = strs_split(words_of(query, arena), " ", arena);
	struct candidates all = {0};

	EACH_ITEM (tool, tools)
		*LIST_PUSH(arena, all) = candidate_of(tool, arena);
	for (size_t i = 0; i < words.n && i < MAX_WORDS; i++)
		score_word(all, stem_of(words.at[i], arena));
	FOR_EACH (candidate, all)
		candidate->score += BY_NAME * is_named_in(candidate->tool, names);
	LIST_SORT(all, best_first);
	while (all.n && all.at[all.n - 1].score <= 0)
		all.n--;
	return all;
}

json_t *tools_matching(const json_t *tools, const char *query)
{
	OWNED(arena) struct arena arena = {0};
	struct candidates found = ranked(tools, query, &arena);
	json_t *matching = json_array();

	FOR_EACH (candidate, found)
		json_array_append(matching, candidate->tool);
	return matching;
}

static void add_in_brief(struct buf *out, const json_t *tool)
{
	struct bytes about = member_bytes(tool, "description");

	about.at += strspn(about.at, " \t\r\n");
	about.n = strcspn(about.at, "\r\n");
	buf_printf(out, "%s: %.*s\n", json_text_at(tool, "name"), (int)text_cut(about, BRIEF_BYTES), about.at);
}

static void add_found(struct buf *out, struct candidates found, size_t room)
{
	bool by_name = found.at->score >= BY_NAME;
	size_t shown = 0;

	buf_puts(out, "Call these with `" USE_TOOL "`:\n");
	for (; shown < found.n; shown++) {
		size_t before = out->n;

		if (by_name ? found.at[shown].score < BY_NAME : shown == MAX_IN_FULL)
			break;
		json_append(out, found.at[shown].tool);
		buf_puts(out, "\n");
		if (shown && !by_name && out->n > room) {
			buf_truncate(out, before);
			break;
		}
	}
	for (size_t i = shown; !by_name && i < found.n && i < shown + MAX_IN_BRIEF; i++) {
		if (i == shown)
			buf_printf(out, "The best of %zu more, whose names give their arguments:\n", found.n - shown);
		add_in_brief(out, found.at[i].tool);
	}
}

/* False unless the query is empty, or the name of a server with tools. */
static bool list_server(struct buf *out, const struct scope *scope, const char *query)
{
	EACH_LINKED (server, plugins_servers(scope->session->plugins)) {
		OWNED(json) json_t *tools = !*query || str_eq(query, server->name) ? catalogue_of(scope, server) : NULL;

		EACH_ITEM (tool, tools) {
			buf_puts(out, out->n ? "" : "Look a tool up by its name to get its arguments:\n");
			add_in_brief(out, tool);
		}
	}
	return out->n;
}

void find_tools_start(struct use *use)
{
	OWNED(buf) struct buf text = {0};
	OWNED(json) json_t *tools = catalogue_of(use->scope, NULL);
	const char *query = member_bytes(use->arguments, "query").at;

	if (!list_server(&text, use->scope, query)) {
		struct candidates found = ranked(tools, query, &use->arena);

		if (found.n)
			add_found(&text, found, use_page_bytes(use) / 2);
		else
			buf_puts(&text,
			         "No tool matches. Try other words, or a plug-in's name alone to list its tools.");
	}
	use_show_paged(use, buf_bytes(&text));
	use_finish(use, false);
}
