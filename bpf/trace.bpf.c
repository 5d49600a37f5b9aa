/*
 * The one program behind every probe. The tracer splices the routines of some sites into it, prunes
 * it to what the settings of that load need, and loads it as a kprobe, uprobe, multi-link, fentry,
 * fexit, tracepoint or watchpoint program.
 *
 * A hit goes through the cheapest tests first: its routine's guard, then the scope. Only then does
 * it take a scratch slot and run the routine's body, which starts with the rest of the filter. Each
 * hit ends in exactly one of rejected, filtered, limited and passed.
 */
#include "runtime.h"
#include "scope.h"
#include "totals.h"
#include "user_stacks.h"
#include "watched.h"

char LICENSE[] SEC("license") = "GPL";

INLINE bool take_slot(struct scratch *scratch)
{
	return scratch && (LACKS(ATOMICS) ? try_lock_word(&scratch->is_busy)
					  : !__sync_lock_test_and_set(&scratch->is_busy, true));
}

INLINE long try_slot(__u32 attempt, const __u32 *first)
{
	return take_slot(array_at(&slots, (*first + 1 + attempt) % settings.slot_count));
}

/*
 * A program can be interrupted, preempted or put to sleep, so a CPU's own slot may be taken.
 * The last attempt is never made: a loop that runs to its end has then found nothing.
 */
STEP long try_slot_unless_last(__u32 attempt, const __u32 *first)
{
	return attempt == ABI_SLOT_SEARCH || try_slot(attempt, first);
}

DEFINE_NUMBER_LOOP(try_slot_unless_last, 12, __u32)

/* Gives the slot that it took, or one past them all. */
SEPARATE int take_spare_slot(__u32 first)
{
	__u32 attempts = LOOP(ABI_SLOT_SEARCH + 1, try_slot_unless_last, &first, first);

	return (int)(attempts > ABI_SLOT_SEARCH ? settings.slot_count
						: (first + attempts) % settings.slot_count);
}

INLINE struct scratch *claim_scratch(__u32 cpu)
{
	__u32 slot = cpu * ABI_CPU_SLOTS;
	struct scratch *scratch = array_at(&slots, slot);

	if (UNLIKELY(!take_slot(scratch))) {
		slot = take_spare_slot(slot);
		scratch = array_at(&slots, slot);
		if (!scratch)
			return NULL;
	}
	scratch->slot = slot;
	return scratch;
}

INLINE void release_scratch(struct scratch *scratch)
{
	if (LACKS(ATOMICS))
		unlock_word(&scratch->is_busy);
	else
		(void)__sync_lock_test_and_set(&scratch->is_busy, false);
}

/* The kernel lets a program read a member of the task directly, if it has BTF to check that. */
INLINE const void *task_member(__u64 offset)
{
	return (const char *)bpf_get_current_task_btf() + offset;
}

/* What follows the name's terminator is arbitrary. */
INLINE void copy_comm(char *out)
{
	if (!settings.reads_task || !KNOWS(COMM)) {
		bpf_get_current_comm(out, ABI_COMM_SIZE);
		return;
	}

	const __u64 *comm = task_member(OFFSET(TASK_COMM));

	((__u64 *)out)[0] = comm[0];
	((__u64 *)out)[1] = comm[1];
}

INLINE void add_stacks(void *context, struct scratch *scratch, __u64 cookie,
		       struct counters *counters)
{
	if (settings.kernel_stack)
		add_kernel_stack(context, scratch, cookie, counters);
	if (settings.user_stack)
		add_user_stack(context, scratch, cookie);
}

INLINE bool has_stacks(void)
{
	return settings.kernel_stack || settings.user_stack;
}

INLINE void add_stacks_of_start(struct scratch *scratch)
{
	const struct start_head *origin = &scratch->pairing.origin;
	const __u64 size = bounded(origin->size - origin->stacks_at, settings.item_room);

	bpf_probe_read_kernel(next_bytes(scratch) - sizeof(struct item), size,
			      found_contents(scratch) +
				      bounded(origin->stacks_at, settings.starts.room));
	scratch->used += size;
}

/*
 * The parts of an aggregation's key that stand in for a header. The routine left room for them. A
 * pair counts under the task and the stacks of its start.
 */
INLINE void complete_key(void *context, struct scratch *scratch, __u64 cookie,
			 struct counters *counters)
{
	const struct record_header *origin = &scratch->pairing.origin.header;
	__u8 *out = scratch->contents;

