/* What the printers of trees, errors and steps share: one call, in each format. */
#pragma once

#include "base/table.h"
#include "output/heading.h"
#include "output/sink.h"
#include "output/value.h"
#include "plan/call_tree.h"

/* All of it must outlive the printer. */
struct call_output {
	const struct plan *plan;
	const struct output_style *style;
	struct symbolizer *symbolizer;
	struct sink *sink;
};

struct call_printer {
	const struct plan *plan;
	const struct output_style *style;
	struct sink *sink;
	struct text *out;
	struct value_printer values;
	struct wall_clock wall_clock;
	bool has_records; /* in a trace file */
	struct arena arena;
	struct table weights; /* of folded paths */
};

void call_printer_init(struct call_printer *printer, const struct call_output *output);
void call_printer_deinit(struct call_printer *printer);
/* Prints the folded paths, or closes the trace file. */
void call_printer_finish(struct call_printer *printer);

static inline const struct plan_site *call_site_of(const struct call_printer *printer,
						   const struct hit *hit)
{
	return &printer->plan->sites.items[hit->site];
}

const char *call_function_name(const struct call_printer *printer, const struct hit *hit);
/* The name of the call's error, or NULL. In a program -1 is not EPERM. */
const char *call_errno_name(const struct call_printer *printer, const struct call_node *node);
uint64_t call_start_ns(const struct call_node *node);

/* Starts a record: in JSON up to its first own member, in text up to where its function goes. */
void add_call_heading(struct call_printer *printer, const char *type, const struct hit *hit,
		      uint64_t time_ns);
/* In text a line for each frame; in JSON the members, each after a comma. */
void add_call_stacks(struct call_printer *printer, const struct hit *hit);
/* "NAME=VALUE", or in JSON a member. */
void add_call_value(struct call_printer *printer, const struct hit *hit,
		    const struct plan_value *value);
/* " = 5", or the member "retval" after a comma. */
void add_call_result(struct call_printer *printer, const struct hit *hit);
/* "f(a=1) = 0" */
void add_text_call(struct call_printer *printer, const struct call_node *node);
/* The members from "function" to "flags". */
void add_json_call(struct call_printer *printer, const struct call_node *node);
/* " (words)", in the colour of trouble. */
void add_call_mark(struct call_printer *printer, const char *format, ...) PRINTF_LIKE(2, 3);
/* "f, g, 3 more and calls through pointers", in `arena`. It takes the first `count` of its untraced
 * callees. */
const char *describe_untraced(struct arena *arena, const struct call_node *node, size_t count);
/* A record of a trace file, on the track of `root`. A call with no time has none. */
void add_call_span(struct call_printer *printer, const struct call_node *root,
		   const struct call_node *node);
/* `path` is frames as add_folded_frame() gives them. */
void add_folded_weight(struct call_printer *printer, const struct text *path, uint64_t weight);
/* Says that what was appended is all of one call. */
void end_call_record(struct call_printer *printer, const struct hit *end);
