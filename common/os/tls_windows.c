#include "common/os/win32.h"

#include <wincrypt.h>

#include "common/os/tls.h"

static void add_roots(struct buf *pem)
{
	HCERTSTORE store = CertOpenSystemStoreW(0, L"ROOT");

	for (const CERT_CONTEXT *root = NULL; store && (root = CertEnumCertificatesInStore(store, root));) {
		DWORD n = 2 * root->cbCertEncoded + KIB;

		if (CryptBinaryToStringA(root->pbCertEncoded, root->cbCertEncoded, CRYPT_STRING_BASE64HEADER,
		                         buf_reserve(pem, n), &n))
			buf_commit(pem, n);
	}
	CertCloseStore(store, 0);
}

void tls_prepare(CURL *easy, bool own_authorities)
{
	OWNED(buf) struct buf pem = {0};

	/* A revoked certificate is refused; one whose issuer publishes no list, as a private one seldom does, is not.
	 */
	curl_easy_setopt(easy, CURLOPT_SSL_OPTIONS, (long)CURLSSLOPT_REVOKE_BEST_EFFORT);
	curl_easy_setopt(easy, CURLOPT_PROXY_SSL_OPTIONS, (long)CURLSSLOPT_REVOKE_BEST_EFFORT);

	/* Wine's Schannel accepts any certificate; given authorities, libcurl checks by itself. Not on
	 * Windows, whose store fetches a root only when a chain first needs it. */
	if (own_authorities || !system_function(L"ntdll.dll", "wine_get_version"))
		return;
	buf_puts(&pem, "\n");
	add_roots(&pem);

	struct curl_blob roots = {pem.at, pem.n, CURL_BLOB_COPY};

	if (curl_easy_setopt(easy, CURLOPT_CAINFO_BLOB, &roots) != CURLE_OK ||
	    curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO_BLOB, &roots) != CURLE_OK)
		die("libcurl cannot take the system's certificates");
}

/* Schannel takes its certificates from the system's store, which is no file to open. */
struct strs tls_trusted_paths(void)
{
	return (struct strs){0};
}
