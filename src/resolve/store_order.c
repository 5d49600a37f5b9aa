#include "resolve/store_order.h"

static const struct expr *as_linked(const struct expr *node, void *context)
{
	struct scope *scope = context;
	struct image *image = scope->site->image;

	if (node->kind != EXPR_ADDRESS || !node->name)
		return node;

	const struct symbol *anchor =
		node->image == image->id ? symbol_table_find(image->symbols, node->name) : NULL;

	return anchor ? expr_address(scope->arena, image->id, NULL, anchor->address + node->number)
		      : expr_unavailable();
}

void scope_check_stores(struct scope *scope, const struct object *object, const char *name)
{
	static const char *const causes[] = {
		[STORE_IS_EARLY] = "has moved a later store to it before this statement",
		[STORE_IS_LATE] = "has moved an earlier store to it past this statement",
		[STORE_MAY_AWAIT_LOOP] = "may keep it in a register until a loop ends",
		[STORE_MAY_BE_DROPPED] = "may have dropped a store to it that nothing reads",
	};
	const struct site *site = scope->site;
	const struct expr *address = object->location.expr;

	/* At a call and at a return all is stored, and an address stands for no statement. */
	if (!site->point.instance || site->is_return || site->point.sees_callers ||
	    site->is_literal || (site->point.is_entry && !site_is_inlined(site)) ||
	    object->kind != OBJECT_DATA || object->is_raw || !object->type ||
	    object->location.kind != LOCATION_MEMORY || !expr_within_limits(address))
		return;

	const bool is_thread_local =
		site->image->kind == IMAGE_USER && location_is_thread_local(&object->location);
	const struct memory_span memory = {
		is_thread_local
			? NULL
			: expr_rewrite(scope->arena,
				       expr_offset(scope->arena, address, object->first_bit / 8),
				       as_linked, scope),
		object->bits ? (object->first_bit % 8 + object->bits + 7) / 8
			     : type_size(object->type),
		object->location.is_tracked};
	const enum store_order order = debug_info_store_order(&site->point, &memory);

	if (order != STORES_IN_ORDER)
		scope_doubt(scope, DOUBT_STORE_ORDER, "%s is read from memory, and the compiler %s",
			    name, causes[order]);
}
