#include "hands/authority/clouds.h"

#include "common/providers.h"
#include "rules/host.h"
#include "rules/lists.h"

#define PASTED " \t\r\n\"'"
#define WORD "abcdefghijklmnopqrstuvwxyz0123456789-"

/* Without the white space and the quotes that come with a pasted value. */
static const char *first_set(struct strs env, struct strs names, struct arena *arena)
{
	FOR_EACH (name, names) {
		const char *value = env_get(env, *name) ?: "";

		value += strspn(value, PASTED);
		if (*value)
			return arena_copy(arena, value, strcspn(value, PASTED));
	}
	return NULL;
}

/* It becomes part of a host's name, and so decides where the key goes. */
static bool check_region(const char *region, const char *variable, struct err *err)
{
	return !region[strspn(region, WORD)] ||
	       err_set(err, ERR_INVALID, "%s must be a region's name: small letters, digits and dashes", variable);
}

/* The variable is also where the server listens, so it may be a bare host, a bare port, or every address. */
static bool settle_ollama(struct endpoint *endpoint, struct strs env, struct arena *arena, UNUSED struct err *err)
{
	const char *given = first_set(env, STRS("OLLAMA_HOST"), arena);

	if (endpoint->base_url || !given)
		return true;

	const char *mark = strstr(given, "://"), *host = mark ? mark + strlen("://") : given;
	const char *path = host + strcspn(host, "/"), *colon = memchr(host, ':', (size_t)(path - host));
	bool bare_v6 = *host != '[' && colon && memchr(colon + 1, ':', (size_t)(path - colon - 1));
	const char *port = bare_v6 ? path : *host == '[' ? host + strcspn(host, "]/") + (strchr(host, ']') != NULL) : colon ?: path;
	const char *name = arena_format(arena, bare_v6 ? "[%.*s]" : "%.*s", (int)(port - host), host);

	if (strs_has(STRS("", "0.0.0.0", "[::]"), name))
		name = "localhost";
	if (!mark && str_eq(name, "ollama.com"))
		endpoint->base_url = "https://ollama.com";
	else
		endpoint->base_url =
		        arena_format(arena, "%.*s://%s%s%s", mark ? (int)(mark - given) : (int)strlen("http"),
		                     mark ? given : "http", name, mark || *port == ':' ? "" : ":11434", port);
	return true;
}

/* The portal shows a resource's address, or a deployment's with a version. The v1 API needs none. */
static bool settle_azure(struct endpoint *endpoint, struct strs env, struct arena *arena, struct err *err)
{
	const char *url = endpoint->base_url ?: first_set(env, STRS("AZURE_OPENAI_ENDPOINT"), arena);

	if (!url || !strstr(url, "://"))
		return err_set(err, ERR_INVALID,
		               "set AZURE_OPENAI_ENDPOINT, or base_url, to the resource's address, such as "
		               "https://NAME.openai.azure.com");

	const char *host = strstr(url, "://") + strlen("://"), *path = host + strcspn(host, "/?");
	const char *query = path + strcspn(path, "?"), *deployment = strstr(path, "/deployments/");
	bool dated = str_starts(query, "?api-version=2");
	bool bare = strs_has(STRS("", "/", "/openai", "/openai/"), arena_copy(arena, path, (size_t)(query - path)));

	if (deployment && !endpoint->model) {
		deployment += strlen("/deployments/");
		endpoint->model = arena_copy(arena, deployment, strcspn(deployment, "/?"));
	}
	if (deployment || strstr(path, "/chat/completions") || (bare && dated))
		endpoint->provider = "openai";
	if (bare)
		url = arena_format(arena, "%.*s/openai/%s%s%s", (int)(path - url), url, dated ? "deployments/" : "v1",
		                   dated && endpoint->model ? endpoint->model : "", query);
	endpoint->base_url = url;
	return true;
}

