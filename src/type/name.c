/*
 * A type as C writes it. C reads a declaration from the inside out, so the declarator grows around
 * an empty name, on the left for a pointer and on the right for an array or a function, until the
 * walk reaches a type with a name of its own.
 */
#include "type/name.h"

#include <inttypes.h>

enum {
	MAX_STEPS = 256 /* for one name, parameter lists included */
};

struct name_builder {
	struct arena *arena;
	int steps;
};

static const char *name_of(struct name_builder *builder, const struct type *type);

static const char *base_name(struct arena *arena, const struct type *type)
{
	const char *keyword = type->kind == TYPE_STRUCT  ? "struct"
			      : type->kind == TYPE_UNION ? "union"
			      : type->kind == TYPE_ENUM  ? "enum"
							 : NULL;

	if (keyword)
		return arena_printf(arena, "%s %s", keyword, type->name ? type->name : "{...}");
	if (type->kind == TYPE_VOID)
		return "void";
	return type->name ? type->name : "?";
}

static const char *parameter_list(struct name_builder *builder, const struct type *function)
{
	const member_vector *parameters;
	CLEANUP_ERROR struct error *error = type_members(function, &parameters);
	string_vector names = {0};

	if (error)
		return "?";
	for (size_t i = 0; i < parameters->count && builder->steps < MAX_STEPS; i++)
		vector_push(builder->arena, &names, name_of(builder, parameters->items[i].type));
	if (function->is_variadic || names.count < parameters->count)
		vector_push(builder->arena, &names, (const char *)"...");
	return names.count ? string_vector_join(builder->arena, &names, ", ", SIZE_MAX) : "void";
}

static const char *add_suffix(struct name_builder *builder, const char *declarator,
			      const struct type *type)
{
	struct arena *arena = builder->arena;

	if (declarator[0] == '*' || declarator[0] == '&')
		declarator = arena_printf(arena, "(%s)", declarator);
	if (type->kind == TYPE_FUNCTION)
		return arena_printf(arena, "%s(%s)", declarator, parameter_list(builder, type));
	if (!type->count)
		return arena_printf(arena, "%s[]", declarator);
	return arena_printf(arena, "%s[%" PRIu64 "]", declarator, type->count);
}

static const char *name_of(struct name_builder *builder, const struct type *type)
{
	const char *declarator = "";
	bool is_const = false;

	for (;; type = type->target) {
		if (++builder->steps >= MAX_STEPS)
			return "?";
		if (type->kind == TYPE_CONST) {
			is_const = true;
		} else if (type->kind == TYPE_POINTER) {
			declarator = arena_printf(builder->arena, "%c%s%s%s",
						  type->is_reference ? '&' : '*',
						  is_const ? "const" : "",
						  is_const && *declarator ? " " : "", declarator);
			is_const = false;
		} else if (type->kind == TYPE_ARRAY || type->kind == TYPE_FUNCTION) {
			declarator = add_suffix(builder, declarator, type);
		} else {
			break;
		}
	}
	return arena_printf(builder->arena, "%s%s%s%s", is_const ? "const " : "",
			    base_name(builder->arena, type),
			    *declarator && *declarator != '[' ? " " : "", declarator);
}

const char *type_name(struct arena *arena, const struct type *type)
{
	return name_of(&(struct name_builder){.arena = arena}, type);
}
