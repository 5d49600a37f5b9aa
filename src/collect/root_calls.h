/* Turns the records of a root's calls, and what they held, into the hits that are to be shown. */
#pragma once

#include "attach/maps.h"
#include "collect/record.h"

/* Takes NULL for a record that makes no sense. */
typedef void hit_visitor(void *context, const struct hit *hit);

struct root_reader {
	const struct maps *maps;
	struct decoder *decoder;
	hit_visitor *visit;
	void *context;
};

/*
 * Takes any record of a plan that has a root. Each call that passes is given as the hits inside it
 * and then its end. Its hold is then freed.
 */
void root_calls_take(const struct root_reader *reader, const void *record, size_t size);
/* After the trace has stopped: the same for the calls that are still open. */
void root_calls_take_open(const struct root_reader *reader);
