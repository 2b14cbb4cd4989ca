/* The table of providers. */
#include "brain/providers/provider.h"

#define IF_NAMED(own, wire) str_eq(name, own) ? &wire##_provider:

const struct provider *provider_named(const char *name)
{
	return PROVIDERS(IF_NAMED) NULL;
}
