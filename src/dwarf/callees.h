/* What a compiler can have known of the memory that a called function uses. */
#pragma once

#include "dwarf/flow_graph.h"

/* Each may use more than the one before. */
enum callee_reach {
	CALLEE_IS_STACK_CHECK, /* added when all else was settled, and it never returns */
	CALLEE_IS_KNOWN,       /* so a store that it does not need may pass the call */
	CALLEE_FILLS_ARGUMENT, /* known to overwrite or free what its first one points to */
	CALLEE_IS_IMPORTED,    /* it may be declared to leave the file's static variables alone */
	CALLEE_IS_OPAQUE,
};

/* Of what a call, or a jump out of its function, leads to. */
enum callee_reach instruction_reach(struct body *body,
				    const struct decoded_instruction *instruction);
enum callee_reach body_reach(struct body *body);
/* Going by its name. */
bool instruction_allocates(struct body *body, const struct decoded_instruction *instruction);
/* NULL unless the function that it leads to was compiled together with the body. */
struct body *instruction_callee(struct body *body, const struct decoded_instruction *instruction);

enum call_result {
	CALL_IS_UNLISTED, /* DWARF names no function for it */
	CALL_IS_VOID,
	CALL_HAS_RESULT,
};

enum call_result call_result_at(struct body *body, uint32_t node);
/* The definition or the declaration of what the node calls or jumps to. */
bool find_called_function(struct body *body, uint32_t node, struct die *function);
/* By what DWARF lists of its calls. `origin` is the address of the callee's die_origin(). */
bool function_may_call(const struct die *function, const void *origin);

/* The calls of a function, and the jumps to it, that its own unit has. */
const direct_call_vector *body_direct_calls(struct body *body);
