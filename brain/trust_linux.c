/* Where Linux distributions keep the certificates that TLS trusts. The private keys beside them stay closed. */
#include "brain/trust.h"

struct strs trust_paths(void)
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
