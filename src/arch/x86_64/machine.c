#include <capstone/capstone.h>

#include "arch/registers.h"
#include "arch/x86_64/encoding.h"
#include "arch/x86_64/x86_64.h"

enum {
	AFTER_LANDING_PAD = 4,
};

struct decoder {
	csh handle;
	uint8_t numbers[X86_REG_ENDING]; /* 1 + a register's number, or 0 */
};

static void number_registers(struct decoder *decoder)
{
	/* clang-format off */
	static const x86_reg parts[X86_IP][5] = {
		{X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH},
		{X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH},
		{X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH},
		{X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH},
		{X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL},
		{X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL},
		{X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL},
		{X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL},
		{X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B},
		{X86_REG_R9, X86_REG_R9D, X86_REG_R9W, X86_REG_R9B},
		{X86_REG_R10, X86_REG_R10D, X86_REG_R10W, X86_REG_R10B},
		{X86_REG_R11, X86_REG_R11D, X86_REG_R11W, X86_REG_R11B},
		{X86_REG_R12, X86_REG_R12D, X86_REG_R12W, X86_REG_R12B},
		{X86_REG_R13, X86_REG_R13D, X86_REG_R13W, X86_REG_R13B},
		{X86_REG_R14, X86_REG_R14D, X86_REG_R14W, X86_REG_R14B},
		{X86_REG_R15, X86_REG_R15D, X86_REG_R15W, X86_REG_R15B},
	};
	/* clang-format on */

	for (unsigned number = 0; number < X86_IP; number++) {
		for (size_t i = 0; i < ARRAY_SIZE(parts[number]) && parts[number][i]; i++)
			decoder->numbers[parts[number][i]] = (uint8_t)(number + 1);
	}
}

static bool is_second_byte(const cs_x86_op *operand)
{
	return operand->type == X86_OP_REG &&
	       (operand->reg == X86_REG_AH || operand->reg == X86_REG_BH ||
		operand->reg == X86_REG_CH || operand->reg == X86_REG_DH);
}

static struct machine_operand operand_of(const struct decoder *decoder, const cs_x86_op *operand,
					 uint64_t next)
{
	const x86_op_mem *memory = &operand->mem;
	struct machine_operand out = {.size = operand->size};

	if (operand->type == X86_OP_IMM)
		return (struct machine_operand){operand->imm, MACHINE_NUMBER, 0, operand->size};
	if (operand->type == X86_OP_REG && decoder->numbers[operand->reg] &&
	    !is_second_byte(operand))
		return (struct machine_operand){0, MACHINE_REGISTER,
						decoder->numbers[operand->reg] - 1, operand->size};
	if (operand->type != X86_OP_MEM)
		return out;
	if (memory->segment)
		return (struct machine_operand){memory->disp, MACHINE_IN_SEGMENT, 0, out.size};
	if (memory->index)
		return (struct machine_operand){memory->disp, MACHINE_INDEXED,
						(decoder->numbers[memory->base] ?: X86_IP + 1) - 1,
						out.size};
	if (memory->base == X86_REG_RIP)
		return (struct machine_operand){(int64_t)next + memory->disp, MACHINE_FIXED, 0,
						out.size};
	if (decoder->numbers[memory->base])
		return (struct machine_operand){memory->disp, MACHINE_MEMORY,
						decoder->numbers[memory->base] - 1, out.size};
	return out;
}

/* Those with a condition have it in the low bits of their opcode's last byte. */
static enum machine_operation conditional_of(const cs_insn *instruction, uint8_t *condition)
{
	const uint8_t *opcode =
		instruction->bytes + encoding_prefixes(instruction->bytes, instruction->size);
	const bool is_long = opcode[0] == 0x0f;
	const unsigned row = opcode[is_long] >> 4;

	*condition = opcode[is_long] & 15;
	if (row == (is_long ? 8 : 7))
		return MACHINE_JUMP_IF;
	if (is_long && row == 4)
		return MACHINE_MOVE_IF;
	return is_long && row == 9 ? MACHINE_SET_IF : MACHINE_OTHER;
}

static enum machine_operation operation_of(const cs_insn *instruction, uint8_t *condition)
{
	static const uint8_t operations[X86_INS_ENDING] = {
		[X86_INS_NOP] = MACHINE_NOTHING,       [X86_INS_MOV] = MACHINE_MOVE,
		[X86_INS_MOVABS] = MACHINE_MOVE,       [X86_INS_MOVZX] = MACHINE_MOVE,
		[X86_INS_MOVSX] = MACHINE_MOVE_SIGNED, [X86_INS_MOVSXD] = MACHINE_MOVE_SIGNED,
		[X86_INS_CDQE] = MACHINE_MOVE_SIGNED,  [X86_INS_LEA] = MACHINE_ADDRESS,
		[X86_INS_ADD] = MACHINE_ADD,           [X86_INS_SUB] = MACHINE_SUBTRACT,
		[X86_INS_AND] = MACHINE_AND,           [X86_INS_OR] = MACHINE_OR,
		[X86_INS_XOR] = MACHINE_XOR,           [X86_INS_NEG] = MACHINE_NEGATE,
		[X86_INS_SAR] = MACHINE_SHIFT_RIGHT,   [X86_INS_CMP] = MACHINE_COMPARE,
		[X86_INS_TEST] = MACHINE_TEST,         [X86_INS_PUSH] = MACHINE_PUSH,
		[X86_INS_POP] = MACHINE_POP,           [X86_INS_CALL] = MACHINE_CALL,
		[X86_INS_JMP] = MACHINE_JUMP,          [X86_INS_RET] = MACHINE_RETURN,
		[X86_INS_UD2] = MACHINE_STOP,          [X86_INS_INT3] = MACHINE_STOP,
		[X86_INS_HLT] = MACHINE_STOP,
	};

