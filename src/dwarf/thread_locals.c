#include "dwarf/thread_locals.h"

#include "dwarf/reference.h"
#include "dwarf/types.h"
#include "elf/demangle.h"
#include "elf/thread_storage.h"

/* A variable with no location. It may just as well be an ordinary one that was optimized away. */
struct unplaced {
	struct debug_info *info;
	const struct die *die;
	const char *name;
	uint64_t size;
	const struct copy *owner; /* the function that declares it, or NULL */
};

/* What follows `start` and a dot; NULL if the symbol does not begin with those. */
static const char *after_dot(const char *symbol, const char *start)
{
	const size_t length = strlen(start);

	return starts_with(symbol, start) && symbol[length] == '.' ? symbol + length + 1 : NULL;
}

/* gcc's name for a static variable of a C function does not say which function that is. */
static bool is_numbered(const char *symbol, const char *name)
{
	const char *number = after_dot(symbol, name);

	return number && !number[strspn(number, "0123456789")];
}

/* Names from DWARF leave out a namespace that has none. */
static bool demangles_to(const char *symbol, const char *name)
{
	static const char unnamed[] = "(anonymous namespace)::";
	CLEANUP_ARENA struct arena scratch = {0};
	const char *text = demangle(&scratch, symbol, DEMANGLE_SHORT) ?: "";

	for (const char *found; (found = strstr(text, unnamed));)
		text = arena_printf(&scratch, "%.*s%s", (int)(found - text), text,
				    found + strlen(unnamed));
	return equals(text, name) || demangle_matches(symbol, name);
}

/* The symbol of a static variable in C++ is _ZZ, its function's symbol less _Z, E and its name. */
static const char *function_in_symbol(struct arena *arena, const char *symbol, const char *name)
{
	const char *end = arena_printf(arena, "E%zu%s", strlen(name), name);
	const int length = (int)strlen(symbol) - (int)strlen("_ZZ") - (int)strlen(end);

	return starts_with(symbol, "_ZZ") && length > 0 && ends_with(symbol, end)
		       ? arena_printf(arena, "_Z%.*s", length, symbol + strlen("_ZZ"))
		       : NULL;
}

/* clang's form in C is FUNCTION.NAME. gcc gives a static function no linkage name. */
static bool is_named_for_function(const char *symbol, const struct unplaced *variable)
{
	CLEANUP_ARENA struct arena scratch = {0};
	const char *function = variable->owner->instance.function->name;
	const char *linkage = die_linkage_name(&variable->owner->die);
	const char *mangled = function_in_symbol(&scratch, symbol, variable->name);

	if (!mangled)
		return same_text(after_dot(symbol, function), variable->name);
	return linkage ? equals(mangled, linkage) : demangles_to(mangled, function);
}

static bool has_its_name(const char *symbol, const struct unplaced *variable)
{
	const char *linkage = die_linkage_name(variable->die);

	if (linkage)
		return equals(symbol, linkage);
	if (variable->owner)
		return is_numbered(symbol, variable->name) ||
		       is_named_for_function(symbol, variable);
	return is_mangled(symbol) ? demangles_to(symbol, die_qualified_name(variable->die))
				  : equals(symbol, variable->name);
}

static bool is_visible(const struct thread_symbol *symbol, const struct unplaced *variable)
{
	const struct die origin = die_origin(variable->die);
	const char *source = die_own_string(&origin.unit->root, DW_AT_name);
	struct die_attribute attribute;

	if (die_linkage_name(variable->die) && !starts_with(symbol->name, "_ZL") &&
	    !strstr(symbol->name, "_GLOBAL__N_"))
		return true;
	if (!symbol->source)
		return variable->owner ? die_linkage_name(&variable->owner->die) != NULL
				       : die_find(variable->die, DW_AT_external, &attribute);
	return source && equals(symbol->source, basename(source));
}

/* Those with its name and size in the functions called `function`; with NULL, in all. */
static size_t count_namesakes(const struct unplaced *variable, const struct die *scope,
			      const char *function, bool is_inside, unsigned int depth)
{
	struct die child;
	size_t count = 0;

	for_each_child(child, scope) {
		const int tag = die_tag(&child);

		if (tag == DW_TAG_variable)
			count += is_inside &&
				 same_text(die_own_string(&child, DW_AT_name), variable->name) &&
				 type_size(die_type(variable->info, &child)) == variable->size;
		else if (depth < MAX_DIE_DEPTH)
			count += count_namesakes(
				variable, &child, function,
				tag == DW_TAG_subprogram
					? !function || same_text(die_string(&child, DW_AT_name),
								 function)
					: is_inside,
				depth + 1);
	}
	return count;
}

/* Whether no other variable could have that symbol, by how much it says of the function. */
static bool has_no_rival(const struct unplaced *variable, const char *symbol)
{
	if (!variable->owner)
		return true;

	const struct die function = die_origin(&variable->owner->die);

	if (is_numbered(symbol, variable->name))
		return count_namesakes(variable, &function.unit->root, NULL, false, 0) == 1;
	if (die_linkage_name(&function))
		return count_namesakes(variable, &function, NULL, true, 0) == 1;
	return count_namesakes(variable, &function.unit->root, die_string(&function, DW_AT_name),
			       false, 0) == 1;
}

struct location thread_local_by_symbol(const struct eval_context *context, const struct die *die)
{
	struct debug_info *info = context->info;
	const struct thread_symbol *found = NULL;

	if (!arch->elf.lacks_thread_locations || die_tag(die) != DW_TAG_variable ||
	    die_has(die, DW_AT_location))
		return (struct location){0};

	const struct unplaced variable = {info, die, die_string(die, DW_AT_name),
					  type_size(die_type(info, die)), context->copy};

	vector_for_each(symbol, binary_thread_symbols(info->binary)) {
		if (!variable.name || symbol->size != variable.size ||
		    !strstr(symbol->name, variable.name) || !is_visible(symbol, &variable) ||
		    !has_its_name(symbol->name, &variable))
			continue;
		if (found && found->offset != symbol->offset)
			return (struct location){0};
		found = symbol;
	}
	if (!found || !has_no_rival(&variable, found->name))
		return (struct location){0};
	return (struct location){.kind = LOCATION_MEMORY,
				 .expr = expr_leaf(&info->arena, EXPR_THREAD_LOCAL, found->offset)};
}
