/* Which values in a .env file are secrets. */
#pragma once

#include "common/arena.h"

#define DOTENV_MAX_BYTES MIB

/* .env, .env.local or prod.env, but not a template such as .env.example. */
bool dotenv_is_name(const char *name);

/* Each secret as it is written, and also as a program reads it where that differs. */
struct strs dotenv_secrets(struct bytes contents, struct arena *arena);
