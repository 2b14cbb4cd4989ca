#include "common/os/confine.h"

bool attempts_all_denied(struct attempts attempts, struct err *err)
{
	FOR_EACH (attempt, attempts)
		if (!attempt->denied)
			return err_set(err, ERR_UNAVAILABLE, "this process can still %s", attempt->what);
	return true;
}

bool confine_holds(const struct self_limits *limits, struct err *err)
{
	OWNED(arena) struct arena arena = {0};

	return attempts_all_denied(confine_probe(limits, NULL, &arena), err);
}
