/* The YAML front matter of a SKILL.md, as far as its plain members go. Pure. */
#pragma once

#include "common/arena.h"

/* A top-level member's text on one line, or NULL. `text` has LF line ends. */
const char *front_matter_get(const char *text, const char *key, struct arena *arena);
