/* Leads from a member that a struct lacks to where a member of that name lies deeper in it. */
#pragma once

#include "resolve/scope.h"

/*
 * `fetch` takes a member of `whole`, a struct or a union. The error, with the spellings that work,
 * if it has no such member but something within it has; else NULL.
 */
struct error *check_nested_member(struct scope *scope, const struct fetch *fetch,
				  const struct object *whole) MUST_CHECK;
