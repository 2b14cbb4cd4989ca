/* Linux has no scanner to ask. */
#include "hands/command/request.h"

bool request_screen(UNUSED const struct request *request, UNUSED struct strs argv, UNUSED struct bytes input,
                    UNUSED struct err *err)
{
	return true;
}
