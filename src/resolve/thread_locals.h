/* A program's thread-local variables, as the thread that hits the site has them. */
#pragma once

#include "resolve/scope.h"

/* The start of the thread-local storage of the site's file; unavailable if it has no fixed place.
 */
const struct expr *scope_thread_block(struct scope *scope);
/* The variable with a symbol of that name. Only errno has a known type. False if there is none. */
bool scope_thread_symbol(struct scope *scope, const char *name, struct object *out);
/* For a static one of the site's source file. Compilers give those no location on arm64. */
bool scope_static_thread_symbol(struct scope *scope, const char *name, struct location *out);
