/* Random programs are run by a small machine before and after pruning, and must do the same. */
#include "codegen/prune.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
	CONSTANT_MAP = 7,
	CONSTANTS_AT = 0x10000,
	CONSTANTS_SIZE = 64,
	FUNCTION_LENGTH = 40,
	FUNCTIONS = 3,
	LENGTH = FUNCTIONS * FUNCTION_LENGTH,
	MAX_JUMPS_BACK = 20,
	PROGRAMS = 20000,
	STACK_SIZE = 32,
	STACK_TOP = 0x7000000,
};

static uint64_t seed = 1;
static uint8_t constants[CONSTANTS_SIZE];

static uint32_t below(uint32_t limit)
{
	seed = seed * 6364136223846793005 + 1442695040888963407;
	return (uint32_t)(seed >> 33) % limit;
}

#define ANY_OF(...) ((const int[]){__VA_ARGS__}[below(ARRAY_SIZE(((const int[]){__VA_ARGS__})))])

/* The history is a hash of all that can be seen from outside. */
struct machine {
	const struct bpf_insn *program;
	uint64_t history;
	unsigned jumps_back;
};

static uint64_t observe(struct machine *machine, uint64_t value)
{
	machine->history = (machine->history ^ value) * 0x100000001b3 + 1;
	return machine->history >> 62;
}

static uint64_t calculate(struct bpf_insn insn, uint64_t left, uint64_t right)
{
	const uint64_t mask = BPF_CLASS(insn.code) == BPF_ALU ? UINT32_MAX : UINT64_MAX;
	const uint64_t distance = right % (mask == UINT32_MAX ? 32 : 64);
	const uint64_t results[] = {
		[BPF_MOV] = right,
		[BPF_ADD] = left + right,
		[BPF_SUB] = left - right,
		[BPF_MUL] = left * right,
		[BPF_AND] = left & right,
		[BPF_OR] = left | right,
		[BPF_XOR] = left ^ right,
		[BPF_LSH] = left << distance,
		[BPF_RSH] = (left & mask) >> distance,
	};

	return results[BPF_OP(insn.code)] & mask;
}

static bool jumps(struct bpf_insn insn, uint64_t left, uint64_t right)
{
	if (BPF_CLASS(insn.code) == BPF_JMP32) {
		left = (uint32_t)left;
		right = (uint32_t)right;
	}

	const bool outcomes[] = {
		[BPF_JA] = true,
		[BPF_JEQ] = left == right,
		[BPF_JNE] = left != right,
		[BPF_JGT] = left > right,
		[BPF_JGE] = left >= right,
		[BPF_JLT] = left<right, [BPF_JLE] = left <= right, [BPF_JSGT] = (int64_t)left>(
			int64_t) right,
	};

	return outcomes[BPF_OP(insn.code)];
}

static size_t size_of(struct bpf_insn insn)
{
	return BPF_SIZE(insn.code) == BPF_B ? 1 : BPF_SIZE(insn.code) == BPF_W ? 4 : 8;
}

static uint64_t load(struct bpf_insn insn, uint64_t address)
{
	size_t size = size_of(insn);
	uint64_t value = 0;

	if (address - CONSTANTS_AT > CONSTANTS_SIZE - size)
		return address % 3;
	memcpy(&value, constants + (address - CONSTANTS_AT), size);
	return value;
}

static void store(struct machine *machine, struct bpf_insn insn, uint64_t *registers)
{
	observe(machine, registers[insn.dst_reg]);

	uint64_t old = observe(machine, registers[insn.src_reg]);

	if (insn.imm == BPF_CMPXCHG)
		registers[0] = observe(machine, registers[0]);
	else if (insn.imm == BPF_XCHG)
		registers[insn.src_reg] = old;
}

static void access_stack(struct bpf_insn insn, uint64_t *registers, uint8_t *stack)
{
	uint8_t *place = stack + STACK_SIZE + insn.off;

	if (BPF_CLASS(insn.code) == BPF_STX) {
		memcpy(place, &registers[insn.src_reg], size_of(insn));
		return;
	}
	registers[insn.dst_reg] = 0;
	memcpy(&registers[insn.dst_reg], place, size_of(insn));
}

