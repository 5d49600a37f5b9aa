/*
 * Follows the thread pointer, and what is added to it, through a function. gcc reaches several
 * variables from the address of the first, so an address alone is no use of what lies there.
 */
#include "arch/aarch64/encoding.h"

#define READS_THREAD_POINTER 0xd53bd040U /* mrs, less its register */

/* The sum of `number`, of what `slot` leads to, and perhaps of the thread pointer. */
struct sum {
	uint64_t number, slot;
	size_t made_at; /* the offset of the instruction */
	bool is_known, has_pointer;
};

enum {
	MAX_SPILLS = 8
};

/* A thread's address in the frame. */
struct spill {
	struct sum sum;
	int32_t offset;
	uint8_t base;
};

struct path {
	size_t offset;
	struct sum registers[32];
	struct spill spills[MAX_SPILLS];
};

struct tracing {
	struct arena scratch, *arena;
	const uint8_t *code;
	uint64_t address;
	size_t size;
	VECTOR(struct path) paths;
	bool *is_seen, *is_built_on; /* for each instruction; the second is about its result */
	thread_use_vector handed_on, *found;
	struct path at_switch;
};

static bool is_thread_address(struct sum sum)
{
	return sum.is_known && sum.has_pointer && (sum.number || sum.slot);
}

static struct sum build_on(struct tracing *tracing, struct sum sum)
{
	if (sum.is_known)
		tracing->is_built_on[sum.made_at / A64_SIZE] = true;
	return sum;
}

/* An index that is not known leaves an address in its array. */
static struct sum add(struct tracing *tracing, struct sum a, struct sum b)
{
	build_on(tracing, a);
	build_on(tracing, b);
	if (!a.is_known || !b.is_known)
		return is_thread_address(a) ? a : is_thread_address(b) ? b : (struct sum){0};
	return (struct sum){.number = a.number + b.number,
			    .slot = a.slot | b.slot,
			    .is_known = !(a.slot && b.slot) && !(a.has_pointer && b.has_pointer),
			    .has_pointer = a.has_pointer || b.has_pointer};
}

static struct sum number(uint64_t value)
{
	return (struct sum){.number = value, .is_known = true};
}

static bool is_number(struct sum sum)
{
	return sum.is_known && !sum.has_pointer && !sum.slot;
}

static void hand_on(struct tracing *tracing, const struct sum *sums, size_t count)
{
	for (const struct sum *sum = sums; sum < sums + count; sum++) {
		if (is_thread_address(*sum))
			vector_push(&tracing->scratch, &tracing->handed_on,
				    (struct thread_use){sum->made_at, sum->slot, sum->number});
	}
}

static bool is_in_frame(const struct a64_access *access)
{
	return (access->base == A64_SP || access->base == A64_FP) && !access->change;
}

static struct spill *spill_at(struct path *path, const struct a64_access *access, size_t index)
{
	for (struct spill *spill = path->spills; spill < path->spills + MAX_SPILLS; spill++) {
		if (spill->sum.is_known && spill->base == access->base &&
		    spill->offset == access->offset + (int32_t)index * access->size)
			return spill;
	}
	return NULL;
}

static void spill(struct tracing *tracing, struct path *path, const struct a64_access *access,
		  size_t index)
{
	const struct sum sum = path->registers[access->registers[index]];
	struct spill *place = spill_at(path, access, index);

	if (place)
		place->sum.is_known = false;
	if (access->is_vector || access->size != WORD_SIZE || !sum.is_known || is_number(sum))
		return;
	for (place = path->spills; place < path->spills + MAX_SPILLS; place++) {
		if (!place->sum.is_known) {
			*place = (struct spill){sum, access->offset + (int32_t)index * WORD_SIZE,
						access->base};
			return;
		}
	}
	build_on(tracing, sum);
}

static void reload(struct path *path, uint32_t word)
{
	struct a64_access access;

	if (!a64_find_access(word, &access) || !is_in_frame(&access) || access.is_vector ||
	    access.loaded_size != WORD_SIZE || access.size != WORD_SIZE)
		return;
	for (size_t i = 0; i < access.count; i++) {
		const struct spill *spill = spill_at(path, &access, i);

		if (spill && access.registers[i] != A64_ZERO)
			path->registers[access.registers[i]] = spill->sum;
	}
}

/* Gives what a load from the GOT would. */
static struct sum run_access(struct tracing *tracing, struct path *path, uint32_t word)
{
	const struct sum *registers = path->registers;
	struct a64_access access;
	const bool is_plain = a64_find_access(word, &access);
	const bool is_plain_sum = a64_is_access_at_sum(word) && a64_field(word, 12, 4) == 6;
	const struct sum place =
		add(tracing, registers[a64_rn(word)],
		    is_plain_sum                 ? registers[a64_rm(word)]
		    : a64_is_access_at_sum(word) ? (struct sum){0}
						 : number((uint64_t)access.offset));

	/* One instruction may serve several variables that lie side by side. */
	for (uint32_t at = 0;
	     is_thread_address(place) && at < (is_plain ? access.size * access.count : 1U);
	     at += SMALLER(access.size, sizeof(int)))
		vector_push(tracing->arena, tracing->found,
			    (struct thread_use){tracing->address + path->offset, place.slot,
						place.number + at});
	for (size_t i = 0; is_plain && !access.loaded_size && i < access.count; i++) {
		if (is_in_frame(&access))
			spill(tracing, path, &access, i);
		else if (!access.is_vector)
			hand_on(tracing, &registers[access.registers[i]], 1);
	}
	return (struct sum){.slot = place.number,
			    .is_known = is_plain && is_number(place) && access.count == 1 &&
					!access.is_vector && access.loaded_size == WORD_SIZE};
}

