/*
 * Three passes. The first follows the program from its start, and learns which instructions are
 * reached and which registers and spills are constant there. The second finds the results that
 * nothing uses. The third shortens jumps and closes the holes. Whatever a pass does not understand
 * it leaves as it is.
 */
#include "codegen/prune.h"

#include "codegen/assembler.h"
#include "codegen/spills.h"

enum {
	WIDE_LOAD = BPF_LD | BPF_IMM | BPF_DW, /* takes the room of two instructions */
	CALL = BPF_JMP | BPF_CALL,
	EXIT = BPF_JMP | BPF_EXIT,
	GOTO = BPF_JMP | BPF_JA,
	ARGUMENTS = 0x3e, /* as a set of registers */
	SPOILED_BY_CALL = ARGUMENTS | 1,
};

struct registers {
	struct value values[MAX_BPF_REG];
	const struct spills *spills;
};

/* What is known of an instruction that is reached, as few of the whole program's are. */
struct facts {
	struct registers before;
	uint16_t needed; /* the registers whose values matter just before it */
	uint64_t needed_spills;
};

struct fate {
	bool is_kept;
	bool gets_goto; /* a jump to the next instruction is to follow it */
};

struct pruner {
	struct arena *arena; /* for what one round needs */
	struct pruning *pruning;
	struct bpf_insn *program;
	struct facts **facts; /* NULL for an instruction that is never reached */
	struct fate *fates;
	const uint8_t *spill_words; /* as spills_find() gives them */
	u64_vector waiting;
};

static bool is_arithmetic(struct bpf_insn insn)
{
	return BPF_CLASS(insn.code) == BPF_ALU || BPF_CLASS(insn.code) == BPF_ALU64;
}

static bool is_jump(struct bpf_insn insn)
{
	return (BPF_CLASS(insn.code) == BPF_JMP || BPF_CLASS(insn.code) == BPF_JMP32) &&
	       insn.code != CALL && insn.code != EXIT;
}

static bool is_signed(struct bpf_insn jump)
{
	const unsigned operation = BPF_OP(jump.code);

	return operation == BPF_JSGT || operation == BPF_JSGE || operation == BPF_JSLT ||
	       operation == BPF_JSLE;
}

static bool is_store(struct bpf_insn insn)
{
	return BPF_CLASS(insn.code) == BPF_ST || BPF_CLASS(insn.code) == BPF_STX;
}

static bool goes_on(struct bpf_insn insn)
{
	return insn.code != EXIT && insn.code != GOTO;
}

static size_t width_of(struct bpf_insn insn)
{
	return insn.code == WIDE_LOAD ? 2 : 1;
}

static size_t target_of(struct bpf_insn insn, size_t at)
{
	return at + 1 + (size_t)(is_jump(insn) ? insn.off : insn.imm);
}

static unsigned written_by(struct bpf_insn insn)
{
	if (insn.code == CALL)
		return SPOILED_BY_CALL;
	if (BPF_CLASS(insn.code) == BPF_STX && BPF_MODE(insn.code) == BPF_ATOMIC)
		return insn.imm == BPF_CMPXCHG ? 1 : insn.imm & BPF_FETCH ? 1U << insn.src_reg : 0;
	return is_arithmetic(insn) || BPF_CLASS(insn.code) <= BPF_LDX ? 1U << insn.dst_reg : 0;
}

static bool takes_no_arguments(struct bpf_insn call)
{
	return !call.src_reg &&
	       (call.imm == BPF_FUNC_ktime_get_ns || call.imm == BPF_FUNC_get_smp_processor_id ||
		call.imm == BPF_FUNC_get_current_pid_tgid ||
		call.imm == BPF_FUNC_get_current_task || call.imm == BPF_FUNC_get_current_task_btf);
}

