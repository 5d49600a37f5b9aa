/* The names of the user ABI's constants, which are the same in every release of the kernel. */
#pragma once

#include "plan/plan.h"

bool abi_constant(const char *name, int64_t *value);
/*
 * Appends the names in a family such as "O_", in the order in which flags are to be tried. False if
 * the prefix is that of no family.
 */
bool abi_family(const char *prefix, struct arena *arena, flag_vector *flags);
/* Whether the prefix is that of constants which make no family. */
bool abi_has_only_constants(const char *prefix);
void abi_prefixes(struct arena *arena, string_vector *prefixes);
void abi_constant_names(struct arena *arena, string_vector *names);
