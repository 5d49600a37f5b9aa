/* A program's thread-local variables, as the thread that hits the site has them. */
#pragma once

#include "resolve/scope.h"

/* Of the byte at that offset in the thread-local storage of the site's file; or unavailable. */
const struct expr *scope_thread_address(struct scope *scope, uint64_t offset);
/* The variable with a symbol of that name. Only errno has a known type. False if there is none. */
bool scope_thread_symbol(struct scope *scope, const char *name, bool may_be_static,
			 struct object *out);
