/* Loads the tracing program for some jobs, over the run's shared maps. */
#pragma once

#include "trace/maps.h"

struct load {
	const struct code *code;
	enum attach_kind kind;
	bool is_user, is_sleepable, is_companion;
	const char *function; /* for ATTACH_FENTRY, which takes one job */
};

/* Gives the program's descriptor. A job's cookie is its index plus 1. */
struct error *load_program(const struct maps *maps, const struct load *load, int *program)
	MUST_CHECK;
