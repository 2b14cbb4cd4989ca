#include "common/os/tls.h"

/* libcurl's defaults are right. */
void tls_prepare(UNUSED CURL *easy, UNUSED bool own_authorities)
{
}

/* The private keys beside them stay closed. On NixOS the bundles are links out of their folders, so they are named. */
struct strs tls_trusted_paths(void)
{
	static const char *const paths[] = {
	        "/etc/ssl/certs",
	        "/etc/ssl/certs/ca-certificates.crt",
	        "/etc/ssl/certs/ca-bundle.crt",
	        "/etc/ssl/cert.pem",
	        "/etc/ssl/openssl.cnf",
	        "/etc/pki/tls/certs",
	        "/etc/pki/tls/certs/ca-bundle.crt",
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
