/* Which model is chosen, and where each key may go. Nothing here connects. */
#include <setjmp.h>

#include "hands/authority/endpoints.h"
#include "tests/unit/hands/own_parser.h"

#include <cmocka.h>

#define ALL_KEYS "OPENAI_API_KEY=o", "ANTHROPIC_API_KEY=a", "GEMINI_API_KEY=g", "OPENROUTER_API_KEY=r"

/* Each endpoint as "provider model key host:port;", or the error. */
static char *resolved(struct strs env, struct secret_list secrets)
{
	OWNED(arena) struct arena arena = {0};
	struct authority authority = {.site.workspace = "/", .request.env = env, .secrets = secrets};
	struct endpoint_list endpoints;
	struct buf text = {0};
	struct err err;

	assert_true(settings_load(&authority.settings, NULL, env, (struct strs){0}, &arena, &err));
	if (!endpoints_resolve(NULL, &authority, &arena, &endpoints, &err))
		return xstrdup(err.text);
	FOR_EACH (each, endpoints)
		buf_printf(&text, "%s %s %s %s:%d;", each->provider, each->model, each->key ? each->key : "-",
		           each->host ? each->host : "", (int)each->port);
	return text.at;
}

static void expect_with(struct secret_list secrets, struct strs env, const char *wanted)
{
	OWNED(mem) char *text = resolved(env, secrets);

	if (!strstr(text, wanted))
		fail_msg("\"%s\" lacks \"%s\"", text, wanted);
}

#define EXPECT(wanted, ...) expect_with((struct secret_list){0}, STRS("WALDO_MODEL=m", __VA_ARGS__), wanted)

static void whichever_key_is_set_chooses_the_provider(UNUSED void **state)
{
	EXPECT("anthropic m a api.anthropic.com:443;", ALL_KEYS);
	EXPECT("openai-responses m o api.openai.com:443;", "OPENAI_API_KEY=o", "ANTHROPIC_API_KEY=");
	EXPECT("gemini m g generativelanguage.googleapis.com:443;", "GOOGLE_API_KEY=g");
	EXPECT("openai m r openrouter.ai:443;", "OPENROUTER_API_KEY=r");
	EXPECT("no model is connected. Set ANTHROPIC_API_KEY", "HOME=/");
}

static void the_environment_outranks_the_vault(UNUSED void **state)
{
	struct secret_list vault = {&(struct secret){"ANTHROPIC_API_KEY", "stored\n"}, 1};

	expect_with(vault, STRS("HOME=/"), " stored api.anthropic.com");
	expect_with(vault, STRS("ANTHROPIC_API_KEY=given"), " given api.anthropic.com");
}

static void a_key_never_goes_to_another_provider(UNUSED void **state)
{
	EXPECT("openai m r openrouter.ai:443;", ALL_KEYS, "WALDO_PROVIDER=openai",
	       "WALDO_BASE_URL=https://openrouter.ai/api/v1");
	EXPECT("openai m a api.anthropic.com", ALL_KEYS, "WALDO_PROVIDER=openai",
	       "WALDO_BASE_URL=HTTPS://API.Anthropic.com./v1");
	EXPECT("set OPENROUTER_API_KEY", "OPENAI_API_KEY=o", "WALDO_PROVIDER=openai",
	       "WALDO_BASE_URL=https://openrouter.ai/api/v1");
	EXPECT("set GEMINI_API_KEY", "OPENAI_API_KEY=o", "WALDO_PROVIDER=gemini");
	EXPECT("ollama m - localhost:11434;", ALL_KEYS, "OLLAMA_API_KEY=l", "WALDO_PROVIDER=ollama");
}

static void another_server_gets_a_key_only_when_told(UNUSED void **state)
{
	EXPECT("openai m - localhost:1;", ALL_KEYS, "WALDO_BASE_URL=http://localhost:1/v1");
	EXPECT("openai m o localhost:1;", ALL_KEYS, "WALDO_BASE_URL=http://localhost:1/v1", "WALDO_PROVIDER=openai");
	EXPECT("openai m mine ::1:1;", ALL_KEYS, "WALDO_BASE_URL=http://[::1]:1", "WALDO_KEY_VARIABLE=MY", "MY=mine");
	EXPECT("unencrypted", ALL_KEYS, "WALDO_BASE_URL=http://api.openai.com/v1");
}

