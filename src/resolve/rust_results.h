/* Where a Rust function leaves a result that is more than a number. */
#pragma once

#include "resolve/scope.h"

/* LOCATION_NONE unless every version of the compiler, and `extern "C"` too, would put it there. */
struct location scope_rust_result(struct scope *scope, const struct type *type);
