/* waldo-warden: the launcher starts it, with its channel to hands for stdin. */
#include "common/os/os.h"
#include "warden/warden.h"

int main(int argc, char **argv)
{
	if (os_init(argc, argv).n > 1 || handle_is_terminal(os_stdio(OS_STDIN)))
		die("waldo-warden is started by waldo");
	warden_main();
}
