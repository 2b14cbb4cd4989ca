#include "common/os/keyguard.h"

bool keyguard_wrap(struct bytes key, struct buf *stored, UNUSED struct err *err)
{
	buf_add(stored, key.at, key.n);
	return true;
}

bool keyguard_unwrap(struct bytes stored, struct buf *key, struct err *err)
{
	return keyguard_wrap(stored, key, err);
}
