/* What --tree, --why and --step print. */
#pragma once

#include "cli/planning.h"
#include "collect/tracer.h"
#include "output/call.h"

struct call_report;

/* For a tracer that is attached. */
struct call_report *call_report_create(struct planning *planning, const struct options *options,
				       struct tracer *tracer, const struct call_output *output);
/* Takes NULL. */
void call_report_destroy(struct call_report *report);
void call_report_add(struct call_report *report, const struct hit *hit);
void call_report_finish(struct call_report *report);
