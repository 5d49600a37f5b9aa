/* What is read from the code of glibc's loader. */
#include "arch/x86_64/x86_64.h"
#include "expr/expr.h"

/* The end of the first load, and the start of the second. */
#define TWO_LOADS UINT64_C(0x058b480000000825)

/* It loads the thread's table from %fs:8, and then the count by its distance from what follows. */
const struct expr *x86_generation_address(struct arena *arena, const struct expr *code)
{
	const struct expr *middle = expr_load(arena, expr_offset(arena, code, 4), 8, SPACE_USER);
	const struct expr *distance = expr_bits(
		arena, expr_load(arena, expr_offset(arena, code, 12), 4, SPACE_USER), 0, 32, true);

	return expr_select(
		arena,
		expr_binary(arena, EXPR_EQUAL, false, middle, expr_constant(arena, TWO_LOADS)),
		expr_offset(arena, expr_binary(arena, EXPR_ADD, false, code, distance), 16),
		expr_unavailable());
}
