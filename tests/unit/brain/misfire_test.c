/* A reply that only looks like an answer is told from one that is. */
#include <setjmp.h>

#include "brain/misfire.h"

#include <cmocka.h>

#define JSON(...) #__VA_ARGS__

/* clang-format off */
static const char tools_text[] = JSON([{"name": "shell", "parameters": {"properties": {"command": {}}}},
                                       {"name": "search", "parameters": {"properties": {"query": {}}}}]);

static const char *const written[] = {
	JSON({"name": "shell", "arguments": {"command": "ls"}}) "\n</tool_call>",
	"{\"name\": \"shell\", \"arguments\": {\"command\": \"echo \"hi\"\"}}",
	"{\n \"name\": \"shell\",\n \"parameters\": {\"command\": \"a\nb\"}",
	"I will look.\n{\"name\": \"shell\", \"arguments\": {\"command\": \"grep a\\|b\"}}",
	JSON({"name": "functions.shell", "parameters": {"command": "ls"}}),
	JSON({"tool_uses": [{"recipient_name": "functions.shell", "parameters": {"command": "ls"}}]}),
	JSON({"action": "shell", "action_input": "ls"}),
	JSON({"tool": "search", "query": "waldo"}),
	"print(default_api.shell(command='ls'))",
	"call:default_api:shell{command:ls}",
	"I will look.\n```tool_code\nprint(shell(command='ls'))\n```",
	"functions.shell:0" JSON({"command": "ls"}),
	"assistantcommentary to=functions.shell json" JSON({"command": "ls"}),
	"shell" JSON({"command": "ls"}),
	"shell[ARGS]" JSON({"command": "ls"}),
	"shell(\n    command=\"ls\",\n)",
	"<shell>\n<command>ls</command>\n</shell>",
};

static const char *const empty[] = {
	"[/THINK]", "<end_of_turn>", "</s>", "</tool_call>\n<|im_end|>", "<think>\n\n</think>",
	"<\uFF5Cend\u2581of\u2581sentence\uFF5C>",
};

static const char *const answers[] = {
	"</div>",
	"</body>\n</html>",
	JSON({"name": "search", "version": "1.0.0"}),
	JSON([{"name": "shell", "lines": 120}, {"name": "parser", "lines": 80}]),
	"The slowest is:\n{\"function\": \"search\", \"ms\": 12}",
	"search(query=None) is wrong.\nIt should be search(query)",
	"shell scripts (three)",
	"<search><input name=\"q\"></search>",
	"functions.shell is declared in [main.ts]",
	"The model wrote:\n\n    <tool_call>shell</tool_call>",
	"Gemini writes:\n```tool_code\nprint(1)\n```\nand `waldo` reads:\n```\n1\n```",
};
/* clang-format on */

static void expect(const char *const *texts, size_t n, enum misfire wanted)
{
	OWNED(json) json_t *tools = json_parse(bytes_of(tools_text), IGNORED);
	size_t wrong = 0;

	for (size_t i = 0; i < n; i++)
		if (misfire_of(bytes_of(texts[i]), tools) != wanted) {
			print_error("%s\n", texts[i]);
			wrong++;
		}
	assert_int_equal(wrong, 0);
}

static void a_call_that_the_server_left_in_the_text_is_seen(UNUSED void **state)
{
	expect(written, countof(written), MISFIRE_WRITTEN_CALL);
}

static void a_templates_tags_alone_are_empty(UNUSED void **state)
{
	expect(empty, countof(empty), MISFIRE_EMPTY);
}

static void markup_and_data_are_answers(UNUSED void **state)
{
	expect(answers, countof(answers), MISFIRE_NONE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(a_call_that_the_server_left_in_the_text_is_seen),
	        cmocka_unit_test(a_templates_tags_alone_are_empty),
	        cmocka_unit_test(markup_and_data_are_answers),
	};

	return cmocka_run_group_tests_name("misfire", tests, NULL, NULL);
}
