#include "journal/fs/table.h"

#include <sodium.h>

struct table_slot {
	uint64_t hash; /* 0: the slot is free */
	int64_t number;
	const char *name;
	union {
		void *pointer;
		int64_t number;
	} value;
};

/* Keyed, because a command chooses the names. */
static uint64_t hash_of(const struct table *table, int64_t number, const char *name)
{
	uint64_t hash = 0;

	if (name)
		crypto_shorthash((unsigned char *)&hash, (const unsigned char *)name, strlen(name), table->key);
	hash = (hash ^ (uint64_t)number) * 0x9e3779b97f4a7c15;
	return (hash ^ hash >> 32) | (uint64_t)1 << 63;
}

static struct table_slot *find(const struct table *table, uint64_t hash, int64_t number, const char *name)
{
	for (size_t i = hash;; i++) {
		struct table_slot *slot = &table->slots[i & (table->room - 1)];

		if (!slot->hash ||
		    (slot->hash == hash && slot->number == number && (slot->name == name || str_eq(slot->name, name))))
			return slot;
	}
}

static void grow(struct table *table)
{
	OWNED(mem) struct table_slot *old = table->slots;
	size_t count = table->room;

	if (!count)
		randombytes_buf(table->key, sizeof(table->key));
	table->room = count ? count * 2 : 32;
	table->slots = xalloc(table->room * sizeof(*table->slots));
	for (size_t i = 0; i < count; i++)
		if (old[i].hash)
			*find(table, old[i].hash, old[i].number, old[i].name) = old[i];
}

static struct table_slot *claim(struct table *table, int64_t number, const char *name)
{
	if (table->n * 4 >= table->room * 3)
		grow(table);

	uint64_t hash = hash_of(table, number, name);
	struct table_slot *slot = find(table, hash, number, name);

	if (!slot->hash) {
		*slot = (struct table_slot){hash, number, name};
		table->n++;
	}
	return slot;
}

void *table_get(const struct table *table, int64_t number, const char *name)
{
	return table->n ? find(table, hash_of(table, number, name), number, name)->value.pointer : NULL;
}

void table_set(struct table *table, int64_t number, const char *name, void *value)
{
	claim(table, number, name)->value.pointer = value;
}

int64_t table_number(const struct table *table, int64_t number)
{
	return table->n ? find(table, hash_of(table, number, NULL), number, NULL)->value.number : 0;
}

void table_set_number(struct table *table, int64_t number, int64_t value)
{
	claim(table, number, NULL)->value.number = value;
}

void table_release(struct table *table)
{
	free(table->slots);
	*table = (struct table){0};
}
