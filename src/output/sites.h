/* -n: each site of a plan, how it would attach, and where its values come from. */
#pragma once

#include "output/style.h"
#include "plan/plan.h"

void add_site(struct text *out, const struct output_style *style, const struct plan *plan,
	      const struct plan_site *site, const char *attach);
