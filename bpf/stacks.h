/* Call stacks, made to start at the same frame whichever way the probe is attached. */
#pragma once

#include "maps.h"

enum {
	STACK_BYTES = 8 * ABI_STACK_FRAMES,
	MAX_OWN_FRAMES = 8,
};

INLINE void add_stack(struct scratch *scratch, __u64 *frames, long size, __u32 extra, __u32 skip)
{
	__u32 description = describe_item(0, STATUS_FAULT, 0);

	if (size >= 0)
		description = describe_item(size + extra,
					    size == STACK_BYTES ? STATUS_CUT : STATUS_OK, skip);
	add_item(scratch, (__u8 *)frames, description);
}

/* The frames of this program and its trampoline come first. Gives how many to pass over. */
INLINE __u32 skip_own_frames(void *context, job_view *job, __u64 *frames, long size)
{
	__u64 function = bpf_get_func_ip(context);

#pragma nounroll
	for (long i = 0; i < MAX_OWN_FRAMES && 8 * i < size; i++) {
		if (frames[i] - function <= ARCH_ENTRY_BYTES) {
			frames[i] = function;
			return i + job->is_return;
		}
	}
	return 0;
}

INLINE void add_kernel_stack(void *context, struct scratch *scratch, job_view *job)
{
	__u64 *frames = (__u64 *)next_bytes(scratch);
	long size = settings.is_user ? 0 : bpf_get_stack(context, frames, STACK_BYTES, 0);
	__u32 skip = 0;

	if (settings.is_trampoline)
		skip = skip_own_frames(context, job, frames, size);
	else if (!job->is_return && settings.is_multi && !settings.is_user)
		frames[0] = bpf_get_func_ip(context);
	else if (!job->is_return)
		frames[0] -= ARCH_BREAKPOINT_SIZE;
	add_stack(scratch, frames, size, 0, skip);
}

/* A function at its entry has no frame yet, and only some kernels then think of its caller. */
INLINE void add_user_stack(void *context, struct scratch *scratch, job_view *job)
{
	__u64 *frames = (__u64 *)next_bytes(scratch);
	long size = bpf_get_stack(context, frames + 1, STACK_BYTES, BPF_F_USER_STACK);
	__u64 caller = 0;

	if (settings.is_user && job->is_entry && !job->is_return && size > 0)
		bpf_probe_read_user(&caller, sizeof(caller),
				    (const void *)arch_return_slot(context));
	if (size > 8 && caller == frames[2])
		caller = 0;
	frames[0] = caller ? frames[1] : 0;
	if (caller)
		frames[1] = caller;
	add_stack(scratch, frames, size, 8, !caller);
}
