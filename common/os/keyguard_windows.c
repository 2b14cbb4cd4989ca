#include "common/os/win32.h"

#include <sodium.h>
#include <wincrypt.h>

#include "common/os/keyguard.h"

#define PURPOSE "waldo key 1"

static DATA_BLOB blob_of(struct bytes bytes)
{
	return (DATA_BLOB){(DWORD)bytes.n, (BYTE *)bytes.at};
}

static bool take(DATA_BLOB result, struct buf *out)
{
	buf_add(out, result.pbData, result.cbData);
	sodium_memzero(result.pbData, result.cbData);
	LocalFree(result.pbData);
	return true;
}

bool keyguard_wrap(struct bytes key, struct buf *stored, struct err *err)
{
	DATA_BLOB in = blob_of(key), purpose = blob_of(bytes_of(PURPOSE)), out;

	if (!CryptProtectData(&in, L"waldo", &purpose, NULL, NULL, CRYPTPROTECT_UI_FORBIDDEN, &out))
		return err_system(err, "Windows (DPAPI) cannot protect the key; set vault_key_command instead");
	return take(out, stored);
}

bool keyguard_unwrap(struct bytes stored, struct buf *key, struct err *err)
{
	DATA_BLOB in = blob_of(stored), purpose = blob_of(bytes_of(PURPOSE)), out;

	if (!CryptUnprotectData(&in, NULL, &purpose, NULL, NULL, CRYPTPROTECT_UI_FORBIDDEN, &out))
		return err_system(err, "the key is damaged, or was protected (DPAPI) for another user or machine");
	return take(out, key);
}
