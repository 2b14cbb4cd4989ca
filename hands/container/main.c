/* waldo-container: the appcontainer tier's own tool.
 *   probe CANARY FOLDER   tries what a command must be denied, and packs the findings on stdout
 *   scanner               exits 0 if AMSI detects its standard test string
 *   loopback              exits 0 if it can connect to itself, as the relay of a local model must
 *   devices               exits 0 if it can open NUL and learn a file's final path, as many programs must
 *   withdraw              removes every profile and access entry that waldo has added */
#include <stdio.h>

#include "hands/container/container.h"

int main(int argc, char **argv)
{
	struct strs args = os_init(argc, argv);
	struct err err = {ERR_INVALID, "usage: waldo-container scanner | loopback | devices | withdraw"};

	if ((args.n == 4 && str_eq(args.at[1], "probe") && container_probe(args.at[2], args.at[3], &err)) ||
	    (args.n == 2 && str_eq(args.at[1], "scanner") && container_test_scanner(&err)) ||
	    (args.n == 2 && str_eq(args.at[1], "loopback") && container_test_loopback(&err)) ||
	    (args.n == 2 && str_eq(args.at[1], "devices") && container_test_devices(&err)) ||
	    (args.n == 2 && str_eq(args.at[1], "withdraw") && container_withdraw(&err)))
		return EXIT_SUCCESS;
	fprintf(stderr, "%s\n", err.text);
	return EXIT_FAILURE;
}
