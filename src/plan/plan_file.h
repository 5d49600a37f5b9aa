/* Plan files, as docs/plans.md describes them. */
#pragma once

#include "base/error.h"
#include "plan/plan.h"

enum {
	PLAN_FILE_VERSION = 1,
	PLAN_FILE_MAX_BYTES = 32 << 20,
	PLAN_FILE_MAX_ITEMS = 4000000,
};

/* The file appears whole or not at all. The path "-" is standard output. */
struct error *plan_save(const struct plan *plan, const char *path) MUST_CHECK;
/*
 * Fills a zeroed plan, which the caller deinits even after an error. What loads has passed
 * plan_validate(); its build IDs are still to be compared. The path "-" is standard input.
 */
struct error *plan_load(const char *path, struct plan *plan) MUST_CHECK;

/* Saving and loading, with a file's text in place of the file. */
struct error *plan_encode(const struct plan *plan, struct text *out) MUST_CHECK;
struct error *plan_decode(const char *bytes, size_t length, struct plan *plan) MUST_CHECK;
