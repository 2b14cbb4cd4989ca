/* waldo-admin SOCKET PROGRAM ARG...: stands between sudo and an approved command. */
#include "common/os/os.h"
#include "hands/admin/admin.h"

int main(int argc, char **argv)
{
	struct strs args = os_init(argc, argv);

	if (args.n < 3)
		die("waldo-admin is started by waldo, through sudo");
	return admin_run(args.at[1], (struct strs){args.at + 2, args.n - 2});
}