	return operations[instruction->id] ?: conditional_of(instruction, condition);
}

static struct machine_step describe(const struct decoder *decoder, const cs_insn *instruction)
{
	const cs_x86 *detail = &instruction->detail->x86;
	const uint64_t next = instruction->address + instruction->size;
	struct machine_step step = {.address = instruction->address,
				    .size = (uint8_t)instruction->size};
	cs_regs read, written;
	uint8_t read_count, written_count = 0;

	step.operation = (uint8_t)operation_of(instruction, &step.condition);
	if (detail->op_count)
		step.to = operand_of(decoder, &detail->operands[0], next);
	if (detail->op_count > 1)
		step.from = operand_of(decoder, &detail->operands[1], next);
	if (instruction->id == X86_INS_CDQE) {
		step.to = (struct machine_operand){0, MACHINE_REGISTER, X86_AX, 8};
		step.from = (struct machine_operand){0, MACHINE_REGISTER, X86_AX, 4};
	}
	if (detail->op_count && is_second_byte(&detail->operands[0]))
		step.operation = MACHINE_OTHER;
	if (step.operation == MACHINE_OTHER)
		cs_regs_access(decoder->handle, instruction, read, &read_count, written,
			       &written_count);
	for (size_t i = 0; i < written_count; i++)
		step.spoiled |= 1U << decoder->numbers[written[i]] >> 1;
	if (detail->prefix[0] == X86_PREFIX_REP && step.to.kind == MACHINE_MEMORY &&
	    step.spoiled >> X86_CX & 1)
		step.counter = X86_CX;
	if (instruction->id == X86_INS_SYSCALL)
		step.spoiled |= 1U << X86_AX;
	if (instruction->id == X86_INS_LEAVE)
		step.spoiled |= 1U << X86_BP;
	return step;
}

bool x86_decode_steps(const uint8_t *code, size_t size, uint64_t address, struct arena *arena,
		      machine_code *steps)
{
	struct decoder decoder = {0};

	if (cs_open(CS_ARCH_X86, CS_MODE_64, &decoder.handle) != CS_ERR_OK)
		return false;
	cs_option(decoder.handle, CS_OPT_DETAIL, CS_OPT_ON);
	number_registers(&decoder);

	cs_insn *instruction = cs_malloc(decoder.handle);

	while (instruction && size) {
		const size_t length = encoding_modern_length(code, size);

		if (length) {
			vector_push(
				arena, steps,
				(struct machine_step){.address = address, .size = (uint8_t)length});
			code += length;
			address += length;
			size -= length;
		} else if (cs_disasm_iter(decoder.handle, &code, &size, &address, instruction)) {
			vector_push(arena, steps, describe(&decoder, instruction));
		} else {
			break;
		}
	}
	if (instruction)
		cs_free(instruction, 1);
	cs_close(&decoder.handle);
	return !size;
}

void x86_see_through_thunk(struct machine_step *step, const char *target)
{
	uint32_t number, bits;

	if (target && ends_with(target, "return_thunk")) {
		/* A jump with a condition stays one, to an address outside the function. */
		if (step->operation == MACHINE_JUMP)
			step->operation = MACHINE_RETURN;
		step->from = (struct machine_operand){.kind = MACHINE_REGISTER};
		return;
	}
	/* Some thunks are made at boot, and have no names. */
	if (target && !strstr(target, "__x86_indirect_") && !starts_with(target, "__SCT__"))
		return;
	/* The first thunk of an array also has the array's name, and is the one most used. */
	if (!target || !register_by_name(strrchr(target, '_') + 1, &number, &bits))
		number = X86_AX;
	step->to = (struct machine_operand){0, MACHINE_REGISTER, (uint8_t)number, WORD_SIZE};
}

bool x86_is_tracing_call(const char *target, uint64_t offset)
{
	if (!target || starts_with(target, "ftrace_") || starts_with(target, "bpf_trampoline"))
		return !offset || offset == AFTER_LANDING_PAD;
	return equals(target, "__fentry__") || equals(target, "mcount");
}

void x86_list_addresses(const uint8_t *code, size_t size, uint64_t address, uint64_t low,
			uint64_t high, struct arena *arena, u64_vector *found)
{
	const uint8_t lea = 0x8d, form_mask = 0xc7, relative_form = 0x05;

	for (size_t at = 2; at + sizeof(int32_t) <= size; at++) {
		int32_t number;

		memcpy(&number, code + at, sizeof(number));

		const bool is_relative =
			code[at - 2] == lea && (code[at - 1] & form_mask) == relative_form;
		const uint64_t meant =
			(uint64_t)number + (is_relative ? address + at + sizeof(number) : 0);

		if (meant >= low && meant < high)
			vector_push(arena, found, meant);
	}
}
