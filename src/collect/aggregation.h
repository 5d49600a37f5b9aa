/* Takes the rows of an aggregation out of their maps. */
#pragma once

#include "collect/record.h"
#include "collect/statistics.h"

/* Hands over and removes all that has been counted so far, and counts it as recorded. */
struct error *aggregation_take(struct statistics *statistics, struct decoder *decoder,
			       row_handler *handler, void *context) MUST_CHECK;
