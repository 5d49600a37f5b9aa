#include "plan/plan.h"

bool plan_has_user_sites(const struct plan *plan)
{
	vector_for_each(site, &plan->sites) {
		if (site_is_user(plan, site))
			return true;
	}
	return false;
}

const struct plan_value *site_value(const struct plan_site *site, const char *name)
{
	vector_for_each(value, &site->values) {
		if (equals(value->name, name))
			return value;
	}
	return NULL;
}

bool format_reads_capture(const struct plan_format *format)
{
	return format->kind != FORMAT_LITERAL && format->kind != FORMAT_UNAVAILABLE &&
	       format->kind != FORMAT_ARRAY && format->kind != FORMAT_STRUCT;
}

bool format_shows_symbol(const struct plan_format *format)
{
	vector_for_each(child, &format->children) {
		if (format_shows_symbol(child))
			return true;
	}
	return format->kind == FORMAT_SYMBOL;
}