static unsigned read_by(struct bpf_insn insn)
{
	unsigned target = 1U << insn.dst_reg, source = 1U << insn.src_reg;

	switch (BPF_CLASS(insn.code)) {
	case BPF_LD:
		return 0;
	case BPF_LDX:
		return source;
	case BPF_ST:
		return target;
	case BPF_STX:
		return target | source | (insn.imm == BPF_CMPXCHG);
	}
	if (insn.code == CALL)
		return takes_no_arguments(insn) ? 0 : ARGUMENTS;
	if (!goes_on(insn))
		return insn.code == EXIT;
	if (is_arithmetic(insn) && BPF_OP(insn.code) == BPF_MOV)
		target = 0;
	return target | (BPF_SRC(insn.code) == BPF_X ? source : 0);
}

static struct value operand_of(struct bpf_insn insn, const struct registers *registers)
{
	return BPF_SRC(insn.code) == BPF_X ? registers->values[insn.src_reg]
					   : (struct value){IS_NUMBER, (uint64_t)(int64_t)insn.imm};
}

static struct value stored_by(struct bpf_insn insn, const struct registers *registers)
{
	return BPF_CLASS(insn.code) == BPF_STX
		       ? registers->values[insn.src_reg]
		       : (struct value){IS_NUMBER, (uint64_t)(int64_t)insn.imm};
}

static struct value load_constant(const struct pruning *pruning, struct bpf_insn insn,
				  struct value base)
{
	static const uint8_t sizes[] = {[BPF_B] = 1, [BPF_H] = 2, [BPF_W] = 4, [BPF_DW] = 8};
	uint64_t offset = base.number + (uint64_t)(int64_t)insn.off, number = 0;
	size_t size = sizes[BPF_SIZE(insn.code)];

	if (base.knowledge != IS_OFFSET || BPF_MODE(insn.code) != BPF_MEM ||
	    offset > pruning->constants_size || size > pruning->constants_size - offset)
		return (struct value){0};
	memcpy(&number, (const char *)pruning->constants + offset, size);
	return (struct value){IS_NUMBER, number};
}

/* The operations that settings and cookies go through. */
static struct value calculate(struct bpf_insn insn, uint64_t left, uint64_t right)
{
	const uint64_t mask = BPF_CLASS(insn.code) == BPF_ALU64 ? UINT64_MAX : UINT32_MAX;
	const uint64_t distance = right & (mask == UINT64_MAX ? 63 : 31);

	switch (BPF_OP(insn.code)) {
	case BPF_ADD:
		return (struct value){IS_NUMBER, (left + right) & mask};
	case BPF_SUB:
		return (struct value){IS_NUMBER, (left - right) & mask};
	case BPF_MUL:
		return (struct value){IS_NUMBER, left * right & mask};
	case BPF_AND:
		return (struct value){IS_NUMBER, left & right & mask};
	case BPF_OR:
		return (struct value){IS_NUMBER, (left | right) & mask};
	case BPF_XOR:
		return (struct value){IS_NUMBER, (left ^ right) & mask};
	case BPF_LSH:
		return (struct value){IS_NUMBER, left << distance & mask};
	case BPF_RSH:
		return (struct value){IS_NUMBER, (left & mask) >> distance};
	default:
		return (struct value){IS_ANYTHING, 0};
	}
}

/* What an instruction leaves in the registers that it writes. */
static struct value result_of(const struct pruner *pruner, size_t at)
{
	const struct registers *registers = &pruner->facts[at]->before;
	const struct bpf_insn insn = pruner->program[at];

	if (insn.code == WIDE_LOAD && insn.src_reg == BPF_PSEUDO_MAP_VALUE &&
	    insn.imm == pruner->pruning->constant_map)
		return (struct value){IS_OFFSET, (uint32_t)pruner->program[at + 1].imm};
	if (insn.code == WIDE_LOAD && !insn.src_reg)
		return (struct value){IS_NUMBER,
				      (uint32_t)insn.imm | (uint64_t)pruner->program[at + 1].imm
								   << 32};
	if (BPF_CLASS(insn.code) == BPF_LDX && insn.src_reg == BPF_REG_10)
		return spills_load(registers->spills, pruner->spill_words[at], insn);
	if (BPF_CLASS(insn.code) == BPF_LDX)
		return load_constant(pruner->pruning, insn, registers->values[insn.src_reg]);
	if (!is_arithmetic(insn) || insn.off)
		return (struct value){0};

