#include "resolve/locations.h"

#include "arch/registers.h"
#include "resolve/anchor.h"
#include "resolve/check.h"
#include "resolve/global_symbols.h"
#include "resolve/thread_locals.h"

struct error *scope_load_frame(struct scope *scope)
{
	const struct site *site = scope->site;
	struct site entry = {.image = site->image, .is_trusted = true};
	const struct expr *frame = NULL;
	const char *cause;
	uint64_t address;

	if (scope->has_frame || !site->point.instance)
		return NULL;
	scope->has_frame = true;
	TRY(debug_info_frame(site->image->debug, site->point.address, &address, &frame));
	entry.symbol = frame ? symbol_table_at(site->image->symbols, address) : NULL;
	if (!entry.symbol || entry.symbol->address != address)
		return NULL;
	CLEANUP_ERROR struct error *refused = check_site(scope->resolver, &entry, &cause);

	if (!refused) {
		scope->frame = frame;
		scope->entry = entry.place;
	}
	return NULL;
}

/* At an entry, names the arguments without registers, so that every attach type can run it. */
static const struct expr *as_at_entry(const struct expr *node, void *context)
{
	struct arena *arena = context;

	if (node->kind == EXPR_AT_ENTRY)
		return node->left;
	for (uint64_t i = 0; node->kind == EXPR_REGISTER && i < arch->registers->argument_count;
	     i++)
		if (node->number == argument_register(i))
			return expr_leaf(arena, EXPR_ARGUMENT, i);
	return node;
}

static const struct expr *as_at_site(const struct expr *node, void *context)
{
	struct scope *scope = context;
	const struct site *site = scope->site;

	if (node->kind == EXPR_AT_ENTRY)
		return expr_at_entry(scope->arena, expr_rewrite(scope->arena, node->left,
								as_at_entry, scope->arena));
	if (node->kind == EXPR_RETURN_VALUE && site_is_inlined(site) &&
	    !site_knows_result(site, false))
		return expr_unavailable();
	/* A program's addresses come from the probe's own, which a return probe does not have. */
	if (node->kind == EXPR_ADDRESS && site->is_return && site->image->kind == IMAGE_USER)
		return expr_at_entry(scope->arena, node);
	return node;
}

const struct expr *scope_finish(struct scope *scope, const struct expr *value)
{
	if (site_is_entry(scope->site) && !scope->site->is_return)
		return expr_rewrite(scope->arena, value, as_at_entry, scope->arena);
	return expr_rewrite(scope->arena, value, as_at_site, scope);
}

struct anchoring {
	struct scope *scope;
	bool has_failed;
};

static const struct expr *anchor_node(const struct expr *node, void *context)
{
	struct anchoring *anchoring = context;
	struct scope *scope = anchoring->scope;

	if (node->kind == EXPR_THREAD_LOCAL)
		node = scope_thread_address(scope, node->number);
	else if (node->kind == EXPR_ADDRESS)
		node = anchor_address(scope->resolver, scope->site->image, node->number);
	anchoring->has_failed |= node->kind == EXPR_UNAVAILABLE;
	return node;
}

static struct error *adopt_location(struct scope *scope, struct location *location)
{
	if (location->kind == LOCATION_PIECES) {
		location->pieces.items = arena_copy(scope->arena, location->pieces.items,
						    location->pieces.count * sizeof(struct piece));
		vector_for_each(piece, &location->pieces)
			TRY(adopt_location(scope, &piece->location));
	} else if (location->kind == LOCATION_POINTS_TO) {
		struct location *target =
			arena_copy(scope->arena, location->target, sizeof(*target));

		location->target = target;
		TRY(adopt_location(scope, target));
	} else if (location->kind != LOCATION_NONE) {
		bool is_usable = expr_within_limits(location->expr);
		struct anchoring anchoring = {scope, false};

		if (is_usable && expr_contains(location->expr, EXPR_AT_ENTRY) &&
		    !site_is_entry(scope->site)) {
			if (!scope->site->is_return)
				TRY(scope_load_frame(scope));
			is_usable = scope->frame != NULL;
		}
		if (is_usable)
			location->expr =
				expr_rewrite(scope->arena, location->expr, anchor_node, &anchoring);
		if (!is_usable || anchoring.has_failed)
			*location = (struct location){0};
	}
	return NULL;
}

struct error *scope_adopt(struct scope *scope, const struct variable *variable, struct object *out)
{
	const struct location *location = &variable->location;
	struct image *image = scope->site->image;
	bool is_static = location->kind == LOCATION_MEMORY && location->expr->kind == EXPR_ADDRESS;
	const struct symbol *symbol =
		is_static && image->kind != IMAGE_USER
			? symbol_table_at(image->symbols, location->expr->number)
			: NULL;

	*out = (struct object){.type = variable->type, .location = *location};
	TRY(adopt_location(scope, &out->location));
	if (symbol && symbol->is_per_cpu && out->location.kind == LOCATION_MEMORY)
		TRY(scope_this_cpu(scope, &out->location.expr));
	return NULL;
}
