/* The compilers of Rust and Go misplace some parameters that are passed on the stack. */
#pragma once

#include "resolve/scope.h"

/* Takes the location from each of the scope's variables that the convention contradicts. */
struct error *scope_check_stack_arguments(struct scope *scope) MUST_CHECK;