	if (has_stacks() && is_end(cookie))
		add_stacks_of_start(scratch);
	else
		add_stacks(context, scratch, cookie, counters);
	if (settings.by_comm && is_end(cookie))
		__builtin_memcpy((__u64 *)out, (const __u64 *)origin->comm, ABI_COMM_SIZE);
	else if (settings.by_comm)
		copy_comm((char *)out);
	out += settings.by_comm ? ABI_COMM_SIZE : 0;
	if (settings.by_pid)
		*(__u32 *)out = is_end(cookie) ? origin->pid : scratch->header.pid;
	out += settings.by_pid ? sizeof(__u32) : 0;
	if (settings.by_caller)
		*(__u64 *)out = is_end(cookie) ? origin->caller
					       : find_caller(context, scratch, cookie, counters);
	out += settings.by_caller ? sizeof(__u64) : 0;
	if (settings.starts.key_words && has_stacks())
		*(__u32 *)out = site_of(is_end(cookie) ? origin->site : cookie);
}

INLINE void complete_header(void *context, struct scratch *scratch, __u64 cookie,
			    struct counters *counters, bool wants_caller)
{
	struct record_header *header = &scratch->header;

	if (settings.has_breakpoints && cookie & COOKIE_AT_JUMP)
		header->site |= RECORD_AT_JUMP;
	header->caller = wants_caller || settings.is_return || settings.watch_size
				 ? find_caller(context, scratch, cookie, counters)
				 : 0;
	copy_comm(header->comm);
}

INLINE bool deliver(void *context, struct scratch *scratch, __u64 cookie, struct counters *counters)
{
	scratch->header.site = site_of(cookie);
	if (settings.aggregates) {
		complete_key(context, scratch, cookie, counters);
		if (settings.stack_copy &&
		    send_key(scratch, is_end(cookie) ? scratch->pairing.origin_stack_number
						     : send_stack_ahead(context, scratch)))
			return true;
		return count_record(scratch);
	}
	if (!settings.roots.follows_calls) {
		add_stacks(context, scratch, cookie, counters);
		add_stack_copy(context, scratch);
	}
	if (!is_timed_first() && (!settings.rate || settings.roots.holds) && !is_end(cookie))
		scratch->header.time_ns = bpf_ktime_get_ns();
	complete_header(context, scratch, cookie, counters, false);
	return settings.roots.holds ? hold_record(scratch->slot) : send_record(scratch);
}

/* A nested call's record goes where the other events inside the outermost do. */
INLINE bool send_root(void *context, struct scratch *scratch, __u64 cookie,
		      struct counters *counters)
{
	scratch->header.site = site_of(cookie);
	add_stacks(context, scratch, cookie, counters);
	add_stack_copy(context, scratch);
	complete_header(context, scratch, cookie, counters, false);
	add_root_end(scratch, &scratch->root_end);
	if (settings.roots.holds && scratch->root_end.flags & ROOT_IS_NESTED)
		return hold_record(scratch->slot);
	if (!send_record(scratch))
		return false;
	/* The pool of holds fills long before the ring would wake the tracer. */
	if (settings.roots.holds && READ_ONCE(control.wants_wakeup)) {
		control.wants_wakeup = false;
		wake_tracer();
	}
	return true;
}

/* Every return of the root counts as passed or limited. The tracer knows which it has shown. */
INLINE void leave_root(void *context, struct scratch *scratch, __u64 cookie,
		       struct counters *counters)
{
	struct root_call *root = bpf_map_lookup_elem(&roots, &scratch->root_key);

	if (!root || scratch->placement != INSIDE_ROOT) {
		COUNT(counters->filtered);
		return;
	}

	const bool is_nested = root->frame && (root->frame != scratch->key.frame ||
					       root->header.site != site_of(cookie));
	__u32 flags = is_nested ? ROOT_IS_NESTED : root->end.flags;

	if (scratch->passes.status == STATUS_OK && scratch->passes.value &&
	    task_is_wanted(*(__u64 *)&scratch->header.tid, true)) {
		flags |= ROOT_PASSES;
		root->end.flags |= ROOT_HAS_PASSING;
	}
	scratch->root_end = root->end;
	scratch->root_end.flags = flags;

