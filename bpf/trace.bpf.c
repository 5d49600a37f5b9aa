/*
 * The one program behind every probe. The tracer loads it as a kprobe, uprobe, multi-link, fentry
 * or fexit program, pruned to the parts that the settings of the load need.
 *
 * A hit goes through the cheapest tests first: comparisons of an argument with a constant, then the
 * scope. Only then does it take a scratch slot and start the interpreter, whose first operations
 * are the rest of the filter. Each hit ends in exactly one of filtered, limited and passed.
 */
#include "deliver.h"
#include "gaps.h"
#include "interpreter.h"
#include "scope.h"
#include "stacks.h"

char LICENSE[] SEC("license") = "GPL";

INLINE job_view *find_job(void *context)
{
	if (settings.has_one_job)
		return &settings.job;
	return array_at(&jobs, bpf_get_attach_cookie(context) - 1);
}

INLINE bool passes_quick_tests(void *context, job_view *job)
{
#pragma nounroll
	for (__u64 i = 0; i < ABI_QUICK_TESTS && i < job->test_count; i++) {
		const volatile struct quick_test *test = &job->tests[i];
		__u64 index = test->word, word;

		if (index >= WORD_COMM) {
			__u64 comm[2] = {0};

			bpf_get_current_comm(comm, sizeof(comm));
			word = index == WORD_COMM ? comm[0] : comm[1];
		} else {
			word = context_word(context, index);
		}
		PIN(word);
		if (((word << test->shift) & test->mask) - test->low <= test->span) {
			if (test->is_negated)
				return false;
		} else if (!test->is_negated) {
			return false;
		}
	}
	return true;
}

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
	__u32 attempts = bpf_loop(ABI_SLOT_SEARCH + 1, try_slot_unless_last, &first, 0);

	return (int)(attempts > ABI_SLOT_SEARCH ? settings.slot_count
						: (first + attempts) % settings.slot_count);
}

INLINE struct scratch *claim_scratch(__u32 cpu)
{
	__u32 slot = cpu * ABI_CPU_SLOTS;
	struct scratch *scratch = array_at(&slots, slot);

	if (!take_slot(scratch)) {
		slot = take_spare_slot(slot);
		scratch = array_at(&slots, slot);
		if (!scratch)
			return NULL;
	}
	scratch->slot = slot;
	scratch->used = 0;
	return scratch;
}

INLINE void release_scratch(struct scratch *scratch)
{
	(void)__sync_lock_test_and_set(&scratch->is_busy, false);
}

/* The parts of a sum's key that are in the header of a record. */
INLINE void start_key(void *context, struct scratch *scratch, job_view *job,
		      struct counters *counters, __u64 task_ids)
{
	__u8 *out = scratch->items;

	if (settings.by_comm) {
		((__u64 *)out)[0] = ((__u64 *)out)[1] = 0;
		bpf_get_current_comm(out, ABI_COMM_SIZE);
		out += ABI_COMM_SIZE;
	}
	if (settings.by_pid) {
		*(__u32 *)out = task_ids >> 32;
		out += 4;
	}
	if (settings.by_caller) {
		*(__u64 *)out = find_caller(context, scratch, job, counters);
		out += 8;
	}
	scratch->used = out - scratch->items;
}

INLINE bool deliver(void *context, struct scratch *scratch, job_view *job,
		    struct counters *counters)
{
	struct record_header *header = &scratch->header;

	if (settings.kernel_stack)
		add_kernel_stack(context, scratch, job, counters);
	if (settings.user_stack)
		add_user_stack(context, scratch, job);
	header->site = job->site;
	if (settings.sums)
		return count_record(scratch);
	if (!settings.has_pairs)
		header->time_ns = bpf_ktime_get_ns();
	header->caller = settings.has_returns && job->is_return
				 ? find_caller(context, scratch, job, counters)
				 : 0;
	bpf_get_current_comm(header->comm, sizeof(header->comm));
	return send_record(scratch);
}

INLINE void capture_hit(void *context, struct scratch *scratch, job_view *job,
			struct counters *counters, __u64 task_ids)
{
	if (settings.has_pairs) {
		scratch->header.time_ns = bpf_ktime_get_ns();
		make_entry_key(&scratch->key, context, job);
	}
	if (settings.sums)
		start_key(context, scratch, job, counters, task_ids);

	enum verdict verdict =
		lead_rejects(context, scratch) ? VERDICT_FILTERED : run_job(context, scratch, job);

