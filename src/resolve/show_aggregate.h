/* The formats of whole structs, unions and arrays. */
#pragma once

#include "resolve/formatter.h"

/* With a :TYPE of u, s or x, every number in the object shows that way. */
struct error *show_aggregate(struct formatter *formatter, const struct show *show,
			     const struct object *object, struct plan_format *out) MUST_CHECK;
