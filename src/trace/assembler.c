#include "trace/assembler.h"

static void add(struct assembler *assembler, uint8_t code, uint8_t target, uint8_t source,
		size_t offset, uint64_t number)
{
	vector_push(&assembler->arena, &assembler->code,
		    (struct bpf_insn){code, target, source, (int16_t)offset, (int32_t)number});
}

/* An instruction's own constant has 32 bits, and is extended by its sign. */
static bool is_narrow(uint64_t number)
{
	return (int64_t)number == (int32_t)number;
}

static void set_wide(struct assembler *assembler, enum bpf_register target, uint64_t number)
{
	add(assembler, BPF_LD | BPF_DW, target, 0, 0, number);
	add(assembler, 0, 0, 0, 0, number >> 32);
}

void asm_with_register(struct assembler *assembler, uint8_t operation, enum bpf_register target,
		       enum bpf_register source)
{
	add(assembler, BPF_ALU64 | BPF_X | operation, target, source, 0, 0);
}

static bool changes_nothing(uint8_t operation, uint64_t number)
{
	if (operation == BPF_AND)
		return number == UINT64_MAX;
	return operation != BPF_MOV && number == (operation == BPF_MUL);
}

void asm_with_number(struct assembler *assembler, uint8_t operation, enum bpf_register target,
		     uint64_t number)
{
	if (changes_nothing(operation, number))
		return;
	if (is_narrow(number)) {
		add(assembler, BPF_ALU64 | operation, target, 0, 0, number);
	} else if (operation == BPF_MOV) {
		set_wide(assembler, target, number);
	} else {
		set_wide(assembler, R5, number);
		asm_with_register(assembler, operation, target, R5);
	}
}

void asm_negate(struct assembler *assembler, enum bpf_register target)
{
	add(assembler, BPF_ALU64 | BPF_NEG, target, 0, 0, 0);
}

void asm_map_value(struct assembler *assembler, enum bpf_register target, int map)
{
	add(assembler, BPF_LD | BPF_DW, target, BPF_PSEUDO_MAP_VALUE, 0, (uint64_t)map);
	add(assembler, 0, 0, 0, 0, 0);
}

void asm_load(struct assembler *assembler, uint8_t width, enum bpf_register target,
	      enum bpf_register base, size_t offset)
{
	add(assembler, BPF_LDX | BPF_MEM | width, target, base, offset, 0);
}

void asm_store(struct assembler *assembler, uint8_t width, enum bpf_register base, size_t offset,
	       enum bpf_register source)
{
	add(assembler, BPF_STX | BPF_MEM | width, base, source, offset, 0);
}

void asm_store_zero(struct assembler *assembler, enum bpf_register base, size_t offset)
{
	add(assembler, BPF_ST | BPF_MEM | BPF_DW, base, 0, offset, 0);
}

void asm_add_atomically(struct assembler *assembler, enum bpf_register base,
			enum bpf_register source)
{
	add(assembler, BPF_STX | BPF_ATOMIC | BPF_DW, base, source, 0, BPF_ADD);
}

void asm_exit(struct assembler *assembler)
{
	add(assembler, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}

void asm_call(struct assembler *assembler, enum bpf_func_id helper)
{
	add(assembler, BPF_JMP | BPF_CALL, 0, 0, 0, helper);
}

static void add_jump(struct assembler *assembler, uint8_t kind, uint8_t left, uint8_t right,
		     uint64_t number, struct label *label)
{
	vector_push(&assembler->arena, &label->jumps, assembler->code.count);
	add(assembler, BPF_JMP | kind, left, right, 0, number);
}

void asm_jump_if_register(struct assembler *assembler, enum bpf_register left, uint8_t condition,
			  enum bpf_register right, struct label *label)
{
	add_jump(assembler, condition | BPF_X, left, right, 0, label);
}

void asm_jump_if(struct assembler *assembler, enum bpf_register left, uint8_t condition,
		 uint64_t number, struct label *label)
{
	if (is_narrow(number)) {
		add_jump(assembler, condition, left, 0, number, label);
	} else {
		set_wide(assembler, R5, number);
		asm_jump_if_register(assembler, left, condition, R5, label);
	}
}

void asm_jump(struct assembler *assembler, struct label *label)
{
	add_jump(assembler, BPF_JA, 0, 0, 0, label);
}

void asm_place(struct assembler *assembler, struct label *label)
{
	vector_for_each(jump, &label->jumps)
		assembler->code.items[*jump].off = (int16_t)(assembler->code.count - *jump - 1);
}
