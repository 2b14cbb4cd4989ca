/* The tool `task`. */
#include "brain/tools/tool.h"

void task_start(struct use *use)
{
	use_fail(use, "Sub-agents cannot be started here.");
}
