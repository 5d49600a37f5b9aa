#include "arch/aarch64/encoding.h"

enum {
	LINK_SEARCH = 4096 /* instructions */
};

static void note_flow(uint32_t word, struct decoded_instruction *out)
{
	const enum a64_class class = a64_classify(word);
	const uint64_t target = a64_target(word, out->address);

	switch (class) {
	case A64_JUMP:
	case A64_JUMP_IF:
	case A64_JUMP_IF_ZERO:
	case A64_JUMP_IF_BIT:
		out->flow = class == A64_JUMP ? FLOW_JUMP : FLOW_BRANCH;
		/* A jump that awaits relocation seems to lead to itself. */
		out->target = target == out->address ? 0 : target;
		break;
	case A64_JUMP_REGISTER:
		out->flow = FLOW_JUMP;
		out->is_indirect = true;
		break;
	case A64_RETURN:
		/* Through another register than x30 it is a jump; retaa and retab name none. */
		out->is_return = a64_rn(word) == A64_LR || a64_field(word, 11, 1);
		out->is_indirect = !out->is_return;
		out->flow = out->is_return ? FLOW_STOP : FLOW_JUMP;
		break;
	case A64_UNDEFINED:
	case A64_TRAP:
	case A64_LEAVE_EXCEPTION:
		out->flow = FLOW_STOP;
		break;
	case A64_CALL:
		out->reference = target == out->address ? 0 : target;
		out->is_call = true;
		break;
	case A64_CALL_REGISTER:
	case A64_SYSTEM_CALL:
		out->is_call = true;
		break;
	default:
		out->flow = word == A64_NOP ? FLOW_PADDING : FLOW_NEXT;
		out->takes_address = out->reference && class != A64_MEMORY && class != A64_LITERAL;
		out->is_conditional_move = class == A64_SELECT || (word & 0x1fe00000) == 0x1a400000;
	}
}

static void note_store(uint32_t word, struct decoded_instruction *out)
{
	struct a64_access access;

	if (!a64_find_access(word, &access) || access.loaded_size)
		return;
	out->store_register = access.base;
	out->store_offset = access.offset;
	out->store_size = (uint8_t)(access.size * access.count);
	out->copies_result = !access.is_vector && access.count == 1 && !access.change &&
			     access.size == WORD_SIZE && access.registers[0] == 0;
}

size_t a64_decode(const uint8_t *code, size_t size, uint64_t address, struct arena *arena,
		  decoded_instruction_vector *decoded)
{
	struct a64_addresses addresses = {0};
	size_t at = 0;

	while (at < size) {
		const uint32_t word = a64_word(code + at, size - at);
		struct decoded_instruction out = {.address = address + at, .size = A64_SIZE};

		if (a64_is_ftrace_literal(code + at, size - at, out.address)) {
			out.size = WORD_SIZE;
			out.flow = FLOW_PADDING;
		} else if (a64_classify(word) == A64_INVALID) {
			break;
		} else {
			out.reference = a64_follow_address(&addresses, word, out.address);
			out.copies_result = a64_is_move(word) && a64_width(word) == WORD_SIZE &&
					    a64_rm(word) == 0;
			note_flow(word, &out);
			note_store(word, &out);
			out.keeps_result = out.flow == FLOW_NEXT && !(a64_written(word) & 1);
		}
		if (out.is_indirect)
			out.reference = a64_stub_slot(code + at, at, out.address);
		at += vector_push(arena, decoded, out)->size;
	}
	return at;
}

/* Any one path tells: it sets up a frame or returns, or else it calls or takes a frame down. */
enum link_state a64_link_state(const uint8_t *code, size_t size, size_t offset)
{
	for (size_t count = 0; count < LINK_SEARCH && offset < size; count++) {
		const uint32_t word = a64_word(code + offset, size - offset);
		const enum a64_class class = a64_classify(word);
		const size_t target = a64_target(word, offset);

		if (class == A64_RETURN ||
		    (class == A64_JUMP_REGISTER && a64_stub_slot(code + offset, offset, offset)) ||
		    (class == A64_ADD_NUMBER && a64_rd(word) == A64_FP && a64_rn(word) == A64_SP))
			return LINK_LIVE;
		if (class == A64_CALL || class == A64_CALL_REGISTER ||
		    (class == A64_MEMORY && a64_written(word) >> A64_FP & 1))
			return LINK_SAVED;
		if (class == A64_INVALID || class == A64_UNDEFINED || class == A64_TRAP ||
		    class == A64_JUMP_REGISTER)
			break;
		/* If falling through has led nowhere for long, this is a loop, which a branch
		 * leaves. */
		const bool is_taken =
			class == A64_JUMP || (count > LINK_SEARCH / 2 && target > offset &&
					      (class == A64_JUMP_IF || class == A64_JUMP_IF_ZERO ||
					       class == A64_JUMP_IF_BIT));

		offset = is_taken ? target : offset + A64_SIZE;
	}
	return LINK_UNKNOWN;
}
