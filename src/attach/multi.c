/* kprobe_multi and uprobe_multi links, which attach and detach thousands of places at once. */
#include "arch/architecture.h"
#include "attach/types.h"
#include "kernel/bpf_links.h"

static const char *obstacle(const struct candidate *candidate)
{
	const struct demands *demands = &candidate->demands;
	const char *cause = function_link_obstacle(candidate->site, candidate->site->no_multi);

	if (cause || arch->kernel->no_multi)
		return cause ?: arch->kernel->no_multi;
	if ((demands->at_entry | demands->at_return) >> arch->registers->instruction_pointer)
		return "kprobe_multi has only the general registers";
	if (candidate->traits->has_graph_probes &&
	    (demands->at_entry & ~arch->registers->graph_entry ||
	     demands->at_return & ~arch->registers->graph_return))
		return arch->registers->graph_lack;
	if (candidate->traits->has_graph_probes && candidate->return_count > MAX_GRAPH_RETURNS)
		return "on this kernel kprobe_multi has room for only 20 returns of one function";
	return NULL;
}

static bool runs_out_of_slots(const struct candidate *candidate)
{
	return candidate->site->kind == SITE_RETURN && !candidate->traits->has_graph_probes &&
	       !candidate->has_ample_slots;
}

static struct multi_probe start_probe(struct arena *arena, const struct link_request *request)
{
	uint64_t *cookies = arena_alloc(arena, request->count, sizeof(*cookies));

	for (size_t i = 0; i < request->count; i++)
		cookies[i] = request->targets[i].cookie;
	return (struct multi_probe){.count = (uint32_t)request->count,
				    .cookies = cookies,
				    .is_return = request->is_return,
				    .is_session = request->is_session};
}

/* For names the kernel searches all of its symbols, so addresses are better if they are known. */
static int link_functions(const struct link_request *request)
{
	CLEANUP_ARENA struct arena arena = {0};
	struct multi_probe probe = start_probe(&arena, request);
	uint64_t *places = arena_alloc(&arena, request->count, sizeof(*places));
	const char **names = arena_alloc(&arena, request->count, sizeof(*names));
	struct kernel *kernel = request->addresses->kernel;
	bool has_addresses = kernel_has_read_symbols(kernel) && !kernel_hides_addresses(kernel);

	for (size_t i = 0; i < request->count; i++) {
		names[i] = request->targets[i].place->symbol;
		has_addresses = has_addresses &&
				link_target_address(request, &request->targets[i], &places[i]);
	}
	probe.places = places;
	probe.names = has_addresses ? NULL : names;
	return link_create_multi(request->program, &probe);
}

static int link_offsets(const struct link_request *request)
{
	CLEANUP_ARENA struct arena arena = {0};
	struct multi_probe probe = start_probe(&arena, request);
	uint64_t *places = arena_alloc(&arena, request->count, sizeof(*places));
	uint64_t *semaphores = arena_alloc(&arena, request->count, sizeof(*semaphores));

	for (size_t i = 0; i < request->count; i++) {
		places[i] = request->targets[i].place->anchor_offset;
		semaphores[i] = request->targets[i].semaphore;
	}
	probe.places = places;
	probe.semaphores = semaphores;
	probe.path = request->targets->image->path;
	probe.pid = request->uprobe_pid;
	return link_create_multi(request->program, &probe);
}

const struct attach_type kprobe_multi_type = {
	.method = ATTACH_MULTI,
	.feature = FEATURE_KPROBE_MULTI,
	.takes_many = true,
	.hooks_returns = true,
	.holds_module = true,
	.at_entry = BPF_TRACE_KPROBE_MULTI,
	.at_return = BPF_TRACE_KPROBE_MULTI,
	.at_both = (enum bpf_attach_type)ATTACH_TYPE_KPROBE_SESSION,
	.misses = MISSES_IN_LINK_AND_PROGRAM,
	.function_cost_ns = 100,
	.obstacle = obstacle,
	.loses_calls = runs_out_of_slots,
	.link = link_functions,
};

const struct attach_type uprobe_multi_type = {
	.method = ATTACH_MULTI,
	.feature = FEATURE_UPROBE_MULTI,
	.is_user = true,
	.takes_many = true,
	.at_entry = (enum bpf_attach_type)ATTACH_TYPE_UPROBE_MULTI,
	.at_return = (enum bpf_attach_type)ATTACH_TYPE_UPROBE_MULTI,
	.misses = MISSES_NOWHERE,
	.function_cost_ns = 1000,
	.body_cost_ns = 1000,
	.obstacle = uprobe_obstacle,
	.link = link_offsets,
};

const struct attach_type uretprobe_multi_type = {
	.method = ATTACH_URETPROBE,
	.feature = FEATURE_UPROBE_MULTI,
	.is_user = true,
	.takes_many = true,
	.hooks_returns = true,
	.at_entry = (enum bpf_attach_type)ATTACH_TYPE_UPROBE_MULTI,
	.at_return = (enum bpf_attach_type)ATTACH_TYPE_UPROBE_MULTI,
	.misses = MISSES_NOWHERE,
	.function_cost_ns = 1000,
	.obstacle = uretprobe_obstacle,
	.link = link_offsets,
};
