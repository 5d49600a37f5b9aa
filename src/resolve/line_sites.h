/* The code that FUNC:LINE, SRC:LINE and their kin choose lines from. */
#pragma once

#include "resolve/finder.h"

/* One function, or all the code of a source file. */
struct line_scope {
	struct image *image;
	const struct function *function; /* or NULL */
	const char *file;                /* as the user wrote it, if `function` is NULL */
};

typedef VECTOR(struct line_scope) line_scope_vector;

struct error *find_line_scopes(struct finder *finder, line_scope_vector *scopes) MUST_CHECK;
/* The line of the file that the scope's line 0 is. */
uint32_t line_scope_base(const struct line_scope *scope);
/* `first` and `last` count from the scope's base. */
struct error *line_scope_points(struct resolver *resolver, const struct line_scope *scope,
				uint32_t first, uint32_t last, code_point_vector *points)
	MUST_CHECK;
struct error *line_scope_has_no_code(const struct line_scope *scope) MUST_CHECK;

struct error *find_line_sites(struct finder *finder) MUST_CHECK;
