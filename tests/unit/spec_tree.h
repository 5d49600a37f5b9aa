/* A syntax tree written out in full but for its spans, independently of the printer. */
#pragma once

#include "spec/spec.h"

const char *point_tree(struct arena *arena, const struct point *point);
/* One reading, without its alternatives. */
const char *spec_tree(struct arena *arena, const struct spec *spec);
/* Whether the printed spec parses, with this tree as one of its readings. Prints why not. */
bool spec_survives_printing(struct arena *arena, const struct spec *spec);