/* A function that is given an address in the stack reads and writes all that lies above it. */
static void use_object(struct machine *machine, uint64_t address, uint8_t *stack)
{
	for (uint64_t at = address - (STACK_TOP - STACK_SIZE); at < STACK_SIZE; at++)
		stack[at] = (uint8_t)observe(machine, stack[at]);
}

static uint64_t run(struct machine *machine, size_t at, const uint64_t *arguments);

static void call(struct machine *machine, size_t at, uint64_t *registers)
{
	const struct bpf_insn insn = machine->program[at];

	if (insn.src_reg == BPF_PSEUDO_CALL) {
		registers[0] = run(machine, at + 1 + (size_t)insn.imm, registers);
	} else {
		for (int i = 1; i <= 5 && insn.imm != BPF_FUNC_ktime_get_ns; i++)
			observe(machine, registers[i]);
		registers[0] = observe(machine, (uint64_t)insn.imm);
	}
	for (int i = 1; i <= 5; i++)
		registers[i] = machine->history >> i;
}

static uint64_t run(struct machine *machine, size_t at, const uint64_t *arguments)
{
	uint64_t registers[MAX_BPF_REG] = {[BPF_REG_10] = STACK_TOP};
	uint8_t stack[STACK_SIZE] = {0};

	memcpy(registers + 1, arguments + 1, 5 * sizeof(*registers));
	for (; machine->program[at].code != (BPF_JMP | BPF_EXIT); at++) {
		const struct bpf_insn insn = machine->program[at];
		uint64_t *left = &registers[insn.dst_reg];
		uint64_t right = BPF_SRC(insn.code) ? registers[insn.src_reg] : (uint64_t)insn.imm;

		if (insn.code == (BPF_JMP | BPF_CALL) && insn.imm == BPF_FUNC_get_current_comm &&
		    !insn.src_reg)
			use_object(machine, registers[1], stack);
		if ((BPF_CLASS(insn.code) == BPF_LDX && insn.src_reg == BPF_REG_10) ||
		    insn.dst_reg == BPF_REG_10)
			access_stack(insn, registers, stack);
		else if (BPF_CLASS(insn.code) == BPF_LD)
			*left = (insn.imm == CONSTANT_MAP ? CONSTANTS_AT : 0) +
				(uint64_t)machine->program[++at].imm;
		else if (BPF_CLASS(insn.code) == BPF_LDX)
			*left = load(insn, registers[insn.src_reg] + (uint64_t)insn.off);
		else if (BPF_CLASS(insn.code) == BPF_STX)
			store(machine, insn, registers);
		else if (BPF_CLASS(insn.code) == BPF_ALU || BPF_CLASS(insn.code) == BPF_ALU64)
			*left = calculate(insn, *left, right);
		else if (insn.code == (BPF_JMP | BPF_CALL))
			call(machine, at, registers);
		else if (jumps(insn, *left, right) &&
			 (BPF_OP(insn.code) != BPF_JSGT || machine->jumps_back++ < MAX_JUMPS_BACK))
			at += (size_t)insn.off;
	}
	return registers[0];
}

/* Instructions come in pairs, and jumps go to the start of one. Only a JSGT goes back. */
static struct bpf_insn random_instruction(int at)
{
	int start = at / FUNCTION_LENGTH * FUNCTION_LENGTH, end = start + FUNCTION_LENGTH;
	struct bpf_insn insn = {.dst_reg = ANY_OF(0, 1, 2, 6, 7), .src_reg = ANY_OF(0, 1, 2, 6, 7)};