	if (verdict == VERDICT_PASSED) {
		COUNT(counters->passed);
		if (!deliver(context, scratch, job, counters)) {
			COUNT(counters->dropped);
			take_back_admission();
		}
	} else if (verdict == VERDICT_FILTERED) {
		COUNT(counters->filtered);
	} else {
		COUNT(counters->limited);
	}
}

INLINE void handle_hit(void *context, job_view *job, struct counters *counters)
{
	if (settings.has_tests && !passes_quick_tests(context, job)) {
		COUNT(counters->filtered);
		return;
	}

	__u64 task_ids = current_ids();

	if (!is_in_scope(task_ids)) {
		COUNT(counters->filtered);
		return;
	}

	__u32 cpu = bpf_get_smp_processor_id();
	struct scratch *scratch = claim_scratch(cpu);

	if (!scratch) {
		if (READ_ONCE(control.is_running)) {
			COUNT(counters->passed);
			COUNT(counters->dropped);
			COUNT(counters->crowded);
		}
		return;
	}
	/* The tracer clears this and then waits for the slots, so it must be read with one held. */
	if (READ_ONCE(control.is_running)) {
		scratch->header.cpu = cpu;
		*(__u64 *)&scratch->header.tid = task_ids;
		capture_hit(context, scratch, job, counters, task_ids);
	}
	release_scratch(scratch);
}

/* Runs before the trace has started too, for the calls that will then return. */
INLINE void handle_entry(void *context, job_view *job, struct counters *counters)
{
	/* Calls are set against returns, which count only while the trace runs. */
	if (!settings.is_trampoline && job->counts_calls && READ_ONCE(control.is_running))
		count_call(context, counters);
	if (!settings.has_pairs || !job->pairs || !task_is_wanted(current_ids(), true))
		return;

	struct scratch *scratch = claim_scratch(bpf_get_smp_processor_id());

	if (!scratch) {
		forget_entry(context, job);
		return;
	}
	make_entry_key(&scratch->key, context, job);
	run_job(context, scratch, job);
	save_entry(scratch);
	release_scratch(scratch);
}

INLINE bool is_muted(job_view *job)
{
	const struct limits *limits = array_at(&event_limits, job->event);

	return limits && limits->is_muted;
}

/*
 * A call that finds the task's shadow stack full is not probed, and no link counts it. The calls
 * that fill the stack return later, and can then see the task's own count.
 */
INLINE void check_shadow_stack(void)
{
	if (settings.graph.is_known &&
	    kernel_u32(bpf_get_current_task() + settings.graph.task_overruns))
		control.has_overrun = true;
}

/* A function of its own, so that a hit that the screen rejects saves no registers. */
static __attribute__((noinline)) int handle(void *context)
{
	job_view *job = find_job(context);
	struct counters *counters = job ? array_at(&site_counters, job->site) : NULL;
	__u64 start = 0;

	if (!counters)
		return 0;
	if (settings.counts_runs)
		COUNT(counters->runs);
	if (settings.is_graph && settings.has_returns)
		check_shadow_stack();
	if (settings.measures_time) {
		if (is_muted(job))
			return 0;
		start = bpf_ktime_get_ns();
	}
	if (settings.is_companion) {
		READ_ONCE(counters->is_entering) = true;
		handle_entry(context, job, counters);
		READ_ONCE(counters->is_entering) = false;
	} else {
		handle_hit(context, job, counters);
		if (settings.has_pairs && job->pairs && job->is_return)
			forget_entry(context, job);
	}
	if (settings.measures_time)
		__sync_fetch_and_add(&counters->spent_ns, bpf_ktime_get_ns() - start);
	return 0;
}

/*
 * From Linux 6.13 a program with a large frame runs on a stack that belongs to its CPU. Nothing
 * keeps a second thread out of a uprobe program that is asleep or preempted, so the two would
 * overwrite each other's pointers. A program that contains a tail call stays on the task's stack.
 *
 * The call is jumped over, by a comparison that the verifier decides and src/trace/prune.c does
 * not.
 */
INLINE void stay_on_task_stack(void)
{
	asm volatile("r0 = 0\n"
		     "if r0 < 1 goto +1\n"
		     "call %[tail_call]"
		     :
		     : [tail_call] "i"(BPF_FUNC_tail_call)
		     : "r0");
}

SEC("adjusted_kprobe")
int varsnoop(void *context)
{
	if (settings.is_user)
		stay_on_task_stack();
	return handle(pass_screen(context));
}

/* The same for fentry and fexit. A load takes one of the two. */
SEC("adjusted_tracing")
int varsnoop_fentry(void *context)
{
	return handle(pass_screen(context));
}
