/* The types that a cast can name without debug info, as on any 64-bit Linux. */
#pragma once

#include "type/type.h"

/* The type named "unsigned long", "u32", "size_t" or the like; NULL for any other name. */
const struct type *type_builtin(struct arena *arena, const char *name);
/* int, long or one of their unsigned forms. `bits` is 32 or 64. */
const struct type *type_integer(uint32_t bits, bool is_signed);