	const bool is_wanted =
		settings.roots.reports &&
		(flags & (ROOT_PASSES | ROOT_HAS_PASSING) ||
		 (is_nested && (settings.roots.follows_calls || settings.roots.holds)));
	const bool is_limited = is_wanted && !is_nested && settings.roots.holds &&
				!admit(scratch, event_of(cookie));
	const bool is_sent =
		is_wanted && !is_limited && send_root(context, scratch, cookie, counters);

	if (is_limited)
		COUNT(counters->limited);
	else
		COUNT(counters->passed);
	if (is_wanted && !is_limited && !is_sent && !is_nested)
		COUNT(counters->dropped);
	if (is_nested)
		return;
	if (settings.roots.holds && !is_sent)
		free_hold(scratch->root_key);
	remove_root(scratch->root_key);
}

/* What is to be kept follows the hit's own record, which is left as it was. */
INLINE bool start_pair(void *context, struct scratch *scratch, __u64 cookie,
		       struct counters *counters)
{
	scratch->header.site = site_of(cookie);
	if (settings.starts.keeps_task) {
		scratch->pairing.stacks_at = scratch->used;
		add_stacks(context, scratch, cookie, counters);
		if (settings.stack_copy)
			scratch->pairing.stack_number = send_stack_ahead(context, scratch);
		complete_header(context, scratch, cookie, counters, settings.starts.keeps_caller);
	}
	if (!is_timed_first() && !is_end(cookie))
		scratch->header.time_ns = bpf_ktime_get_ns();

	const bool is_kept = keep_start(scratch, counters);

	scratch->used = scratch->pairing.from.value;
	return is_kept;
}

INLINE bool is_delivered(__u64 cookie)
{
	return !settings.starts.lists_unmatched && (!is_start(cookie) || is_end(cookie));
}

INLINE void capture_hit(void *context, struct scratch *scratch, __u64 cookie,
			struct counters *counters)
{
	if (settings.has_starts)
		scratch->pairing.staged.status = STATUS_UNAVAILABLE;

	const long verdict = routine_body(context, scratch, cookie);
	const bool is_lost = is_start(cookie) && scratch->pairing.staged.status == STATUS_OK &&
			     !start_pair(context, scratch, cookie, counters);

	if (is_callee(cookie) && verdict != VERDICT_NO_HIT && scratch->placement == INSIDE_ROOT)
		count_open_callee(scratch->root_key, -1);
	if (is_root(cookie) && verdict != VERDICT_NO_HIT) {
		leave_root(context, scratch, cookie, counters);
	} else if (verdict == VERDICT_PASSED) {
		COUNT(counters->passed);
		if (!is_delivered(cookie)) {
			if (is_lost && !is_end(cookie))
				COUNT(counters->unkept);
		} else if (!deliver(context, scratch, cookie, counters)) {
			COUNT(counters->dropped);
			take_back_admission();
		}
	} else if (verdict == VERDICT_FILTERED) {
		COUNT(counters->filtered);
	} else if (verdict == VERDICT_LIMITED) {
		COUNT(counters->limited);
	}
	if (is_unsure(cookie) && verdict != VERDICT_NO_HIT && settings.is_return &&
	    cookie & COOKIE_SAVES_ENTRY)
		forget_entry(&scratch->key);
}

INLINE bool may_open_root(__u64 cookie)
{
	return settings.has_inner_at_root && role_of(cookie) == COOKIE_INNER_AT_ROOT;
}

/* False if the hit is surely one, and outside every call of the root. */
INLINE bool place_in_root(void *context, struct scratch *scratch, __u64 cookie, __u32 cpu,
			  __u64 task)
{
	locate_hit(context, scratch, cpu, task);
	scratch->placement = place_hit(scratch->slot);
	if (scratch->placement == NO_ROOT && may_open_root(cookie) &&
	    open_root_early(scratch->slot))
		scratch->placement = INSIDE_ROOT;
	return scratch->placement == INSIDE_ROOT || is_unsure(cookie) || is_end(cookie);
}

