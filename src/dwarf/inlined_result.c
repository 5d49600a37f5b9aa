#include "dwarf/inlined_result.h"

#include "arch/architecture.h"
#include "dwarf/addresses.h"
#include "dwarf/statements.h"

static const struct type *struct_behind(const struct type *pointer)
{
	const struct type *type = type_strip(pointer);

	type = type && type->kind == TYPE_POINTER ? type_strip(type->target) : NULL;
	return type && type->kind == TYPE_STRUCT && type->name ? type : NULL;
}

static const struct type *pointed_struct(struct debug_info *info, const struct instance *instance)
{
	const struct type *type = NULL;
	CLEANUP_ERROR struct error *error = debug_info_prototype(info, instance, &type);

	return error ? NULL : struct_behind(type_strip(type)->target);
}

static bool has_one_statement(const struct copy *copy)
{
	const struct statements *statements = body_statements(copy->body);
	uint32_t line = 0, column = 0;

	vector_for_each(statement, &statements->all) {
		const struct line_row *row = &statement->row;

		if (statement->owner != copy || statement->is_implied ||
		    row->line == copy->instance.function->line)
			continue;
		if (line && (row->line != line || row->column != column))
			return false;
		line = row->line;
		column = row->column;
	}
	return line && statements->are_exact;
}

/* The copy and each one in it. */
static bool is_chain_of_returns(const struct copy *copy)
{
	vector_for_each(inner, &copy->body->copies) {
		if (copy_is_within(*inner, copy) && !has_one_statement(*inner))
			return false;
	}
	return true;
}

static bool caller_holds_result(const struct copy *copy, uint64_t address, const struct type *own)
{
	CLEANUP_ARENA struct arena scratch = {0};
	const struct code_point point = {.address = address,
					 .instance = &copy->parent->instance,
					 .view = VIEW_LAST,
					 .sees_callers = true};
	const struct expr *result = expr_leaf(&scratch, EXPR_REGISTER, arch->registers->result);
	variable_vector variables = {0};
	CLEANUP_ERROR struct error *error =
		debug_info_variables(body_info(copy->body), &point, &scratch, &variables);

	vector_for_each(variable, &variables) {
		const struct type *type = struct_behind(variable->type);

		if (!error && type && equals(type->name, own->name) &&
		    variable->location.kind == LOCATION_VALUE &&
		    expr_equal(variable->location.expr, result))
			return true;
	}
	return false;
}

bool copy_forwards_result(const struct copy *copy, uint64_t callee, struct kept_result kept)
{
	struct debug_info *info = body_info(copy->body);
	const struct type *own = pointed_struct(info, &copy->instance);
	struct body *body = own && is_chain_of_returns(copy) ? body_at_address(info, callee) : NULL;
	const struct instance *called = body ? &body_root(body)->instance : NULL;
	const struct type *given = called && called->entry == callee && called->follows_convention
					   ? pointed_struct(info, called)
					   : NULL;

	if (!given || !equals(given->name, own->name))
		return false;
	for (uint64_t address = kept.first; address <= kept.last; address++) {
		if (caller_holds_result(copy, address, own))
			return true;
	}
	return false;
}
