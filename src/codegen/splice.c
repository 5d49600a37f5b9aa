/*
 * The new program is the generated start, all old functions but the first, the generated body and
 * its parts. The old functions stay together, so their calls to each other still hold.
 */
#include "codegen/splice.h"

struct splicer {
	struct arena *arena;
	instruction_vector code;
	VECTOR(struct bpf_func_info) functions;
	struct bpf_func_info old[RUNTIME_FIRST_PART]; /* where the run time's functions were */
	size_t *starts;                               /* where those are now, and the parts */
};

static bool find_functions(struct splicer *splicer, const struct btf *btf,
			   const struct joined_program *program)
{
	static const char *const names[RUNTIME_FIRST_PART] = {
#define RUNTIME_NAME(name, symbol) symbol,
		RUNTIME_FUNCTIONS(RUNTIME_NAME)
#undef RUNTIME_NAME
	};
	size_t found = 0;

	for (uint32_t i = 0; i < program->function_count; i++) {
		const struct btf_type *type = btf__type_by_id(btf, program->functions[i].type_id);
		const char *name = btf__name_by_offset(btf, type->name_off);

		for (size_t function = 0; function < ARRAY_SIZE(names); function++) {
			if (equals(name, names[function])) {
				splicer->old[function] = program->functions[i];
				found++;
			}
		}
	}
	/* The start can run on into the handler only if that comes next. */
	return found == ARRAY_SIZE(names) &&
	       splicer->old[RUNTIME_HANDLE].insn_off == program->functions[1].insn_off;
}

static bool calls_function(struct bpf_insn insn)
{
	return insn.code == (BPF_JMP | BPF_CALL) && insn.src_reg == BPF_PSEUDO_CALL;
}

static void start_function(struct splicer *splicer, size_t start, uint32_t type)
{
	vector_push(splicer->arena, &splicer->functions,
		    (struct bpf_func_info){.insn_off = (uint32_t)start, .type_id = type});
}

static int32_t distance_to(const struct splicer *splicer, size_t function)
{
	return (int32_t)(splicer->starts[function] - splicer->code.count - 1);
}

static void add_generated(struct splicer *splicer, const instruction_vector *code, uint32_t type)
{
	start_function(splicer, splicer->code.count, type);
	vector_for_each(generated, code) {
		struct bpf_insn insn = *generated;

		if (calls_function(insn))
			insn.imm = distance_to(splicer, (size_t)insn.imm);
		splicer->code.items[splicer->code.count++] = insn;
	}
}

static void add_old(struct splicer *splicer, const struct joined_program *program, size_t first,
		    int counters_map)
{
	for (size_t at = first; at < program->length; at++) {
		struct bpf_insn insn = program->instructions[at];

		if (calls_function(insn) &&
		    at + 1 + (size_t)insn.imm == splicer->old[RUNTIME_ROUTINE_BODY].insn_off)
			insn.imm = distance_to(splicer, RUNTIME_ROUTINE_BODY);
		if (insn.code == (BPF_LD | BPF_IMM | BPF_DW) && insn.src_reg == BPF_PSEUDO_MAP_FD &&
		    insn.imm == counters_map)
			insn.src_reg = BPF_PSEUDO_MAP_VALUE;
		splicer->code.items[splicer->code.count++] = insn;
	}
}

struct bpf_insn *splice_program(struct arena *arena, const struct dispatch *dispatch,
				const struct btf *btf, struct joined_program *program)
{
	struct splicer splicer = {.arena = arena};

	if (!find_functions(&splicer, btf, program))
		return NULL;

	const size_t first = splicer.old[RUNTIME_HANDLE].insn_off;
	const size_t shift = dispatch->start.count - first;
	size_t length = program->length + shift;

	splicer.starts =
		arena_alloc(arena, RUNTIME_FIRST_PART + dispatch->parts.count, sizeof(size_t));
	for (size_t function = 0; function < RUNTIME_FIRST_PART; function++)
		splicer.starts[function] = splicer.old[function].insn_off + shift;
	splicer.starts[RUNTIME_ROUTINE_BODY] = length;
	length += dispatch->body.count;
	for (size_t i = 0; i < dispatch->parts.count; i++) {
		splicer.starts[RUNTIME_FIRST_PART + i] = length;
		length += dispatch->parts.items[i].count;
	}
	splicer.code.items = arena_alloc(arena, length, sizeof(struct bpf_insn));

	add_generated(&splicer, &dispatch->start, program->functions[0].type_id);
	for (uint32_t i = dispatch->calls_handler ? 1 : 2; i < program->function_count; i++)
		start_function(&splicer, program->functions[i].insn_off + shift,
			       program->functions[i].type_id);
	add_old(&splicer, program, first, dispatch->counters_map);
	add_generated(&splicer, &dispatch->body, splicer.old[RUNTIME_ROUTINE_BODY].type_id);
	vector_for_each(part, &dispatch->parts)
		add_generated(&splicer, part, splicer.old[RUNTIME_ROUTINE_PART].type_id);
	*program = (struct joined_program){splicer.code.items, length, splicer.functions.items,
					   (uint32_t)splicer.functions.count};
	return splicer.code.items;
}
