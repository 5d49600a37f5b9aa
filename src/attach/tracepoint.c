/* Raw tracepoints, which attach by name with no tracefs, and are handed the real parameters. */
#include <bpf/bpf.h>

#include "attach/types.h"

static int link_tracepoint(const struct link_request *request)
{
	return bpf_raw_tracepoint_open(request->targets[0].place->anchor, request->program);
}

const struct attach_type tracepoint_type = {
	.method = ATTACH_TRACEPOINT,
	.feature = FEATURE_BPF,
	.has_own_programs = true,
	.holds_module = true,
	.misses = MISSES_IN_PROGRAM,
	.body_cost_ns = 30,
	.link = link_tracepoint,
};
