/* A user stack, from the registers and a copy of its top, by the unwind tables of the mapped files.
 */
#pragma once

#include "symbolize/processes.h"
#include "symbolize/types.h"

void unwind_user_stack(struct processes *processes, const struct stack_sample *sample,
		       struct unwound_stack *out);
