/* The kinds of argument that options take. The caller puts the option's name before an error. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/vector.h"

typedef VECTOR(pid_t) pid_vector;
typedef VECTOR(uint32_t) cpu_vector;

/* Reads a number in decimal. */
struct error *argument_number(const char *text, uint64_t min, uint64_t max, uint64_t *out)
	MUST_CHECK;
struct error *argument_size(const char *text, uint64_t min, uint64_t max, uint64_t *out) MUST_CHECK;
struct error *argument_duration(const char *text, uint64_t *nanoseconds) MUST_CHECK;
/* Reads "2.5" or "2.5%". */
struct error *argument_percent(const char *text, double *out) MUST_CHECK;
/* The index of `text` in `choices`, which ends with NULL. */
struct error *argument_choice(const char *text, const char *const *choices, unsigned *out)
	MUST_CHECK;
struct error *argument_user(const char *text, uid_t *out) MUST_CHECK;

/* These take lists with commas, and append. */
struct error *argument_names(struct arena *arena, const char *text, string_vector *names)
	MUST_CHECK;
struct error *argument_pids(struct arena *arena, const char *text, pid_vector *pids) MUST_CHECK;
struct error *argument_cpus(struct arena *arena, const char *text, cpu_vector *cpus) MUST_CHECK;
