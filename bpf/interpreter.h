/*
 * Runs a job's operations. Everything that changes from step to step is in map memory, where the
 * verifier does not follow it, so one pass over step() covers a job of any length.
 */
#pragma once

#include "calls.h"
#include "limits.h"
#include "match.h"
#include "path.h"

enum verdict {
	VERDICT_PASSED,
	VERDICT_FILTERED,
	VERDICT_LIMITED,
};

struct run {
	void *context;
	struct scratch *scratch;
	job_view *job;
};

INLINE struct cell number_cell(__u64 value)
{
	return (struct cell){value, STATUS_OK};
}

INLINE struct cell failed_cell(__u64 status)
{
	return (struct cell){0, status};
}

/* From a number that is not negative, or a negated status. */
INLINE struct cell result_cell(long result)
{
	return result < 0 ? failed_cell(-result) : number_cell(result);
}

INLINE __u64 magnitude(__u64 value, bool is_signed)
{
	return is_signed && (__s64)value < 0 ? -value : value;
}

/* Without branches, which the verifier would each have to follow. */
INLINE __u64 bit_length(__u64 value)
{
	for (int shift = 1; shift < 64; shift *= 2)
		value |= value >> shift;
	return __builtin_popcountll(value);
}

INLINE __u64 bucket_of(__u64 value, bool is_signed)
{
	__u64 bits = bit_length(magnitude(value, is_signed));

	return is_signed && (__s64)value < 0 ? ABI_HISTOGRAM_ZERO - bits
					     : ABI_HISTOGRAM_ZERO + bits;
}

INLINE struct cell divide(__u8 code, __u64 left, __u64 right, bool is_signed)
{
	if (!right)
		return failed_cell(STATUS_UNAVAILABLE);

	__u64 quotient = magnitude(left, is_signed) / magnitude(right, is_signed);

	if (is_signed && (__s64)(left ^ right) < 0)
		quotient = -quotient;
	return number_cell(code == OP_DIVIDE ? quotient : left - quotient * right);
}

INLINE struct cell calculate(const struct op *op, __u64 left, __u64 right)
{
	bool is_signed = op->flags & OP_SIGNED;
	__u64 bias = (__u64)is_signed << 63;

	switch (op->code) {
	case OP_ADD:
		return number_cell(left + right);
	case OP_SUBTRACT:
		return number_cell(left - right);
	case OP_MULTIPLY:
		return number_cell(left * right);
	case OP_SHIFT_RIGHT:
		if (is_signed)
			return number_cell((__s64)left >> (right < 64 ? right : 63));
		return number_cell(right < 64 ? left >> right : 0);
	case OP_SHIFT_LEFT:
		return number_cell(right < 64 ? left << right : 0);
	case OP_AND:
		return number_cell(left & right);
	case OP_OR:
		return number_cell(left | right);
	case OP_XOR:
		return number_cell(left ^ right);
	case OP_EQUAL:
		return number_cell(left == right);
	case OP_NOT_EQUAL:
		return number_cell(left != right);
	case OP_LESS:
		return number_cell(left + bias < right + bias);
	case OP_LESS_EQUAL:
		return number_cell(left + bias <= right + bias);
	default:
		return divide(op->code, left, right, is_signed);
	}
}

INLINE struct cell right_operand(struct scratch *scratch, const struct op *op)
{
	return op->flags & OP_RIGHT_IS_NUMBER ? number_cell(op->number) : scratch->cells[op->right];
}

INLINE struct cell load(const struct op *op, __u64 address)
{
	__u64 value = 0, size = op->size;

	PIN(size);
	if (size > sizeof(value) || read_bytes(&value, size, address, op->space))
		return failed_cell(STATUS_FAULT);
	return number_cell(value);
}

/* Gives a length with TEXT_* flags, or a negated status. */
INLINE long fetch_text(struct scratch *scratch, const struct op *op, __u64 address)
{
	__u8 *out = next_bytes(scratch);
	__u64 limit = op->limit;

	if ((op->flags & OP_EMIT) && scratch->used + limit > settings.text_room)
		limit = scratch->used < settings.text_room ? settings.text_room - scratch->used : 0;
	if (settings.uses[OP_STRING] && op->code == OP_STRING)
		return address ? fetch_string(out, limit, address, op->size, op->space)
			       : -STATUS_NULL;
	if (settings.uses[OP_COMM] && op->code == OP_COMM)
		return fetch_comm(out, limit);
	if (settings.uses[OP_SYMBOL] && op->code == OP_SYMBOL)
		return fetch_symbol(out, limit, address);
	if (settings.uses[OP_BYTES] && op->code == OP_BYTES) {
		struct cell length = op->right ? scratch->cells[op->right] : number_cell(op->size);

		if (length.status)
			return -(long)length.status;
		return fetch_bytes(out, limit, address, length.value, op->space);
	}
	if (paths_are_used() && address)
		return fetch_path(scratch->slot, limit, address, op->code == OP_DENTRY_PATH);
	return -STATUS_NULL;
}

