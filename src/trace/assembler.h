/* Puts BPF instructions together. Jumps go forwards only, and all arithmetic is on 64 bits. */
#pragma once

#include <linux/bpf.h>

#include "base/vector.h"

enum bpf_register {
	R0,
	R1,
	R2,
	R3,
	R4,
	R5, /* holds a constant that is too wide for its instruction */
	R6,
	R7,
	R10 = 10, /* the top of the stack */
};

struct assembler {
	struct arena arena;
	VECTOR(struct bpf_insn) code;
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
/* The address of the one value of an array map. */
void asm_map_value(struct assembler *assembler, enum bpf_register target, int map);

/* `width` is BPF_B, BPF_H, BPF_W or BPF_DW. */
void asm_load(struct assembler *assembler, uint8_t width, enum bpf_register target,
	      enum bpf_register base, size_t offset);
void asm_store(struct assembler *assembler, uint8_t width, enum bpf_register base, size_t offset,
	       enum bpf_register source);
void asm_store_zero(struct assembler *assembler, enum bpf_register base, size_t offset);
void asm_add_atomically(struct assembler *assembler, enum bpf_register base,
			enum bpf_register source);
void asm_exit(struct assembler *assembler);
/* Takes its arguments from R1 to R5, spoils those, and leaves its result in R0. */
void asm_call(struct assembler *assembler, enum bpf_func_id helper);

/* `condition` is BPF_JEQ, BPF_JSLT and so on. */
void asm_jump_if(struct assembler *assembler, enum bpf_register left, uint8_t condition,
		 uint64_t number, struct label *label);
void asm_jump_if_register(struct assembler *assembler, enum bpf_register left, uint8_t condition,
			  enum bpf_register right, struct label *label);
void asm_jump(struct assembler *assembler, struct label *label);
void asm_place(struct assembler *assembler, struct label *label);
