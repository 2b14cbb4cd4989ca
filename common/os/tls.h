/* Fitting libcurl's checks of a server to this system's TLS. */
#pragma once

#include <curl/curl.h>

#include "common/base.h"

/* `own_authorities`: the caller names the certificates to trust, in place of the system's. */
void tls_prepare(CURL *easy, bool own_authorities);

/* Where the system keeps the certificates that it trusts, which a confined process must still read. */
struct strs tls_trusted_paths(void);
