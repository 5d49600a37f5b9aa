/* Puts BPF instructions together. Jumps go forwards only, and all arithmetic is on 64 bits. */
#pragma once

#include <linux/bpf.h>

#include "base/vector.h"
#include "codegen/runtime.h"

enum bpf_register {
	R0,
	R1,
	R2,
	R3,
	R4,
	R5, /* holds a constant that is too wide for its instruction */
	R6,
	R7,
	R8,
	R10 = 10, /* the top of the stack */
};

typedef VECTOR(struct bpf_insn) instruction_vector;

/* Whether its `imm` is the distance to a function. */
static inline bool insn_names_function(struct bpf_insn insn)
{
	return (insn.code == (BPF_JMP | BPF_CALL) && insn.src_reg == BPF_PSEUDO_CALL) ||
	       (insn.code == (BPF_LD | BPF_IMM | BPF_DW) && insn.src_reg == BPF_PSEUDO_FUNC);
}

struct assembler {
	struct arena arena;
	instruction_vector code;
};

/* The jumps that wait for a place. Zero it, jump to it, then place it. */
struct label {
	VECTOR(size_t) jumps;
};

/* `operation` is BPF_MOV, BPF_ADD and so on. */
void asm_with_register(struct assembler *assembler, uint8_t operation, enum bpf_register target,
		       enum bpf_register source);
/* Leaves out what would change nothing, such as adding 0. */
void asm_with_number(struct assembler *assembler, uint8_t operation, enum bpf_register target,
		     uint64_t number);

void asm_negate(struct assembler *assembler, enum bpf_register target);
/* Reverses the low 2, 4 or 8 bytes, and clears the rest. */
void asm_swap_bytes(struct assembler *assembler, enum bpf_register target, size_t size);
/* An address in the one value of an array map. */
void asm_map_value(struct assembler *assembler, enum bpf_register target, int map, size_t offset);

/* `width` is BPF_B, BPF_H, BPF_W or BPF_DW. */
void asm_load(struct assembler *assembler, uint8_t width, enum bpf_register target,
	      enum bpf_register base, size_t offset);
void asm_store(struct assembler *assembler, uint8_t width, enum bpf_register base, size_t offset,
	       enum bpf_register source);
void asm_store_number(struct assembler *assembler, uint8_t width, enum bpf_register base,
		      size_t offset, int32_t number);
void asm_add_atomically(struct assembler *assembler, enum bpf_register base,
			enum bpf_register source);
void asm_exit(struct assembler *assembler);
/* Takes its arguments from R1 to R5, spoils those, and leaves its result in R0. */
void asm_call(struct assembler *assembler, enum bpf_func_id helper);
/* The same for a function, whose place splice_program() fills in. */
void asm_call_function(struct assembler *assembler, enum runtime_function function);

/* `condition` is BPF_JEQ, BPF_JSLT and so on. */
void asm_jump_if(struct assembler *assembler, enum bpf_register left, uint8_t condition,
		 uint64_t number, struct label *label);
void asm_jump_if_register(struct assembler *assembler, enum bpf_register left, uint8_t condition,
			  enum bpf_register right, struct label *label);
void asm_jump(struct assembler *assembler, struct label *label);
void asm_place(struct assembler *assembler, struct label *label);
/* Places it one instruction further on, which must then be of one word. */
void asm_place_after_next(struct assembler *assembler, struct label *label);

void asm_append(struct assembler *assembler, const instruction_vector *code);
/* Moves the code into `arena`, and leaves the assembler empty. */
instruction_vector asm_finish(struct assembler *assembler, struct arena *arena);
