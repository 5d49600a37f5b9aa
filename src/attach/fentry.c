/* fentry and fexit programs, which a trampoline calls. They are the cheapest, and need BTF. */
#include "attach/types.h"
#include "kernel/bpf_links.h"

static const char *obstacle(const struct candidate *candidate)
{
	const struct demands *demands = &candidate->demands;
	const struct plan_site *site = candidate->site;
	const char *cause = function_link_obstacle(site, site->no_fentry);

	if (!cause && (demands->at_entry || demands->at_return ||
		       demands->argument_words > site->argument_words))
		return "fentry has the arguments, but no registers";
	/* An fexit trampoline calls the function itself, in a frame that the entry probe never saw.
	 */
	if (!cause && site->kind == SITE_RETURN && candidate->has_recalling_line)
		return "fexit would hide the function's entry values from a probe in its body";
	return cause;
}

/* A CPU skips a program in which some task is preempted. */
static bool loses_calls(const struct candidate *candidate)
{
	return candidate->traits->is_preemptible;
}

static int link_trampoline(const struct link_request *request)
{
	return link_create_trampoline(request->program);
}

const struct attach_type fentry_type = {
	.method = ATTACH_FENTRY,
	.feature = FEATURE_FENTRY,
	.is_trampoline = true,
	.has_own_programs = true,
	.hooks_returns = true,
	.holds_module = true,
	.at_entry = BPF_TRACE_FENTRY,
	.at_return = BPF_TRACE_FEXIT,
	.misses = MISSES_IN_PROGRAM,
	.function_cost_ns = 30,
	.obstacle = obstacle,
	.loses_calls = loses_calls,
	.link = link_trampoline,
};
