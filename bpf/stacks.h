/* Call stacks, made the same whichever way the probe is attached. */
#pragma once

#include "callers.h"
#include "loop.h"

enum {
	STACK_BYTES = 8 * ABI_STACK_FRAMES,
	MAX_OWN_FRAMES = 12,
};

/* The kernel stops at kernel.perf_event_max_stack frames, and does not say that it did. */
INLINE __u32 stack_status(long size)
{
	if (size < 0)
		return STATUS_FAULT;
	return size >= 8L * settings.stack_limit ? STATUS_CUT : STATUS_OK;
}

INLINE void add_stack(struct scratch *scratch, __u64 *frames, __u32 status, __u64 count, __u32 skip)
{
	add_item(scratch, (__u8 *)frames,
		 status > STATUS_CUT ? describe_item(0, status, 0)
				     : describe_item(8 * count, status, skip));
}

struct tidying {
	__u64 *frames;
	struct stack_walk *walk;
};

/* An fexit trampoline adds its own frame, and perhaps a second one of the function it serves. */
STEP long keep_real_frame(__u32 index, const struct tidying *tidying)
{
	struct stack_walk *walk = tidying->walk;
	__u64 from = index, to = walk->count, origin = walk->origin;

	PIN(from);
	PIN(to);
	if (from >= ABI_STACK_FRAMES || to >= ABI_STACK_FRAMES)
		return 1;

	__u64 address = tidying->frames[from];

	walk->origin = 0;
	if (origin && is_origin(address, origin))
		return 0;
	if (arch_may_be_generated_code(address)) {
		struct arch_code code = code_around(address);

		if (arch_is_in_trampoline(code)) {
			walk->origin = arch_trampoline_origin(address, code);
			return 0;
		}
	}
	tidying->frames[to] = address;
	walk->count++;
	return 0;
}

/* The frames are where add_kernel_stack() has put them. */
INLINE long keep_real_frame_seeded(__u32 index, __u64 slot)
{
	struct scratch *scratch = array_at(&slots, slot);

	return !scratch ||
	       keep_real_frame(
		       index, &(struct tidying){(__u64 *)next_bytes(scratch) + 1, &scratch->stack});
}

DEFINE_LOOP(keep_real_frame, 12)

/* Whether the walk has stopped at a kretprobe's hook, which the kernel cannot see past. */
SEPARATE int ends_at_hook(__u32 slot)
{
	struct scratch *scratch = array_at(&slots, slot);

	if (!scratch || !scratch->stack.count)
		return false;

	const __u64 last =
		((__u64 *)next_bytes(scratch))[bounded(scratch->stack.count, ABI_STACK_FRAMES)];

	return arch_is_return_hook(last, kernel_word(last));
}

/* Gives how many frames are left. */
INLINE __u64 drop_trampolines(struct scratch *scratch, __u64 *frames, long size)
{
	struct tidying tidying = {frames, &scratch->stack};

	scratch->stack = (struct stack_walk){0};
	LOOP(size < 0 ? 0 : (__u64)size / 8, keep_real_frame, &tidying, scratch->slot);
	return READ_ONCE(scratch->stack.count);
}

/*
 * Through a link, the kernel's walk may start in this program, in the function or in its caller.
 * Gives the index of the caller's frame, or -1. `function` is 0 where its frame cannot be there.
 */
INLINE long find_callers_frame(const __u64 *frames, __u64 count, __u64 function, __u64 caller)
{
#pragma nounroll
	for (__u64 i = 0; i < MAX_OWN_FRAMES && i < count; i++) {
		if (caller && frames[i] == caller)
			return (long)i;
		if (!caller && function && arch_follows_ftrace_call(frames[i], function))
			return (long)i + 1;
	}
	return -1;
}

/* Whether a function is about to return. Its own frame is then left out. */
INLINE bool is_leaving(__u64 cookie)
{
	return settings.is_return && settings.has_breakpoints && cookie & COOKIE_STARTS_FUNCTION;
}

/* The kernel's walk by frame pointers misses a caller that is still in the link register. */
INLINE void add_with_link(struct scratch *scratch, __u64 *item, __u32 status, __u64 count,
			  bool leaves, __u64 caller)
{
	item[0] = item[1];
	item[1] = caller;
	if (caller)
		add_stack(scratch, item, status, count + 1, leaves);
	else
		add_stack(scratch, item, leaves ? STATUS_UNAVAILABLE : STATUS_CUT, 1, 0);
}

/* At an entry it starts with the function, and at a return with the caller. */
INLINE void add_kernel_stack(void *context, struct scratch *scratch, __u64 cookie,
			     struct counters *counters)
{
	__u64 *item = (__u64 *)next_bytes(scratch), *frames = item + 1;

	if (settings.is_user) {
		add_stack(scratch, item, STATUS_OK, 0, 0);
		return;
	}

	long size = bpf_get_stack(context, frames, STACK_BYTES, 0);
	__u64 count = drop_trampolines(scratch, frames, size);
	__u32 status = stack_status(size);

	if (LACKS(KRETPROBE_IP) && ends_at_hook(scratch->slot)) {
		count--;
		status = STATUS_CUT;
	}
	item[0] = 0;
	/* The tracer drops the frames that lead here from a tracepoint, by their names. */
	if (settings.is_tracepoint || settings.watch_size) {
		add_stack(scratch, item, status, count + 1, 1);
		return;
	}
	if (!settings.is_trampoline && !settings.is_multi && !is_past_return()) {
		frames[0] -= ARCH_BREAKPOINT_SIZE;
		if (ARCH_HAS_LINK_REGISTER && count && cookie & COOKIE_STARTS_FUNCTION) {
			add_with_link(scratch, item, status, count, is_leaving(cookie),
				      find_caller(context, scratch, cookie, counters));
			return;
		}
		add_stack(scratch, item, status, count + 1, count && is_leaving(cookie) ? 2 : 1);
		return;
	}

	__u64 function = settings.is_trampoline || (settings.is_multi && !settings.is_return)
				 ? bpf_get_func_ip(context)
				 : 0;
	__u64 caller = find_caller(context, scratch, cookie, counters);
	long first = find_callers_frame(frames, count, function, caller);

	if (settings.is_graph && settings.is_return && !arch_graph_saves_stack_pointer(context))
		first = -1;
	PIN(first);
	if (first < 0 || first > MAX_OWN_FRAMES) {
		/* Nothing beyond the caller is sure. */
		frames[0] = caller;
		first = 0;
		count = 1;
		status = caller || !settings.is_return ? STATUS_CUT : STATUS_UNAVAILABLE;
	}
	item[first] = function;
	add_stack(scratch, item, status, count + 1, first + settings.is_return);
}
