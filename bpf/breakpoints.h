/*
 * What the breakpoints of a site tell each other. src/plan/plan.h describes their roles.
 *
 * A mark is filed like a call, under the task, the frame and the site with the mark's kind. It
 * lives only from a jump to that jump's target.
 */
#pragma once

#include "calls.h"

enum {
	MARK_KEY_SHIFT = 16
};

/* In a saved value's status: the value is a distance from the top of a goroutine's stack. */
#define ON_GO_STACK (1ULL << 32)

INLINE bool is_unsure(__u64 cookie)
{
	return settings.has_unsure && cookie & COOKIE_IS_UNSURE;
}

INLINE __u64 mark_of(__u64 cookie)
{
	return cookie >> COOKIE_MARK_SHIFT & 3;
}

/*
 * A goroutine changes threads, and its stack moves, so a frame is known by its depth there. Code in
 * assembly or C may have anything in the register, but then no stack that holds the frame.
 */
INLINE void key_by_goroutine(struct entry_key *key, void *context)
{
	struct {
		__u64 low, high;
	} stack;

	if (read_bytes(&stack, sizeof(stack), arch_goroutine(context), IN_USER) ||
	    key->frame - stack.low >= stack.high - stack.low || stack.high - stack.low > 1ULL << 31)
		return;
	key->frame += key->task - stack.high;
	key->task = arch_goroutine(context);
}

INLINE void set_key(struct scratch *scratch, const struct entry_key *key, void *context, __u64 task)
{
	scratch->key = *key;
	if (!settings.has_goroutines)
		return;
	scratch->stack_low = scratch->stack_high = 0;
	if (key->task != task >> 32 << 32) {
		scratch->stack_low = arch_stack_pointer(context);
		scratch->stack_high = scratch->stack_low - (__s32)key->frame;
	}
}

/* Go adjusts the pointers into a stack that it moves, and so must those that an entry saves be. */
SEPARATE int rebase_values(__u32 slot)
{
	const __u32 size = settings.entry_size - __builtin_offsetof(struct entry_state, values);
	struct scratch *scratch = array_at(&slots, slot);

#pragma nounroll
	for (__u64 i = 0; scratch && i < ABI_ENTRY_VALUES && i * sizeof(struct cell) < size; i++) {
		struct cell *saved = &scratch->entry.values[i];

		if (saved->status == ON_GO_STACK)
			*saved = (struct cell){saved->value + scratch->stack_high, STATUS_OK};
		else if (settings.is_entry_probe && saved->status == STATUS_OK &&
			 saved->value - scratch->stack_low <
				 scratch->stack_high - scratch->stack_low)
			*saved = (struct cell){saved->value - scratch->stack_high, ON_GO_STACK};
	}
	return 0;
}

INLINE void count_astray(__u64 cookie, __s64 change)
{
	__sync_fetch_and_add(&counters_of(bpf_get_smp_processor_id(), site_of(cookie))->astray,
			     change);
}

/*
 * A jump that leads elsewhere leaves its mark behind. Another call in that frame must not take it,
 * so the mark tells its target and its call's return address.
 */
INLINE __u64 import_stamp(__u64 frame, __u64 link, __u64 cookie)
{
	__u64 caller = link;

	if (!ARCH_HAS_LINK_REGISTER)
		read_bytes(&caller, sizeof(caller), frame, IN_USER);
	return 1ULL << 63 | caller << ABI_IMPORT_BITS |
	       (cookie >> COOKIE_IMPORT_SHIFT & ((1 << ABI_IMPORT_BITS) - 1));
}

/* Whether the task had the mark that the cookie names. */
SEPARATE int take_mark(__u64 task, __u64 frame, __u64 link, __u64 cookie)
{
	const struct entry_key key = {task, frame,
				      site_of(cookie) | mark_of(cookie) << MARK_KEY_SHIFT};
	const struct entry_state *mark = find_entry(&key);

	if (!mark)
		return false;

	const __u64 stamp = mark->time_ns;

	forget_entry(&key);
	if (stamp == STAMP_NO_VALUES)
		return true;
	if (stamp != import_stamp(frame, link, cookie))
		return false;
	count_astray(cookie, -1);
	return true;
}

/*
 * For a breakpoint that gives no event: does all that needs no routine, and says if more is left.
 * Before the trace starts some breakpoints may not be linked yet, so nothing is recorded then.
 */
INLINE bool has_work_at_breakpoint(const struct entry_key *key, __u64 link, __u64 cookie)
{
	if (cookie & COOKIE_SETS_MARK)
		return READ_ONCE(control.is_running) &&
		       (!(cookie & COOKIE_IS_SHARED) || find_entry(key));
	return (!mark_of(cookie) || !take_mark(key->task, key->frame, link, cookie)) &&
	       READ_ONCE(control.is_running);
}

/* After the routine of a breakpoint that gives no event. `outcome` is what its `when` gave. */
SEPARATE int save_at_breakpoint(__u32 slot, __u64 link, __u64 cookie)
{
	struct scratch *scratch = array_at(&slots, slot);
	__u64 stamp = STAMP_NOW;

	if (!scratch)
		return 0;
	if (cookie & COOKIE_IS_ARRIVAL) {
		forget_entry(&scratch->key);
		return 0;
	}
	if (cookie & COOKIE_SETS_MARK) {
		if (mark_of(cookie) == ABI_MARK_TO_CALLEE && !find_entry(&scratch->key))
			save_entry(scratch, STAMP_NO_VALUES);
		scratch->key.site |= mark_of(cookie) << MARK_KEY_SHIFT;
		stamp = STAMP_NO_VALUES;
		if (scratch->outcome == ABI_WHEN_LIKELY) {
			stamp = import_stamp(scratch->key.frame, link, cookie);
			count_astray(cookie, 1);
		}
	} else if (settings.has_goroutines) {
		rebase_values(slot);
	}
	save_entry(scratch, stamp);
	return 0;
}
