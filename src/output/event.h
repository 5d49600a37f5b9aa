/* Prints hits one by one: as text, JSON lines, or the Trace Event format. */
#pragma once

#include "output/sink.h"
#include "output/style.h"
#include "plan/hit.h"
#include "plan/plan.h"
#include "symbolize/symbolizer.h"

struct event_printer;

/* The plan, the symbolizer and the sink must outlive it. */
struct event_printer *event_printer_create(const struct plan *plan,
					   const struct output_style *style,
					   struct symbolizer *symbolizer, struct sink *sink);
void event_printer_destroy(struct event_printer *printer);

void event_printer_print(struct event_printer *printer, const struct hit *hit);
/* Takes the end of a root call whose hold was full. */
void event_printer_mark_overflow(struct event_printer *printer, const struct hit *end);
/* Closes the document, for the format that is one. */
void event_printer_finish(struct event_printer *printer);

/* "vfs_read+0x72", escaped but not quoted. */
void add_site_name(struct text *out, enum syntax syntax, const struct plan_site *site);