	struct value left = registers->values[insn.dst_reg], right = operand_of(insn, registers);
	bool is_wide = BPF_CLASS(insn.code) == BPF_ALU64;

	if (BPF_OP(insn.code) == BPF_MOV && is_wide)
		return right;
	if (BPF_OP(insn.code) == BPF_MOV && right.knowledge == IS_NUMBER)
		return (struct value){IS_NUMBER, (uint32_t)right.number};
	if (BPF_OP(insn.code) == BPF_ADD && is_wide && left.knowledge == IS_OFFSET &&
	    right.knowledge == IS_NUMBER)
		return (struct value){IS_OFFSET, left.number + right.number};
	if (left.knowledge == IS_NUMBER && right.knowledge == IS_NUMBER)
		return calculate(insn, left.number, right.number);
	return (struct value){0};
}

/* Whether it is a jump that always goes the same way, and which. Signed ones are left alone. */
static bool is_decided(struct bpf_insn insn, const struct registers *registers, bool *is_taken)
{
	if (!is_jump(insn) || insn.code == GOTO)
		return false;

	const struct value first = registers->values[insn.dst_reg];
	const struct value second = operand_of(insn, registers);
	const uint64_t mask = BPF_CLASS(insn.code) == BPF_JMP32 ? UINT32_MAX : UINT64_MAX;
	const uint64_t left = first.number & mask, right = second.number & mask;

	switch (BPF_OP(insn.code)) {
	case BPF_JEQ:
	case BPF_JNE:
		*is_taken = (left == right) == (BPF_OP(insn.code) == BPF_JEQ);
		break;
	case BPF_JLT:
	case BPF_JGE:
		*is_taken = (left < right) == (BPF_OP(insn.code) == BPF_JLT);
		break;
	case BPF_JGT:
	case BPF_JLE:
		*is_taken = (left > right) == (BPF_OP(insn.code) == BPF_JGT);
		break;
	default:
		return false;
	}
	return first.knowledge == IS_NUMBER && second.knowledge == IS_NUMBER;
}

static void reach(struct pruner *pruner, size_t at, const struct registers *registers)
{
	if (!pruner->facts[at]) {
		pruner->facts[at] = arena_alloc(pruner->arena, 1, sizeof(struct facts));
		pruner->facts[at]->before = *registers;
		vector_push(pruner->arena, &pruner->waiting, at);
		return;
	}

	struct registers *known = &pruner->facts[at]->before;
	bool is_news = false;

	for (size_t i = 0; i < MAX_BPF_REG; i++) {
		struct value *value = &known->values[i];

		if (value->knowledge && (value->knowledge != registers->values[i].knowledge ||
					 value->number != registers->values[i].number)) {
			value->knowledge = IS_ANYTHING;
			is_news = true;
		}
	}

	const struct spills *common = spills_join(pruner->arena, known->spills, registers->spills);

	is_news |= common != known->spills;
	known->spills = common;
	if (is_news)
		vector_push(pruner->arena, &pruner->waiting, at);
}

/* An argument is constant in a function if every call gives the same. A callback's never is. */
static void enter_function(struct pruner *pruner, size_t at)
{
	const struct bpf_insn insn = pruner->program[at];
	struct registers arguments = {0};

	for (size_t i = BPF_REG_1; insn.code == CALL && i <= BPF_REG_5; i++) {
		if (pruner->facts[at]->before.values[i].knowledge == IS_NUMBER)
			arguments.values[i] = pruner->facts[at]->before.values[i];
	}
	reach(pruner, target_of(insn, at), &arguments);
}

