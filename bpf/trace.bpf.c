/*
 * The one program behind every probe. The tracer splices the routines of some sites into it, prunes
 * it to what the settings of that load need, and loads it as a kprobe, uprobe, multi-link, fentry,
 * fexit, tracepoint or watchpoint program.
 *
 * A hit goes through the cheapest tests first: its routine's guard, then the scope. Only then does
 * it take a scratch slot and run the routine's body, which starts with the rest of the filter. Each
 * hit ends in exactly one of rejected, filtered, limited and passed.
 */
#include "deliver.h"
#include "runtime.h"
#include "scope.h"
#include "stacks.h"
#include "watched.h"

char LICENSE[] SEC("license") = "GPL";

INLINE bool take_slot(struct scratch *scratch)
{
	return scratch && !__sync_lock_test_and_set(&scratch->is_busy, true);
}

static long try_slot(__u32 attempt, const __u32 *first)
{
	return take_slot(array_at(&slots, (*first + 1 + attempt) % settings.slot_count));
}

/*
 * A program can be interrupted, preempted or put to sleep, so a CPU's own slot may be taken.
 * The last attempt is never made: a loop that runs to its end has then found nothing.
 */
static long try_slot_unless_last(__u32 attempt, const __u32 *first)
{
	return attempt == ABI_SLOT_SEARCH || try_slot(attempt, first);
}

/* Gives the slot that it took, or one past them all. */
SEPARATE int take_spare_slot(__u32 first)
{
	__u32 attempts = LOOP(ABI_SLOT_SEARCH + 1, try_slot_unless_last, &first);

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

/* The parts of an aggregation's key that stand in for a header. The routine left room for them. */
INLINE void start_key(void *context, struct scratch *scratch, __u64 cookie,
		      struct counters *counters)
{
	__u8 *out = scratch->contents;

	if (settings.by_comm) {
		((__u64 *)out)[0] = ((__u64 *)out)[1] = 0;
		bpf_get_current_comm(out, ABI_COMM_SIZE);
		out += ABI_COMM_SIZE;
	}
	if (settings.by_pid) {
		*(__u32 *)out = scratch->header.pid;
		out += 4;
	}
	if (settings.by_caller)
		*(__u64 *)out = find_caller(context, scratch, cookie, counters);
}

INLINE bool deliver(void *context, struct scratch *scratch, __u64 cookie, struct counters *counters)
{
	struct record_header *header = &scratch->header;

	if (settings.kernel_stack)
		add_kernel_stack(context, scratch, cookie, counters);
	if (settings.user_stack)
		add_user_stack(context, scratch, cookie);
	header->site = site_of(cookie);
	if (settings.aggregates) {
		start_key(context, scratch, cookie, counters);
		return count_record(scratch);
	}
	if (settings.has_breakpoints && cookie & COOKIE_AT_JUMP)
		header->site |= RECORD_AT_JUMP;
	if (!is_timed_first() && !settings.rate)
		header->time_ns = bpf_ktime_get_ns();
	header->caller = settings.is_return || settings.watch_size
				 ? find_caller(context, scratch, cookie, counters)
				 : 0;
	copy_comm(header->comm);
	return send_record(scratch);
}

INLINE void capture_hit(void *context, struct scratch *scratch, __u64 cookie,
			struct counters *counters)
{
	long verdict = routine_body(context, scratch, cookie);

	if (verdict == VERDICT_PASSED) {
		COUNT(counters->passed);
		if (!deliver(context, scratch, cookie, counters)) {
			COUNT(counters->dropped);
			take_back_admission();
		}
	} else if (verdict == VERDICT_FILTERED) {
		COUNT(counters->filtered);
	} else if (verdict == VERDICT_LIMITED) {
		COUNT(counters->limited);
	}
	if (is_unsure(cookie) && verdict != VERDICT_NO_HIT && settings.is_return &&
	    cookie & COOKIE_PAIRS)
		forget_entry(&scratch->key);
}

/* `key` is set only if the load has pairs, and `written` at a watchpoint. */
INLINE void handle_hit(void *context, __u64 cookie, struct counters *counters, __u32 cpu,
		       __u64 task, const struct entry_key *key, const struct cell *written)
{
	__u64 task_ids = current_ids(task);

	if (is_unsure(cookie)) {
		if (!task_is_wanted(task_ids, true))
			return;
	} else if (!is_in_scope(task_ids)) {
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
		if (settings.has_pairs)
			set_key(scratch, key, context, task);
		if (settings.watch_size)
			__builtin_memcpy(scratch->entry.values, written,
					 WATCHED_CELLS * sizeof(*written));
		capture_hit(context, scratch, cookie, counters);
	}
	release_scratch(scratch);
}

/* Under a hook it runs before the trace has started too, for the calls that will then return. */
INLINE void handle_entry(void *context, __u64 cookie, struct counters *counters, __u32 cpu,
			 __u64 task, const struct entry_key *key)
{
	/* Calls are set against returns, which count only while the trace runs. */
	if (settings.counts_calls && READ_ONCE(control.is_running))
		count_call(context, counters);
	if (!settings.has_pairs || !(cookie & COOKIE_PAIRS) ||
	    !task_is_wanted(current_ids(task), true))
		return;
	if (settings.has_breakpoints && !has_work_at_breakpoint(key, cookie))
		return;

	struct scratch *scratch = claim_scratch(cpu);

	if (UNLIKELY(!scratch)) {
		forget_entry(key);
		return;
	}
	set_key(scratch, key, context, task);
	if (settings.has_breakpoints)
		scratch->outcome = true;

	long verdict = routine_body(context, scratch, cookie);

	if (!settings.has_breakpoints)
		save_entry(scratch, STAMP_NOW);
	else if (verdict == VERDICT_PASSED)
		save_at_breakpoint(scratch->slot, cookie);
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

/* A hit that its guard has rejected comes here only if there is more to do than to count it. */
RUNTIME int handle(void *context, __u64 cookie, __u64 is_rejected)
{
	if (settings.has_one_site)
		cookie = settings.cookie;
	if (settings.is_user && settings.scope.uprobe_pid &&
	    !(bpf_get_attach_cookie(context) & COOKIE_IS_WIDE) != !READ_ONCE(control.is_wide))
		return 0;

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

	if (settings.has_pairs)
		make_entry_key(&key, context, cookie, task);
	if (settings.has_pairs && settings.has_goroutines && cookie & COOKIE_IN_GO)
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
		if (settings.has_pairs && settings.is_return && (cookie & COOKIE_PAIRS) &&
		    !is_unsure(cookie))
			forget_entry(&key);
	}
	if (settings.measures_time)
		__sync_fetch_and_add(&counters->spent_ns, bpf_ktime_get_ns() - start);
	return 0;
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
