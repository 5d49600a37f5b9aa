/* Gathers the sums of --count-by and --hist, and prints them as tables, JSON or folded stacks. */
#pragma once

#include "output/sink.h"
#include "output/sum_keys.h"
#include "symbolize/symbolizer.h"

struct sum_printer;

/* All but `style` must outlive it. */
struct sum_printer *sum_printer_create(const struct plan *plan, const struct sum_keys *keys,
				       const struct output_style *style,
				       struct symbolizer *symbolizer, struct sink *sink);
void sum_printer_destroy(struct sum_printer *printer);

void sum_printer_add(struct sum_printer *printer, const struct sum *sum);
/* Prints what was added, and forgets it. `time_ns` is the end of an --interval, else 0. */
void sum_printer_print(struct sum_printer *printer, uint64_t time_ns);
