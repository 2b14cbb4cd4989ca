#include "web/system.h"

#include <unistd.h>

void process_become(struct strs argv, struct err *err)
{
	execv(argv.at[0], (char *const *)argv.at);
	err_system(err, "cannot start %s", argv.at[0]);
}
