/* One spec's sites with their values and filters, on the way into a plan. */
#pragma once

#include "resolve/scope.h"

struct draft {
	struct scope scope;
	struct plan_site site; /* in the resolver's arena; its indexes are not set */
	bool is_dropped;
};

typedef VECTOR(struct draft) draft_vector;
