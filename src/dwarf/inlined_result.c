#include "dwarf/inlined_result.h"

#include "dwarf/addresses.h"
#include "dwarf/statements.h"

static const struct type *pointed_struct(struct debug_info *info, const struct instance *instance)
{
	const struct type *type = NULL;
	CLEANUP_ERROR struct error *error = debug_info_prototype(info, instance, &type);

	type = error ? NULL : type_strip(type_strip(type)->target);
	type = type && type->kind == TYPE_POINTER ? type_strip(type->target) : NULL;
	return type && type->kind == TYPE_STRUCT && type->name ? type : NULL;
}

static bool has_one_statement(const struct copy *copy)
{
	const struct statements *statements = body_statements(copy->body);
	uint32_t line = 0, column = 0;

	vector_for_each(statement, &statements->all) {
		const struct line_row *row = &statement->row;

		if (!copy_is_within(statement->owner, copy) || statement->is_implied ||
		    (statement->owner == copy && row->line == copy->instance.function->line))
			continue;
		if (statement->owner != copy ||
		    (line && (row->line != line || row->column != column)))
			return false;
		line = row->line;
		column = row->column;
	}
	return line && statements->are_exact;
}

bool copy_forwards_result(const struct copy *copy, uint64_t callee)
{
	struct debug_info *info = body_info(copy->body);
	const struct type *own = pointed_struct(info, &copy->instance);
	struct body *body = own && has_one_statement(copy) ? body_at_address(info, callee) : NULL;
	const struct instance *called = body ? &body_root(body)->instance : NULL;
	const struct type *given = called && called->entry == callee && called->follows_convention
					   ? pointed_struct(info, called)
					   : NULL;

	return given && equals(given->name, own->name);
}
