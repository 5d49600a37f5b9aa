/*
 * Which hits are inside a call of the root. The outermost open call is filed under its task, or its
 * goroutine, and the kind of interrupt that it runs in; nested calls of the root are part of it.
 */
#pragma once

#include "breakpoints.h"
#include "deliver.h"
#include "holds.h"

enum {
	/* Two hooks on one function see stack pointers that differ by less than this. */
	HOOK_FRAME_SIZE = 1024,
	KERNEL_STACK_SIZE = 32768,
	SERVING_SOFTIRQ = 0x100,
	SHADOW_STACK_WORDS = 460, /* of 512: beyond these, the next call may find no room */
};

enum interrupt_level {
	IN_TASK,
	IN_SOFTIRQ,
	IN_HARDIRQ,
};

enum {
	MAX_RECORDS = 64,
	MAX_FRAME_WORDS = 64,
};

enum placement {
	NO_ROOT,
	INSIDE_ROOT,
	BESIDE_ROOT, /* a call is open, but on another stack */
};

INLINE __u64 role_of(__u64 cookie)
{
	return cookie >> COOKIE_ROLE_SHIFT & 3;
}

INLINE bool is_root(__u64 cookie)
{
	return settings.has_root && (!settings.has_other_roles || role_of(cookie) == COOKIE_ROOT);
}

INLINE bool is_callee(__u64 cookie)
{
	return settings.has_callees && !is_root(cookie);
}

/* Goroutines change threads, so they all share the first counter. */
INLINE __u64 *open_roots_of(__u64 key)
{
	const __u64 place =
		settings.roots.in_go ? 0 : (key & ~7ULL) * MIXER >> (64 - ABI_ROOT_BITS);

	return &control.open_roots[place].count;
}

/* All that most hits outside a root call come to. */
INLINE bool may_be_in_root(void)
{
	return READ_ONCE(*open_roots_of(bpf_get_current_task()));
}

/*
 * On x86-64 a breakpoint adds one to the count of interrupts and one to that of NMIs, which are
 * side by side. Some kernels have both a byte higher, above a count that C code leaves at 0.
 */
INLINE __u64 interrupt_level(__u64 cpu)
{
	if (settings.is_user || !settings.roots.preempt_count)
		return IN_TASK;

	const __u32 count = kernel_u32(settings.roots.preempt_count +
				       (settings.roots.cpu_offsets
						? kernel_word(settings.roots.cpu_offsets + 8 * cpu)
						: bpf_get_current_task()));

	if ((count >> 16 & 15) > (count >> 20 & 15) || (count >> 24 & 15) > (count >> 28 & 7))
		return IN_HARDIRQ;
	/* Under PREEMPT_RT a task runs softirqs itself, and keeps the count. */
	if (KNOWS(TASK_SOFTIRQS))
		return kernel_u32(bpf_get_current_task() + OFFSET(TASK_SOFTIRQS)) & SERVING_SOFTIRQ
			       ? IN_SOFTIRQ
			       : IN_TASK;
	return count & SERVING_SOFTIRQ ? IN_SOFTIRQ : IN_TASK;
}

INLINE void locate_hit(void *context, struct scratch *scratch, __u32 cpu, __u64 task)
{
	READ_ONCE(scratch->stack_pointer) =
		settings.is_trampoline || settings.is_tracepoint
			? (__u64)context
			: arch_frame(context, is_past_return(), settings.is_graph);
	if (ARCH_HAS_LINK_REGISTER && settings.is_user) {
		scratch->frame_pointer = arch_frame_pointer(context);
		scratch->link = arch_link(context);
	}
	scratch->root_key = bpf_get_current_task() | interrupt_level(cpu);
	if (!settings.roots.in_go || !settings.is_user)
		return;

	struct entry_key key = {.frame = scratch->stack_pointer};

	key_by_goroutine(&key, context);
	if (key.task)
		scratch->root_key = (key.task * MIXER + (task >> 32)) >> 1;
}

INLINE void remove_root(__u64 key)
{
	if (!bpf_map_delete_elem(&roots, &key))
		__sync_fetch_and_add(open_roots_of(key), -1);
}

/* For a call that will never return. Its hold goes to the tracer if some of it is to be shown. */
SEPARATE int abandon_root(__u64 key)
{
	struct root_call *root = bpf_map_lookup_elem(&roots, &key);

	if (!root)
		return 0;
	root->end.flags |= ROOT_IS_UNFINISHED;

	const bool is_shown = settings.roots.shows_unfinished ||
			      (settings.roots.holds && root->end.flags & ROOT_HAS_PASSING);
	const bool is_sent =
		is_shown && READ_ONCE(control.is_running) &&
		!bpf_ringbuf_output(&ring, root, sizeof(root->header) + sizeof(root->end),
				    BPF_RB_FORCE_WAKEUP);

	if (settings.roots.holds && !is_sent)
		free_hold(key);
	remove_root(key);
	return 0;
}

INLINE __u64 user_word(__u64 address)
{
	__u64 word;

	bpf_probe_read_user(&word, sizeof(word), (const void *)address);
	return word;
}

/* The last frame record below `frame`, on the chain from `record`; 0 if that does not lead there.
 */
SEPARATE __u64 last_record_below(__u64 record, __u64 frame)
{
#pragma nounroll
	for (int i = 0; i < MAX_RECORDS && record < frame; i++) {
		const __u64 next = user_word(record);

		if (next >= frame)
			return record;
		if (next <= record)
			break;
		record = next;
	}
	return 0;
}