/* What the instruction puts in its first operand. */
static struct sum result_of(struct tracing *tracing, struct path *path, uint32_t word)
{
	const struct sum first = path->registers[a64_rn(word)];
	const struct sum second = path->registers[a64_rm(word)];
	const struct sum own = path->registers[a64_rd(word)];
	const enum a64_class class = a64_classify(word);

	if ((word & ~31U) == READS_THREAD_POINTER)
		return (struct sum){.is_known = true, .has_pointer = true};
	if (class == A64_MEMORY || class == A64_EXCLUSIVE)
		return run_access(tracing, path, word);
	if (class == A64_PAGE || class == A64_ADDRESS)
		return number(a64_target(word, tracing->address + path->offset));
	if (class == A64_MOVE_WIDE && a64_field(word, 29, 2) != 3)
		return number(a64_wide_number(word));
	if (class == A64_MOVE_WIDE && is_number(own)) /* movk */
		return number((own.number & ~(UINT64_C(0xffff) << 16 * a64_field(word, 21, 2))) |
			      a64_wide_number(word));
	if (a64_width(word) != WORD_SIZE)
		return (struct sum){0};
	if (a64_is_move(word))
		return build_on(tracing, second);
	if (class == A64_ADD_NUMBER)
		return add(tracing, first, number((uint64_t)a64_addend(word)));
	if ((class == A64_ADD_SHIFTED || class == A64_ADD_EXTENDED) && !a64_field(word, 30, 1))
		return add(tracing, first,
			   class == A64_ADD_SHIFTED && !a64_field(word, 10, 6) ? second
									       : (struct sum){0});
	return (struct sum){0};
}

/* A descriptor's function changes no other register. __tls_get_addr is given a slot too. */
static void run(struct tracing *tracing, struct path *path, uint32_t word)
{
	struct sum *registers = path->registers;
	const enum a64_class class = a64_classify(word);
	const bool is_call = class == A64_CALL || class == A64_CALL_REGISTER;
	const uint8_t target = is_call ? 0 : a64_rd(word);
	const bool is_descriptor = class == A64_CALL_REGISTER && is_number(registers[0]) &&
				   registers[a64_rn(word)].is_known &&
				   registers[a64_rn(word)].slot == registers[0].number;
	const uint32_t written = is_descriptor ? 1 | 1U << A64_LR : a64_written(word);
	struct sum result = {.slot = registers[0].number,
			     .is_known = is_number(registers[0]) && registers[0].number,
			     .has_pointer = !is_descriptor};

	if (!is_call)
		result = result_of(tracing, path, word);
	else if (!is_descriptor)
		hand_on(tracing, registers, A64_ARGUMENT_REGISTERS);
	for (uint32_t left = written; left; left &= left - 1)
		registers[__builtin_ctz(left)] = (struct sum){0};
	result.made_at = path->offset;
	if (target != A64_SP && written >> target & 1)
		registers[target] = result;
	reload(path, word);
}

static void follow(struct tracing *tracing, struct path path)
{
	for (; path.offset < tracing->size && !tracing->is_seen[path.offset / A64_SIZE];
	     path.offset += A64_SIZE) {
		const uint32_t word =
			a64_word(tracing->code + path.offset, tracing->size - path.offset);
		const enum a64_class class = a64_classify(word);
		const size_t target = a64_target(word, path.offset);

		tracing->is_seen[path.offset / A64_SIZE] = true;
		run(tracing, &path, word);
		if (class == A64_JUMP || class == A64_JUMP_IF || class == A64_JUMP_IF_ZERO ||
		    class == A64_JUMP_IF_BIT)
			vector_push(&tracing->scratch, &tracing->paths, path)->offset = target;
		if (class == A64_RETURN || (class == A64_JUMP && target >= tracing->size))
			hand_on(tracing, path.registers,
				class == A64_RETURN ? 1 : A64_ARGUMENT_REGISTERS);
		if (class == A64_JUMP_REGISTER)
			tracing->at_switch = path;
		if (class == A64_JUMP || class == A64_JUMP_REGISTER || class == A64_RETURN ||
		    class == A64_TRAP)
			return;
	}
}

void a64_list_thread_uses(const uint8_t *code, size_t size, uint64_t address, struct arena *arena,
			  thread_use_vector *found)
{
	struct tracing tracing = {
		.arena = arena, .code = code, .address = address, .size = size, .found = found};

	tracing.is_seen = arena_alloc(&tracing.scratch, size / A64_SIZE + 1, sizeof(bool));
	tracing.is_built_on = arena_alloc(&tracing.scratch, size / A64_SIZE + 1, sizeof(bool));
	/* What nothing else leads to is a case of a switch. */
	for (size_t offset = 0; offset < size; offset += A64_SIZE) {
		if (tracing.is_seen[offset / A64_SIZE])
			continue;
		vector_push(&tracing.scratch, &tracing.paths, tracing.at_switch)->offset = offset;
		while (tracing.paths.count)
			follow(&tracing, tracing.paths.items[--tracing.paths.count]);
	}
	vector_for_each(use, &tracing.handed_on) {
		if (!tracing.is_built_on[use->address / A64_SIZE])
			vector_push(arena, found, *use)->address += address;
	}
	arena_deinit(&tracing.scratch);
}
