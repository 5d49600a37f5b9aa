/* What keeps a site from fentry and kprobe_multi. */
#pragma once

#include "resolve/draft.h"

/* Fills in which attach types would give the same values as the PMU. */
struct error *draft_allow_links(struct draft *draft) MUST_CHECK;
