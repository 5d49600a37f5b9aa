#include "attach/type.h"

#include "kernel/refusal.h"

const char *function_link_obstacle(const struct plan_site *site, const char *known)
{
	if (known)
		return known;
	if (!site_starts_function(site) || !site->place.symbol || site->place.offset)
		return "a link attaches only to a function's entry or return";
	if (refusal_may_be_blacklisted(site->place.symbol))
		return "the function may be blacklisted, which only the PMU checks";
	return NULL;
}

bool type_takes_breakpoints(const struct attach_type *type, const struct plan_site *site)
{
	return site->breakpoints.count && (!type->hooks_returns || site_leaves_copy(site));
}

const char *uprobe_obstacle(const struct candidate *candidate)
{
	return candidate->site->no_breakpoints;
}

const char *uretprobe_obstacle(const struct candidate *candidate)
{
	return candidate->site->no_uretprobe;
}

bool link_target_address(const struct link_request *request, const struct link_target *target,
			 uint64_t *address)
{
	CLEANUP_ERROR struct error *error =
		kernel_address(request->addresses, plan_image_module(target->image),
			       target->place->anchor, address);

	*address += target->place->anchor_offset;
	return !error;
}
