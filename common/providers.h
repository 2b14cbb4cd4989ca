/* The wire formats that waldo speaks to a model, and the services that it knows. */
#pragma once

#include "common/base.h"

/* ROW(the name in settings, the brain's name for it). AND and OR go between rows, as they would in a sentence. */
/* clang-format off */
#define PROVIDERS(ROW, AND, OR) \
	ROW("openai", chat) AND \
	ROW("openai-responses", responses) AND \
	ROW("anthropic", anthropic) AND \
	ROW("gemini", gemini) AND \
	ROW("ollama", ollama) OR \
	ROW("mock", mock)
/* clang-format on */

#define PROVIDER_NAME(name, wire) name
#define PROVIDER_NAMES PROVIDERS(PROVIDER_NAME, ", ", " or ") /* one string literal, for help and errors */

struct model_service {
	const char *label; /* in `waldo setup`; NULL if that does not offer it */
	const char *provider, *base_url;
	const char *model; /* NULL if the user must name one */
	const char *key_variables[2];
	const char *name; /* as models.dev has it */
};

/* With no provider named, the first whose key is set wins. With one named, its first row applies. */
extern const struct model_services {
	const struct model_service *at;
	size_t n;
} model_services;

/* NULL for the mock, and for what is no provider. */
const struct model_service *model_service_of(const char *provider);