static bool settle_bedrock(struct endpoint *endpoint, struct strs env, struct arena *arena, struct err *err)
{
	const char *url = endpoint->base_url ?: first_set(env, STRS("AWS_ENDPOINT_URL_BEDROCK_RUNTIME"), arena);
	const char *own = url ? strstr(url, "bedrock-runtime") : NULL, *region = own ? strchr(own, '.') : NULL;

	endpoint->region = region ? arena_copy(arena, region + 1, strspn(region + 1, WORD))
	                          : first_set(env, STRS("AWS_REGION", "AWS_DEFAULT_REGION"), arena);
	if (!endpoint->region)
		return err_set(err, ERR_INVALID, "set AWS_REGION to the region of Bedrock to use, such as us-east-1");
	endpoint->base_url = url ?: arena_format(arena, "https://bedrock-runtime.%s.amazonaws.com", endpoint->region);
	return check_region(endpoint->region, "AWS_REGION", err);
}

static bool settle_vertex(struct endpoint *endpoint, struct strs env, struct arena *arena, struct err *err)
{
	const char *project = first_set(env, STRS("GOOGLE_CLOUD_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID"), arena);
	const char *region = first_set(env, STRS("GOOGLE_CLOUD_LOCATION", "CLOUD_ML_REGION"), arena) ?: "global";
	const char *host = str_eq(region, "global") ? "aiplatform"
	                   : strchr(region, '-')    ? arena_format(arena, "%s-aiplatform", region)
	                                            : arena_format(arena, "aiplatform.%s.rep", region);
	const char *url = endpoint->base_url ?: arena_format(arena, "https://%s.googleapis.com", host);

	if (str_starts(endpoint->model ?: "", "claude")) {
		endpoint->provider = "anthropic";
		endpoint->service = "google-vertex-anthropic";
	}
	if (!strstr(url, "/v1"))
		url = arena_format(arena, "%s/v1", url);
	if (project && !strstr(url, "/projects/"))
		url = arena_format(arena, "%s/projects/%s/locations/%s", url, project, region);
	endpoint->base_url = url;
	return check_region(region, "GOOGLE_CLOUD_LOCATION", err);
}

bool cloud_is_azures(const char *host_name)
{
	return globs_match(STRS("*.openai.azure.com", "*.cognitiveservices.azure.com", "*.services.ai.azure.com"),
	                   host_name);
}

static bool looks_like_azure(const char *url)
{
	struct bytes credentials;
	struct host host;

	return url && url_authority(url, &credentials, &host, IGNORED) &&
	       (cloud_is_azures(host.name) || strstr(url, "?api-version="));
}

bool cloud_settle(const char *provider, struct endpoint *endpoint, struct strs env, struct arena *arena,
                  struct err *err)
{
	static const struct {
		const char *provider, *service;
		bool (*settle)(struct endpoint *endpoint, struct strs env, struct arena *arena, struct err *err);
	} places[] = {
	        {"ollama", NULL, settle_ollama},
	        {"azure", "azure", settle_azure},
	        {"bedrock", "amazon-bedrock", settle_bedrock},
	        {"vertex", "google-vertex", settle_vertex},
	};

	if (str_starts(endpoint->provider, "openai") && looks_like_azure(endpoint->base_url))
		provider = "azure";
	for (size_t i = 0; i < countof(places); i++) {
		if (str_eq(places[i].provider, provider)) {
			endpoint->service = places[i].service;
			endpoint->cloud = places[i].service ? places[i].provider : NULL;
			return places[i].settle(endpoint, env, arena, err);
		}
	}
	return true;
}

const char *cloud_key_command(const struct endpoint *endpoint)
{
	if (str_eq(endpoint->cloud, "bedrock"))
		return AWS_KEY_COMMAND;
	return str_eq(endpoint->cloud, "vertex") && strstr(endpoint->base_url, "/projects/")
	               ? "gcloud auth application-default print-access-token"
	               : NULL;
}
