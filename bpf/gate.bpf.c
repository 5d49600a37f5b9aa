/*
 * Holds a task that loads a module until the tracer has put its probes in, so that they are there
 * for the module's init function.
 *
 * The last thing before that function is the making of /sys/module/NAME/notes. By then the module
 * takes probes, and the task holds no lock. The LSM hook for each new file there is the one place
 * on the way where a program may sleep.
 */
#include "scope.h"

char LICENSE[] SEC("license") = "GPL";

enum {
	STEPS = 1 << 23, /* the most that bpf_loop takes */
	ROUNDS = 16,
	PAUSE_NS = 200000000,
};

/* From a module's name to its index in `gate.modules`. */
MAP(module_indexes, BPF_MAP_TYPE_HASH, ABI_MODULE_NAME_SIZE, 4);

struct gate gate SEC(".data");

struct hold {
	struct gated_module *module; /* NULL to wait for a link to be closed */
	__u64 end_ns;
};

INLINE struct gated_module *module_named(__u64 address)
{
	char name[ABI_MODULE_NAME_SIZE] = "";

	bpf_probe_read_kernel_str(name, sizeof(name), (const void *)address);

	const __u32 *index = bpf_map_lookup_elem(&module_indexes, name);

	return index ? &gate.modules[*index % ABI_GATED_MODULES] : NULL;
}

INLINE __u64 parent_of(__u64 node)
{
	return kernel_word(node +
			   (KNOWS(RCU_NODES) ? OFFSET(NODE_RCU_PARENT) : OFFSET(NODE_PARENT)));
}

INLINE __u64 name_of(__u64 node)
{
	return kernel_word(node + OFFSET(SYSFS_NAME));
}

/* `name` fills a word. */
INLINE bool is_named(__u64 node, const char *name)
{
	__u64 word = 0;

	bpf_probe_read_kernel_str(&word, sizeof(word), (const void *)name_of(node));
	return word == *(const __u64 *)name;
}

INLINE bool is_answered(const struct gated_module *module)
{
	return READ_ONCE(module->answered) == module->asked;
}

/*
 * No helper sleeps on request. The second read lets other tasks have the CPU. The first takes the
 * lock on the task's mappings for writing, and so really sleeps when the tracer reads them.
 */
static long wait_a_little(__u32 step __attribute__((unused)), const struct hold *hold)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const __u64 now = bpf_ktime_get_ns();
	char byte;

	if (READ_ONCE(gate.is_abandoned) || now > hold->end_ns ||
	    (hold->module ? is_answered(hold->module) || now > READ_ONCE(hold->module->deadline_ns)
			  : !READ_ONCE(gate.is_closing)))
		return 1;
	bpf_copy_from_user_task(&byte, 1, NULL, task, 0);
	bpf_copy_from_user_task(
		&byte, 1, (const void *)arch_stack_pointer((const void *)bpf_task_pt_regs(task)),
		task, 0);
	return 0;
}

static long wait_a_round(__u32 round __attribute__((unused)), const struct hold *hold)
{
	return bpf_loop(STEPS, wait_a_little, (void *)hold, 0) != STEPS;
}

/* The module whose folder the node is, or NULL. */
INLINE struct gated_module *module_of_folder(__u64 node)
{
	const __u64 above = parent_of(node);

	return is_named(above, "module\0") && !parent_of(parent_of(above))
		       ? module_named(name_of(node))
		       : NULL;
}

/*
 * Closing a link waits for every sleepable program that is running, and meanwhile no other can be
 * attached. So the tracer starts no closing while a module is coming, and the module's first files
 * each give one that has started some time to end.
 */
INLINE void announce(struct gated_module *module)
{
	struct hold pause = {.end_ns = bpf_ktime_get_ns() + PAUSE_NS};

	(void)__sync_lock_test_and_set(&module->coming_ns, pause.end_ns - PAUSE_NS);
	bpf_loop(STEPS, wait_a_little, &pause, 0);
}

SEC("lsm.s/kernfs_init_security")
int on_new_file(const __u64 *arguments)
{
	const __u64 folder = kernel_word((__u64)arguments);
	const bool is_note = is_named(folder, "notes\0\0");
	struct gated_module *module = module_of_folder(is_note ? parent_of(folder) : folder);

	if (!module || module->is_given_up)
		return 0;
	if (!is_note) {
		announce(module);
		return 0;
	}

	const __u64 now = bpf_ktime_get_ns();
	struct hold hold = {module, now + ABI_LONGEST_HOLD_SECONDS * 1000000000ULL};

	module->loader = (__u32)current_ids(bpf_get_current_pid_tgid());
	module->deadline_ns = now + ABI_PATIENCE_SECONDS * 1000000000ULL;
	COUNT(module->asked);
	wake_tracer();
	bpf_loop(ROUNDS, wait_a_round, &hold, 0);
	module->is_given_up = !is_answered(module);
	return 0;
}

/* This comes after the last hold, just before the init function. */
SEC("raw_tp/module_load")
int on_load(const __u64 *arguments)
{
	struct gated_module *module = module_named(arguments[0] + OFFSET(MODULE_NAME));

	if (module) {
		COUNT(module->loads);
		module->is_given_up = false;
		module->coming_ns = 0;
		wake_tracer();
	}
	return 0;
}

SEC("raw_tp/sched_process_exit")
int on_exit(void *context __attribute__((unused)))
{
	if ((__u32)current_ids(bpf_get_current_pid_tgid()) == settings.scope.own_pid)
		gate.is_abandoned = true;
	return 0;
}
