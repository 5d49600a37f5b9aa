/* Reads the starts of pairs that have not ended. */
#pragma once

#include "collect/record.h"
#include "collect/statistics.h"

typedef void start_visitor(void *context, const struct start *start);

void open_starts_visit(const struct maps *maps, start_visitor *visit, void *context);
/* Counts them in `counts`, which has one for each event. */
void open_starts_count(const struct statistics *statistics, struct event_counts *counts);
/* Hands them over, oldest first, with their ages at `now_ns`. They stay open. */
void open_starts_list(const struct statistics *statistics, struct decoder *decoder, uint64_t now_ns,
		      hit_handler *handler, void *context);
