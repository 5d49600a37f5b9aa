/* Where a pointer that is given to a call can go. */
#pragma once

#include "dwarf/accesses.h"

struct based_address register_at_call(const struct direct_call *call, uint64_t number);
/* Whether the node is a jump to another function. */
bool body_leaves_at(struct body *body, uint32_t node);
/* Whether the register is an argument of this call, and the compiler has not seen the callee. */
bool goes_to_stranger(const struct direct_call *call, uint64_t number);
/* Whether code that runs after the call may have the pointer in that register. */
bool callee_may_keep(const struct direct_call *call, uint64_t number);
