/* The arguments and results of Go's functions, which have a calling convention of their own. */
#pragma once

#include "resolve/scope.h"

/* Argument word `word`, as it was at the entry. */
struct error *scope_go_argument_word(struct scope *scope, uint64_t word, const struct expr **out)
	MUST_CHECK;
/* Appends a function's results at its return, as DWARF names them; "~r0" becomes "r0". */
struct error *scope_go_results(struct scope *scope, named_object_vector *results) MUST_CHECK;
/* $retval: the first result. */
struct error *scope_go_result(struct scope *scope, struct object *out) MUST_CHECK;
/* False if the function takes its arguments on the stack. */
bool site_uses_go_registers(const struct site *site);
