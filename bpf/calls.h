/*
 * What ties a site to the call that it is in: the values saved at the entry.
 *
 * Saved values are filed under the task, the site and the stack pointer at the entry. That tells
 * calls apart under recursion and interrupts, and does not care which CPU runs them. A return
 * removes its entry. One that is left, by a task that died or for a site in a function's body, is
 * replaced by the next call in that frame, or ages out of the map.
 *
 * A hash map costs more than the rest of a hit, so it holds only the calls whose place in a plain
 * array was taken. A task's ID is in a place only while one of its calls holds it.
 *
 * A fiber may go on in another thread, so in a program the process stands for the task.
 */
#pragma once

#include "atomic.h"
#include "read.h"

#define NO_TASK (~0ULL)

enum {
	FEW_VALUES = 6, /* which cost less to copy one by one than by a helper */
	STACK_BITS = 14 /* frames that differ above these are taken to be on different stacks */
};

/* What an entry has in place of a time. A mark may have an import_stamp() too. */
enum stamp {
	STAMP_NOW,
	STAMP_NO_VALUES, /* the call was opened at a jump, or this is a mark */
};

/* Whether the function has returned already. At a breakpoint it is only about to. */
INLINE bool is_past_return(void)
{
	return settings.is_return && !settings.has_breakpoints;
}

/* At a function's entry, and just before it returns. 0 if it cannot be read. */
INLINE __u64 return_address(void *context, __u8 space)
{
	__u64 address = arch_link(context);

	if (!ARCH_HAS_LINK_REGISTER)
		read_bytes(&address, sizeof(address), arch_stack_pointer(context), space);
	return address;
}

/* At a function's entry or return. An fentry and an fexit program share their context. */
INLINE void make_entry_key(struct entry_key *key, void *context, __u64 cookie, __u64 task)
{
	key->task = settings.is_user ? task >> 32 << 32 : task;
	key->frame = settings.is_trampoline
			     ? (__u64)context
			     : arch_frame(context, is_past_return(), settings.is_graph);
	key->site = site_of(cookie);
}

INLINE __u32 place_number(const struct entry_key *key)
{
	const __u64 stack = settings.is_user ? key->frame >> STACK_BITS << STACK_BITS : 0;

	return (key->task + stack + key->site) * MIXER >> (64 - ABI_CALL_BITS);
}

INLINE struct open_call *place_of(const struct entry_key *key)
{
	return array_at(&calls, place_number(key));
}

INLINE bool holds_place(const struct entry_key *key, const struct open_call *call)
{
	return call->key.task == key->task && call->key.frame == key->frame &&
	       call->key.site == key->site;
}

INLINE bool take_place(const struct entry_key *key, struct open_call *call)
{
	if (holds_place(key, call))
		return true;
	if (!replace(&call->key.frame, 0, key->frame, place_number(key)))
		return false;
	call->key.site = key->site;
	call->key.task = key->task;
	return true;
}

INLINE void forget_entry(const struct entry_key *key)
{
	struct open_call *call = place_of(key);

	if (UNLIKELY(!call || call->has_overflowed) && !bpf_map_delete_elem(&entries, key) &&
	    settings.has_breakpoints)
		__sync_fetch_and_add(&control.overflowed, -1);
	if (LIKELY(call && holds_place(key, call))) {
		call->key.task = NO_TASK;
		release(&call->key.frame, 0);
	}
}

INLINE void copy_values(struct entry_state *to, const struct entry_state *from)
{
	const __u32 size = settings.entry_size - __builtin_offsetof(struct entry_state, values);

	if (size > FEW_VALUES * sizeof(struct cell)) {
		bpf_probe_read_kernel(to->values, size, from->values);
		return;
	}
#pragma unroll
	for (__u32 i = 0; i < FEW_VALUES; i++) {
		if (size > i * sizeof(struct cell))
			to->values[i] = from->values[i];
	}
}

/* The map evicts silently, so its entries are counted where an exit may depend on one. */
INLINE bool add_counted(struct scratch *scratch)
{
	if (!settings.has_breakpoints ||
	    bpf_map_update_elem(&entries, &scratch->key, &scratch->entry, BPF_NOEXIST))
		return false;
	COUNT(control.overflowed);
	if ((__s64)READ_ONCE(control.overflowed) > settings.entry_room)
		control.has_evicted = true;
	return true;
}

INLINE void save_entry(struct scratch *scratch, __u64 stamp)
{
	struct open_call *call = place_of(&scratch->key);

	if (!call)
		return;
	if (LIKELY(take_place(&scratch->key, call))) {
		copy_values(&call->state, &scratch->entry);
		call->state.time_ns = stamp ?: bpf_ktime_get_ns();
		return;
	}
	call->has_overflowed = true;
	scratch->entry.time_ns = stamp ?: bpf_ktime_get_ns();
	if (!add_counted(scratch) &&
	    bpf_map_update_elem(&entries, &scratch->key, &scratch->entry, BPF_ANY))
		bpf_map_delete_elem(&entries, &scratch->key);
}

INLINE const struct entry_state *find_entry(const struct entry_key *key)
{
	const struct open_call *call = place_of(key);

	return LIKELY(call && holds_place(key, call)) ? &call->state
						      : bpf_map_lookup_elem(&entries, key);
}

/* How often the kernel has skipped the entry probe of this fexit program, on all CPUs. */
SEPARATE __u64 count_skipped_entries(void)
{
	__u64 total = 0;

#pragma nounroll
	for (__u64 cpu = 0; settings.entry_skips && cpu < settings.cpu_count; cpu++)
		total += kernel_word(settings.entry_skips +
				     kernel_word(settings.cpu_offsets + 8 * cpu));
	return total;
}

/*
 * A trampoline skips a program that its CPU is in already. If that befell one call's return and the
 * next one's entry, the second finds what the first saved. With preemption the task that was in the
 * way may be long gone, so only the kernel's own count tells; without, it is the one interrupted.
 */
INLINE bool may_be_stale(const struct entry_state *saved, struct counters *counters)
{
	if (!settings.is_trampoline)
		return false;
	if (!settings.entry_skips)
		return counters->entering != 0;

	__u64 skips = count_skipped_entries();

	if (skips != counters->known_skips) {
		READ_ONCE(counters->known_since_ns) = bpf_ktime_get_ns();
		READ_ONCE(counters->known_skips) = skips;
	}
	return saved->time_ns <= counters->known_since_ns;
}

/* Where a kretprobe does not know the caller, its entry probe saves that in the last cell. */
INLINE __u64 *saved_caller(const struct entry_state *state)
{
	return (void *)state + settings.entry_size - sizeof(struct cell);
}

/* Fills in `scratch->entry` from what is filed under `scratch->key`. */
INLINE bool recall_entry(struct scratch *scratch)
{
	const struct entry_state *saved = find_entry(&scratch->key);
	struct counters *counters = counters_of(scratch->header.cpu, scratch->key.site);

	if (UNLIKELY(!saved || may_be_stale(saved, counters) ||
		     (settings.has_breakpoints && saved->time_ns == STAMP_NO_VALUES))) {
		COUNT(counters->unrecalled);
		return false;
	}
	scratch->entry.time_ns = saved->time_ns;
	copy_values(&scratch->entry, saved);
	return true;
}

/* Runs just after a return probe has had its chance to replace the return address. */
INLINE void count_call(void *context, struct counters *counters)
{
	__u64 address = return_address(context, IN_KERNEL);

	COUNT(counters->calls);
	if (!arch_is_return_hook(address, kernel_word(address)))
		COUNT(counters->unhooked);
}