static void follow(struct pruner *pruner)
{
	static const struct registers unknown;

	reach(pruner, 0, &unknown);
	while (pruner->waiting.count) {
		const size_t at = pruner->waiting.items[--pruner->waiting.count];
		const struct bpf_insn insn = pruner->program[at];
		const struct value result = result_of(pruner, at);
		struct registers after = pruner->facts[at]->before;
		bool is_taken = false, is_sure = is_decided(insn, &after, &is_taken);

		for (unsigned written = written_by(insn); written; written &= written - 1)
			after.values[__builtin_ctz(written)] = result;
		if (is_store(insn))
			after.spills =
				spills_store(pruner->arena, after.spills, pruner->spill_words[at],
					     insn, stored_by(insn, &after));
		if (insn_names_function(insn))
			enter_function(pruner, at);
		if (is_jump(insn) && (!is_sure || is_taken))
			reach(pruner, target_of(insn, at), &after);
		if (goes_on(insn) && (!is_sure || !is_taken))
			reach(pruner, at + width_of(insn), &after);
	}
}

/* Moves a constant operand from its register into the instruction, where the verifier takes it. */
static void inline_operand(struct bpf_insn *insn, const struct registers *registers)
{
	if ((!is_arithmetic(*insn) && !is_jump(*insn)) || BPF_SRC(insn->code) != BPF_X)
		return;

	const struct value operand = registers->values[insn->src_reg];
	const unsigned operation = BPF_OP(insn->code);

	if (operand.knowledge != IS_NUMBER || (int64_t)operand.number != (int32_t)operand.number)
		return;
	if (is_arithmetic(*insn)) {
		bool shifts = operation == BPF_LSH || operation == BPF_RSH || operation == BPF_ARSH;
		bool divides = operation == BPF_DIV || operation == BPF_MOD;

		if (operation == BPF_END || insn->off || (shifts && operand.number >= 32) ||
		    (divides && (int64_t)operand.number <= 0))
			return;
	}
	insn->code &= (uint8_t)~BPF_X;
	insn->src_reg = 0;
	insn->imm = (int32_t)operand.number;
}

/* Puts numbers in place of loads, and plain jumps in place of those that are decided. */
static void fold(struct pruner *pruner, size_t at)
{
	struct bpf_insn *insn = &pruner->program[at];
	const struct value result = result_of(pruner, at);
	bool is_taken;

	if (is_decided(*insn, &pruner->facts[at]->before, &is_taken))
		*insn = (struct bpf_insn){.code = GOTO, .off = (int16_t)(is_taken ? insn->off : 0)};
	else if (result.knowledge == IS_NUMBER && result.number <= UINT32_MAX &&
		 insn->code != WIDE_LOAD)
		*insn = (struct bpf_insn){.code = BPF_ALU | BPF_MOV | BPF_K,
					  .dst_reg = insn->dst_reg,
					  .imm = (int32_t)result.number};
	else
		inline_operand(insn, &pruner->facts[at]->before);
}

static bool only_gives_result(const struct pruner *pruner, size_t at)
{
	const struct bpf_insn insn = pruner->program[at];

	if (is_store(insn))
		return pruner->spill_words[at] != NO_SPILL;
	if (BPF_CLASS(insn.code) == BPF_LDX)
		return insn.src_reg == BPF_REG_10 || result_of(pruner, at).knowledge;
	return is_arithmetic(insn) || (insn.code == WIDE_LOAD && !insn_names_function(insn));
}

static bool changes_nothing(struct bpf_insn insn)
{
	const unsigned operation = BPF_OP(insn.code);

	if (is_jump(insn))
		return !insn.off && !is_signed(insn);
	if (BPF_CLASS(insn.code) != BPF_ALU64 || insn.off)
		return false;
	if (BPF_SRC(insn.code) == BPF_X)
		return operation == BPF_MOV && insn.src_reg == insn.dst_reg;
	return (operation == BPF_ADD && insn.imm == 0) || (operation == BPF_MUL && insn.imm == 1);
}

