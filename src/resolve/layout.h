/* The offsets in the kernel's structures that the tracer needs. */
#pragma once

#include "resolve/image.h"

/* Takes from `image` the offsets of those fields that are not known yet. */
struct error *layout_fill(struct resolver *resolver, struct image *image,
			  struct kernel_layout *layout) MUST_CHECK;
