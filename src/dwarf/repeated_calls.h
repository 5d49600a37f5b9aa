/* The calls that one inlined copy stands for, where LLVM has unrolled its caller's loop. */
#pragma once

#include "dwarf/body.h"

/* Appends where the first work of the copy is done again for another call. */
void find_repeated_entries(const struct copy *copy, struct arena *arena, u64_vector *entries);
/* False if LLVM has unrolled a caller's loop whole, and the copy has none. */
bool copy_may_repeat_itself(const struct copy *copy);
