#include "common/providers.h"

/* clang-format off */
static const struct model_service services[] = {
	{"Anthropic", "anthropic", "https://api.anthropic.com", "claude-sonnet-5-6", {"ANTHROPIC_API_KEY"}, "anthropic"},
	{"OpenAI", "openai-responses", "https://api.openai.com/v1", "gpt-6.1-terra", {"OPENAI_API_KEY"}, "openai"},
	{"Google Gemini", "gemini", "https://generativelanguage.googleapis.com", "gemini-flash-latest",
	 {"GEMINI_API_KEY", "GOOGLE_API_KEY"}, "google"},
	{NULL, "openai", "https://api.openai.com/v1", "gpt-5.2", {"OPENAI_API_KEY"}, "openai"},
	{"OpenRouter", "openai", "https://openrouter.ai/api/v1", "openrouter/auto", {"OPENROUTER_API_KEY"}, "openrouter"},
	{"Ollama", "ollama", "http://localhost:11434"},
	{NULL, "ollama", "https://ollama.com", NULL, {"OLLAMA_API_KEY"}, "ollama-cloud"},
};
/* clang-format on */

const struct model_services model_services = {services, countof(services)};

const struct model_service *model_service_of(const char *provider)
{
	FOR_EACH (service, model_services)
		if (str_eq(service->provider, provider))
			return service;
	return NULL;
}
