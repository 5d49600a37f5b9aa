/* Which variable outside functions a plain name means in C++. */
#pragma once

#include "dwarf/body.h"

struct cxx_meaning {
	const char *name; /* in full, unless nothing of that name is near */
	/* A class or a function around declares it, so it is no other, even if it is no variable.
	 */
	bool is_bound;
	bool is_member; /* of the object, and so no variable outside functions */
};

/*
 * DWARF does not show all that C++ goes by, such as friends and dependent bases. So this fails
 * where another variable may come before the nearest. Other languages keep the name.
 */
struct error *cxx_look_up(const struct copy *copy, const char *name, struct arena *arena,
			  struct cxx_meaning *out) MUST_CHECK;
