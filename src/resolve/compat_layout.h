/* How a 32-bit program lays out the memory that it gives to a system call. */
#pragma once

#include "resolve/scope.h"

/* Turns the type that the last fetch points to into the one that the caller has there. */
struct error *scope_compat_target(struct scope *scope, const struct type **type) MUST_CHECK;
void scope_doubt_layout(struct scope *scope);
/* A long or a pointer as a 32-bit program has it. */
const struct type *compat_narrow(struct arena *arena, const struct type *type);
/* Whether the type leads to characters, through any number of pointers. */
bool compat_type_is_text(const struct type *pointer);
