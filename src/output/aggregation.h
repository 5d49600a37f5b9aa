/* Gathers the rows of --count-by and --hist, and prints them as tables, JSON or folded stacks. */
#pragma once

#include "output/sink.h"
#include "output/style.h"
#include "plan/hit.h"
#include "plan/plan.h"
#include "symbolize/symbolizer.h"

struct aggregation_printer;

/* All but `style` must outlive it. */
struct aggregation_printer *aggregation_printer_create(const struct plan *plan,
						       const struct output_style *style,
						       struct symbolizer *symbolizer,
						       struct sink *sink);
void aggregation_printer_destroy(struct aggregation_printer *printer);

void aggregation_printer_add(struct aggregation_printer *printer,
			     const struct aggregation_row *added);
/* Prints what was added, and forgets it. `time_ns` is the end of an --interval, else 0. */
void aggregation_printer_print(struct aggregation_printer *printer, uint64_t time_ns);
