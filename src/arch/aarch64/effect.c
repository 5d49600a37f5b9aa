#include "arch/effect.h"

#include "arch/aarch64/encoding.h"

#define READS_SP_EL0 0xd5384100U /* mrs, less its register */

static const struct expr *whole(struct arena *arena, uint8_t number)
{
	return expr_leaf(arena, EXPR_REGISTER, number);
}

static const struct expr *loaded_value(struct arena *arena, const struct a64_access *access)
{
	const struct expr *value = expr_load(
		arena, expr_offset(arena, whole(arena, access->base), (uint64_t)access->offset),
		access->size, SPACE_BY_ADDRESS);

	if (!access->is_signed)
		return value;
	return expr_bits(arena, expr_bits(arena, value, 0, 8 * access->size, true), 0,
			 8 * access->loaded_size, false);
}

/* What a move or an addition of a constant gives. */
static const struct expr *computed_value(struct arena *arena, uint32_t word)
{
	const enum a64_class class = a64_classify(word);
	const struct expr *value = expr_unavailable();

	if (a64_is_move(word))
		value = a64_rm(word) == A64_ZERO ? expr_constant(arena, 0)
						 : whole(arena, a64_rm(word));
	else if (class == A64_ADD_NUMBER)
		value = expr_offset(arena, whole(arena, a64_rn(word)), (uint64_t)a64_addend(word));
	else if (class == A64_MOVE_WIDE && a64_field(word, 29, 2) != 3)
		value = expr_constant(arena, a64_wide_number(word));
	return a64_width(word) < WORD_SIZE ? expr_bits(arena, value, 0, 32, false) : value;
}

void a64_effect(const uint8_t *code, size_t size, struct instruction_effect *effect)
{
	const uint32_t word = a64_word(code, size), written = a64_written(word);
	struct a64_access access;

	effect->value = expr_unavailable();
	switch (a64_classify(word)) {
	case A64_MEMORY:
		if (!a64_find_access(word, &access))
			return;
		effect->writes_memory = !access.loaded_size;
		if (written && access.count == 1 && !access.change)
			effect->value = loaded_value(effect->arena, &access);
		break;
	case A64_HINT:
		if (word != A64_NOP)
			return;
		break;
	case A64_JUMP:
	case A64_ADDRESS:
	case A64_PAGE:
	case A64_ADD_NUMBER:
	case A64_ADD_SHIFTED:
	case A64_ADD_EXTENDED:
	case A64_LOGIC_NUMBER:
	case A64_LOGIC_SHIFTED:
	case A64_MOVE_WIDE:
	case A64_BITFIELD:
	case A64_SELECT:
		effect->value = computed_value(effect->arena, word);
		break;
	default:
		/* The kernel keeps the current task in sp_el0, which no program can read. */
		if ((word & ~31U) != READS_SP_EL0)
			return;
		effect->value = expr_leaf(effect->arena, EXPR_CURRENT, 0);
	}
	effect->is_known = !(written & (written - 1));
	if (written)
		effect->written = (uint32_t)__builtin_ctz(written);
}
