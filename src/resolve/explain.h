/* Errors about variables, which say what would work instead. */
#pragma once

#include "resolve/scope.h"

struct error *scope_unknown_variable(struct scope *scope, const char *name) MUST_CHECK;
/* Adds to the error why the parameters of the site have no names. */
struct error *scope_no_parameters(struct scope *scope, struct error *error) MUST_CHECK;
struct error *scope_no_location(struct scope *scope, const struct fetch *root) MUST_CHECK;
/* Where the variable has a location, as "vfs_read+<0-31,40-77>"; NULL if nowhere. */
struct error *scope_describe_ranges(struct scope *scope, const struct variable *variable,
				    const char **out) MUST_CHECK;
