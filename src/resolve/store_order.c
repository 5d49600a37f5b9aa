#include "resolve/store_order.h"

static const struct expr *as_linked(const struct expr *node, void *context)
{
	struct scope *scope = context;
	struct image *image = scope->site->image;

	/* The point of a return is its function's entry. */
	if (node->kind == EXPR_AT_ENTRY && scope->site->is_return)
		return node->left;
	if (node->kind != EXPR_ADDRESS || !node->name)
		return node;

	const struct symbol *anchor =
		node->image == image->id ? symbol_table_find(image->symbols, node->name) : NULL;

	return anchor ? expr_address(scope->arena, image->id, NULL, anchor->address + node->number)
		      : expr_unavailable();
}

/* A function has stored all of its result when it returns. */
static bool is_in_result(const struct scope *scope, const struct expr *address)
{
	uint64_t offset = 0;

	return scope->result_address &&
	       expr_equal(expr_split_offset(address, &offset), scope->result_address);
}

static void check_memory(struct scope *scope, const struct location *location, uint64_t offset,
			 uint64_t size, bool is_element, const char *name)
{
	static const char *const causes[] = {
		[STORE_IS_EARLY] = "has moved a later store to it before this statement",
		[STORE_IS_LATE] = "has moved an earlier store to it past this statement",
		[STORE_MAY_AWAIT_LOOP] = "may keep it in a register until a loop ends",
		[STORE_MAY_BE_DROPPED] = "may have dropped a store to it that nothing reads",
		[STORE_MAY_BE_MERGED] = "may have merged a later store to it with an earlier one",
		[STORE_MAY_BE_CALLERS] = "may have moved or dropped a caller's store to it",
	};
	const struct site *site = scope->site;
	const struct object *variable = &scope->last_in_memory;

	if (location->kind != LOCATION_MEMORY || !expr_within_limits(location->expr) ||
	    is_in_result(scope, location->expr))
		return;

	const struct expr *address = expr_offset(scope->arena, location->expr, offset);
	struct memory_span memory = {
		.size = size,
		.is_tracked = location->is_tracked,
		.is_element = is_element,
		.is_at_return = site->is_return,
		.variable = variable->location.expr,
		.exclusive = scope->last_exclusive,
		.variable_size = variable->type ? type_size(variable->type) : 0,
	};

	if (site->image->kind == IMAGE_USER && location_is_thread_local(location))
		expr_split_offset(address, &memory.thread_offset);
	else
		memory.address = expr_rewrite(scope->arena, address, as_linked, scope);

	enum store_order order = site->is_return && site_is_inlined(site)
					 ? STORES_IN_ORDER
					 : debug_info_store_order(&site->point, &memory);

	vector_for_each(exit, &site->exits) {
		memory.exit = *exit;
		order = order ?: debug_info_store_order(&site->point, &memory);
	}
	if (order != STORES_IN_ORDER)
		scope_doubt(scope, DOUBT_STORE_ORDER, "%s is read from memory, and the compiler %s",
			    name, causes[order]);
}

/* LLVM computes a static number that only ever has two values from one byte. */
static const struct expr *flag_in(const struct expr *value)
{
	while (value && value->kind != EXPR_LOAD && value->kind != EXPR_AT_ENTRY)
		value = value->left;
	return value && value->kind == EXPR_LOAD && value->size == 1 ? value : NULL;
}

static bool may_hold_flag(const struct object *object)
{
	const uint64_t bits = object->bits ?: 8 * type_size(object->type);

	vector_for_each(piece, &object->location.pieces) {
		if (piece->location.may_be_flag && piece->first_bit - object->first_bit < bits)
			return true;
	}
	return object->location.may_be_flag;
}

void scope_check_stores(struct scope *scope, const struct object *object, const char *name)
{
	const struct site *site = scope->site;
	const struct location *location = &object->location;

	if (object->kind == OBJECT_DATA && object->type && may_hold_flag(object))
		scope_doubt(scope, DOUBT_THREAD_FLAG,
			    "clang may keep %s as a flag, which is 0 for its first value and 1 for "
			    "its only other",
			    name);
	/* An address stands for no statement. */
	if (!site->point.instance || site->point.sees_callers || site->is_literal ||
	    object->kind != OBJECT_DATA || object->is_raw || !object->type)
		return;

	const uint64_t bits = object->bits ?: 8 * type_size(object->type);
	const struct expr *flag =
		location->kind == LOCATION_VALUE && !location->is_tracked && !object->is_computed
			? flag_in(location->expr)
			: NULL;

	check_memory(scope, location, object->first_bit / 8, (object->first_bit % 8 + bits + 7) / 8,
		     object->is_element, name);
	if (flag)
		check_memory(scope, &(struct location){LOCATION_MEMORY, .expr = flag->left},
			     flag->number, flag->size, false, name);
	vector_for_each(piece, &location->pieces) {
		if (piece->first_bit < object->first_bit + bits &&
		    object->first_bit < piece->first_bit + piece->bits)
			check_memory(scope, &piece->location, 0, (piece->bits + 7) / 8, false,
				     name);
	}
}
