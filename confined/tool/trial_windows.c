#include "confined/tool/trial.h"

bool trial_of_sockets(struct err *err)
{
	return err_set(err, ERR_UNAVAILABLE, "only the linux tier has this trial");
}
