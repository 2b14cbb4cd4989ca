#include "common/providers.h"

#include <strings.h>

/* clang-format off */
static const struct model_service services[] = {
	{"Anthropic", "anthropic", "https://api.anthropic.com", "claude-sonnet-5-6", {"ANTHROPIC_API_KEY"}, "anthropic"},
	{"OpenAI", "openai-responses", "https://api.openai.com/v1", "gpt-6.1-terra", {"OPENAI_API_KEY"}, "openai"},
	{"Google Gemini", "gemini", "https://generativelanguage.googleapis.com", "gemini-flash-latest",
	 {"GEMINI_API_KEY", "GOOGLE_API_KEY"}, "google"},
	{NULL, "openai", "https://api.openai.com/v1", "gpt-5.2", {"OPENAI_API_KEY"}, "openai"},
	{"OpenRouter", "openai", "https://openrouter.ai/api/v1", "openrouter/auto", {"OPENROUTER_API_KEY"}, "openrouter",
	 "openrouter"},
	{"Ollama", "ollama", "http://localhost:11434"},
	{NULL, "ollama", "https://ollama.com", NULL, {"OLLAMA_API_KEY"}, "ollama-cloud", "ollama-cloud"},
};

/* A cloud's address depends on the account; see hands/authority/clouds.c. */
#define CHAT(word, name, url, ...) {NULL, "openai", url, NULL, {__VA_ARGS__}, name, word}
static const struct model_service by_name[] = {
	{NULL, "openai-responses", NULL, NULL, {"AZURE_OPENAI_API_KEY", "AZURE_API_KEY"}, "azure", "azure"},
	{NULL, "bedrock", NULL, NULL, {"AWS_BEARER_TOKEN_BEDROCK"}, "amazon-bedrock", "bedrock"},
	{NULL, "gemini", NULL, NULL, {"GOOGLE_VERTEX_API_KEY"}, "google-vertex", "vertex"},
	{NULL, "anthropic", "https://api.minimax.io/anthropic", NULL, {"MINIMAX_API_KEY"}, "minimax", "minimax"},
	CHAT("cerebras", "cerebras", "https://api.cerebras.ai/v1", "CEREBRAS_API_KEY"),
	CHAT("dashscope", "alibaba", "https://dashscope-intl.aliyuncs.com/compatible-mode/v1", "DASHSCOPE_API_KEY"),
	CHAT("deepinfra", "deepinfra", "https://api.deepinfra.com/v1/openai", "DEEPINFRA_API_KEY"),
	CHAT("deepseek", "deepseek", "https://api.deepseek.com", "DEEPSEEK_API_KEY"),
	CHAT("fireworks", "fireworks-ai", "https://api.fireworks.ai/inference/v1", "FIREWORKS_API_KEY"),
	CHAT("groq", "groq", "https://api.groq.com/openai/v1", "GROQ_API_KEY"),
	CHAT("huggingface", "huggingface", "https://router.huggingface.co/v1", "HF_TOKEN"),
	CHAT("mistral", "mistral", "https://api.mistral.ai/v1", "MISTRAL_API_KEY"),
	CHAT("moonshot", "moonshotai", "https://api.moonshot.ai/v1", "MOONSHOT_API_KEY"),
	CHAT("nebius", "nebius", "https://api.tokenfactory.nebius.com/v1", "NEBIUS_API_KEY"),
	CHAT("nvidia", "nvidia", "https://integrate.api.nvidia.com/v1", "NVIDIA_API_KEY"),
	CHAT("together", "togetherai", "https://api.together.xyz/v1", "TOGETHER_API_KEY"),
	CHAT("vercel", "vercel", "https://ai-gateway.vercel.sh/v1", "AI_GATEWAY_API_KEY"),
	CHAT("xai", "xai", "https://api.x.ai/v1", "XAI_API_KEY"),
	CHAT("zai", "zai", "https://api.z.ai/api/paas/v4", "ZAI_API_KEY", "ZHIPU_API_KEY"),
	{NULL, "openai", "http://localhost:8080/v1", "default", .word = "llamacpp"},
	{NULL, "openai", "http://localhost:1234/v1", .word = "lmstudio"},
	{NULL, "openai", "http://localhost:8000/v1", .word = "vllm"},
};
/* clang-format on */

const struct model_services model_services = {services, countof(services)};
const struct model_services named_services = {by_name, countof(by_name)};

const struct model_service *model_service_of(const char *provider)
{
	FOR_EACH (service, model_services)
		if (strcasecmp(service->word ?: service->provider, provider ?: "") == 0)
			return service;
	FOR_EACH (service, named_services)
		if (strcasecmp(service->word, provider ?: "") == 0)
			return service;
	return NULL;
}

struct strs provider_words(struct arena *arena)
{
	struct strs words = {0};

	FOR_EACH (service, model_services)
		strs_add(arena, &words, service->word ?: service->provider);
	FOR_EACH (service, named_services)
		strs_add(arena, &words, service->word);
	strs_add(arena, &words, "mock");
	return words;
}