static void a_fallback_shares_a_key_only_with_the_same_server(UNUSED void **state)
{
	EXPECT("openai m k localhost:1;openai n k localhost:1;", "WALDO_BASE_URL=http://localhost:1",
	       "WALDO_KEY_VARIABLE=K", "K=k", "WALDO_FALLBACK_MODEL=n");
	EXPECT(";openai n - localhost:2;", ALL_KEYS, "WALDO_PROVIDER=openai",
	       "WALDO_FALLBACK_BASE_URL=http://localhost:2", "WALDO_FALLBACK_MODEL=n");
	EXPECT(";gemini n g generativelanguage.googleapis.com:443;", ALL_KEYS, "WALDO_KEY_VARIABLE=K", "K=k",
	       "WALDO_FALLBACK_PROVIDER=gemini", "WALDO_FALLBACK_MODEL=n");
	EXPECT("the fallback model: name a model", ALL_KEYS, "WALDO_FALLBACK_PROVIDER=ollama");
}

static void only_tls_goes_through_a_proxy(UNUSED void **state)
{
	EXPECT(" localhost:3128;", ALL_KEYS, "HTTPS_PROXY=user:word@localhost:3128");
	EXPECT(" api.anthropic.com:443;", ALL_KEYS, "HTTPS_PROXY=localhost:3128", "NO_PROXY=x, .anthropic.com");
	EXPECT(" localhost:1;", "WALDO_BASE_URL=http://localhost:1", "HTTPS_PROXY=localhost:2",
	       "http_proxy=localhost:2");
	EXPECT("HTTPS_PROXY: ", ALL_KEYS, "HTTPS_PROXY=socks5://localhost:1");
}

static void values_as_people_paste_them_work(UNUSED void **state)
{
	EXPECT("openai m o localhost:1;", "OPENAI_API_KEY= o\r\n", "WALDO_PROVIDER=OpenAI",
	       "WALDO_BASE_URL=http://LocalHost:1/v1/\r");
}

static void a_service_is_known_by_name_or_by_address(UNUSED void **state)
{
	EXPECT("openai m q api.groq.com:443;", ALL_KEYS, "GROQ_API_KEY=q", "WALDO_PROVIDER=groq");
	EXPECT("openai m q api.groq.com:443;", ALL_KEYS, "GROQ_API_KEY=q",
	       "WALDO_BASE_URL=https://api.groq.com/openai/v1");
	EXPECT("set GROQ_API_KEY", ALL_KEYS, "WALDO_BASE_URL=https://api.groq.com/openai/v1");
	EXPECT("openai m o api.groq.com:443;", ALL_KEYS, "WALDO_PROVIDER=openai",
	       "WALDO_BASE_URL=https://api.groq.com/openai/v1");
	EXPECT("set GROQ_API_KEY", "XAI_API_KEY=x", "WALDO_PROVIDER=xai",
	       "WALDO_BASE_URL=https://api.groq.com/openai/v1");
	EXPECT("openai m r openrouter.ai:443;", ALL_KEYS, "WALDO_PROVIDER=openrouter");
	EXPECT("openai m - localhost:1234;", ALL_KEYS, "WALDO_PROVIDER=lmstudio");
}

