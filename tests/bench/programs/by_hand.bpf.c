/*
 * Some specs as one would write them by hand, and so the least that they can cost: no scope, no
 * accounting, and no wake-ups, since the reader comes by on a timer.
 */
#include "vmlinux.h"

#include <bpf/bpf_helpers.h>

#include "by_hand.h"

/* An fexit context holds the arguments, the result, then the trampoline's frame. */
enum {
	CALLER_AFTER_RESULT = 3
};

char LICENSE[] SEC("license") = "Dual BSD/GPL";

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, RING_SIZE);
} ring SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct name_record);
} scratch SEC(".maps");

/* getname%return +0(+0($retval)):string */
static __always_inline int capture(const char *name, __u64 caller)
{
	__u32 zero = 0;
	struct name_record *record = bpf_map_lookup_elem(&scratch, &zero);

	if (!record)
		return 0;
	record->time_ns = bpf_ktime_get_ns();
	record->caller = caller;
	record->task = bpf_get_current_pid_tgid();
	record->cpu = bpf_get_smp_processor_id();
	bpf_get_current_comm(record->comm, sizeof(record->comm));
	long length = bpf_probe_read_kernel_str(record->name, sizeof(record->name), name);
	record->length = (__s32)length;

	__u64 size = __builtin_offsetof(struct name_record, name) + (length < 0 ? 0 : length);

	asm volatile(""
		     : "+r"(size)); /* so that the verifier sees the check on this very register */
	if (size <= sizeof(*record))
		bpf_ringbuf_output(&ring, record, size, BPF_RB_NO_WAKEUP);
	return 0;
}

SEC("kretprobe")
int pmu(const struct pt_regs *registers)
{
	const char *name;

	bpf_probe_read_kernel(&name, sizeof(name), (const void *)registers->ax);
	return capture(name, registers->ip);
}

static __always_inline int capture_result(const __u64 *result)
{
	__u64 caller;

	bpf_probe_read_kernel(&caller, sizeof(caller), result + CALLER_AFTER_RESULT);
	return capture(*(const char *const *)*result, caller);
}

/* For functions of one argument and of two. */
SEC("fexit")
int fexit_1(const __u64 *context)
{
	return capture_result(context + 1);
}

SEC("fexit")
int fexit_2(const __u64 *context)
{
	return capture_result(context + 2);
}

enum {
	COUNT_ARGUMENT = 2
};

/* vfs_read count */
SEC("fentry")
int count(const __u64 *context)
{
	struct count_record *record = bpf_ringbuf_reserve(&ring, sizeof(*record), 0);

	if (!record)
		return 0;
	record->time_ns = bpf_ktime_get_ns();
	record->task = bpf_get_current_pid_tgid();
	record->cpu = bpf_get_smp_processor_id();
	bpf_get_current_comm(record->comm, sizeof(record->comm));
	record->count = context[COUNT_ARGUMENT];
	bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
	return 0;
}
