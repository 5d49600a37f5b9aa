/* What names mean at one site: variables, arguments, globals and types. */
#pragma once

#include "arch/convention.h"
#include "resolve/doubt.h"
#include "resolve/object.h"
#include "resolve/site.h"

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

/* Set the first four fields and zero the rest. */
struct scope {
	struct resolver *resolver;
	struct arena *arena;
	const struct spec *spec;
	const struct site *site;

	bool has_prototype, has_variables, has_frame; /* the parts below are found on first use */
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
	bool reads_raw_caller_memory;       /* since the last value or filter: +0($argN) there */
	bool guesses_text;                  /* the same: X:string with no type known */
};

/* doubt.c. Says why the value or filter under way may not be what the spec means. */
void scope_doubt(struct scope *scope, enum doubt_kind kind, const char *format, ...)
	PRINTF_LIKE(3, 4);
/* Ends a value or a filter, and gives the reason to doubt it, or NULL. */
const char *scope_take_doubt(struct scope *scope);

/* syscall_arguments.c. The site is a system call's entry. */
struct error *scope_add_syscall_parameters(struct scope *scope) MUST_CHECK;
struct error *scope_syscall_argument(struct scope *scope, uint64_t number, struct object *out)
	MUST_CHECK;
/* At an entry that serves several calls, the test for the site's own; at any other site NULL. */
const struct expr *scope_syscall_selection(struct scope *scope);

/* compat_layout.c. Turns what the last fetch points to into the type that the caller has there. */
struct error *scope_compat_target(struct scope *scope, const struct type **type) MUST_CHECK;
void scope_doubt_layout(struct scope *scope);
/* A long or a pointer as a 32-bit program has it. */
const struct type *compat_narrow(struct arena *arena, const struct type *type);
/* Whether it leads to characters, through any number of pointers. */
bool compat_type_is_text(const struct type *pointer);

/* prototype.c */
struct error *scope_load_prototype(struct scope *scope) MUST_CHECK;
/* The prototype in BTF, if it is certainly that of the site's symbol and the kernel can find it by
 * that name; `doubt` may say why not. */
struct error *site_btf_prototype(struct resolver *resolver, const struct site *site,
				 const struct type **out, const char **doubt) MUST_CHECK;
struct error *scope_result(struct scope *scope, struct object *out) MUST_CHECK;

/* variables.c */
struct error *scope_load_variables(struct scope *scope) MUST_CHECK;
/* A parameter or local; NULL if there is none. The variables have been loaded. */
const struct named_object *scope_local(const struct scope *scope, const char *name);
/* Sets `is_counted` on each parameter that the next one is the length of. */
void mark_counted(named_object_vector *variables);
/* $argN, from 1. At a system call's entry it is the call's own argument. */
struct error *scope_argument(struct scope *scope, uint64_t number, struct object *out) MUST_CHECK;
/* $argN as the function is given it: at a system call's entry, $arg1 is the saved registers. */
struct error *scope_function_argument(struct scope *scope, uint64_t number, struct object *out)
	MUST_CHECK;
/* A variable from DWARF, as the plan can reach it. */
struct error *scope_adopt(struct scope *scope, const struct variable *variable, struct object *out)
	MUST_CHECK;
/* `value` in the form that holds at the site: see EXPR_ARGUMENT, EXPR_AT_ENTRY and EXPR_ADDRESS. */
const struct expr *scope_finish(struct scope *scope, const struct expr *value);

/* explain.c */
struct error *scope_unknown_variable(struct scope *scope, const char *name) MUST_CHECK;
/* Why the parameters of the site have no names. */
struct error *scope_no_parameters(struct scope *scope, struct error *error) MUST_CHECK;
struct error *scope_no_location(struct scope *scope, const struct fetch *root) MUST_CHECK;
/* "vfs_read+<0-31,40-77>", or NULL if it has a location nowhere. */
struct error *scope_describe_ranges(struct scope *scope, const struct variable *variable,
				    const char **out) MUST_CHECK;

/* globals.c. `*found` says whether there is one. */
struct error *scope_global(struct scope *scope, const char *name, struct object *out, bool *found)
	MUST_CHECK;
/* @SYMBOL: typed if the type is known. */
struct error *scope_symbol(struct scope *scope, const char *name, struct object *out) MUST_CHECK;
/*
 * The address that a :TYPE reads for @SYMBOL of no known type, which may be an array or a pointer.
 * `*address` is that of the symbol, and stays if it is no pointer.
 */
struct error *scope_untyped_symbol(struct scope *scope, const struct fetch *fetch, bool is_text,
				   const struct expr **address) MUST_CHECK;
/* This CPU's copy, if `address` is that of a per-CPU variable. */
struct error *scope_this_cpu(struct scope *scope, const struct expr **address) MUST_CHECK;

/* types.c. Each gives NULL if there is none. */
/* A struct of the kernel, also at a site in a program. */
struct error *scope_kernel_struct(struct scope *scope, const char *name, const struct type **out)
	MUST_CHECK;
struct error *scope_enumerator(struct scope *scope, const char *name, const struct enumerator **out,
			       bool *is_signed) MUST_CHECK;
/* Strips `*type`, and replaces a mere declaration with the definition; fails if there is none. */
struct error *scope_complete(struct scope *scope, const struct type **type) MUST_CHECK;
struct error *scope_cast_type(struct scope *scope, const struct c_type *cast,
			      const struct type **out) MUST_CHECK;

/* fetch.c */
struct error *scope_fetch(struct scope *scope, const struct fetch *fetch, struct object *out)
	MUST_CHECK;
struct error *scope_member(struct scope *scope, const struct object *whole, const char *name,
			   struct object *out) MUST_CHECK;

static inline struct error *scope_error_at(const struct scope *scope, struct error *error,
					   struct span span)
{
	return error_at(error, scope->spec->text, span);
}

/* The spec's own text. */
static inline const char *scope_text(const struct scope *scope, struct span span)
{
	return arena_strndup(scope->arena, scope->spec->text + span.start, span.length);
}
