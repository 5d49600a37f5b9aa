/* A Go interface: nil, an error's message, or the name of its type with the value. */
#pragma once

#include "resolve/formatter.h"
#include "type/library.h"

/* Shows an object that the interface leads to. With `out` untouched, there was no room for it. */
typedef struct error *held_formatter(void *context, const struct object *object,
				     struct plan_format *out);

struct error *show_interface(struct formatter *formatter, const struct object *object,
			     const struct library_type *library, held_formatter *show_held,
			     void *context, struct plan_format *out) MUST_CHECK;
