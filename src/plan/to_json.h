/* A plan as JSON. */
#pragma once

#include "plan/schema.h"

/* `plan` must have passed plan_validate(). */
json_t *plan_to_json(const struct plan *plan);
