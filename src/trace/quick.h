/* The parts of a filter that can be tested without starting the interpreter. */
#pragma once

#include "trace/compile.h"

/* Adds tests to `job` that pass exactly when `condition` is not 0; false if it cannot. */
bool quick_tests_add(struct job *job, const struct vantage *vantage, const struct expr *condition);
