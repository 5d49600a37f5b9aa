/* The kernel's inner flags. Their bits move between releases, so they come from its own tables. */
#pragma once

#include "resolve/scope.h"

/* `*out` is NULL unless the prefix is GFP_, VM_ or PG_, and the site is in the kernel. */
struct error *scope_kernel_flags(struct scope *scope, const char *prefix, const flag_vector **out)
	MUST_CHECK;
/* One of those by its name. `*found` is false if there is none. */
struct error *scope_kernel_flag(struct scope *scope, const char *name, uint64_t *value, bool *found)
	MUST_CHECK;
