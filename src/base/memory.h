/* Allocation. Nothing here returns NULL: without memory the program says so and exits with 1. */
#pragma once

#include "base/common.h"

void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xreallocarray(void *pointer, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *string) __attribute__((returns_nonnull));

/* Many allocations that are freed together. A zeroed arena is ready to use. */
struct arena {
	struct arena_block *blocks;
};

void arena_deinit(struct arena *arena);
#define CLEANUP_ARENA __attribute__((cleanup(arena_deinit), unused))

/* Zeroed memory, aligned for any type. */
void *arena_alloc(struct arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
/* Not zeroed, so that what is never touched costs nothing. For large sizes. */
void *arena_alloc_unset(struct arena *arena, size_t count, size_t size)
	__attribute__((returns_nonnull));
void *arena_copy(struct arena *arena, const void *data, size_t size)
	__attribute__((returns_nonnull));
char *arena_strdup(struct arena *arena, const char *string);
char *arena_strndup(struct arena *arena, const char *string, size_t length);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);

/* arena_new(arena, struct point, .x = 1) */
#define arena_new(arena, type, ...) ((type *)arena_copy(arena, &(type){__VA_ARGS__}, sizeof(type)))
