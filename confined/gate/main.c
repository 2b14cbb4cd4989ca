/* waldo-gate: connects, to where hands says. Its stdin is a channel that hands made. */
#include "common/os/os.h"
#include "confined/gate/serve.h"

int main(int argc, char **argv)
{
	return gate_serve(os_init(argc, argv));
}