	switch (below(12)) {
	case 9:
	case 10:
	case 11:
		insn.code =
			ANY_OF(BPF_LDX, BPF_STX) | BPF_MEM | ANY_OF(BPF_B, BPF_W, BPF_DW, BPF_DW);
		insn.off = (int16_t)(ANY_OF(-8, -16, -24) +
				     (BPF_SIZE(insn.code) == BPF_DW ? 0 : ANY_OF(0, 0, 4)));
		if (BPF_CLASS(insn.code) == BPF_LDX)
			insn.src_reg = BPF_REG_10;
		else
			insn.dst_reg = BPF_REG_10;
		return insn;
	case 0:
	case 1:
	case 2:
		insn.code = ANY_OF(BPF_ALU, BPF_ALU64) | ANY_OF(BPF_K, BPF_X) |
			    ANY_OF(BPF_MOV, BPF_MOV, BPF_MOV, BPF_MOV, BPF_ADD, BPF_ADD, BPF_XOR,
				   BPF_SUB, BPF_MUL, BPF_AND, BPF_OR, BPF_LSH, BPF_RSH);
		insn.imm = ANY_OF(0, 1, 8, -1);
		return insn;
	case 3:
	case 4:
		insn.code = BPF_LDX | BPF_MEM | ANY_OF(BPF_B, BPF_W, BPF_DW);
		insn.off = (int16_t)((int)below(CONSTANTS_SIZE) - 8);
		return insn;
	case 5:
		insn.imm = ANY_OF(0, BPF_XCHG, BPF_CMPXCHG);
		insn.code = BPF_STX | BPF_DW | (insn.imm ? BPF_ATOMIC : BPF_MEM);
		return insn;
	case 6:
		if (end < LENGTH && below(2))
			return (struct bpf_insn){.code = BPF_JMP | BPF_CALL,
						 .src_reg = BPF_PSEUDO_CALL,
						 .imm = end - at - 1};
		return (struct bpf_insn){.code = BPF_JMP | BPF_CALL,
					 .imm = ANY_OF(BPF_FUNC_ktime_get_ns, BPF_FUNC_loop)};
	}
	int operation = ANY_OF(BPF_JEQ, BPF_JEQ, BPF_JNE, BPF_JNE, BPF_JGT, BPF_JGE, BPF_JLT,
			       BPF_JLE, BPF_JSGT, BPF_JA, BPF_JA);
	int first = operation == BPF_JSGT ? start : (at + 2) & ~1;

	insn.code =
		operation |
		(operation == BPF_JA ? BPF_JMP : ANY_OF(BPF_JMP, BPF_JMP32) | ANY_OF(BPF_K, BPF_X));
	insn.imm = ANY_OF(0, 0, 1, -1);
	insn.off =
		(int16_t)(first + 2 * (int)below((uint32_t)SMALLER(end - first, 10) / 2) - at - 1);
	return insn;
}

/* Four instructions. A jump into their middle passes whatever is in R1, which is no such address.
 */
static void pass_object(struct bpf_insn *out)
{
	out[0] = (struct bpf_insn){BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_1, BPF_REG_10, 0, 0};
	out[1] = (struct bpf_insn){BPF_ALU64 | BPF_ADD, BPF_REG_1, 0, 0, ANY_OF(-8, -16)};
	out[2] = (struct bpf_insn){.code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_get_current_comm};
	out[3] = (struct bpf_insn){.code = BPF_ALU64 | BPF_MOV};
}

static void write_program(struct bpf_insn *program)
{
	for (size_t i = 0; i < CONSTANTS_SIZE; i++)
		constants[i] = (uint8_t)ANY_OF(0, 0, 0, 0, 1, 0xff);
	for (int at = 0; at < LENGTH; at += 2) {
		if ((at + 2) % FUNCTION_LENGTH == 0) {
			program[at] = program[at + 1] =
				(struct bpf_insn){.code = BPF_JMP | BPF_EXIT};
		} else if (at % FUNCTION_LENGTH == FUNCTION_LENGTH / 2 && below(2)) {
			pass_object(program + at);
			at += 2;
		} else if (below(4) == 0) {
			program[at] =
				(struct bpf_insn){.code = BPF_LD | BPF_IMM | BPF_DW,
						  .dst_reg = ANY_OF(1, 2, 6, 7),
						  .src_reg = BPF_PSEUDO_MAP_VALUE,
						  .imm = ANY_OF(CONSTANT_MAP, CONSTANT_MAP, 9)};
			program[at + 1] = (struct bpf_insn){.imm = (int32_t)below(16)};
		} else {
			program[at] = random_instruction(at);
			program[at + 1] = random_instruction(at + 1);
		}
	}
}

static uint64_t outcome(const struct bpf_insn *program, uint64_t input)
{
	const uint64_t arguments[] = {0, input & 1, input >> 1, 3, 4, 5};
	struct machine machine = {.program = program};

	observe(&machine, run(&machine, 0, arguments));
	return machine.history;
}

static struct pruning pruned(struct arena *arena, const struct bpf_insn *program, size_t length)
{
	struct pruning pruning = {.program = arena_copy(arena, program, length * sizeof(*program)),
				  .length = length,
				  .constant_map = CONSTANT_MAP,
				  .constants = constants,
				  .constants_size = sizeof(constants)};

