/* Memory that optimized code may have out of step with its source. */
#pragma once

#include "resolve/scope.h"

/* Raises a doubt if the object, which the spec calls `name`, is in such memory at the site. */
void scope_check_stores(struct scope *scope, const struct object *object, const char *name);