static void a_cloud_is_found_by_its_own_variables(UNUSED void **state)
{
	EXPECT("openai-responses m z mine.openai.azure.com:443;", ALL_KEYS, "WALDO_PROVIDER=azure",
	       "AZURE_OPENAI_API_KEY=z", "AZURE_OPENAI_ENDPOINT=https://mine.openai.azure.com/");
	EXPECT("set AZURE_OPENAI_API_KEY", ALL_KEYS, "WALDO_BASE_URL=https://mine.openai.azure.com");
	EXPECT("unencrypted", "WALDO_PROVIDER=azure", "WALDO_BASE_URL=http://mine.openai.azure.com");
	EXPECT("set AZURE_OPENAI_ENDPOINT", "WALDO_PROVIDER=azure");
	EXPECT("bedrock m - bedrock-runtime.eu-west-3.amazonaws.com:443;", "WALDO_PROVIDER=bedrock",
	       "AWS_REGION=eu-west-3");
	EXPECT("set AWS_REGION", "WALDO_PROVIDER=bedrock");
	EXPECT("gemini m - aiplatform.googleapis.com:443;", ALL_KEYS, "WALDO_PROVIDER=vertex",
	       "GOOGLE_CLOUD_PROJECT=p");
	EXPECT(" us-east5-aiplatform.googleapis.com:443;", "WALDO_PROVIDER=vertex", "GOOGLE_CLOUD_PROJECT=p",
	       "CLOUD_ML_REGION=us-east5");
	EXPECT("or set GOOGLE_CLOUD_PROJECT", ALL_KEYS, "WALDO_PROVIDER=vertex");
}

static void ollamas_variable_is_read_as_ollama_reads_it(UNUSED void **state)
{
	EXPECT(" box:11434;", "WALDO_PROVIDER=ollama", "OLLAMA_HOST=box");
	EXPECT(" box:80;", "WALDO_PROVIDER=ollama", "OLLAMA_HOST=http://box");
	EXPECT(" box:443;", "WALDO_PROVIDER=ollama", "OLLAMA_HOST=https://box/below");
	EXPECT(" localhost:11434;", "WALDO_PROVIDER=ollama", "OLLAMA_HOST=0.0.0.0");
	EXPECT(" localhost:7;", "WALDO_PROVIDER=ollama", "OLLAMA_HOST=[::]:7");
	EXPECT(" ::1:11434;", "WALDO_PROVIDER=ollama", "OLLAMA_HOST=::1");
	EXPECT(" box:7;", "WALDO_PROVIDER=ollama", "OLLAMA_HOST= \"box:7\"\r");
	EXPECT("ollama m l ollama.com:443;", "WALDO_PROVIDER=ollama", "OLLAMA_HOST=ollama.com", "OLLAMA_API_KEY=l");
	EXPECT(" other:1;", "WALDO_PROVIDER=ollama", "OLLAMA_HOST=box", "WALDO_BASE_URL=http://other:1");
}

static void bad_values_are_named(UNUSED void **state)
{
	EXPECT("provider is \"opnai\"; use one of anthropic", "WALDO_PROVIDER=opnai");
	EXPECT("base_url: a URL must begin with http", "WALDO_BASE_URL=localhost:1");
	EXPECT("base_url may hold no password", "WALDO_BASE_URL=http://me:word@localhost:1");
	EXPECT("ANTHROPIC_API_KEY holds a line break", "ANTHROPIC_API_KEY=a\r\nX-Other: b");
	EXPECT("reasoning is \"hard\"", ALL_KEYS, "WALDO_REASONING=hard");
	EXPECT("SSL_CERT_FILE: ", ALL_KEYS, "SSL_CERT_FILE=/no/such/file");
	EXPECT("the mock script: ", "WALDO_MOCK_SCRIPT=/no/such/file");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(whichever_key_is_set_chooses_the_provider),
	        cmocka_unit_test(the_environment_outranks_the_vault),
	        cmocka_unit_test(a_key_never_goes_to_another_provider),
	        cmocka_unit_test(another_server_gets_a_key_only_when_told),
	        cmocka_unit_test(a_fallback_shares_a_key_only_with_the_same_server),
	        cmocka_unit_test(only_tls_goes_through_a_proxy),
	        cmocka_unit_test(values_as_people_paste_them_work),
	        cmocka_unit_test(a_service_is_known_by_name_or_by_address),
	        cmocka_unit_test(a_cloud_is_found_by_its_own_variables),
	        cmocka_unit_test(ollamas_variable_is_read_as_ollama_reads_it),
	        cmocka_unit_test(bad_values_are_named),
	};

	return cmocka_run_group_tests_name("endpoints", tests, NULL, NULL);
}
