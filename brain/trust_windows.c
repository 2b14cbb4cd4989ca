/* Schannel takes its certificates from the system's store, which is no file of the brain's to open. */
#include "brain/trust.h"

struct strs trust_paths(void)
{
	return (struct strs){0};
}
