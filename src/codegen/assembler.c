#include "codegen/assembler.h"

#include <assert.h>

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

void asm_swap_bytes(struct assembler *assembler, enum bpf_register target, size_t size)
{
	add(assembler, BPF_ALU | BPF_END | BPF_TO_BE, target, 0, 0, 8 * size);
}

void asm_map_value(struct assembler *assembler, enum bpf_register target, int map, size_t offset)
{
	add(assembler, BPF_LD | BPF_DW, target, BPF_PSEUDO_MAP_VALUE, 0, (uint64_t)map);
	add(assembler, 0, 0, 0, 0, offset);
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

void asm_store_number(struct assembler *assembler, uint8_t width, enum bpf_register base,
		      size_t offset, int32_t number)
{
	add(assembler, BPF_ST | BPF_MEM | width, base, 0, offset, (uint64_t)number);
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

void asm_call_function(struct assembler *assembler, enum runtime_function function)
{
	add(assembler, BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_CALL, 0, function);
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

static void place_at(struct assembler *assembler, const struct label *label, size_t place)
{
	vector_for_each(jump, &label->jumps) {
		assert(place - *jump <= INT16_MAX);
		assembler->code.items[*jump].off = (int16_t)(place - *jump - 1);
	}
}

void asm_place(struct assembler *assembler, struct label *label)
{
	place_at(assembler, label, assembler->code.count);
}

void asm_place_after_next(struct assembler *assembler, struct label *label)
{
	place_at(assembler, label, assembler->code.count + 1);
}

void asm_append(struct assembler *assembler, const instruction_vector *code)
{
	vector_for_each(insn, code)
		vector_push(&assembler->arena, &assembler->code, *insn);
}

instruction_vector asm_finish(struct assembler *assembler, struct arena *arena)
{
	instruction_vector code = {.count = assembler->code.count,
				   .capacity = assembler->code.count};

	if (code.count)
		code.items =
			arena_copy(arena, assembler->code.items, code.count * sizeof(*code.items));
	arena_deinit(&assembler->arena);
	*assembler = (struct assembler){0};
	return code;
}
