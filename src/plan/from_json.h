/* JSON as a plan. */
#pragma once

#include "plan/schema.h"

/* Checks the form of the JSON alone; plan_validate() checks the meaning. */
struct error *plan_from_json(json_t *json, struct plan *plan) MUST_CHECK;
