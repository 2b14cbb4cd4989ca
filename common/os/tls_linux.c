#include "common/os/tls.h"

/* libcurl's defaults are right. */
void tls_prepare(UNUSED CURL *easy, UNUSED bool own_authorities)
{
}
