#include "base/suggest.h"

#include <ctype.h>

enum {
	LONGEST_NAME = 80
};

static bool same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, changes and swaps of neighbours; any value above `limit` means "more". */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length,
			    size_t limit)
{
	size_t rows[3][LONGEST_NAME + 1];

	for (size_t j = 0; j <= b_length; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= a_length; i++) {
		const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
		size_t *row = rows[i % 3], least = i;

		row[0] = i;
		for (size_t j = 1; j <= b_length; j++) {
			size_t cost = above[j - 1] + !same_letter(a[i - 1], b[j - 1]);

			cost = SMALLER(cost, SMALLER(above[j], row[j - 1]) + 1);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				cost = SMALLER(cost, two_above[j - 2] + 1);
			row[j] = cost;
			least = SMALLER(least, cost);
		}
		if (least > limit)
			return least;
	}
	return rows[a_length % 3][b_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
	size_t wanted_length = strlen(suggestion->wanted), length = strlen(candidate);
	size_t limit = SMALLER(wanted_length / 4 + 1, 3);

	if (wanted_length > LONGEST_NAME || length > LONGEST_NAME ||
	    length > wanted_length + limit || wanted_length > length + limit ||
	    equals(candidate, suggestion->wanted))
		return;
	size_t distance =
		edit_distance(suggestion->wanted, wanted_length, candidate, length, limit);

	if (distance <= limit && distance < wanted_length &&
	    (!suggestion->best || distance < suggestion->distance)) {
		suggestion->best = candidate;
		suggestion->distance = distance;
	}
}

const char *suggest_among(const char *wanted, const string_vector *candidates)
{
	struct suggestion suggestion = {.wanted = wanted};

	vector_for_each(candidate, candidates)
		suggestion_offer(&suggestion, *candidate);
	return suggestion.best;
}
