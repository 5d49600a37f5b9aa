/* Takes the sums out of their maps. */
#pragma once

#include "trace/record.h"
#include "trace/tally.h"

/* Hands over and removes all that has been summed so far, and counts it as recorded. */
struct error *sums_take(struct tally *tally, struct decoder *decoder, sum_handler *handler,
			void *context) MUST_CHECK;
