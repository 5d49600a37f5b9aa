#include "arch/effect.h"

#include <capstone/capstone.h>

#include "arch/registers.h"

enum {
	NO_REGISTER = UINT32_MAX
};

struct effect {
	struct arena *arena;
	bool is_known; /* else it may change any register */
	bool writes_memory;
	uint32_t written;         /* a register, or NO_REGISTER */
	const struct expr *value; /* what that gets; EXPR_UNAVAILABLE if it is not worked out */
};

static const struct expr *whole_register(struct arena *arena, csh decoder, x86_reg name)
{
	uint32_t number, bits;

	if (name == X86_REG_INVALID || name == X86_REG_RIP ||
	    !register_by_name(cs_reg_name(decoder, name), &number, &bits) || bits < 32)
		return expr_unavailable();
	return expr_leaf(arena, EXPR_REGISTER, number);
}

/* What a mov or a lea puts into a register of 32 or 64 bits. */
static const struct expr *moved_value(struct arena *arena, csh decoder, const cs_insn *instruction)
{
	const cs_x86 *detail = &instruction->detail->x86;
	const cs_x86_op *source = &detail->operands[1];
	const struct expr *value = expr_unavailable();
	uint32_t size = detail->operands[0].size;

	if ((instruction->id != X86_INS_MOV && instruction->id != X86_INS_LEA) || size < 4)
		return value;
	if (source->type == X86_OP_IMM) {
		value = expr_constant(arena, (uint64_t)source->imm);
	} else if (source->type == X86_OP_REG) {
		value = whole_register(arena, decoder, source->reg);
	} else if (source->mem.index == X86_REG_INVALID && source->mem.segment == X86_REG_INVALID &&
		   detail->addr_size == WORD_SIZE) {
		value = expr_offset(arena, whole_register(arena, decoder, source->mem.base),
				    (uint64_t)source->mem.disp);
		if (instruction->id == X86_INS_MOV)
			value = expr_load(arena, value, size, SPACE_BY_ADDRESS);
	}
	return size < WORD_SIZE ? expr_bits(arena, value, 0, 8 * size, false) : value;
}

static bool is_among(unsigned int id, const x86_insn *ids, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (ids[i] == id)
			return true;
	return false;
}

static void describe(csh decoder, const cs_insn *instruction, struct effect *effect)
{
	static const x86_insn write_nothing[] = {X86_INS_NOP, X86_INS_JMP, X86_INS_CMP,
						 X86_INS_TEST};
	static const x86_insn write_first_operand[] = {
		X86_INS_MOV, X86_INS_MOVABS, X86_INS_MOVZX, X86_INS_MOVSX, X86_INS_MOVSXD,
		X86_INS_LEA, X86_INS_ADD,    X86_INS_SUB,   X86_INS_AND,   X86_INS_OR,
		X86_INS_XOR, X86_INS_SHL,    X86_INS_SHR,   X86_INS_SAR,   X86_INS_INC,
		X86_INS_DEC, X86_INS_NEG,    X86_INS_NOT,
	};
	const cs_x86_op *first = &instruction->detail->x86.operands[0];
	uint32_t bits;

	if (is_among(instruction->id, write_nothing, ARRAY_SIZE(write_nothing))) {
		effect->is_known = true;
	} else if (is_among(instruction->id, write_first_operand,
			    ARRAY_SIZE(write_first_operand))) {
		effect->writes_memory = first->type == X86_OP_MEM;
		effect->is_known =
			effect->writes_memory ||
			register_by_name(cs_reg_name(decoder, first->reg), &effect->written, &bits);
		if (!effect->writes_memory)
			effect->value = moved_value(effect->arena, decoder, instruction);
	}
}

static struct effect effect_of(struct arena *arena, const uint8_t *code, size_t size)
{
	struct effect effect = {arena, .written = NO_REGISTER};
	cs_insn *instruction;
	csh decoder;

	if (!code || cs_open(CS_ARCH_X86, CS_MODE_64, &decoder) != CS_ERR_OK)
		return effect;
	cs_option(decoder, CS_OPT_DETAIL, CS_OPT_ON);
	if (cs_disasm(decoder, code, size, 0, 1, &instruction)) {
		describe(decoder, instruction, &effect);
		cs_free(instruction, 1);
	}
	cs_close(&decoder);
	return effect;
}

static const struct expr *undo_node(const struct expr *node, void *context)
{
	const struct effect *effect = context;

	if (node->kind == EXPR_LOAD && (effect->writes_memory || !effect->is_known))
		return expr_unavailable();
	if (node->kind != EXPR_REGISTER)
		return node;
	if (!effect->is_known || node->number == REGISTER_INSTRUCTION_POINTER)
		return expr_unavailable();
	return node->number == effect->written ? effect->value : node;
}

static struct location undo(struct effect *effect, const struct location *after)
{
	struct location before = {.kind = after->kind, .offset = after->offset};

	vector_for_each(piece, &after->pieces) {
		struct piece undone = {piece->first_bit, piece->bits,
				       undo(effect, &piece->location)};

		if (undone.location.kind != LOCATION_NONE)
			vector_push(effect->arena, &before.pieces, undone);
	}
	if (after->kind == LOCATION_PIECES)
		return before.pieces.count ? before : (struct location){0};
	if (after->kind == LOCATION_POINTS_TO) {
		struct location target = undo(effect, after->target);

		before.target = arena_copy(effect->arena, &target, sizeof(target));
		return target.kind != LOCATION_NONE ? before : (struct location){0};
	}
	if (!after->expr || !expr_within_limits(after->expr) ||
	    (after->kind == LOCATION_MEMORY && (effect->writes_memory || !effect->is_known)))
		return (struct location){0};
	before.expr = expr_rewrite(effect->arena, after->expr, undo_node, effect);
	/* Registers under an entry value are those of the entry, which no instruction changes. */
	if (expr_contains(before.expr, EXPR_UNAVAILABLE) ||
	    (expr_contains(after->expr, EXPR_AT_ENTRY) && !expr_equal(before.expr, after->expr)))
		return (struct location){0};
	return before;
}

bool instruction_is_plain(const uint8_t *code, size_t size)
{
	CLEANUP_ARENA struct arena scratch = {0};

	return effect_of(&scratch, code, size).is_known;
}

struct location location_before_instruction(struct arena *arena, const struct location *after,
					    const uint8_t *code, size_t size)
{
	struct effect effect = effect_of(arena, code, size);

	return undo(&effect, after);
}
