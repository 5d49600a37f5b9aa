#include <capstone/capstone.h>

#include "arch/effect.h"
#include "arch/registers.h"
#include "arch/x86_64/x86_64.h"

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

static void describe(csh decoder, const cs_insn *instruction, struct instruction_effect *effect)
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

void x86_effect(const uint8_t *code, size_t size, struct instruction_effect *effect)
{
	cs_insn *instruction;
	csh decoder;

	if (cs_open(CS_ARCH_X86, CS_MODE_64, &decoder) != CS_ERR_OK)
		return;
	cs_option(decoder, CS_OPT_DETAIL, CS_OPT_ON);
	if (cs_disasm(decoder, code, size, 0, 1, &instruction)) {
		describe(decoder, instruction, effect);
		cs_free(instruction, 1);
	}
	cs_close(&decoder);
}
