/* Gathers the rows of an aggregation, and prints them as tables, JSON or folded stacks. */
#pragma once

#include "output/sink.h"
#include "output/style.h"
#include "output/wall_clock.h"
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
/* For a hit that the kernel has not added up. */
void aggregation_printer_add_hit(struct aggregation_printer *printer, const struct hit *hit);
/* Prints what was added, and forgets it. `time_ns` is the end of an --interval, else 0. */
void aggregation_printer_print(struct aggregation_printer *printer, uint64_t time_ns, bool is_last);
/* The line of text that starts what an --interval prints. */
void add_interval_heading(struct text *out, struct wall_clock *clock, uint64_t time_ns);
