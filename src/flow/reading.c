#include "flow/reading.h"

#include "arch/architecture.h"

enum {
	LOCK_PREFIX = 0xf0
};

static size_t size_of(const struct reading *reading)
{
	return reading->extent.end - reading->extent.start;
}

bool reading_fail(struct reading *reading, const char *problem, uint64_t address)
{
	reading->problem = problem;
	reading->problem_address = address;
	return false;
}

/* NULL if the instruction is unknown. The result holds until the next call. */
static const struct decoded_instruction *decode_at(struct reading *reading, size_t offset)
{
	decoded_instruction_vector *decoded = &reading->decoded;
	uint64_t start = reading->extent.start;

	if (!reading->number_at) {
		reading->number_at =
			arena_alloc(reading->arena, size_of(reading), sizeof(uint32_t));
		reading->starts_reached = arena_alloc(reading->arena, size_of(reading), 1);
	}
	if (!reading->number_at[offset]) {
		size_t first = decoded->count;

		arch->code->decode(reading->code + offset, size_of(reading) - offset,
				   start + offset, reading->arena, decoded);
		for (size_t i = first; i < decoded->count; i++) {
			struct decoded_instruction *next = &decoded->items[i];

			reading->number_at[next->address - start] = (uint32_t)i + 1;
			/* This code is linked, so a jump by a distance of 0 is just that. */
			if ((next->flow == FLOW_JUMP || next->flow == FLOW_BRANCH) &&
			    !next->is_indirect && !next->target)
				next->target = next->address +
					       (arch->code->counts_from_end ? next->size : 0);
		}
	}
	return reading->number_at[offset] ? &decoded->items[reading->number_at[offset] - 1] : NULL;
}

/* Follows one straight run. A call just before the end is to a function that never returns. */
static bool follow_run(struct reading *reading, uint64_t address, u64_vector *pending)
{
	const struct extent *extent = &reading->extent;
	bool follows_call = false;

	while (address < extent->end) {
		const struct decoded_instruction *next =
			decode_at(reading, address - extent->start);

		if (!next)
			return reading_fail(reading, "there is an unknown instruction", address);
		if (reading->starts_reached[address - extent->start])
			return true;
		reading->starts_reached[address - extent->start] = true;
		vector_push(reading->arena, &reading->reached, *next);
		if (next->is_call && next->reference != extent->start &&
		    extent_holds(extent, next->reference))
			return reading_fail(reading, "it calls into its own middle", address);
		if (extent_holds(extent, next->target))
			vector_push(reading->arena, pending, next->target);
		if (next->flow == FLOW_JUMP || next->flow == FLOW_STOP ||
		    (next->is_trap && follows_call))
			return true;
		follows_call = next->is_call || (follows_call && next->flow == FLOW_PADDING);
		address += next->size;
	}
	reading->runs_past_end |= !follows_call;
	return true;
}

bool reading_follow(struct reading *reading, uint64_t address)
{
	u64_vector pending = {0};

	vector_push(reading->arena, &pending, address);
	while (pending.count) {
		if (!follow_run(reading, pending.items[--pending.count], &pending))
			return false;
	}
	return true;
}

bool reading_has_indirect_jump(const struct reading *reading)
{
	vector_for_each(instruction, &reading->reached) {
		if (instruction->is_indirect)
			return true;
	}
	return false;
}

static bool has_relative_table(const struct reading *reading)
{
	vector_for_each(jump, &reading->reached) {
		if (jump->is_indirect &&
		    arch->code->follows_table_lookup(reading_bytes(reading, jump->address),
						     jump->address - reading->extent.start))
			return true;
	}
	return false;
}

/* Whether the entries of a switch's table count from the address. */
static bool is_base_of_table(const struct reading *reading, uint64_t address)
{
	struct jump_table table;

	vector_for_each(jump, &reading->reached) {
		if (jump->is_indirect && arch->code->find_jump_table &&
		    arch->code->find_jump_table(reading_bytes(reading, jump->address),
						jump->address - reading->extent.start,
						jump->address, &table) &&
		    table.base == address && table.address != address)
			return true;
	}
	return false;
}

