#include "dwarf/thread_locals.h"

#include "dwarf/reference.h"
#include "dwarf/thread_users.h"
#include "dwarf/types.h"
#include "elf/demangle.h"
#include "elf/thread_storage.h"

/* What follows `start` and a dot; NULL if the symbol does not begin with those. */
static const char *after_dot(const char *symbol, const char *start)
{
	const size_t length = strlen(start);

	return starts_with(symbol, start) && symbol[length] == '.' ? symbol + length + 1 : NULL;
}

static bool is_number(const char *text)
{
	return text && !text[strspn(text, "0123456789")];
}

/* gcc's name for a static variable of a C function does not say which function that is. */
static bool is_numbered(const char *symbol, const char *name)
{
	return is_number(after_dot(symbol, name));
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

static bool is_of_its_file(const struct thread_symbol *symbol, const struct unplaced *variable)
{
	const struct die origin = die_origin(variable->die);
	const char *source = die_own_string(&origin.unit->root, DW_AT_name);

	return source && same_text(symbol->source, basename(source));
}

static bool is_visible(const struct thread_symbol *symbol, const struct unplaced *variable)
{
	struct die_attribute attribute;
	const bool is_external = die_find(variable->die, DW_AT_external, &attribute);

	if (is_external && die_linkage_name(variable->die))
		return true;
	if (symbol->source && *symbol->source)
		return is_of_its_file(symbol, variable);
	return variable->owner ? is_mangled(symbol->name) && die_linkage_name(&variable->owner->die)
			       : is_external;
}

/* Whether no other variable could have that symbol, by how much it says of the function. */
static bool has_no_rival(const struct unplaced *variable, const char *symbol)
{
	if (!variable->owner)
		return true;

	const struct die function = die_origin(&variable->owner->die);

	if (is_numbered(symbol, variable->name))
		return count_namesakes(variable, &function.unit->root, NULL) == 1;
	if (die_linkage_name(&function))
		return count_namesakes(variable, &function, NULL) <= 1;
	return count_namesakes(variable, &function.unit->root, die_string(&function, DW_AT_name)) <=
	       1;
}

/* Link-time optimization adds to the names of static variables that meet, or that it exports. */
static const char *name_before_linking(struct arena *arena, const char *symbol,
				       const struct unplaced *variable)
{
	const char *added = strstr(symbol, ".lto_priv.") ?: strstr(symbol, ".llvm.");
	const char *last = strrchr(symbol, '.');

	if (!added && variable->die->unit->is_from_clang && last && is_number(last + 1))
		added = last;
	return added ? arena_printf(arena, "%.*s", (int)(added - symbol), symbol) : symbol;
}

struct location thread_local_by_symbol(const struct eval_context *context, const struct die *die)
{
	CLEANUP_ARENA struct arena scratch = {0};
	struct debug_info *info = context->info;
	const struct thread_symbol *found = NULL;
	thread_symbol_vector candidates = {0};
	bool is_in_doubt = false;

	if (!arch->code->list_thread_uses || die_tag(die) != DW_TAG_variable ||
	    die_has(die, DW_AT_location))
		return (struct location){0};

	const struct unplaced variable = {info, die, die_string(die, DW_AT_name),
					  type_size(die_type(info, die)), context->copy};

	vector_for_each(symbol, binary_thread_symbols(info->binary)) {
		if (!variable.name || symbol->size != variable.size ||
		    !strstr(symbol->name, variable.name))
			continue;

		const char *name = name_before_linking(&scratch, symbol->name, &variable);

		if (!has_its_name(name, &variable))
			continue;
		vector_push(&scratch, &candidates, *symbol);
		if (name == symbol->name ? is_visible(symbol, &variable)
					 : is_of_its_file(symbol, &variable)) {
			is_in_doubt |= found && found->offset != symbol->offset;
			found = symbol;
		}
	}
	if (candidates.count && (!found || is_in_doubt || !has_no_rival(&variable, found->name)))
		found = thread_symbol_in_use(&variable, &candidates);
	if (!found)
		return (struct location){0};
	return (struct location){.kind = LOCATION_MEMORY,
				 .expr = expr_leaf(&info->arena, EXPR_THREAD_LOCAL, found->offset)};
}