/* One round, from the end. Gives whether it learned anything. */
static bool find_needs(struct pruner *pruner)
{
	static const struct facts nothing;
	bool has_learned = false;

	for (size_t at = pruner->pruning->length; at--;) {
		struct facts *facts = pruner->facts[at];
		struct fate *fate = &pruner->fates[at];

		if (!facts)
			continue;

		const struct bpf_insn insn = pruner->program[at];
		const struct facts *next =
			goes_on(insn) ? pruner->facts[at + width_of(insn)] : &nothing;
		const struct facts *target =
			is_jump(insn) ? pruner->facts[target_of(insn, at)] : &nothing;
		const uint64_t spill =
			pruner->spill_words[at] == NO_SPILL ? 0 : 1ULL << pruner->spill_words[at];
		unsigned needed = next->needed | target->needed;
		uint64_t spills = next->needed_spills | target->needed_spills;

		fate->is_kept = !changes_nothing(insn) &&
				(needed & written_by(insn) || (is_store(insn) && spills & spill) ||
				 !only_gives_result(pruner, at));
		if (fate->is_kept)
			needed = (needed & ~written_by(insn)) | read_by(insn);
		if (fate->is_kept && !is_store(insn))
			spills |= spill;
		else if (is_store(insn) && BPF_SIZE(insn.code) == BPF_DW)
			spills &= ~spill;
		has_learned |= needed != facts->needed || spills != facts->needed_spills;
		facts->needed = (uint16_t)needed;
		facts->needed_spills = spills;
	}
	return has_learned;
}

/*
 * Leads a jump past the plain jumps that it lands on. Those that nothing else reaches are removed
 * by the next round.
 */
static void thread_jumps(struct pruner *pruner)
{
	const size_t most_hops = 8;

	for (size_t at = 0; at < pruner->pruning->length; at++) {
		struct bpf_insn *insn = &pruner->program[at];

		for (size_t hop = 0; pruner->fates[at].is_kept && is_jump(*insn) && hop < most_hops;
		     hop++) {
			size_t landing = target_of(*insn, at);

			while (!pruner->fates[landing].is_kept)
				landing += width_of(pruner->program[landing]);
			if (pruner->program[landing].code != GOTO)
				break;

			ptrdiff_t distance =
				(ptrdiff_t)(target_of(pruner->program[landing], landing) - at - 1);

			if (distance != (int16_t)distance)
				break;
			insn->off = (int16_t)distance;
		}
	}
}

static void drop_idle_jumps(struct pruner *pruner)
{
	size_t next_kept = pruner->pruning->length;

	for (size_t at = next_kept; at--;) {
		const struct bpf_insn insn = pruner->program[at];

		if (insn.code == GOTO && insn.off >= 0 && target_of(insn, at) <= next_kept)
			pruner->fates[at].is_kept = false;
		if (pruner->fates[at].is_kept)
			next_kept = at;
	}
}

static void close_holes(struct arena *arena, struct pruner *pruner)
{
	struct pruning *pruning = pruner->pruning;
	uint32_t *index = arena_alloc(arena, pruning->length + 1, sizeof(*index));

	for (size_t at = 0; at < pruning->length; at++) {
		if (pruner->fates[at].is_kept && pruner->program[at].code == WIDE_LOAD)
			pruner->fates[at + 1].is_kept = true;
		index[at + 1] = index[at] + pruner->fates[at].is_kept + pruner->fates[at].gets_goto;
	}

	struct bpf_insn *program = arena_alloc(arena, index[pruning->length], sizeof(*program));

	for (size_t at = 0; at < pruning->length; at++) {
		struct bpf_insn insn = pruner->program[at];

		if (!pruner->fates[at].is_kept)
			continue;
		if (is_jump(insn))
			insn.off = (int16_t)(index[target_of(insn, at)] - index[at] - 1);
		else if (insn_names_function(insn))
			insn.imm = (int32_t)(index[target_of(insn, at)] - index[at] - 1);
		program[index[at]] = insn;
		if (pruner->fates[at].gets_goto)
			program[index[at] + 1] = (struct bpf_insn){.code = GOTO};
	}
	pruning->program = program;
	pruning->new_index = index;
	pruning->length = index[pruning->length];
}