static bool holds_return_opcode(const struct reading *reading, size_t offset)
{
	for (; offset < size_of(reading) && !reading->starts_reached[offset];
	     offset += arch->code->alignment) {
		if (arch->code->is_return(reading->code + offset, size_of(reading) - offset))
			return true;
	}
	return false;
}

/*
 * Bytes that nothing leads to and that an instruction refers to are data, or a label whose address
 * is taken. Only a computed goto or a switch tells for sure that they are code.
 */
static bool check_references(struct reading *reading, size_t end, bool will_sweep)
{
	vector_for_each(instruction, &reading->reached) {
		uint64_t offset = instruction->reference - reading->extent.start;

		if (offset >= end || reading->starts_reached[offset])
			continue;
		bool is_label = instruction->takes_address && reading_has_indirect_jump(reading) &&
				!has_relative_table(reading);
		bool matters = will_sweep ||
			       (instruction->takes_address && holds_return_opcode(reading, offset));

		if (matters && !is_label && !is_base_of_table(reading, instruction->reference))
			return reading_fail(reading, "there may be data among its code",
					    instruction->reference);
	}
	return true;
}

/* Some linkers pad with zeros. */
static bool is_zero_padding(const struct reading *reading, size_t offset)
{
	static const uint8_t zeros[WORD_SIZE];

	return !memcmp(reading->code + offset, zeros,
		       SMALLER(arch->code->alignment, size_of(reading) - offset));
}

/*
 * A pool follows the loads from it, so going in order finds its first used word before that is
 * decoded. Unused words may come before, but code ends only in a jump or a stop.
 */
static size_t end_of_code(struct reading *reading)
{
	size_t pool = size_of(reading), end = 0;

	for (size_t offset = 0; offset < pool; offset += arch->code->alignment) {
		const struct decoded_instruction *next = decode_at(reading, offset);

		if (!next)
			break;
		if (next->reference > next->address && !next->takes_address && !next->is_call)
			pool = SMALLER(pool, next->reference - reading->extent.start);
		if (next->flow == FLOW_JUMP || next->flow == FLOW_STOP ||
		    reading->starts_reached[offset])
			end = offset + next->size;
	}
	return end;
}

bool reading_add_hidden(struct reading *reading, bool is_forced)
{
	bool sweeps =
		is_forced || reading->extent.has_hidden_edges || reading_has_indirect_jump(reading);
	const bool runs_past_end = reading->runs_past_end;
	const size_t end =
		reading->extent.may_end_in_pool ? end_of_code(reading) : size_of(reading);

	if (!check_references(reading, end, sweeps))
		return false;
	for (size_t offset = 0; sweeps && offset < end;) {
		const struct decoded_instruction *next = decode_at(reading, offset);
		size_t size = next ? next->size : 0;

		if (!reading->starts_reached[offset] && is_zero_padding(reading, offset))
			size = arch->code->alignment;
		else if ((!next || next->flow != FLOW_PADDING) &&
			 !reading_follow(reading, reading->extent.start + offset))
			return false;
		offset += size;
	}
	vector_for_each(instruction, &reading->reached) {
		if (instruction->address - reading->extent.start >= end)
			return reading_fail(reading, "there may be data among its code",
					    reading->extent.start + end);
	}
	/* What lies between the last block and the end may be the next function's preamble. */
	reading->runs_past_end = runs_past_end;
	return true;
}

/* glibc jumps over a lock prefix where a process has one thread. */
bool reading_is_consistent(struct reading *reading)
{
	vector_for_each(instruction, &reading->reached) {
		size_t offset = instruction->address - reading->extent.start;

		for (size_t i = reading->code[offset] == LOCK_PREFIX ? 2 : 1; i < instruction->size;
		     i++) {
			if (reading->starts_reached[offset + i])
				return reading_fail(reading, "a jump leads into the instruction",
						    instruction->address);
		}
	}
	return true;
}
