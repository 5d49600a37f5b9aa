#include <capstone/capstone.h>

#include "arch/registers.h"
#include "arch/x86_64/encoding.h"
#include "arch/x86_64/x86_64.h"

static enum flow_kind flow_of(csh decoder, const cs_insn *instruction)
{
	switch (instruction->id) {
	case X86_INS_NOP:
	case X86_INS_INT3:
		return FLOW_PADDING;
	case X86_INS_JMP:
	case X86_INS_LJMP:
		return FLOW_JUMP;
	case X86_INS_LOOP:
	case X86_INS_LOOPE:
	case X86_INS_LOOPNE:
		return FLOW_BRANCH;
	case X86_INS_UD2:
	case X86_INS_HLT:
		return FLOW_STOP;
	default:
		if (cs_insn_group(decoder, instruction, CS_GRP_JUMP))
			return FLOW_BRANCH;
		if (cs_insn_group(decoder, instruction, CS_GRP_RET) ||
		    cs_insn_group(decoder, instruction, CS_GRP_IRET))
			return FLOW_STOP;
		return FLOW_NEXT;
	}
}

static void note_store(csh decoder, const cs_x86_op *operand, struct decoded_instruction *out)
{
	const x86_op_mem *memory = &operand->mem;
	uint32_t number, bits;

	if (memory->base == X86_REG_INVALID || memory->index != X86_REG_INVALID ||
	    memory->segment != X86_REG_INVALID ||
	    !register_by_name(cs_reg_name(decoder, memory->base), &number, &bits))
		return;
	out->store_register = (uint8_t)number;
	out->store_offset = (int32_t)memory->disp;
	out->store_size = operand->size;
}

static void note_reference(const cs_x86 *detail, struct decoded_instruction *out)
{
	for (const cs_x86_op *operand = detail->operands;
	     operand < detail->operands + detail->op_count; operand++) {
		if (operand->type == X86_OP_IMM && out->is_call)
			out->reference = (uint64_t)operand->imm;
		if (operand->type != X86_OP_MEM || operand->mem.segment != X86_REG_INVALID)
			continue;
		if (operand->mem.base == X86_REG_RIP)
			out->reference = out->address + out->size + (uint64_t)operand->mem.disp;
		else if (operand->mem.base == X86_REG_INVALID)
			out->reference = (uint64_t)operand->mem.disp;
	}
}

static struct decoded_instruction describe(csh decoder, const cs_insn *instruction)
{
	const cs_x86 *detail = &instruction->detail->x86;
	const cs_x86_op *first = &detail->operands[0];
	struct decoded_instruction out = {
		.address = instruction->address,
		.size = (uint8_t)instruction->size,
		.flow = (uint8_t)flow_of(decoder, instruction),
		.is_conditional_move = starts_with(instruction->mnemonic, "cmov"),
		.is_call = instruction->id == X86_INS_CALL || instruction->id == X86_INS_SYSCALL,
		.is_return = instruction->id == X86_INS_RET,
		.is_trap = instruction->id == X86_INS_INT3,
		.takes_address = instruction->id == X86_INS_LEA,
	};

	if (!detail->op_count)
		return out;
	out.copies_result = instruction->id == X86_INS_MOV && first[1].type == X86_OP_REG &&
			    first[1].reg == X86_REG_RAX;
	out.keeps_result = (instruction->id == X86_INS_MOV || instruction->id == X86_INS_LEA ||
			    instruction->id == X86_INS_MOVZX || instruction->id == X86_INS_XOR) &&
			   (first->type != X86_OP_REG ||
			    (first->size >= sizeof(uint32_t) && first->reg != X86_REG_RAX &&
			     first->reg != X86_REG_EAX));
	out.is_indirect = out.flow == FLOW_JUMP && first->type != X86_OP_IMM;
	/* A jump that awaits relocation seems to lead to the next instruction. */
	if ((out.flow == FLOW_JUMP || out.flow == FLOW_BRANCH) && first->type == X86_OP_IMM &&
	    ((uint64_t)first->imm != out.address + out.size || out.size <= 2))
		out.target = (uint64_t)first->imm;
	if (first->type == X86_OP_MEM && strstr(instruction->mnemonic, "mov"))
		note_store(decoder, first, &out);
	if (out.flow != FLOW_PADDING)
		note_reference(detail, &out);
	return out;
}

size_t x86_decode(const uint8_t *code, size_t size, uint64_t address, struct arena *arena,
		  decoded_instruction_vector *decoded)
{
	size_t left = size;
	csh decoder;

	if (cs_open(CS_ARCH_X86, CS_MODE_64, &decoder) != CS_ERR_OK)
		return 0;
	cs_option(decoder, CS_OPT_DETAIL, CS_OPT_ON);
	cs_insn *instruction = cs_malloc(decoder);

	while (instruction && left) {
		const uint8_t *next = code;
		size_t rest = left, length = encoding_modern_length(code, left);
		uint64_t at = address;

		if (cs_disasm_iter(decoder, &next, &rest, &at, instruction) &&
		    (!length || length == instruction->size))
			length = vector_push(arena, decoded, describe(decoder, instruction))->size;
		else if (length)
			vector_push(arena, decoded,
				    (struct decoded_instruction){.address = address,
								 .size = (uint8_t)length});
		else
			break;
		code += length;
		address += length;
		left -= length;
	}
	if (instruction)
		cs_free(instruction, 1);
	cs_close(&decoder);
	return size - left;
}
