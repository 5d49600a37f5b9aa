#include "base/vector.h"

#include "base/text.h"

void *vector_grow(struct arena *arena, const void *items, size_t *capacity, size_t item_size)
{
	size_t old = *capacity;

	*capacity = old ? 2 * old : 4;
	void *grown = arena_alloc(arena, *capacity, item_size);

	return old ? memcpy(grown, items, old * item_size) : grown;
}

void *vector_widen(struct arena *arena, void *items, size_t count, size_t *capacity, size_t more,
		   size_t item_size)
{
	if (*capacity - count >= more)
		return items;
	*capacity = LARGER(count + more, 2 * count);

	void *widened = arena_alloc_unset(arena, *capacity, item_size);

	return count ? memcpy(widened, items, count * item_size) : widened;
}

bool string_vector_contains(const string_vector *strings, const char *string)
{
	vector_for_each(item, strings)
		if (equals(*item, string))
			return true;
	return false;
}

static int compare_strings(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void string_vector_sort_unique(string_vector *strings)
{
	size_t kept = 0;

	vector_sort(strings, compare_strings);
	vector_for_each(item, strings)
		if (!kept || !equals(strings->items[kept - 1], *item))
			strings->items[kept++] = *item;
	strings->count = kept;
}

const char *string_vector_join(struct arena *arena, const string_vector *strings,
			       const char *separator, size_t limit)
{
	CLEANUP_TEXT struct text text = {0};

	for (size_t i = 0; i < strings->count && i < limit; i++)
		text_printf(&text, "%s%s", i ? separator : "", strings->items[i]);
	if (strings->count > limit)
		text_printf(&text, " and %zu more", strings->count - limit);
	return arena_strdup(arena, text_string(&text));
}

static int compare_numbers(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Addresses differ in only a few bytes, so sorting them a byte at a time beats comparing them. */
void u64_vector_sort(u64_vector *numbers)
{
	const size_t count = numbers->count, too_few = 64;
	uint64_t *items = numbers->items, varying = 0;

	if (count < too_few) {
		vector_sort(numbers, compare_numbers);
		return;
	}
	CLEANUP_FREE uint64_t *sorted = xreallocarray(NULL, count, sizeof(*sorted));

	for (size_t i = 1; i < count; i++)
		varying |= items[i] ^ items[0];
	for (unsigned shift = 0; shift < 64; shift += 8) {
		size_t starts[UINT8_MAX + 2] = {0};

		if (!(uint8_t)(varying >> shift))
			continue;
		for (size_t i = 0; i < count; i++)
			starts[(uint8_t)(items[i] >> shift) + 1]++;
		for (size_t byte = 0; byte < UINT8_MAX; byte++)
			starts[byte + 1] += starts[byte];
		for (size_t i = 0; i < count; i++)
			sorted[starts[(uint8_t)(items[i] >> shift)]++] = items[i];
		memcpy(items, sorted, count * sizeof(*items));
	}
}

size_t u64_vector_count_below(const u64_vector *numbers, uint64_t limit)
{
	size_t low = 0, high = numbers->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (numbers->items[middle] < limit)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
