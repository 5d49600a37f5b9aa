/* Follows a call's error down to the function in which it began. */
#pragma once

#include "calls/coverage.h"

/* The tree has the calls that failed inside the root, nested by their times. */
struct error_path find_error_path(struct coverage *coverage, struct arena *arena,
				  struct call_node *root);
