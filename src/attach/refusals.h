/* What an errno from the kernel can mean for a site that it would not attach. */
#pragma once

#include "attach/type.h"

/* As a clause. */
const char *refusal_causes(const struct plan_site *site, const struct attach_type *type,
			   int failure);
struct error *refusal_error(const struct plan *plan, const struct plan_site *site,
			    const struct attach_type *type, int failure) MUST_CHECK;
