/* The sites of FUNC, FUNC+OFFSET and FUNC%return. */
#pragma once

#include "resolve/finder.h"

struct error *find_function_sites(struct finder *finder) MUST_CHECK;
