/* The names that C++ and Rust programmers know their symbols by. */
#pragma once

#include "base/memory.h"

enum demangle_form {
	DEMANGLE_SHORT, /* shop::Cart::add, with no parameters or Rust hash */
	DEMANGLE_FULL,  /* shop::Cart::add(int) const; shop::add::h0123456789abcdef */
};

/* A quick test, true of every name that demangle() can do something with. */
static inline bool is_mangled(const char *symbol)
{
	return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

/*
 * The readable name of a symbol; NULL if it is not mangled. Result types, ABI tags, versions and
 * ".cold" are left out.
 */
const char *demangle(struct arena *arena, const char *symbol, enum demangle_form form);
/*
 * Whether `wanted` names the mangled symbol: as its full form, its short form, or the short form
 * less its template arguments. Spaces do not count. Cheap for most symbols that do not match.
 */
bool demangle_matches(const char *symbol, const char *wanted);
