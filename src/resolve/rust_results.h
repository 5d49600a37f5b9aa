/* Where a Rust function leaves a result that is more than a number. */
#pragma once

#include "resolve/scope.h"

/* Leaves `out` alone unless every version of the compiler would put it in one place. */
struct error *scope_rust_result(struct scope *scope, const struct type *type, struct location *out)
	MUST_CHECK;
