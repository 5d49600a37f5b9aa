/* The parameters, locals and $argN of a site. */
#pragma once

#include "resolve/scope.h"

/* Fills in `scope->variables`, unless that has been done. */
struct error *scope_load_variables(struct scope *scope) MUST_CHECK;
/* $argN, from 1. At a system call's entry it is the call's own argument. */
struct error *scope_argument(struct scope *scope, uint64_t number, struct object *out) MUST_CHECK;
/* $argN as the function is given it: at a system call's entry, $arg1 is the saved registers. */
struct error *scope_function_argument(struct scope *scope, uint64_t number, struct object *out)
	MUST_CHECK;
/* The object of a variable that is about to be read, with any doubt about it noted. */
struct object scope_take_variable(struct scope *scope, const struct named_object *named);
/* Marks the value of a thread-local variable that its symbol may not give. */
void scope_doubt_thread_symbol(struct scope *scope, const struct variable *variable);
