#pragma once

#include "base/text.h"

/* Appends the JSON with its checksum made right, as docs/plans.md defines it. False for bad JSON.
 */
bool plan_with_checksum(const char *bytes, size_t length, struct text *out);
