/* Follows the stack pointer, the frame pointer and the saved registers from a function's entry. */
#include "arch/aarch64/encoding.h"

struct path {
	size_t offset;
	struct code_frame frame;
};

struct tracing {
	struct arena arena;
	const uint8_t *code;
	size_t size, wanted;
	/* A call may never return, so the paths that go on past one are taken last. */
	VECTOR(struct path) paths, after_calls;
	int64_t *stack_at; /* for each instruction */
	bool *is_seen;
	struct path found, at_switch;
	bool has_found, has_switch, has_failed;
};

static int64_t distance_from(const struct code_frame *frame, uint8_t base, int64_t offset)
{
	const int64_t distance = base == A64_SP   ? frame->from_stack
				 : base == A64_FP ? frame->from_frame
						  : NO_DISTANCE;

	return distance == NO_DISTANCE ? distance : distance - offset;
}

static bool is_kept(uint8_t number)
{
	return number == A64_LR || (number != A64_ZERO && arch->registers->preserved >> number & 1);
}

/* Gives a bit for each register that it restores. */
static uint32_t run_access(struct code_frame *frame, const struct a64_access *access)
{
	uint32_t restored = 0;

	for (size_t i = 0; i < access->count && !access->is_vector && access->size == WORD_SIZE;
	     i++) {
		const uint8_t number = access->registers[i];
		const int64_t distance =
			distance_from(frame, access->base, access->offset + (int64_t)i * WORD_SIZE);

		if (distance == NO_DISTANCE || !is_kept(number))
			continue;
		if (!access->loaded_size && !frame->saved[number])
			frame->saved[number] = (int32_t)distance;
		if (access->loaded_size && frame->saved[number] == distance) {
			frame->saved[number] = 0;
			restored |= 1U << number;
		}
	}
	return restored;
}

static void run(struct code_frame *frame, uint32_t word)
{
	const enum a64_class class = a64_classify(word);
	const bool is_call = class == A64_CALL || class == A64_CALL_REGISTER;
	uint32_t written = is_call ? 1U << A64_LR : class == A64_HINT ? 0 : a64_written(word);
	int64_t result = NO_DISTANCE;
	struct a64_access access;

	if (class == A64_SYSTEM_CALL)
		return;
	if (class == A64_ADD_NUMBER)
		result = distance_from(frame, a64_rn(word), a64_addend(word));
	if (a64_find_access(word, &access)) {
		/* Its record shows where the stack pointer is, which an outlined part may have set.
		 */
		if (access.base == A64_SP && access.loaded_size && !access.is_vector &&
		    access.count == 2 && access.registers[0] == A64_FP &&
		    access.registers[1] == A64_LR && frame->saved[A64_FP])
			frame->from_stack = (int64_t)frame->saved[A64_FP] + access.offset;
		written &= ~(run_access(frame, &access) & 1U << A64_LR);
		if (access.base == A64_SP)
			result = distance_from(frame, A64_SP, access.change);
	}
	if (written >> A64_SP & 1)
		frame->from_stack = result;
	if (written >> A64_FP & 1)
		frame->from_frame = class == A64_ADD_NUMBER ? result : NO_DISTANCE;
	frame->has_lost_link |= written >> A64_LR & 1 && !frame->saved[A64_LR];
}

