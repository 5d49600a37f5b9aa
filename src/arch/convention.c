#include "arch/convention.h"

#include "arch/architecture.h"
#include "type/name.h"

struct error *call_layout_init(struct arena *arena, const struct type *function,
			       struct call_layout *layout)
{
	const member_vector *parameters;

	function = type_strip(function);
	if (function->kind != TYPE_FUNCTION)
		return error_new("%s is not the type of a function", type_name(arena, function));
	TRY(type_members(function, &parameters));
	*layout = (struct call_layout){
		.parameters = arena_alloc(arena, parameters->count, sizeof(struct location)),
		.is_sequential = !function->is_variadic,
	};
	return arch->lay_out_call(arena, function, layout);
}
