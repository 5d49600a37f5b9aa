/* What C++ lets a function name with no object before it. */
#pragma once

#include "resolve/scope.h"

/* `name` as `this->name`. In a lambda that is a capture, or a member of the captured object. */
struct error *scope_member_of_this(struct scope *scope, const char *name, struct object *out,
				   bool *found) MUST_CHECK;
/* gcc describes a lambda's captures as locals, and may place them only once the body has begun. */
struct error *scope_take_capture(struct scope *scope, const struct named_object *local,
				 struct object *out) MUST_CHECK;
