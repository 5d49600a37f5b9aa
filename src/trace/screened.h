/*
 * The count of the hits that a screen has rejected. Looking up a site's counters would cost more
 * than the test, so the count has a map of its own, with a cache line for each CPU, and the screen
 * holds its address.
 */
#pragma once

#include "base/error.h"
#include "trace/assembler.h"

/* Zeroed, it has no map and counts nothing. */
struct screened {
	uint64_t *lines;
	size_t line_count;
};

/* Makes the map. Its descriptor must stay open until the program is loaded. */
struct error *screened_init(struct screened *screened, int *map) MUST_CHECK;
void screened_deinit(struct screened *screened);
/* Adds the instructions that count a hit. */
void screened_write_count(const struct screened *screened, int map, struct assembler *out);
uint64_t screened_total(const struct screened *screened);