INLINE struct cell recall(const struct run *run, __u64 frame)
{
	struct scratch *scratch = run->scratch;

	if (!run->job->is_return)
		scratch->key.frame = frame;
	if (!recall_entry(scratch))
		return failed_cell(STATUS_UNAVAILABLE);
	return number_cell(scratch->header.time_ns - scratch->entry.time_ns);
}

#define IS(wanted) (settings.uses[wanted] && op->code == (wanted))

/* The operations that are not about memory, where `left` has not failed. */
INLINE struct cell compute(const struct run *run, const struct op *op, __u64 left)
{
	struct scratch *scratch = run->scratch;

	if (settings.has_arithmetic && op->code >= OP_ADD) {
		struct cell right = right_operand(scratch, op);

		return right.status ? right : calculate(op, left, right.value);
	}
	if (IS(OP_CONSTANT))
		return (struct cell){op->number, op->size};
	if (IS(OP_RECALL))
		return recall(run, left);
	if (IS(OP_ENTRY))
		return scratch->entry.values[op->size % ABI_ENTRY_VALUES];
	if (IS(OP_BUCKET))
		return number_cell(bucket_of(left, op->flags & OP_SIGNED));
	if (IS(OP_MATCH))
		return result_cell(match_text(scratch->slot, op->number, left));
	if (IS(OP_SELECT))
		return scratch->cells[left ? op->right : op->third];
	if (IS(OP_SWAP))
		return number_cell(__builtin_bswap64(left));
	if (IS(OP_CPU))
		return number_cell(bpf_get_smp_processor_id());
	if (IS(OP_CURRENT))
		return number_cell(bpf_get_current_task());
	if (IS(OP_ADMIT))
		return number_cell(admit(run->job->event));
	return failed_cell(STATUS_UNAVAILABLE);
}

INLINE struct cell left_operand(const struct run *run, const struct op *op)
{
	struct cell left;

	if (op->flags & OP_LEFT_IS_WORD)
		left = number_cell(context_word(run->context, op->left));
	else
		left = run->scratch->cells[op->left];
	if (!left.value && !left.status && (op->flags & OP_LEFT_NOT_NULL))
		left.status = STATUS_NULL;
	return left;
}

INLINE void finish_text(struct scratch *scratch, const struct op *op, long text)
{
	if (op->flags & OP_EMIT)
		add_item(scratch, next_bytes(scratch),
			 text < 0 ? describe_item(0, -text, 0) : text);
	else
		scratch->cells[op->target] = result_cell(text);
}

/* Gives 1 if the job ends here. */
INLINE long finish_number(struct scratch *scratch, const struct op *op, struct cell result)
{
	__u64 flags = op->flags;

	PIN(result.value);
	PIN(result.status);
	if (flags & OP_SHIFTS) {
		result.value <<= op->shift_left;
		if (flags & OP_SHIFTS_SIGNED)
			result.value = (__s64)result.value >> op->shift_right;
		else
			result.value >>= op->shift_right;
	}
	scratch->cells[op->target] = result;
	if (flags & OP_EMIT) {
		__u8 *out = next_bytes(scratch);

		*(__u64 *)out = result.value;
		add_item(scratch, out, result.status ? describe_item(0, result.status, 0) : 8);
	} else if ((flags & OP_REQUIRE) && (result.status || !result.value)) {
		scratch->verdict = op->code == OP_ADMIT ? VERDICT_LIMITED : VERDICT_FILTERED;
		return 1;
	}
	return 0;
}

static long step(__u32 index, const struct run *run)
{
	struct scratch *scratch = run->scratch;
	const struct op *op = array_at(&ops, run->job->first_op + index);

	if (!op)
		return 1;

	struct cell left = left_operand(run, op), result;
	__u64 code = op->code;

	PIN(left.value);
	PIN(left.status);
	if (code <= OP_MOVE) {
		result = (struct cell){left.value + op->number, left.status};
		if (code == OP_LOAD && !left.status)
			result = load(op, result.value);
	} else if (code <= OP_SYMBOL) {
		finish_text(scratch, op,
			    left.status ? -(long)left.status
					: fetch_text(scratch, op, left.value + op->number));
		return 0;
	} else if (IS(OP_SAVE)) {
		scratch->entry.values[op->size % ABI_ENTRY_VALUES] = left;
		return 0;
	} else if (IS(OP_HOLDS)) {
		result = number_cell(!left.status && left.value);
	} else {
		result = left.status ? left : compute(run, op, left.value);
	}
	return finish_number(scratch, op, result);
}

INLINE enum verdict run_job(void *context, struct scratch *scratch, job_view *job)
{
	struct run run = {context, scratch, job};

	if (!settings.has_ops)
		return VERDICT_PASSED;
	scratch->verdict = VERDICT_PASSED;
	bpf_loop(job->op_count, step, &run, 0);
	return READ_ONCE(scratch->verdict);
}
