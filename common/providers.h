/* The wire formats that waldo speaks to a model, and the services that it knows. */
#pragma once

#include "common/arena.h"
#include "common/err.h"

/* ROW(the name in settings, the brain's name for it) */
/* clang-format off */
#define PROVIDERS(ROW) \
	ROW("openai", chat) \
	ROW("openai-responses", responses) \
	ROW("anthropic", anthropic) \
	ROW("gemini", gemini) \
	ROW("ollama", ollama) \
	ROW("bedrock", bedrock) \
	ROW("mock", mock)
/* clang-format on */

#define PROVIDER_HELP \
	"anthropic, openai, gemini, ollama, openrouter, azure, bedrock, vertex, mock, or another known service"

/* It is not run if the environment has the credentials. */
#define AWS_KEY_COMMAND "aws configure export-credentials --format process"

struct model_service {
	const char *label; /* in `waldo setup`; NULL if that does not offer it */
	const char *provider, *base_url;
	const char *model; /* NULL if the user must name one */
	const char *key_variables[2];
	const char *name; /* as models.dev has it */
	const char *word; /* for the setting `provider`, where that is not its wire format */
};

/* With no provider named, the first whose key is set wins. With one named, its first row applies. */
extern const struct model_services {
	const struct model_service *at;
	size_t n;
} model_services;

/* These are used only by name. Their keys are often set for other purposes, and must not send anyone a conversation. */
extern const struct model_services named_services;

/* By the setting `provider`. NULL for the mock, and for what is no provider. */
const struct model_service *model_service_of(const char *provider);

/* All that the setting takes. */
struct strs provider_words(struct arena *arena);
