/* What is read from the code of glibc's loader. */
#include "arch/aarch64/aarch64.h"
#include "expr/expr.h"

/* Two instructions as one word, without their registers and numbers. */
#define OPERATIONS UINT64_C(0xffc000009f000000)
#define ADRP_AND_ADD UINT64_C(0x9100000090000000)
#define ADRP_AND_LDR UINT64_C(0xf940000090000000)

enum {
	ADRP_PAGE_BITS = 12
};

static const struct expr *with(struct arena *arena, const struct expr *left, enum expr_kind kind,
			       uint64_t right)
{
	return expr_binary(arena, kind, false, left, expr_constant(arena, right));
}

/* It reads the thread pointer, takes the count's page, and adds the rest or loads from there. */
const struct expr *a64_generation_address(struct arena *arena, const struct expr *code)
{
	const struct expr *second = expr_offset(arena, code, A64_SIZE);
	const struct expr *pair = expr_load(arena, second, 2 * A64_SIZE, SPACE_USER);
	const struct expr *operations = with(arena, pair, EXPR_AND, OPERATIONS);
	const struct expr *pages =
		expr_binary(arena, EXPR_ADD, false,
			    with(arena, expr_bits(arena, pair, 5, 19, true), EXPR_SHIFT_LEFT, 2),
			    expr_bits(arena, pair, 29, 2, false));
	const struct expr *page =
		expr_binary(arena, EXPR_ADD, false, pages,
			    with(arena, second, EXPR_SHIFT_RIGHT, ADRP_PAGE_BITS));
	const struct expr *number = expr_bits(arena, pair, 32 + 10, 12, false);
	const struct expr *rest = expr_select(
		arena, with(arena, operations, EXPR_EQUAL, ADRP_AND_ADD), number,
		expr_select(arena, with(arena, operations, EXPR_EQUAL, ADRP_AND_LDR),
			    with(arena, number, EXPR_MULTIPLY, WORD_SIZE), expr_unavailable()));

	return expr_binary(arena, EXPR_ADD, false,
			   with(arena, page, EXPR_SHIFT_LEFT, ADRP_PAGE_BITS), rest);
}
