#include "attach/lacks.h"

#include "kernel/extensions.h"

enum {
	SMALLEST_KERNEL_STACK = 16 << 10,
	LARGEST_KERNEL_STACK = 64 << 10,
	NEAR_FRAME = 64 << 10,
};

/* What a plan's sites are, as far as some extension matters to them. */
struct census {
	bool has_kernel_code, has_kernel_returns, has_tracepoints, has_starts, watches_program;
};

static struct census take_census(const struct plan *plan)
{
	struct census census = {0};

	vector_for_each(site, &plan->sites) {
		const bool is_user = site_is_user(plan, site);

		census.has_kernel_code |= !is_user && site_is_in_code(site);
		census.has_kernel_returns |= !is_user && site->kind == SITE_RETURN;
		census.has_tracepoints |= site->kind == SITE_TRACEPOINT;
		census.has_starts |= site_is_start(site);
		census.watches_program |= is_user && site->kind == SITE_WATCH;
	}
	return census;
}

/*
 * A task's registers are at the far end of its kernel stack, whose size is a macro. Ours are there
 * while we read, and hold a stack pointer near this frame. Gives their offset, or 0.
 */
static uint32_t find_task_registers(struct kernel_memory *memory, struct btf_info *btf,
				    const struct kernel_offsets *offsets)
{
	const uint64_t frame = (uintptr_t)__builtin_frame_address(0);
	uint32_t saved_size = ABI_REGISTERS_SIZE;
	uint64_t stack, word;

	/* The kernel's own struct may be longer than that of the user ABI. */
	if (btf)
		btf_info_offset(btf, "pt_regs", "", &saved_size);
	if (!offsets->knows[OFFSETS_FOR_KERNEL_STACKS] ||
	    !kernel_read_number(memory, kernel_own_task(memory) + offsets->of[LAYOUT_TASK_STACK],
				sizeof(stack), &stack))
		return 0;
	for (uint32_t size = SMALLEST_KERNEL_STACK; size <= LARGEST_KERNEL_STACK; size *= 2) {
		const uint32_t start = size - saved_size;

		if (kernel_read_number(memory, stack + start + ABI_STACK_POINTER_AT, sizeof(word),
				       &word) &&
		    frame - word < NEAR_FRAME)
			return start;
	}
	return 0;
}

struct error *lacks_settle(const struct plan *plan, const struct trace_options *options,
			   struct kernel_addresses *addresses, struct code_needs *needs,
			   struct settings *settings)
{
	const struct census census = take_census(plan);
	const bool matters[EXTENSIONS] = {
		[EXTENSION_TASK_BTF] = true,
		[EXTENSION_ATOMICS] = true,
		[EXTENSION_SNPRINTF] = needs_text(needs, CAPTURE_SYMBOL),
		[EXTENSION_INHERIT_THREAD] = census.watches_program,
		[EXTENSION_COOKIES] = true,
		[EXTENSION_TASK_REGISTERS] = options->stack_size,
		[EXTENSION_ANCESTOR_CGROUP] = options->scope.cgroup,
		[EXTENSION_KRETPROBE_IP] = census.has_kernel_returns || plan->has_kernel_stack,
		[EXTENSION_LOOP] = true,
		[EXTENSION_FUNC_ARG] = census.has_kernel_code,
		[EXTENSION_ALLOCATOR] = census.has_starts,
		[EXTENSION_TRACEPOINT_GUARD] = census.has_tracepoints,
	};
	__u8 *lacks = settings->lacks;

	for (enum extension each = 0; each < EXTENSIONS; each++)
		lacks[each] = matters[each] && !has_extension(addresses->kernel, each);
	if (lacks[EXTENSION_SNPRINTF])
		return error_hint(
			extension_refusal(EXTENSION_SNPRINTF, "comparing a symbol's name"),
			"show it with :symbol and search the output, or compare the address");
	if (lacks[EXTENSION_INHERIT_THREAD])
		return error_hint(extension_refusal(EXTENSION_INHERIT_THREAD,
						    "watching a program's variable"),
				  "probe the lines that write it");
	if (lacks[EXTENSION_TASK_REGISTERS] || lacks[EXTENSION_TASK_BTF]) {
		lacks[EXTENSION_TASK_REGISTERS] = true;
		settings->registers_at = find_task_registers(
			&addresses->memory, kernel_btf(addresses->kernel), &settings->offsets);
	}
	settings->has_caller_cell = lacks[EXTENSION_KRETPROBE_IP] && census.has_kernel_returns &&
				    needs->entry_values < ABI_ENTRY_VALUES;
	needs->entry_values += settings->has_caller_cell;
	needs->saves_entries |= settings->has_caller_cell;
	return NULL;
}