/*
 * An older verifier takes a loop only if the step that closes it is a jump, and which step that is
 * depends on where the loop is entered. So inside a loop, code reaches each label by a jump. The
 * verifier removes such a jump once it has checked the program. Gives where each instruction went.
 */
static uint32_t *close_loops_by_jumps(struct arena *arena, struct pruning *pruning)
{
	const struct bpf_insn *program = pruning->program;
	struct pruner pruner = {.arena = arena, .pruning = pruning, .program = pruning->program};
	bool *is_label = arena_alloc(arena, pruning->length + 1, sizeof(*is_label));

	pruner.fates = arena_alloc(arena, pruning->length, sizeof(*pruner.fates));
	for (size_t at = 0; at < pruning->length; at++) {
		pruner.fates[at].is_kept = true;
		if (is_jump(program[at]))
			is_label[target_of(program[at], at)] = true;
	}
	for (size_t end = 0; end < pruning->length; end++) {
		if (!is_jump(program[end]))
			continue;
		for (size_t at = target_of(program[end], end); at < end; at++)
			pruner.fates[at].gets_goto =
				is_label[at + 1] && !is_jump(program[at]) && goes_on(program[at]);
	}
	close_holes(arena, &pruner);
	return pruning->new_index;
}

/* Gives where each instruction went. */
static uint32_t *run_round(struct arena *arena, struct pruning *pruning, bool threads_jumps)
{
	CLEANUP_ARENA struct arena scratch = {0};
	struct pruner pruner = {.arena = &scratch, .pruning = pruning, .program = pruning->program};

	pruner.facts = arena_alloc(&scratch, pruning->length, sizeof(struct facts *));
	pruner.fates = arena_alloc(&scratch, pruning->length, sizeof(*pruner.fates));
	pruner.spill_words = spills_find(&scratch, pruning->program, pruning->length);
	follow(&pruner);
	for (size_t at = 0; at < pruning->length; at++) {
		if (pruner.facts[at])
			fold(&pruner, at);
	}
	while (find_needs(&pruner))
		continue;
	if (threads_jumps)
		thread_jumps(&pruner);
	drop_idle_jumps(&pruner);
	close_holes(arena, &pruner);
	return pruning->new_index;
}

void prune(struct arena *arena, struct pruning *pruning)
{
	const size_t length = pruning->length;
	uint32_t *first = run_round(arena, pruning, true);
	const uint32_t *second = run_round(arena, pruning, false);
	const uint32_t *third = close_loops_by_jumps(arena, pruning);

	spills_pack(arena, pruning->program, pruning->length);
	for (size_t at = 0; at <= length; at++)
		first[at] = third[second[first[at]]];
	pruning->new_index = first;
}

void *prune_records(struct arena *arena, const struct pruning *pruning, const void *records,
		    size_t record_size, uint32_t *count)
{
	char *kept = arena_alloc(arena, *count, record_size);
	uint32_t length = 0, previous = UINT32_MAX, index;

	for (size_t i = 0; i < *count; i++) {
		const char *record = (const char *)records + i * record_size;

		memcpy(&index, record, sizeof(index));
		index = pruning->new_index[index];
		if (index == pruning->length)
			break;
		/* The previous record has lost all of its instructions, so this one replaces it. */
		if (index == previous)
			length--;
		memcpy(kept + length * record_size, record, record_size);
		memcpy(kept + length++ * record_size, &index, sizeof(index));
		previous = index;
	}
	*count = length;
	return kept;
}
