/* The arguments of a system call, at a site that is one of the call's entries. */
#pragma once

#include "resolve/scope.h"

struct error *scope_add_syscall_parameters(struct scope *scope) MUST_CHECK;
struct error *scope_syscall_argument(struct scope *scope, uint64_t number, struct object *out)
	MUST_CHECK;
/* At an entry that serves several calls, the test for the site's own; at any other site NULL. */
const struct expr *scope_syscall_selection(struct scope *scope);
