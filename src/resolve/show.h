/* From an object and its :TYPE to what is captured and how it is shown. */
#pragma once

#include "resolve/scope.h"

/* Fills in all of `out` but its name, and adds to the site's captures. */
struct error *show_value(struct scope *scope, struct plan_site *site,
			 const struct spec_value *value, struct object object,
			 struct plan_value *out) MUST_CHECK;
