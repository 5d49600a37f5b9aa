/* The inverse of the parser, for testing it. */
#pragma once

#include "spec/spec.h"

/* Text that parses back to the same tree. */
void spec_print(const struct spec *spec, struct text *out);