/* `key` is set only if the load saves entries, and `written` at a watchpoint. */
INLINE void handle_hit(void *context, __u64 cookie, struct counters *counters, __u32 cpu,
		       __u64 task, const struct entry_key *key, const struct cell *written)
{
	/* An end is in scope if its start was, and what belongs to a root call if its entry was. */
	const bool has_scope = !is_end(cookie) && !is_root(cookie) && !is_callee(cookie);

	if (settings.roots.is_on && !is_end(cookie) && !is_unsure(cookie) &&
	    !may_open_root(cookie) && !may_be_in_root()) {
		COUNT(counters->filtered);
		return;
	}

	__u64 task_ids = current_ids(task);

	if (is_unsure(cookie)) {
		if (has_scope && !task_is_wanted(task_ids, true))
			return;
	} else if (has_scope && !is_in_scope(task_ids)) {
		COUNT(counters->filtered);
		return;
	}

	struct scratch *scratch = claim_scratch(cpu);

	if (UNLIKELY(!scratch)) {
		if (READ_ONCE(control.is_running)) {
			COUNT(counters->passed);
			COUNT(counters->dropped);
			COUNT(counters->crowded);
		}
		return;
	}
	/* The tracer clears this and then waits for the slots, so it must be read with one held. */
	if (LIKELY(READ_ONCE(control.is_running))) {
		scratch->header.cpu = cpu;
		*(__u64 *)&scratch->header.tid = task_ids;
		if (is_timed_first())
			scratch->header.time_ns = bpf_ktime_get_ns();
		if (settings.saves_entries)
			set_key(scratch, key, context, task);
		if (settings.watch_size)
			__builtin_memcpy(scratch->written, written,
					 WATCHED_CELLS * sizeof(*written));
		if (!settings.roots.is_on || place_in_root(context, scratch, cookie, cpu, task))
			capture_hit(context, scratch, cookie, counters);
		else
			COUNT(counters->filtered);
	}
	release_scratch(scratch);
}

/* After the entry probe of the root or of a callee has saved its values. */
INLINE void begin_call(struct scratch *scratch, __u64 cookie, __u64 task)
{
	if (is_callee(cookie)) {
		count_open_callee(scratch->root_key, 1);
		if (settings.roots.marks_callees)
			hold_entry(scratch->slot, site_of(cookie));
	} else if (is_root(cookie) && READ_ONCE(control.is_running)) {
		const __u64 task_ids = current_ids(task);

		if (is_in_scope(task_ids))
			enter_root(scratch->slot, site_of(cookie), task_ids);
	}
}

/* Under a hook it runs before the trace has started too, for the calls that will then return. */
INLINE void handle_entry(void *context, __u64 cookie, struct counters *counters, __u32 cpu,
			 __u64 task, const struct entry_key *key)
{
	/* Calls are set against returns, which count only while the trace runs. */
	if (settings.counts_calls && READ_ONCE(control.is_running))
		count_call(context, counters);
	if (!settings.saves_entries || !(cookie & COOKIE_SAVES_ENTRY) ||
	    (!is_end(cookie) && !task_is_wanted(current_ids(task), true)))
		return;
	if (settings.has_breakpoints && !has_work_at_breakpoint(key, arch_link(context), cookie))
		return;

	struct scratch *scratch = claim_scratch(cpu);

	if (UNLIKELY(!scratch)) {
		forget_entry(key);
		return;
	}
	set_key(scratch, key, context, task);
	if (is_root(cookie) || is_callee(cookie))
		locate_hit(context, scratch, cpu, task);
	if (is_callee(cookie) && place_hit(scratch->slot) != INSIDE_ROOT) {
		release_scratch(scratch);
		return;
	}
	if (settings.has_breakpoints)
		scratch->outcome = true;

	long verdict = routine_body(context, scratch, cookie);

	if (settings.saves_caller)
		*saved_caller(&scratch->entry) = find_return_site(context, scratch, cookie).address;
	if (!settings.has_breakpoints)
		save_entry(scratch, STAMP_NOW);
	else if (verdict == VERDICT_PASSED)
		save_at_breakpoint(scratch->slot, arch_link(context), cookie);
	if (!settings.has_breakpoints ||
	    (verdict == VERDICT_PASSED && !(cookie & (COOKIE_IS_ARRIVAL | COOKIE_SETS_MARK))))
		begin_call(scratch, cookie, task);
	release_scratch(scratch);
}

INLINE bool is_muted(__u64 cookie)
{
	const struct limits *limits = array_at(&event_limits, event_of(cookie));

	return limits && limits->is_muted;
}

/*
 * A call that finds the task's shadow stack full is not probed, and no link counts it. The calls
 * that fill the stack return later, and can then see the task's own count.
 */
INLINE void check_shadow_stack(void)
{
	if (!KNOWS(SHADOW_STACK))
		return;
	if (settings.reads_task ? *(const __u32 *)task_member(OFFSET(TASK_OVERRUNS))
				: kernel_u32(bpf_get_current_task() + OFFSET(TASK_OVERRUNS)))
		control.has_overrun = true;
}

