/* C++ objects that have base classes: which member a name means, and where a cast leads. */
#pragma once

#include "resolve/scope.h"

/* An object, or one of the base classes within it. */
struct subobject {
	struct object object; /* with a complete type, where one is known */
	const char *name;     /* of its class */
	size_t derived;       /* the index of the subobject that it is a direct base of */
	const char *shared;   /* the name of the virtual base that it is or lies in, or NULL */
	uint64_t first_bit;   /* in that virtual base, or else in the whole object */
};

typedef VECTOR(struct subobject) subobject_vector;

/* The object, and then each base after its derived class. A virtual one comes by every path. */
struct error *scope_subobjects(struct scope *scope, const struct object *object,
			       subobject_vector *out) MUST_CHECK;
bool is_same_subobject(const struct subobject *a, const struct subobject *b);
/* As C++ looks a member up. `out->type` is NULL if there is none; an ambiguous name is an error. */
struct error *scope_inherited_member(struct scope *scope, const struct object *whole,
				     const char *name, struct object *out) MUST_CHECK;
/* Moves `*address`, the value of a pointer, as a cast between a class and its base does. */
struct error *scope_convert_pointer(struct scope *scope, const struct type *from,
				    const struct type *to, const struct expr **address) MUST_CHECK;
