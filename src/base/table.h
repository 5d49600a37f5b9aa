/* A hash table from byte strings to pointers. A zeroed table is empty. */
#pragma once

#include "base/memory.h"

struct table_entry {
	const void *key; /* a copy, followed by a zero byte; NULL in a free entry */
	uint32_t key_size, hash;
	void *value;
};

struct table {
	struct table_entry *entries; /* `capacity` of them, in no order */
	size_t count, capacity;
};

/* The value under the key, or NULL. */
void *table_get(const struct table *table, const void *key, size_t key_size);
/* The place of the key's value, holding NULL for a new key. It holds until the next new key. */
void **table_slot(struct arena *arena, struct table *table, const void *key, size_t key_size);

static inline void *table_get_string(const struct table *table, const char *key)
{
	return table_get(table, key, strlen(key));
}

static inline void **table_slot_string(struct arena *arena, struct table *table, const char *key)
{
	return table_slot(arena, table, key, strlen(key));
}