INLINE bool is_wide_uprobe(void *context)
{
	return LACKS(COOKIES) ? settings.is_wide : bpf_get_attach_cookie(context) & COOKIE_IS_WIDE;
}

INLINE int handle_run(void *context, __u64 cookie, __u64 is_rejected)
{
	if (settings.is_user && settings.scope.uprobe_pid &&
	    !is_wide_uprobe(context) != !READ_ONCE(control.is_wide))
		return 0;

	/* In a session, 1 tells the kernel not to hook the call's return. */
	if (is_callee(cookie) && !may_be_in_root()) {
		if (settings.counts_runs)
			COUNT(counters_of(bpf_get_smp_processor_id(), site_of(cookie))->runs);
		if (settings.measures_time)
			COUNT(counters_of(bpf_get_smp_processor_id(), site_of(cookie))->filtered);
		return settings.is_session && settings.is_entry_probe;
	}

	__u32 cpu = bpf_get_smp_processor_id();
	struct counters *counters = counters_of(cpu, site_of(cookie));
	struct cell written[WATCHED_CELLS];
	__u64 start = 0;

	if (settings.watch_size)
		track_write(written, cpu);
	if (settings.counts_runs)
		COUNT(counters->runs);
	if (settings.is_graph && settings.is_return)
		check_shadow_stack();
	if (settings.measures_time) {
		if (is_muted(cookie))
			return 0;
		start = bpf_ktime_get_ns();
	}

	const __u64 task = bpf_get_current_pid_tgid();
	struct entry_key key = {0};

	if (settings.saves_entries)
		make_entry_key(&key, context, cookie, task);
	if (settings.saves_entries && settings.has_goroutines && cookie & COOKIE_IN_GO)
		key_by_goroutine(&key, context);
	if (settings.is_entry_probe) {
		if (settings.is_trampoline)
			COUNT(counters->entering);
		handle_entry(context, cookie, counters, cpu, task, &key);
		if (settings.is_trampoline)
			__sync_fetch_and_add(&counters->entering, -1);
	} else {
		if (is_rejected)
			COUNT(counters->filtered);
		else
			handle_hit(context, cookie, counters, cpu, task, &key, written);
		if (settings.saves_entries && settings.is_return && (cookie & COOKIE_SAVES_ENTRY) &&
		    !is_unsure(cookie))
			forget_entry(&key);
	}
	if (settings.measures_time)
		__sync_fetch_and_add(&counters->spent_ns, bpf_ktime_get_ns() - start);
	return 0;
}

/*
 * A helper can pass the very tracepoint that called it, as a read that faults does. A kernel that
 * does not skip the program then would recurse until its stack overflows.
 */
INLINE bool guards_itself(void)
{
	return settings.is_tracepoint && LACKS(TRACEPOINT_GUARD);
}

/* Gives whether this CPU was in the site's program before. */
SEPARATE int set_nesting(__u32 site, __u32 is_inside)
{
	__u8 *nesting = array_at(&site_nesting, site);

	if (!nesting)
		return false;
	if (is_inside && *nesting) {
		COUNT(counters_of(bpf_get_smp_processor_id(), site)->nested);
		return true;
	}
	*nesting = is_inside;
	return false;
}

/* A hit that its guard has rejected comes here only if there is more to do than to count it. */
RUNTIME int handle(void *context, __u64 cookie, __u64 is_rejected)
{
	if (settings.has_one_site)
		cookie = settings.cookie;
	if (guards_itself() && set_nesting(site_of(cookie), true))
		return 0;

	const int result = handle_run(context, cookie, is_rejected);

	if (guards_itself())
		set_nesting(site_of(settings.cookie), false);
	return result;
}

/* Stands in for the code that finds a hit's cookie and runs its guard. */
SEC("adjusted_kprobe")
int varsnoop(void *context)
{
	return handle(context, anything(), anything());
}

/* The same for a tracepoint. */
SEC("adjusted_raw_tp")
int varsnoop_tp(void *context)
{
	return handle(context, anything(), anything());
}

/* The same for a watchpoint. */
SEC("adjusted_perf_event")
int varsnoop_watch(void *context)
{
	return handle(context, anything(), anything());
}

/* The same for fentry and fexit. A load takes one of the four. */
SEC("adjusted_tracing")
int varsnoop_fentry(void *context)
{
	return handle(context, anything(), anything());
}
