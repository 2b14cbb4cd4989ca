/* What is left of another process's arguments. Here | stands for NUL. */
#include "warden/arguments.h"

#include <setjmp.h>

#include <cmocka.h>

static void swap(struct buf *text, char from, char to)
{
	for (size_t i = 0; i < text->n; i++)
		if (text->at[i] == from)
			text->at[i] = to;
}

static void expect(const char *cmdline, const char *wanted)
{
	OWNED(buf) struct buf in = {0}, out = {0};

	buf_puts(&in, cmdline);
	swap(&in, '|', '\0');
	arguments_redact(buf_bytes(&in), &out);
	swap(&out, '\0', '|');
	assert_string_equal(buf_text(&out), wanted);
}

static void what_names_a_process_stays(UNUSED void **state)
{
	struct strs kept =
	        STRS("", "python3|-m|http.server|8000|", "/usr/bin/python3|-u|app/server.py|--port=8080|",
	             "npm run dev|||", "java|-jar|/opt/app.jar|--verbose|", "sleep|300|",
	             "worker.py|--queue|mail-2|--id=7|", "nginx: worker process", "redis-server 127.0.0.1:6379|");

	FOR_EACH (cmdline, kept)
		expect(*cmdline, *cmdline);
}

static void what_could_be_a_password_goes(UNUSED void **state)
{
	expect("mysql|-uroot|-phunter2|shop|", "mysql|-u***|-p***|***|");
	expect("mysql|-phunter2|", "mysql|-p***|");
	expect("sshpass|-p|1234|ssh|", "sshpass|-p|***|***|");
	expect("redis-cli|-a|/Zx9|", "redis-cli|-a|***|");
	expect("redis-cli|AUTH|1234|", "redis-cli|***|***|");
	expect("tool|--password|--hunter|", "tool|--password|***|");
	expect("tool|-vp|test|", "tool|-v***|***|");
	expect("tool|--password=1234|--code=1234|--code|1234|", "tool|--password=***|--code=***|--code|***|");
	expect("curl|-u|a:b|https://a:b@example.org/x.js|", "curl|-u|***|***|");
	expect("env|KEY=/a|hunter|/Zx9Qk3LmTq0Vw7Ab|", "env|***|***|***|");
	expect("tool|--db|ada:pw@db|--key-id|abc|--x|Hunter2|", "tool|--db|***|--key-id|***|--x|***|");
	expect("sh|-c|./run -p x|", "sh|-c|***|");
	expect("node server.js --token abc --port 80|", "node server.js --token *** --port 80|");
	expect("postgres://a:b@db|", "***|");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(what_names_a_process_stays),
	        cmocka_unit_test(what_could_be_a_password_goes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
