/* Finds the name that a user most likely meant. */
#pragma once

#include "base/vector.h"

/* Set `wanted`, offer every candidate, then read `best`: NULL when none was close. */
struct suggestion {
	const char *wanted;
	const char *best;
	size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);
const char *suggest_among(const char *wanted, const string_vector *candidates);
