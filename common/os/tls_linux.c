#include "common/os/tls.h"

/* libcurl's defaults are right. */
void tls_prepare(UNUSED CURL *easy, UNUSED bool own_authorities)
{
}

/* The private keys beside them stay closed. */
struct strs tls_trusted_paths(void)
{
	static const char *const paths[] = {
	        "/etc/ssl/certs",
	        "/etc/ssl/cert.pem",
	        "/etc/ssl/openssl.cnf",
	        "/etc/pki/tls/certs",
	        "/etc/pki/tls/openssl.cnf",
	        "/etc/pki/ca-trust",
	        "/etc/ca-certificates",
	        "/etc/crypto-policies",
	        "/var/lib/ca-certificates",
	        "/usr/share/crypto-policies",
	        "/usr/share/ca-certificates",
	        "/usr/local/share/ca-certificates",
	};

	return (struct strs){(const char **)paths, countof(paths)};
}
