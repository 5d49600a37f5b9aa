/* Kprobes and uprobes as perf events. They take any instruction, and have every register. */
#include <errno.h>

#include "arch/architecture.h"
#include "attach/types.h"
#include "kernel/bpf_links.h"

static bool is_unique_in_kernel(struct kernel *kernel, const char *name)
{
	struct symbol_table *table;
	CLEANUP_ERROR struct error *error = kernel_symbols(kernel, &table);

	return !error && symbol_table_count(table, name) == 1;
}

/* Some kernels refuse every MODULE:SYMBOL, so a refusal of that form proves nothing. */
static int link_in_module(const struct link_request *request, struct pmu_probe probe)
{
	const struct link_target *target = request->targets;
	const char *anchor = target->place->anchor;
	CLEANUP_ARENA struct arena arena = {0};

	probe.name = arena_printf(&arena, "%s:%s", target->image->name, anchor);

	int link = link_create_pmu(request->program, &probe, target->cookie);

	if (link != -ENOENT && link != -EADDRNOTAVAIL && link != -EINVAL)
		return link;
	probe.name = is_unique_in_kernel(request->addresses->kernel, anchor) ? anchor : NULL;
	if (!probe.name && !link_target_address(request, target, &probe.offset))
		return link;
	return link_create_pmu(request->program, &probe, target->cookie);
}

static int link_kprobe(const struct link_request *request)
{
	const struct link_target *target = request->targets;
	const struct pmu_probe probe = {.pmu = &request->settings->kprobe,
					.name = target->place->anchor,
					.offset = target->place->anchor_offset,
					.is_return = request->is_return};

	/* The kernel would cut it short, and probe some other place. */
	if (probe.offset > UINT32_MAX)
		return -EINVAL;
	if (target->image->kind == IMAGE_MODULE)
		return link_in_module(request, probe);
	return link_create_pmu(request->program, &probe, target->cookie);
}

static int link_uprobe(const struct link_request *request)
{
	const struct link_target *target = request->targets;
	const struct pmu_probe probe = {.pmu = &request->settings->uprobe,
					.name = target->image->path,
					.offset = target->place->anchor_offset,
					.semaphore = target->semaphore,
					.is_return = request->is_return,
					.pid = request->uprobe_pid};

	if (probe.semaphore && (!probe.pmu->has_semaphores || probe.semaphore > UINT32_MAX))
		return -EOPNOTSUPP;
	return link_create_pmu(request->program, &probe, target->cookie);
}

/* A kretprobe has a few slots for the calls that are open. */
static bool runs_out_of_slots(const struct candidate *candidate)
{
	return candidate->site->kind == SITE_RETURN && !site_leaves_copy(candidate->site);
}

static const char *kprobe_obstacle(const struct candidate *candidate)
{
	if (candidate->traits->kretprobes_hide_ip && runs_out_of_slots(candidate) &&
	    candidate->demands.at_return >> arch->registers->instruction_pointer & 1)
		return "before Linux 5.16 a kretprobe's instruction pointer is its own, and not "
		       "the caller's";
	return NULL;
}

static const char *exits_obstacle(const struct candidate *candidate)
{
	return candidate->site->kind == SITE_RETURN ? NULL : "it is not a return";
}

const struct attach_type kprobe_pmu_type = {
	.method = ATTACH_PMU,
	.feature = FEATURE_KPROBE_PMU,
	.hooks_returns = true,
	.misses = MISSES_IN_LINK_AND_PROGRAM,
	.function_cost_ns = 100,
	.body_cost_ns = 500,
	.obstacle = kprobe_obstacle,
	.loses_calls = runs_out_of_slots,
	.link = link_kprobe,
};

const struct attach_type kprobe_exits_type = {
	.method = ATTACH_EXITS,
	.feature = FEATURE_KPROBE_PMU,
	.misses = MISSES_IN_LINK_AND_PROGRAM,
	.function_cost_ns = 500,
	.body_cost_ns = 500,
	.obstacle = exits_obstacle,
	.link = link_kprobe,
};

const struct attach_type uprobe_pmu_type = {
	.method = ATTACH_PMU,
	.feature = FEATURE_UPROBE_PMU,
	.is_user = true,
	.misses = MISSES_NOWHERE,
	.function_cost_ns = 1000,
	.body_cost_ns = 1000,
	.obstacle = uprobe_obstacle,
	.link = link_uprobe,
};

const struct attach_type uretprobe_pmu_type = {
	.method = ATTACH_URETPROBE,
	.feature = FEATURE_UPROBE_PMU,
	.is_user = true,
	.hooks_returns = true,
	.misses = MISSES_NOWHERE,
	.function_cost_ns = 1000,
	.obstacle = uretprobe_obstacle,
	.link = link_uprobe,
};
