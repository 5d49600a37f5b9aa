/* Growable arrays whose items live in an arena. A zeroed vector is empty. */
#pragma once

#include "base/memory.h"

#define VECTOR(type)                                                                               \
	struct {                                                                                   \
		__typeof__(type) *items;                                                           \
		size_t count, capacity;                                                            \
	}

typedef VECTOR(const char *) string_vector;
typedef VECTOR(uint64_t) u64_vector;

/* Appends an item and gives its address, which holds until the next push. */
#define vector_push(arena, vector, ...)                                                            \
	({                                                                                         \
		__auto_type vector_ = (vector);                                                    \
		__typeof__(*vector_->items) item_ = (__VA_ARGS__);                                 \
		if (vector_->count == vector_->capacity)                                           \
			vector_->items = vector_grow(arena, vector_->items, &vector_->capacity,    \
						     sizeof(item_));                               \
		vector_->items[vector_->count] = item_;                                            \
		&vector_->items[vector_->count++];                                                 \
	})

/* Makes room for `more` items at once, which spares a long vector the copies of its growth. */
#define vector_reserve(arena, vector, more)                                                        \
	((vector)->items = vector_widen(arena, (vector)->items, (vector)->count,                   \
					&(vector)->capacity, more, sizeof(*(vector)->items)))

/* Declares `item`, a pointer to each element in turn. */
#define vector_for_each(item, vector)                                                              \
	for (__typeof__(*(vector)->items) *(item) = (vector)->items;                               \
	     (vector)->count && (item) < (vector)->items + (vector)->count; (item)++)

#define vector_sort(vector, compare)                                                               \
	((vector)->count > 1                                                                       \
		 ? qsort((vector)->items, (vector)->count, sizeof(*(vector)->items), compare)      \
		 : (void)0)

void *vector_grow(struct arena *arena, const void *items, size_t *capacity, size_t item_size)
	__attribute__((returns_nonnull));

void *vector_widen(struct arena *arena, void *items, size_t count, size_t *capacity, size_t more,
		   size_t item_size);

bool string_vector_contains(const string_vector *strings, const char *string);
/* Sorts the strings and drops repeats. */
void string_vector_sort_unique(string_vector *strings);
/* The strings with `separator` between them; past `limit` of them, how many more there are. */
const char *string_vector_join(struct arena *arena, const string_vector *strings,
			       const char *separator, size_t limit);

void u64_vector_sort(u64_vector *numbers);
/* How many of the sorted numbers are less than `limit`. */
size_t u64_vector_count_below(const u64_vector *numbers, uint64_t limit);
