/*
 * A user stack is first walked by its frame pointers. The tracer unwinds a copy of the stack too,
 * and where that shows a walk to be whole, it files the walk's digest. The same walk then needs no
 * copy again, so a program that keeps frame pointers pays for one copy of each distinct stack.
 */
#pragma once

#include "deliver.h"
#include "stacks.h"
#include "starts.h"

/* 0 if the walk at next_bytes() is known to be whole. */
INLINE __u64 digest_unless_whole(struct scratch *scratch, __u64 length)
{
	const __u64 digest = mix(digest_text(scratch->slot, length), scratch->header.pid) | 1;
	const __u64 *known = array_at(&whole_walks, digest >> (64 - ABI_WALK_BITS));

	return known && READ_ONCE(*known) == digest ? 0 : digest;
}

/*
 * A function at its entry has no frame yet, and only some x86-64 kernels then think of its caller.
 * If the caller's own caller is the same address, the walk does not tell whether this one did, and
 * is cut.
 */
INLINE void add_user_stack(void *context, struct scratch *scratch, __u64 cookie)
{
	__u64 *frames = (__u64 *)next_bytes(scratch);
	long size = bpf_get_stack(context, frames + 1, STACK_BYTES, BPF_F_USER_STACK);
	__u32 status = stack_status(size);
	__u64 caller = 0, outer = 0;

	if (settings.is_user && (cookie & COOKIE_STARTS_FUNCTION) && !is_past_return() && size > 0)
		caller = return_address(context, IN_USER);
	if (settings.is_user && is_leaving(cookie) && size > 0) {
		frames[1] = caller;
		caller = 0;
	}
	if (!ARCH_HAS_LINK_REGISTER && size > 8 && caller && caller == frames[2]) {
		bpf_probe_read_user(&outer, sizeof(outer),
				    (const void *)(arch_frame_pointer(context) + 8));
		if (outer == caller) {
			size = 16;
			status = STATUS_CUT;
		}
		caller = 0;
	}
	frames[0] = caller ? frames[1] : 0;
	if (caller)
		frames[1] = caller;
	if (settings.stack_copy) {
		scratch->user_frames_at = scratch->used;
		scratch->walk_digest = size > 0 ? digest_unless_whole(scratch, size + 8) : 0;
	}
	add_stack(scratch, frames, status, (__u64)size / 8 + 1, !caller);
}

/* Those of user mode. NULL if they cannot be found. */
INLINE const void *task_registers(void *context)
{
	if (settings.is_user)
		return context;
	if (!LACKS(TASK_REGISTERS))
		return settings.reads_task ? (void *)bpf_task_pt_regs(bpf_get_current_task_btf())
					   : NULL;
	if (!settings.registers_at)
		return NULL;
	return (void *)(kernel_word(bpf_get_current_task() + OFFSET(TASK_STACK)) +
			settings.registers_at);
}

/*
 * The task's registers and the top of its user stack, for the tracer to unwind. A page that is not
 * present is left as zeros, and the copy ends with the last that is.
 */
INLINE bool add_stack_copy(void *context, struct scratch *scratch)
{
	struct stack_copy *copy = (void *)next_bytes(scratch);
	__u64 done = 0, end = 0, top = 0;

	_Static_assert(sizeof(struct pt_regs) == ABI_REGISTERS_SIZE &&
			       __builtin_offsetof(struct pt_regs, sp) == ABI_STACK_POINTER_AT,
		       "the tracer reads them by place");
	if (!settings.stack_copy || !scratch->walk_digest ||
	    bpf_probe_read_kernel(copy->registers, ABI_REGISTERS_SIZE, task_registers(context)))
		return false;
	copy->digest = scratch->walk_digest;
	bpf_probe_read_kernel(&top, sizeof(top), copy->registers + offsetof(struct pt_regs, sp));
	top -= ABI_BELOW_STACK;
#pragma nounroll
	for (__u64 page = 0; page < settings.stack_copy / ABI_STACK_PAGE; page++) {
		const __u64 size = ABI_STACK_PAGE - (top + done) % ABI_STACK_PAGE;
		const long failure = bpf_probe_read_user(
			copy->memory + bounded(done, settings.stack_copy),
			bounded(size, ABI_STACK_PAGE), (const void *)(top + done));

		done += size;
		/* With no branch, the verifier has one path to follow. */
		end += (done - end) & ~(__u64)(failure >> 63);
	}
	add_item(scratch, (__u8 *)copy, describe_item(sizeof(*copy) + end, STATUS_OK, 0));
	return true;
}

INLINE void *add_trailer(struct scratch *scratch, __u64 size)
{
	void *trailer = next_bytes(scratch) - sizeof(struct item);

	scratch->used += size;
	return trailer;
}

/* Sends the contents as a record of that kind, and then shortens them to `used` bytes again. */
SEPARATE bool send_aside(__u32 slot, __u32 kind, __u64 used)
{
	struct scratch *scratch = array_at(&slots, slot);

	if (!scratch)
		return false;

	const __u64 time_ns = scratch->header.time_ns;

	scratch->header.site |= kind;
	scratch->header.time_ns = bpf_ktime_get_ns();

	const bool is_sent = send_record(scratch);

	scratch->header.site &= ~kind;
	scratch->header.time_ns = time_ns;
	scratch->used = used;
	return is_sent;
}

/* For contents that end with a user stack. Gives the number of its copy, or 0 if none was sent. */
INLINE __u64 send_stack_ahead(void *context, struct scratch *scratch)
{
	const __u64 used = scratch->used;

	if (!add_stack_copy(context, scratch))
		return 0;

	const __u64 number = ++scratch->stacks_sent * settings.slot_count + scratch->slot;
	struct stack_trailer *trailer = add_trailer(scratch, sizeof(*trailer));

	trailer->number = number;
	trailer->frames_at = scratch->user_frames_at;
	return send_aside(scratch->slot, RECORD_IS_STACK, used) ? number : 0;
}

/* For contents that are a key. If this fails, the hit can still count under the frames it has. */
INLINE bool send_key(struct scratch *scratch, __u64 stack_number)
{
	const __u64 used = scratch->used;

	if (!stack_number)
		return false;

	struct key_trailer *trailer = add_trailer(scratch, sizeof(*trailer));

	trailer->stack_number = stack_number;
	bpf_probe_read_kernel(trailer->measured, sizeof(trailer->measured), scratch->measured);
	return send_aside(scratch->slot, RECORD_IS_KEY, used);
}