/*
 * A function may save its link register anywhere in its frame, which lies between the call's stack
 * pointer and the last frame record below that. In doubt, the address counts as still there.
 */
SEPARATE int has_lost_link(__u64 frame_pointer, __u64 frame, __u64 address)
{
	const __u64 record = last_record_below(frame_pointer, frame);

	if (frame - record > MAX_FRAME_WORDS * sizeof(address))
		return false;
#pragma nounroll
	for (__u64 i = 1; i < MAX_FRAME_WORDS && record + i * sizeof(address) < frame; i++) {
		if (arch_unsigned(user_word(record + i * sizeof(address))) == address)
			return false;
	}
	return true;
}

/*
 * An exception or a longjmp() leaves the stack pointer above the call's frame, and the next call
 * from there overwrites its return address.
 */
INLINE bool is_unwound(const struct scratch *scratch, const struct root_call *root)
{
	__u64 address;

	if (!root->return_address)
		return false;
	if (settings.is_user && scratch->stack_pointer - root->frame - 1 < PAGE_SIZE)
		return true;
	if (ARCH_HAS_LINK_REGISTER)
		return settings.is_user && scratch->link != root->return_address &&
		       (scratch->stack_pointer == root->frame ||
			has_lost_link(scratch->frame_pointer, root->frame, root->return_address));
	return !bpf_probe_read_user(&address, sizeof(address), (const void *)root->frame) &&
	       address != root->return_address;
}

/* Gives an enum placement, for a hit that has been located. */
SEPARATE int place_hit(__u32 slot)
{
	struct scratch *scratch = array_at(&slots, slot);
	struct root_call *root = scratch ? bpf_map_lookup_elem(&roots, &scratch->root_key) : NULL;

	if (!root)
		return NO_ROOT;
	if (!root->is_in_program)
		return !settings.is_user && root->stack_pointer + HOOK_FRAME_SIZE -
							    scratch->stack_pointer <
						    KERNEL_STACK_SIZE
			       ? INSIDE_ROOT
			       : BESIDE_ROOT;
	if (!is_unwound(scratch, root))
		return INSIDE_ROOT;
	abandon_root(scratch->root_key);
	return NO_ROOT;
}

INLINE struct root_call *add_root(struct scratch *scratch)
{
	const struct root_call fresh = {.stack_pointer = scratch->stack_pointer,
					.is_in_program = settings.is_user};

	if (bpf_map_update_elem(&roots, &scratch->root_key, &fresh, BPF_NOEXIST)) {
		COUNT(control.unopened_roots);
		return NULL;
	}
	COUNT(*open_roots_of(scratch->root_key));
	return bpf_map_lookup_elem(&roots, &scratch->root_key);
}

/* A site on the root's first instruction may be hit before the root's own entry probe. */
SEPARATE int open_root_early(__u32 slot)
{
	struct scratch *scratch = array_at(&slots, slot);

	return scratch && add_root(scratch);
}

/* Whether an open call has lost its return, as a new one that starts here proves. */
INLINE bool is_superseded(const struct scratch *scratch, const struct root_call *root, __u32 site)
{
	return (root->frame == scratch->key.frame && root->header.site == site) ||
	       (!root->is_in_program &&
		scratch->stack_pointer - root->stack_pointer - HOOK_FRAME_SIZE < KERNEL_STACK_SIZE);
}

/* At the root's entry. `ids` are the task's. */
SEPARATE int enter_root(__u32 slot, __u32 site, __u64 ids)
{
	const int placement = place_hit(slot);
	struct scratch *scratch = array_at(&slots, slot);
	struct root_call *root = scratch ? bpf_map_lookup_elem(&roots, &scratch->root_key) : NULL;

	if (!scratch)
		return 0;
	if (root && root->frame && is_superseded(scratch, root, site)) {
		abandon_root(scratch->root_key);
		root = NULL;
	} else if (placement == BESIDE_ROOT) {
		COUNT(control.unopened_roots);
		return 0;
	} else if (root && root->frame) {
		return hold_entry(slot, site);
	}
	root = root ?: add_root(scratch);
	if (!root)
		return 0;
	root->frame = scratch->key.frame;
	root->header.site = site;
	root->header.time_ns = bpf_ktime_get_ns();
	root->header.cpu = bpf_get_smp_processor_id();
	*(__u64 *)&root->header.tid = ids;
	if (settings.roots.holds || settings.roots.shows_unfinished)
		bpf_get_current_comm(root->header.comm, ABI_COMM_SIZE);
	if (settings.is_user && settings.has_breakpoints && !settings.roots.in_go)
		root->return_address =
			ARCH_HAS_LINK_REGISTER ? scratch->link : user_word(root->frame);
	return 0;
}

/* Counts the kernel's callees in and out, so that a return that was missed is noticed. */
SEPARATE int count_open_callee(__u64 key, int change)
{
	struct root_call *root = bpf_map_lookup_elem(&roots, &key);

	if (!root || settings.is_user)
		return 0;
	root->end.open_callees += change;
	if (settings.is_graph && settings.is_entry_probe && KNOWS(SHADOW_STACK) &&
	    kernel_u32(bpf_get_current_task() + OFFSET(TASK_SHADOW_TOP)) > SHADOW_STACK_WORDS)
		root->end.flags |= ROOT_IS_TOO_DEEP;
	return 0;
}

/* A record of the root ends with this. */
INLINE void add_root_end(struct scratch *scratch, const struct root_end *end)
{
	bpf_probe_read_kernel(next_bytes(scratch) - sizeof(struct item), sizeof(*end), end);
	scratch->used += sizeof(*end);
}
