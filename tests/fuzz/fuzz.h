/* What libFuzzer calls. A target aborts when a property that it checks does not hold. */
#pragma once

#include <stdio.h>

#include "base/error.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void require(bool holds, const char *property)
{
	if (holds)
		return;
	fprintf(stderr, "does not hold: %s\n", property);
	abort();
}

/* Renders and destroys an error, if there is one. */
static inline bool succeeds(struct error *error)
{
	CLEANUP_TEXT struct text message = {0};

	if (!error)
		return true;
	require(!error->source || error->span.start + error->span.length <= strlen(error->source),
		"an error points into its spec");
	error_render(error, &message);
	error_destroy(error);
	return false;
}
