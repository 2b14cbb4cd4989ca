/* A list to choose from: typing narrows it, the arrows move, Enter takes one and Esc none. Pure. */
#pragma once

#include "cli/terminal/editor.h"
#include "cli/terminal/palette.h"

#define OFFERS_SHOWN 10

/* Each text is one safe line. `value` is the caller's. */
struct offers {
	struct offer {
		const char *label, *detail;
		const void *value;
		bool after_typed; /* it means more than its label says, so what is typed comes before it */
	} * at;
	size_t n;
};

/* Copies the two texts, made safe. `detail` may be NULL. */
void offers_add(struct arena *arena, struct offers *offers, const char *label, const char *detail, const void *value);

/* Up or Down, which go round. False for any other key. */
bool offers_move(struct offers offers, size_t *chosen, enum key_code code);

/* Paints at most `rows` of them, with the chosen one among those. */
void offers_paint(struct offers offers, size_t chosen, size_t rows, const struct palette *palette,
                  struct canvas *canvas);

/* Set the first members and zero the rest. */
struct picker {
	const char *title;
	struct offers all;
	bool takes_typed; /* what is typed is offered too, with a NULL value */

	struct editor typed;
	struct arena arena;
	struct offers shown;
	size_t chosen;
	bool over;
	const struct offer *taken; /* lives as long as the picker */
};

void picker_start(struct picker *picker);
void picker_renew(struct picker *picker); /* after more were offered: the same one stays chosen */
void picker_key(struct picker *picker, struct key key);
void picker_paint(const struct picker *picker, const struct palette *palette, struct canvas *canvas);

/* Appends the first offers as plain lines, for a terminal on which picker_paint shows only the chosen one. */
void picker_list(const struct picker *picker, struct buf *out);
void picker_release(struct picker *picker);
