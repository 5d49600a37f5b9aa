/* Puts generated functions in place of their stand-ins, in a program that libbpf has joined. */
#pragma once

#include <bpf/btf.h>

#include "codegen/dispatch.h"

struct joined_program {
	const struct bpf_insn *instructions;
	size_t length;
	const struct bpf_func_info *functions; /* in order; the first is the program itself */
	uint32_t function_count;
};

/*
 * Replaces the program with one in `arena`, in which the stand-ins are never reached. `btf` names
 * its functions. Gives its instructions, which the caller may change, or NULL if a function of
 * runtime.h is missing.
 */
struct bpf_insn *splice_program(struct arena *arena, const struct dispatch *dispatch,
				const struct btf *btf, struct joined_program *program);
