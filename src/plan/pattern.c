#include "plan/pattern.h"

#include <fnmatch.h>

#include "plan/plan.h"

_Static_assert(PLAN_MAX_PATTERN < 64 * ABI_PATTERN_WORDS, "a pattern needs a state for each byte");

enum {
	BYTE_VALUES = 256
};

static void add_state(__u64 *states, uint64_t state)
{
	states[state / 64] |= 1ULL << state % 64;
}

static bool has_state(const __u64 *states, uint64_t state)
{
	return states[state / 64] >> state % 64 & 1;
}

static uint8_t take_byte(const char **cursor)
{
	if ((*cursor)[0] == '\\' && (*cursor)[1])
		++*cursor;
	return (uint8_t) * (*cursor)++;
}

/* Reads what follows a "[". Gives the text after the "]", or NULL if there is none. */
static const char *read_class(const char *cursor, bool members[BYTE_VALUES])
{
	bool is_negated = *cursor == '!' || *cursor == '^';
	bool listed[BYTE_VALUES] = {false};

	cursor += is_negated;
	do {
		if (!*cursor)
			return NULL;

		unsigned first = take_byte(&cursor), last = first;

		if (cursor[0] == '-' && cursor[1] && cursor[1] != ']') {
			cursor++;
			last = take_byte(&cursor);
		}
		for (unsigned byte = first; byte <= last; byte++)
			listed[byte] = true;
	} while (*cursor != ']');
	for (size_t byte = 0; byte < BYTE_VALUES; byte++)
		members[byte] = listed[byte] != is_negated;
	return cursor + 1;
}

/* Reads one character of a glob, other than a star, as the bytes that it matches. */
static const char *read_character(const char *cursor, bool members[BYTE_VALUES])
{
	const char *after_class = *cursor == '[' ? read_class(cursor + 1, members) : NULL;

	if (after_class)
		return after_class;
	if (*cursor == '?') {
		memset(members, true, BYTE_VALUES);
		return cursor + 1;
	}
	members[take_byte(&cursor)] = true;
	return cursor;
}

bool pattern_compile(const char *text, bool is_glob, struct pattern *pattern)
{
	memset(pattern, 0, sizeof(*pattern));
	while (*text) {
		bool members[BYTE_VALUES] = {false};

		if (is_glob && *text == '*') {
			add_state(pattern->stars, pattern->last);
			text++;
			continue;
		}
		if (++pattern->last > PLAN_MAX_PATTERN)
			return false;
		if (is_glob)
			text = read_character(text, members);
		else
			members[(uint8_t)*text++] = true;
		for (size_t byte = 0; byte < BYTE_VALUES; byte++) {
			if (members[byte])
				add_state(pattern->steps[byte], pattern->last);
		}
	}
	return true;
}

bool pattern_fits_comm(const char *text, bool is_glob)
{
	struct pattern pattern;

	return pattern_compile(text, is_glob, &pattern) && pattern.last < ABI_COMM_SIZE;
}

static bool has_inner_star(const struct pattern *pattern)
{
	for (uint64_t state = 0; state < pattern->last; state++) {
		if (has_state(pattern->stars, state))
			return true;
	}
	return false;
}

uint32_t pattern_reach(const struct pattern *pattern, uint32_t most)
{
	return has_inner_star(pattern) ? most : SMALLER((uint32_t)pattern->last + 1, most);
}

bool pattern_is_plain(const struct pattern *pattern, uint8_t *text, size_t size, bool *is_prefix)
{
	if (pattern->last >= size || has_inner_star(pattern))
		return false;
	for (uint64_t state = 1; state <= pattern->last; state++) {
		size_t choices = 0;

		for (size_t byte = 0; byte < BYTE_VALUES; byte++) {
			if (has_state(pattern->steps[byte], state)) {
				text[state - 1] = (uint8_t)byte;
				choices++;
			}
		}
		if (choices != 1 || !text[state - 1])
			return false;
	}
	*is_prefix = has_state(pattern->stars, pattern->last);
	return true;
}

bool name_is_excluded(const string_vector *globs, const char *name)
{
	if (!globs->count)
		return false;

	CLEANUP_FREE char *stem = xstrdup(name);

	stem[strcspn(stem, ".@")] = '\0';
	vector_for_each(glob, globs) {
		if (fnmatch(*glob, name, 0) == 0 || fnmatch(*glob, stem, 0) == 0)
			return true;
	}
	return false;
}
