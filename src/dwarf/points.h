/* Making a code point from a row of the line table. */
#pragma once

#include "dwarf/statements.h"

/* The point where `row` starts in `copy`, with the instructions that could stand in for it. */
struct code_point point_of_row(const struct copy *copy, const struct line_row *row);
