#include "base/table.h"

static uint32_t hash_bytes(const uint8_t *bytes, size_t size)
{
	const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
	uint64_t hash = size, word;

	for (; size >= sizeof(word); bytes += sizeof(word), size -= sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		hash = (hash ^ word) * golden_ratio;
		hash ^= hash >> 32;
	}
	for (word = 0; size; size--)
		word = word << 8 | *bytes++;
	return (uint32_t)((hash ^ word) * golden_ratio >> 32);
}

/* The key's entry, or the free one where it belongs. */
static struct table_entry *find(const struct table *table, const void *key, size_t key_size,
				uint32_t hash)
{
	for (size_t i = hash;; i++) {
		struct table_entry *entry = &table->entries[i & (table->capacity - 1)];

		if (!entry->key || (entry->hash == hash && entry->key_size == key_size &&
				    memcmp(entry->key, key, key_size) == 0))
			return entry;
	}
}

static void grow(struct arena *arena, struct table *table)
{
	struct table old = *table;

	table->capacity = old.capacity ? 2 * old.capacity : 16;
	table->entries = arena_alloc(arena, table->capacity, sizeof(*table->entries));
	for (size_t i = 0; i < old.capacity; i++) {
		const struct table_entry *entry = &old.entries[i];

		if (entry->key)
			*find(table, entry->key, entry->key_size, entry->hash) = *entry;
	}
}

void *table_get(const struct table *table, const void *key, size_t key_size)
{
	return table->count ? find(table, key, key_size, hash_bytes(key, key_size))->value : NULL;
}

void **table_slot(struct arena *arena, struct table *table, const void *key, size_t key_size)
{
	uint32_t hash = hash_bytes(key, key_size);

	if (3 * table->count >= 2 * table->capacity)
		grow(arena, table);
	struct table_entry *entry = find(table, key, key_size, hash);

	if (!entry->key) {
		entry->key = memcpy(arena_alloc(arena, 1, key_size + 1), key, key_size);
		entry->key_size = (uint32_t)key_size;
		entry->hash = hash;
		table->count++;
	}
	return &entry->value;
}
