#include "elf/demangle.h"

#include <ctype.h>
#define LIBIBERTY_H /* keeps out its own basename() and xcalloc() */
#include <libiberty/demangle.h>

/*
 * The length of a symbol without its version or suffix. Rust's older names look like C++ names but
 * may hold dots; they end in "17h", a hash and "E".
 */
static size_t mangled_length(const char *symbol)
{
	const size_t hash_digits = 16;
	size_t length = strcspn(symbol, "@");

	for (const char *at = symbol; (at = strstr(at, "17h")); at++)
		if (strspn(at + 3, "0123456789abcdef") == hash_digits && at[3 + hash_digits] == 'E')
			return (size_t)(at - symbol) + 3 + hash_digits + 1;
	return SMALLER(length, strcspn(symbol, "."));
}

static void drop_abi_tags(char *name)
{
	for (char *tag, *end; (tag = strstr(name, "[abi:")) && (end = strchr(tag, ']'));)
		memmove(tag, end + 1, strlen(end + 1) + 1);
}

const char *demangle(struct arena *arena, const char *symbol, enum demangle_form form)
{
	if (!is_mangled(symbol))
		return NULL;
	const char *bare = arena_strndup(arena, symbol, mangled_length(symbol));
	bool is_full = form == DEMANGLE_FULL;
	CLEANUP_FREE char *name = rust_demangle(bare, is_full ? DMGL_VERBOSE : DMGL_NO_OPTS);

	if (!name)
		name = cplus_demangle_v3(bare, is_full ? DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP
						       : DMGL_NO_OPTS);
	if (!name)
		return NULL;
	drop_abi_tags(name);
	return arena_strdup(arena, name);
}

static bool equals_but_for_spaces(const char *a, const char *b)
{
	for (;; a++, b++) {
		a += strspn(a, " ");
		b += strspn(b, " ");
		if (*a != *b || !*a)
			return *a == *b;
	}
}

static bool is_word_character(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

/*
 * Drops template arguments from a name. Angle brackets that follow no identifier stay: operator<,
 * or Rust's <T as Trait>::method.
 */
static const char *without_template_arguments(struct arena *arena, const char *name)
{
	char *out = arena_alloc(arena, strlen(name) + 1, 1);
	size_t length = 0, depth = 0;

	for (const char *at = name; *at; at++) {
		if (depth) {
			depth += *at == '<';
			depth -= *at == '>';
		} else if (starts_with(at, "::<")) {
			at += 2;
			depth = 1;
		} else if (*at == '<' && length && is_word_character(at[-1]) &&
			   !ends_with(out, "operator")) {
			depth = 1;
		} else {
			out[length++] = *at;
		}
	}
	return out;
}

/*
 * A mangled name spells out its identifiers, so the last one before any bracket must be in it. The
 * exceptions are operators, and the members of a few classes of std that have abbreviations.
 */
static bool may_match(const char *symbol, const char *wanted)
{
	const char *end = wanted + strcspn(wanted, "(<"), *start = end;

	while (start > wanted && is_word_character(start[-1]))
		start--;
	return memmem(symbol, strlen(symbol), start, (size_t)(end - start)) ||
	       strstr(wanted, "operator") || starts_with(wanted, "std::");
}

bool demangle_matches(const char *symbol, const char *wanted)
{
	CLEANUP_ARENA struct arena arena = {0};

	if (!is_mangled(symbol) || !may_match(symbol, wanted))
		return false;
	const char *name = demangle(&arena, symbol, DEMANGLE_SHORT);
	const char *full = name ? demangle(&arena, symbol, DEMANGLE_FULL) : NULL;

	return full &&
	       (equals_but_for_spaces(name, wanted) || equals_but_for_spaces(full, wanted) ||
		equals_but_for_spaces(without_template_arguments(&arena, name), wanted));
}
