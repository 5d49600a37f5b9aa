/* Finds functions by name, in symbol tables and in DWARF. */
#pragma once

#include "resolve/site.h"

#define SYSCALL_NAME_PREFIX "sys_"

/* The rarely run end of a function, which is jumped to and never called. */
bool symbol_is_cold(const struct symbol *symbol);
/* The rest of a function whose first lines the compiler split off. */
bool symbol_is_part(const struct symbol *symbol);
/* The length of its name with the suffixes that only keep statics apart: "f.llvm.12". */
size_t symbol_renamed_length(const struct symbol *symbol);
/* A copy with any other suffix, which the compiler may call in a way of its own. */
bool symbol_is_clone(const struct symbol *symbol);
/* Code that can be called, unlike cold parts and the padding before a function. */
bool symbol_is_function(const struct symbol *symbol);

/* What one image has under a name. */
struct match {
	struct image *image;
	symbol_vector symbols;
	function_vector functions;
	bool is_syscall;
};

typedef VECTOR(struct match) match_vector;

/*
 * Looks for the point's function wherever the target allows, and fails if there is none. With
 * `wants_body`, a system call is the function with its source, not its entry.
 */
struct error *match_functions(struct finder *finder, bool wants_body, match_vector *matches)
	MUST_CHECK;
/* Why `image`, the first that was searched, does not have the point's function. */
struct error *no_such_function(struct finder *finder, struct image *image) MUST_CHECK;
/* The image that the point's MODULE: names, else the target's. */
struct error *finder_image(struct finder *finder, struct image **out) MUST_CHECK;
/* The function that has the source of `call`, as in "sys_read" or "compat_sys_ioctl". */
const char *syscall_body_name(struct arena *arena, const char *call);
/* syscall_sites.c: to the 64-bit entries that the finder has for sys_NAME, adds the 32-bit ones. */
struct error *add_compat_sites(struct finder *finder) MUST_CHECK;
/* If `name` is sys_NAME, appends the names of that call's entry and then of its body. */
void add_syscall_names(struct arena *arena, const char *name, string_vector *names);
