/*
 * The two main functions become one, since a call would cost a frame of the few that the verifier
 * allows. The other functions of each program follow it.
 */
#include "codegen/session.h"

/* Where the two pieces of one program go. */
struct placement {
	const struct joined_program *program;
	size_t main_length;
	size_t main_start, rest_start;
};

static struct placement measure(const struct joined_program *program)
{
	return (struct placement){program,
				  program->function_count > 1 ? program->functions[1].insn_off
							      : program->length,
				  0, 0};
}

static size_t new_index(const struct placement *placement, size_t index)
{
	return index < placement->main_length
		       ? placement->main_start + index
		       : placement->rest_start + index - placement->main_length;
}

static void place(const struct placement *placement, struct bpf_insn *code,
		  struct bpf_func_info *functions)
{
	const struct joined_program *program = placement->program;

	for (size_t at = 0; at < program->length; at++) {
		struct bpf_insn insn = program->instructions[at];

		if (insn_names_function(insn))
			insn.imm = (int32_t)(new_index(placement, at + 1 + (size_t)insn.imm) -
					     new_index(placement, at) - 1);
		code[new_index(placement, at)] = insn;
	}
	for (size_t i = 1; i < program->function_count; i++)
		functions[i - 1] = (struct bpf_func_info){
			(uint32_t)new_index(placement, program->functions[i].insn_off),
			program->functions[i].type_id};
}

struct joined_program session_join(struct arena *arena, const struct joined_program *at_entry,
				   const struct joined_program *at_return, uint32_t is_return)
{
	struct placement first = measure(at_entry), second = measure(at_return);
	const struct bpf_insn choice[] = {
		{.code = BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = R6, .src_reg = R1},
		{.code = BPF_JMP | BPF_CALL,
		 .src_reg = BPF_PSEUDO_KFUNC_CALL,
		 .imm = (int32_t)is_return},
		{.code = BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = R1, .src_reg = R6},
		{.code = BPF_JMP32 | BPF_JSET,
		 .dst_reg = R0,
		 .off = (int16_t)first.main_length,
		 .imm = 1},
	};
	const size_t length = ARRAY_SIZE(choice) + at_entry->length + at_return->length;
	const uint32_t count = at_entry->function_count + at_return->function_count - 1;
	struct bpf_insn *code = arena_alloc(arena, length, sizeof(*code));
	struct bpf_func_info *functions = arena_alloc(arena, count, sizeof(*functions));

	first.main_start = ARRAY_SIZE(choice);
	second.main_start = first.main_start + first.main_length;
	first.rest_start = second.main_start + second.main_length;
	second.rest_start = first.rest_start + at_entry->length - first.main_length;
	memcpy(code, choice, sizeof(choice));
	functions[0] = at_entry->functions[0];
	place(&first, code, functions + 1);
	place(&second, code, functions + at_entry->function_count);
	return (struct joined_program){code, length, functions, count};
}
