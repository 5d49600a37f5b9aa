/* What is known at one site while its values and filter are resolved. */
#pragma once

#include "arch/convention.h"
#include "resolve/doubt.h"
#include "resolve/object.h"
#include "resolve/site.h"
#include "spec/tree.h"

struct named_object {
	const char *name;
	enum variable_kind kind;
	struct object object;
	const struct variable *variable; /* if it is from DWARF */
};

typedef VECTOR(struct named_object) named_object_vector;

/* Whether a fetch starts at an argument of a 32-bit program's system call. */
enum caller_memory {
	CALLER_MEMORY_NONE,
	CALLER_MEMORY_TYPED, /* its types, if any, are the kernel's for that entry */
	CALLER_MEMORY_CAST,
};

struct pair;

/* The caller sets the first six fields and zeroes the rest. */
struct scope {
	struct resolver *resolver;
	struct arena *arena;
	const struct spec *spec;
	const struct site *site;
	const string_vector *value_names; /* of the spec's values, in their order; or NULL */
	struct pair *after;               /* the pair that the spec ends, or NULL */

	bool has_prototype, has_variables, has_frame; /* the parts below are found on first use */
	bool knows_syscall;            /* its parameters, which are then the variables */
	const struct type *prototype;  /* of the source; NULL if unknown or uncertain */
	const char *doubt;             /* why there is none: a clause, or NULL */
	struct call_layout layout;     /* all zero unless the function is known to follow it */
	named_object_vector variables; /* the parameters in their order, then the rest */
	const struct expr *frame;      /* as in a plan_site; NULL if entry values cannot be had */
	struct plan_place entry;

	const struct fetch *missing; /* the first variable used that has no location here */
	const char *open_doubt;      /* the first since scope_take_doubt() */
	struct doubts doubts;
	const struct fetch *untyped_symbol; /* the last fetch, if it is @SYMBOL of no known type */
	enum caller_memory caller_memory;   /* of the last fetch */
	struct object last_in_memory;       /* the last variable taken that is there */
	const struct expr *last_exclusive;  /* the value of the last that `is_exclusive` */
	const struct expr *result_address;  /* of a $retval in memory, once it is named */
	const char *key; /* the text that spans are in, if it is not the spec's */
	bool in_filter;
	const struct expansion
		*expansions; /* the values whose names are being read, innermost first */
	/* What the value or filter under way has done. */
	uint32_t steps;
	bool reads_raw_caller_memory; /* +0($argN) in a 32-bit caller's memory */
	bool guesses_text;            /* X:string with no type known */
};

/* Says why the value or filter under way may not be what the spec means. */
void scope_doubt(struct scope *scope, enum doubt_kind kind, const char *format, ...)
	PRINTF_LIKE(3, 4);
/* Ends a value or a filter, and gives the reason to doubt it, or NULL. */
const char *scope_take_doubt(struct scope *scope);

/* The parameter or local of that name, or NULL. scope_load_variables() must have run. */
const struct named_object *scope_local(const struct scope *scope, const char *name);
/* Sets `counted_by` on each parameter that the next one is the length of. */
void mark_counted(struct arena *arena, named_object_vector *variables);

/* scope_load_variables() must have run. */
static inline bool scope_knows_parameters(const struct scope *scope)
{
	return scope->site->is_syscall ? scope->knows_syscall : scope->prototype != NULL;
}

static inline struct error *scope_error_at(const struct scope *scope, struct error *error,
					   struct span span)
{
	return error_at(error, scope->key ?: scope->spec->text, span);
}

/* The spec's own text. */
static inline const char *scope_text(const struct scope *scope, struct span span)
{
	return arena_strndup(scope->arena, (scope->key ?: scope->spec->text) + span.start,
			     span.length);
}
