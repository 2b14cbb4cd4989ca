#include "confined/undo/clerk.h"

bool confine_with_clerk(struct self_limits limits, struct err *err)
{
	return confine_self(&limits, err);
}
