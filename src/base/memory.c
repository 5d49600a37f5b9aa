#include "base/memory.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>

enum {
#ifdef __SANITIZE_ADDRESS__
	/* A block for each allocation lets the sanitizer see overruns. */
	FIRST_BLOCK_SIZE = 0,
	BLOCK_SIZE = 0,
#else
	FIRST_BLOCK_SIZE = 960,
	BLOCK_SIZE = 64 * 1024,
#endif
};

struct arena_block {
	struct arena_block *next;
	size_t used, size;
	alignas(max_align_t) char data[];
};

static void *checked(void *pointer)
{
	if (!pointer) {
		fputs("varsnoop: out of memory\n", stderr);
		exit(1);
	}
	return pointer;
}

void *xcalloc(size_t count, size_t size)
{
	return checked(calloc(LARGER(count, 1), size));
}

void *xreallocarray(void *pointer, size_t count, size_t size)
{
	return checked(reallocarray(pointer, LARGER(count, 1), size));
}

char *xstrdup(const char *string)
{
	return checked(strdup(string));
}

void arena_deinit(struct arena *arena)
{
	while (arena->blocks) {
		struct arena_block *block = arena->blocks;

		arena->blocks = block->next;
		free(block);
	}
}

static size_t multiply(size_t count, size_t size)
{
	size_t bytes;

	if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
		checked(NULL);
	return bytes;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
	struct arena_block *block = arena->blocks;
	size_t bytes = multiply(count, size);
	size_t padded = (bytes + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);

	if (!block || block->used + padded > block->size) {
		bool large = bytes >= BLOCK_SIZE / 4 + 1;
		/* Many arenas stay small, so blocks start small and double. */
		size_t doubled = block ? 2 * block->size : FIRST_BLOCK_SIZE;
		size_t usual = doubled > BLOCK_SIZE ? BLOCK_SIZE : doubled;
		size_t room = large ? bytes : LARGER(usual, padded);
		/* A large allocation goes behind the current block, which may still have room. */
		struct arena_block **link = large && block ? &block->next : &arena->blocks;

		block = xcalloc(1, sizeof(*block) + room);
		block->size = room;
		block->next = *link;
		*link = block;
	}
	block->used += padded;
	return block->data + block->used - padded;
}

void *arena_alloc_unset(struct arena *arena, size_t count, size_t size)
{
	size_t bytes = multiply(count, size);
	struct arena_block *block = checked(malloc(sizeof(*block) + bytes));
	struct arena_block **link = arena->blocks ? &arena->blocks->next : &arena->blocks;

	*block = (struct arena_block){.next = *link};
	*link = block;
	return block->data;
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
	void *copy = arena_alloc(arena, 1, size);

	return size ? memcpy(copy, data, size) : copy;
}

char *arena_strdup(struct arena *arena, const char *string)
{
	return arena_copy(arena, string, strlen(string) + 1);
}

char *arena_strndup(struct arena *arena, const char *string, size_t length)
{
	length = strnlen(string, length);
	return memcpy(arena_alloc(arena, 1, length + 1), string, length);
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	CLEANUP_FREE char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);

	va_end(arguments);
	text = checked(length < 0 ? NULL : text);
	return arena_strndup(arena, text, (size_t)length);
}
