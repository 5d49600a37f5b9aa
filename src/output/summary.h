/* The account of every hit, with which a trace ends. `counts` has one for each event. */
#pragma once

#include "base/text.h"
#include "plan/hit.h"
#include "plan/plan.h"

void add_json_summary(struct text *out, const struct plan *plan, const struct event_counts *counts);
void add_text_summary(struct text *out, const struct plan *plan, const struct event_counts *counts);
/* Whether a hit that the user wanted is known to be missing. */
bool summary_has_loss(const struct plan *plan, const struct event_counts *counts);
