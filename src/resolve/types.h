/* Types and enumerators by name: as the site's own image has them, then as vmlinux does. */
#pragma once

#include "resolve/scope.h"

/* A struct of the kernel, also at a site in a program; NULL if there is none of that name. */
struct error *scope_kernel_struct(struct scope *scope, const char *name, const struct type **out)
	MUST_CHECK;
/* `*out` is NULL if no enumerator has that name. */
struct error *scope_enumerator(struct scope *scope, const char *name, const struct enumerator **out,
			       bool *is_signed) MUST_CHECK;
/* A type of one kind; NULL if there is none of that name. */
struct error *scope_type(struct scope *scope, enum type_kind kind, const char *name,
			 const struct type **out) MUST_CHECK;
/* Appends the enums that have an enumerator with that prefix. */
struct error *scope_enums(struct scope *scope, const char *prefix, type_vector *found) MUST_CHECK;
/* Strips `*type`, and replaces a mere declaration with the definition; fails if there is none. */
struct error *scope_complete(struct scope *scope, const struct type **type) MUST_CHECK;
struct error *scope_cast_type(struct scope *scope, const struct c_type *cast,
			      const struct type **out) MUST_CHECK;