static void follow(struct tracing *tracing, struct path path)
{
	for (; path.offset < tracing->size && !tracing->is_seen[path.offset / A64_SIZE];
	     path.offset += A64_SIZE) {
		const size_t at = path.offset;
		const uint32_t word = a64_word(tracing->code + at, tracing->size - at);
		const enum a64_class class = a64_classify(word);
		struct path other;

		tracing->is_seen[at / A64_SIZE] = true;
		tracing->stack_at[at / A64_SIZE] = path.frame.from_stack;
		if (at == tracing->wanted) {
			tracing->found = path;
			tracing->has_found = true;
		}
		run(&path.frame, word);
		other = path;
		switch (class) {
		case A64_JUMP:
		case A64_JUMP_IF:
		case A64_JUMP_IF_ZERO:
		case A64_JUMP_IF_BIT:
			other.offset = a64_target(word, at);
			/* A loop that moves the stack pointer does so an unknown number of times.
			 */
			tracing->has_failed |=
				other.offset <= at && tracing->is_seen[other.offset / A64_SIZE] &&
				tracing->stack_at[other.offset / A64_SIZE] != NO_DISTANCE &&
				path.frame.from_stack != NO_DISTANCE &&
				tracing->stack_at[other.offset / A64_SIZE] != path.frame.from_stack;
			vector_push(&tracing->arena, &tracing->paths, other);
			if (class == A64_JUMP)
				return;
			break;
		case A64_CALL:
		case A64_CALL_REGISTER:
			other.offset += A64_SIZE;
			vector_push(&tracing->arena, &tracing->after_calls, other);
			return;
		case A64_JUMP_REGISTER:
			/* With the frame still there it is no tail call, but a computed goto. */
			if (path.frame.from_stack ||
			    a64_follows_table_lookup(tracing->code + at, at)) {
				tracing->has_failed |= tracing->has_switch &&
						       tracing->at_switch.frame.from_stack !=
							       path.frame.from_stack;
				tracing->at_switch = path;
				tracing->has_switch = true;
			}
			return;
		case A64_RETURN:
		case A64_TRAP:
		case A64_UNDEFINED:
		case A64_INVALID:
			return;
		default:
			break;
		}
	}
}

/*
 * An epilogue that LLVM has outlined starts in the frame of the function that jumps to it. That is
 * the frame which its straight run of code gives back. Any other code starts with none.
 */
static struct code_frame frame_at_start(const uint8_t *code, size_t size)
{
	struct path path = {.frame.from_frame = NO_DISTANCE};
	struct code_frame start = path.frame;
	int64_t loaded_from[ARRAY_SIZE(start.saved)] = {0};
	uint32_t loaded = 0;

	for (; path.offset < size; path.offset += A64_SIZE) {
		const uint32_t word = a64_word(code + path.offset, size - path.offset);
		const enum a64_class class = a64_classify(word);
		struct a64_access access;

		if (class == A64_RETURN || class == A64_JUMP || class == A64_JUMP_REGISTER)
			break;
		if (class == A64_CALL || class == A64_CALL_REGISTER)
			return start;
		if (a64_find_access(word, &access) && access.loaded_size && !access.is_vector &&
		    access.base == A64_SP) {
			for (size_t i = 0; i < access.count; i++) {
				loaded |= (uint32_t)is_kept(access.registers[i])
					  << access.registers[i];
				loaded_from[access.registers[i]] =
					distance_from(&path.frame, A64_SP,
						      access.offset + (int64_t)i * WORD_SIZE);
			}
		}
		run(&path.frame, word);
	}
	if (path.frame.from_stack >= 0 || path.frame.from_stack == NO_DISTANCE)
		return start;
	start.from_stack = -path.frame.from_stack;
	for (size_t i = 0; i < ARRAY_SIZE(start.saved); i++)
		start.saved[i] = loaded >> i & 1 ? (int32_t)(start.from_stack + loaded_from[i]) : 0;
	return start;
}

bool a64_frame_at(const uint8_t *code, size_t size, size_t offset, struct code_frame *out)
{
	struct tracing tracing = {.code = code, .size = size, .wanted = offset};
	const size_t count = size / A64_SIZE + 1;
	size_t unreached = 0;

	tracing.is_seen = arena_alloc(&tracing.arena, count, sizeof(*tracing.is_seen));
	tracing.stack_at = arena_alloc(&tracing.arena, count, sizeof(*tracing.stack_at));
	follow(&tracing, (struct path){.frame = frame_at_start(code, size)});
	for (;;) {
		if (tracing.paths.count) {
			follow(&tracing, tracing.paths.items[--tracing.paths.count]);
		} else if (tracing.after_calls.count) {
			follow(&tracing, tracing.after_calls.items[--tracing.after_calls.count]);
		} else if (tracing.has_switch && !tracing.has_found && unreached < size) {
			/* What nothing else leads to is a case of the switch. */
			struct path in_case = tracing.at_switch;

			in_case.offset = unreached;
			unreached += A64_SIZE;
			follow(&tracing, in_case);
		} else {
			break;
		}
	}
	arena_deinit(&tracing.arena);
	*out = tracing.found.frame;
	return tracing.has_found && !tracing.has_failed && !out->has_lost_link &&
	       (out->from_stack != NO_DISTANCE || out->from_frame != NO_DISTANCE);
}
