/* Names that differ only in Unicode's normal form. A Mac saves é as two characters, and a model writes it as one. */
#pragma once

#include "confined/tool/tools.h"

bool is_ascii(struct bytes text);

/* The text in NFC; itself if it is ASCII, or not UTF-8. */
const char *spelling_composed(const char *text, struct arena *arena);

/* Spells each missing name in work->path as its folder has it, if that has it in another form. */
void spelling_find(struct work *work);
