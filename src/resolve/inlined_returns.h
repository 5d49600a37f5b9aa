/* The breakpoints of a return from an inlined copy. */
#pragma once

#include "resolve/site.h"

/* Sets the `breakpoints` of a site that has been checked and has its place. */
struct error *inlined_return_locate(struct resolver *resolver, struct site *site) MUST_CHECK;