	prune(arena, &pruning);
	return pruning;
}

/* An older verifier refuses a loop that is entered at a label and closed by running on into it. */
static void a_loop_is_closed_by_a_jump(void **state)
{
	const struct bpf_insn program[] = {
		{.code = BPF_JMP | BPF_JA, .off = 1},
		{.code = BPF_ALU64 | BPF_SUB, .dst_reg = 1, .imm = 1},
		{.code = BPF_JMP | BPF_JLT | BPF_K, .dst_reg = 1, .off = -2, .imm = 9},
		{.code = BPF_JMP | BPF_EXIT},
	};
	CLEANUP_ARENA struct arena arena = {0};
	struct pruning pruning = pruned(&arena, program, ARRAY_SIZE(program));

	(void)state;
	assert_int_equal(pruning.length, 5);
	assert_int_equal(pruning.program[0].off, 2);
	assert_int_equal(pruning.program[2].code, BPF_JMP | BPF_JA);
	assert_int_equal(pruning.program[2].off, 0);
	assert_int_equal(pruning.program[3].off, -3);
}

static void a_pruned_program_does_the_same(void **state)
{
	struct bpf_insn program[LENGTH];

	(void)state;
	for (int i = 0; i < PROGRAMS; i++) {
		CLEANUP_ARENA struct arena arena = {0};

		write_program(program);

		struct pruning pruning = pruned(&arena, program, LENGTH);

		for (uint64_t input = 0; input < 4; input++)
			assert_int_equal(outcome(pruning.program, input), outcome(program, input));
	}
}

static void a_setting_that_is_off_leaves_nothing_of_its_test_or_its_function(void **state)
{
	static const struct bpf_insn program[] = {
		{BPF_LD | BPF_IMM | BPF_DW, BPF_REG_6, BPF_PSEUDO_MAP_VALUE, 0, CONSTANT_MAP},
		{.imm = 2},
		{BPF_LDX | BPF_MEM | BPF_B, BPF_REG_7, BPF_REG_6, 1, 0},
		{BPF_JMP | BPF_JEQ, BPF_REG_7, 0, 1, 0},
		{BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_CALL, 0, 2},
		{BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_CALL, 0, 2},
		{.code = BPF_JMP | BPF_EXIT},
		{.code = BPF_JMP | BPF_EXIT},
		{.code = BPF_JMP | BPF_EXIT},
	};
	static const struct bpf_func_info functions[] = {{0, 10}, {7, 11}, {8, 12}};
	static const struct bpf_func_info left[] = {{0, 10}, {2, 12}};
	CLEANUP_ARENA struct arena arena = {0};
	uint32_t count = ARRAY_SIZE(functions);

	(void)state;
	memset(constants, 1, sizeof(constants));
	assert_int_equal(pruned(&arena, program, ARRAY_SIZE(program)).length, 5);
	constants[3] = 0;

	struct pruning pruning = pruned(&arena, program, ARRAY_SIZE(program));

	assert_int_equal(pruning.length, 3);
	assert_int_equal(pruning.program[0].imm, 1);
	assert_memory_equal(prune_records(&arena, &pruning, functions, sizeof(*functions), &count),
			    left, sizeof(left));
	assert_int_equal(count, ARRAY_SIZE(left));
}

static void a_spilled_constant_leaves_no_store_and_no_load(void **state)
{
	static const struct bpf_insn program[] = {
		{BPF_ALU64 | BPF_MOV, BPF_REG_1, 0, 0, 7},
		{BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, BPF_REG_1, -8, 0},
		{.code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_ktime_get_ns},
		{BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_0, BPF_REG_10, -8, 0},
		{.code = BPF_JMP | BPF_EXIT},
	};
	CLEANUP_ARENA struct arena arena = {0};
	struct pruning pruning = pruned(&arena, program, ARRAY_SIZE(program));

	(void)state;
	assert_int_equal(pruning.length, 3);
	assert_int_equal(pruning.program[1].imm, 7);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_pruned_program_does_the_same),
		cmocka_unit_test(a_spilled_constant_leaves_no_store_and_no_load),
		cmocka_unit_test(a_loop_is_closed_by_a_jump),
		cmocka_unit_test(a_setting_that_is_off_leaves_nothing_of_its_test_or_its_function),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
