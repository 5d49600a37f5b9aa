#include "plan/plan.h"

#include <inttypes.h>

const char *site_label(struct arena *arena, const struct plan *plan, const struct plan_site *site)
{
	const struct plan_image *image = &plan->images.items[site->image];
	const char *label = site->place.symbol ? site->place.symbol : "?";

	if (site->place.offset)
		label = arena_printf(arena, "%s+0x%" PRIx64, label, site->place.offset);
	if (image->kind != IMAGE_VMLINUX && site_is_in_code(site))
		label = arena_printf(arena, "%s:%s", image->name, label);
	return site->kind == SITE_RETURN ? arena_printf(arena, "%s%%return", label) : label;
}

bool site_breaks_for(const struct plan_site *site, enum breakpoint_role role)
{
	vector_for_each(breakpoint, &site->breakpoints) {
		if (breakpoint->role == role)
			return true;
	}
	return false;
}

void plan_reserve_sites(struct plan *plan)
{
	const size_t builds = 3, fewest = 64;
	size_t user_sites = 0;

	vector_for_each(site, &plan->sites)
		user_sites += site_has_uprobes(plan, site);
	if (!user_sites)
		return;
	plan->sites.capacity = plan->site_limit =
		SMALLER(plan->sites.count + LARGER(builds * user_sites, fewest), PLAN_MAX_SITES);
	plan->sites.items = memcpy(
		arena_alloc_unset(&plan->arena, plan->site_limit, sizeof(*plan->sites.items)),
		plan->sites.items, plan->sites.count * sizeof(*plan->sites.items));
}

bool plan_has_uprobes(const struct plan *plan)
{
	vector_for_each(site, &plan->sites) {
		if (site_has_uprobes(plan, site))
			return true;
	}
	return false;
}

static bool has_address_in(const struct expr *expr, uint32_t image)
{
	const struct expr *operands[EXPR_OPERANDS];

	if (!expr)
		return false;
	expr_operands(expr, operands);
	for (size_t i = 0; i < EXPR_OPERANDS; i++) {
		if (has_address_in(operands[i], image))
			return true;
	}
	return expr->kind == EXPR_ADDRESS && expr->image == image;
}

bool site_needs_image(const struct plan_site *site, uint32_t image)
{
	vector_for_each(capture, &site->captures) {
		if (has_address_in(capture->source, image) ||
		    has_address_in(capture->length, image))
			return true;
	}
	for (size_t i = 0; site_key_word(site, i); i++) {
		if (has_address_in(site_key_word(site, i), image))
			return true;
	}
	return site->image == image || has_address_in(site->filter, image) ||
	       has_address_in(site->watched, image);
}

size_t plan_key_words(const struct plan *plan)
{
	size_t most = 0;

	vector_for_each(site, &plan->sites)
		most = LARGER(most, LARGER(site->starts.key.count, site->ends.key.count));
	return most;
}

size_t plan_kept_count(const struct plan *plan)
{
	size_t most = 0;

	vector_for_each(site, &plan->sites)
		most = LARGER(most, site->kept.count);
	return most;
}

bool site_ends_nearby(const struct plan_site *site, bool may_be_in_process)
{
	vector_for_each(word, &site->ends.key) {
		if ((*word)->kind == EXPR_TASK &&
		    ((*word)->number == TASK_THREAD_KEY ||
		     (may_be_in_process && (*word)->number == TASK_PROCESS_KEY)))
			return true;
	}
	return false;
}

uint32_t site_watch_index(const struct plan *plan, const struct plan_site *site)
{
	uint32_t index = 0;

	while (site-- != plan->sites.items)
		index += site->kind == SITE_WATCH;
	return index;
}

bool watch_address_is_fixed(const struct expr *address)
{
	if (address->kind == EXPR_ADD)
		return address->right->kind == EXPR_CONSTANT &&
		       watch_address_is_fixed(address->left);
	if (address->kind == EXPR_LOAD)
		return address->left->kind == EXPR_ADDRESS && !address->left->name;
	return address->kind == EXPR_ADDRESS || address->kind == EXPR_CONSTANT;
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
	switch (format->kind) {
	case FORMAT_UNSIGNED:
	case FORMAT_SIGNED:
	case FORMAT_HEX:
	case FORMAT_CHAR:
	case FORMAT_BOOL:
	case FORMAT_ENUM:
	case FORMAT_FLOAT:
	case FORMAT_BIG_ENDIAN:
	case FORMAT_ERRNO:
	case FORMAT_SYMBOL:
	case FORMAT_IPV4:
	case FORMAT_IPV6:
	case FORMAT_BYTES:
	case FORMAT_STRING:
	case FORMAT_OCTAL:
	case FORMAT_FLAGS:
	case FORMAT_DURATION:
	case FORMAT_ENDPOINTS:
	case FORMAT_SEQUENCE:
	case FORMAT_STRINGS:
	case FORMAT_COUNTED:
	case FORMAT_VARIANT:
		return true;
	case FORMAT_LITERAL:
	case FORMAT_UNAVAILABLE:
	case FORMAT_ARRAY:
	case FORMAT_STRUCT:
		break;
	}
	return false;
}

bool format_is_integer(const struct plan_format *format)
{
	switch (format->kind) {
	case FORMAT_UNSIGNED:
	case FORMAT_SIGNED:
	case FORMAT_HEX:
	case FORMAT_CHAR:
	case FORMAT_BOOL:
	case FORMAT_ENUM:
	case FORMAT_BIG_ENDIAN:
	case FORMAT_ERRNO:
	case FORMAT_OCTAL:
	case FORMAT_FLAGS:
	case FORMAT_DURATION:
		return true;
	case FORMAT_ENDPOINTS:
	case FORMAT_SEQUENCE:
	case FORMAT_STRINGS:
	case FORMAT_COUNTED:
	case FORMAT_VARIANT:
	case FORMAT_FLOAT:
	case FORMAT_SYMBOL:
	case FORMAT_IPV4:
	case FORMAT_IPV6:
	case FORMAT_BYTES:
	case FORMAT_STRING:
	case FORMAT_LITERAL:
	case FORMAT_UNAVAILABLE:
	case FORMAT_ARRAY:
	case FORMAT_STRUCT:
		break;
	}
	return false;
}

bool format_shows_symbol(const struct plan_format *format)
{
	vector_for_each(child, &format->children) {
		if (format_shows_symbol(child))
			return true;
	}
	return format->kind == FORMAT_SYMBOL || format->gloss == GLOSS_SYMBOL;
}

const char *view_option(enum call_view view)
{
	static const char *const options[] = {[CALLS_WITHIN] = "--within",
					      [CALLS_TREE] = "--tree",
					      [CALLS_WHY] = "--why",
					      [CALLS_STEP] = "--step"};

	return options[view];
}

bool plan_has_root_condition(const struct plan *plan)
{
	vector_for_each(site, &plan->sites) {
		if (site->role == ROLE_ROOT && site->filter)
			return true;
	}
	return false;
}
