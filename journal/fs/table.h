/* A hash table whose key is a number and a name, which may be NULL. `{0}` is empty. */
#pragma once

#include "common/base.h"

struct table {
	struct table_slot *slots;
	size_t n, room;
	unsigned char key[16];
};

void *table_get(const struct table *table, int64_t number, const char *name);

/* Borrows `name` for the table's life. A NULL value removes the entry. */
void table_set(struct table *table, int64_t number, const char *name, void *value);

/* For a table of numbers rather than pointers; an absent one is 0. */
int64_t table_number(const struct table *table, int64_t number);
void table_set_number(struct table *table, int64_t number, int64_t value);

void table_release(struct table *table);
