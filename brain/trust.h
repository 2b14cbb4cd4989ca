/* Where this system keeps the certificates that TLS trusts: all that the brain reads outside its store. */
#pragma once

#include "common/base.h"

struct strs trust_paths(void);
