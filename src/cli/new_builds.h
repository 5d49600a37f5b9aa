/* Goes on tracing a program when a new build of it is installed. */
#pragma once

#include "cli/planning.h"
#include "collect/tracer.h"

/*
 * Gives the file at `path`, which succeeds the image, the sites that the image's specs have there,
 * under the same events. What fails is told in a warning.
 */
void follow_new_build(struct planning *planning, const struct options *options,
		      struct tracer *tracer, uint32_t image, const char *path);
