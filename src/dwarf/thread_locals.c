#include "dwarf/thread_locals.h"

#include <ctype.h>

#include "dwarf/reference.h"
#include "dwarf/thread_owners.h"
#include "dwarf/thread_pieces.h"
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

/* The mangled name of the function that a C++ static variable's symbol names, or NULL. */
static const char *function_in_symbol(struct arena *arena, const char *symbol, const char *name)
{
	const int length = mangled_static_of(symbol, name).function_length;

	return length > 0 ? arena_printf(arena, "_Z%.*s", length, symbol + strlen("_ZZ")) : NULL;
}

/* gcc gives a static function or a lambda no linkage name, but one that is not inlined has a
 * symbol. */
static const char *mangled_function(struct arena *arena, const struct unplaced *variable)
{
	const struct copy *owner = variable->owner;
	const struct symbol *symbol =
		owner->parent ? NULL
			      : binary_symbol_at(variable->info->binary, owner->instance.entry);

	return die_linkage_name(&owner->die)
		       ?: symbol && is_mangled(symbol->name)
			  ? arena_strndup(arena, symbol->name, strcspn(symbol->name, "."))
			  : NULL;
}

/* The variants of a constructor or a destructor differ in one digit, and share their variables. */
static bool are_one_function(const char *a, const char *b)
{
	size_t at = 0;

	while (a[at] && a[at] == b[at])
		at++;
	return a[at] == b[at] || (at && strchr("CD", a[at - 1]) && isdigit((unsigned char)a[at]) &&
				  isdigit((unsigned char)b[at]) && strspn(a + at + 1, "EIB") &&
				  equals(a + at + 1, b + at + 1));
}

/* clang's form in C is FUNCTION.NAME. */
static bool is_named_for_function(const char *symbol, const struct unplaced *variable)
{
	CLEANUP_ARENA struct arena scratch = {0};
	const char *function = variable->owner->instance.function->name;
	const char *linkage = mangled_function(&scratch, variable);
	const char *mangled = function_in_symbol(&scratch, symbol, variable->name);

	if (!mangled)
		return same_text(after_dot(symbol, function), variable->name);
	if (linkage)
		return are_one_function(mangled, linkage);
	return demangles_to(mangled, function) ||
	       (ends_with(function, "operator()") && strstr(mangled, "_clE"));
}

/* An inlined lambda or overload of a static function is known by less than its symbols say. */
static bool is_of_vague_function(const struct unplaced *variable, const char *symbol)
{
	CLEANUP_ARENA struct arena scratch = {0};
	const struct die function = die_origin(&variable->owner->die);

	return is_mangled(symbol) && !mangled_function(&scratch, variable) &&
	       count_namesakes(variable, &function.unit->root, die_string(&function, DW_AT_name)) >
		       count_namesakes(variable, &function, NULL);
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
	struct die_attribute attribute;
	const bool is_external = die_find(variable->die, DW_AT_external, &attribute);

	if (is_external && die_linkage_name(variable->die))
		return true;
	if (symbol->source && *symbol->source)
		return thread_symbol_is_of_file(symbol, variable);
	return variable->owner ? is_mangled(symbol->name) && die_linkage_name(&variable->owner->die)
			       : is_external;
}

/* Whether no other variable could have that symbol, by how much it says of the function. */
static bool has_no_rival(const struct unplaced *variable, const char *symbol)
{
	if (!variable->owner)
		return true;

	CLEANUP_ARENA struct arena scratch = {0};
	const struct die function = die_origin(&variable->owner->die);

	if (is_numbered(symbol, variable->name))
		return count_namesakes(variable, &function.unit->root, NULL) == 1;
	if (mangled_function(&scratch, variable))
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

/* Under link-time optimization clang's symbols are of no file, but they name their function. */
static bool is_of_only_function(const struct unplaced *variable, const char *symbol)
{
	CLEANUP_ARENA struct arena scratch = {0};
	function_vector functions = {0};

	if (!variable->owner || !variable->die->unit->is_from_clang || is_mangled(symbol))
		return false;
	note_failure(variable->info,
		     debug_info_find_functions(variable->info,
					       variable->owner->instance.function->name, false,
					       &scratch, &functions));
	return functions.count == 1;
}

struct shape {
	uint64_t size;     /* of the symbol; 0 for any that is less than the variable's */
	const char *piece; /* what LLVM has put after the name, or "" */
};

/* Its name with nothing added for the shape or by the linker, or NULL. */
static const char *name_if_shaped(struct arena *arena, const struct thread_symbol *symbol,
				  const struct unplaced *variable, struct shape shape)
{
	if ((shape.size ? symbol->size != shape.size : symbol->size >= variable->size) ||
	    !strstr(symbol->name, variable->name))
		return NULL;

	const char *names[] = {symbol->name, name_before_linking(arena, symbol->name, variable)};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!ends_with(names[i], shape.piece))
			continue;

		const int length = (int)(strlen(names[i]) - strlen(shape.piece));
		const char *name =
			*shape.piece ? arena_printf(arena, "%.*s", length, names[i]) : names[i];

		if (has_its_name(name, variable))
			return name;
	}
	return NULL;
}

/* How many namesakes its function has, which clang may leave unnamed, and which of them it is. */
static size_t count_twins(const struct unplaced *variable, size_t *index)
{
	struct die function, child;
	size_t count = 0;

	if (!variable->owner || !variable->die->unit->is_from_clang ||
	    !die_enclosing_scope(variable->die, &function))
		return 0;
	for_each_child(child, &function) {
		if (child.addr == variable->die->addr)
			*index = count;
		count += is_namesake(variable, &child);
	}
	return count;
}

/* The symbol of the first has no number, and the rest are in their order, unless one is gone. */
static struct thread_symbol twin_at(const struct unplaced *variable,
				    const thread_symbol_vector *candidates, size_t index,
				    size_t count)
{
	const struct thread_symbol *first = candidates->items;
	const size_t gone = !ends_with(first->name, variable->name);

	if (variable->is_reshaped || index < gone || (index && candidates->count + gone != count))
		return (struct thread_symbol){0};
	return first[index - gone];
}

static bool has_symbol_at(const thread_symbol_vector *symbols, uint64_t offset)
{
	vector_for_each(symbol, symbols) {
		if (symbol->offset == offset)
			return true;
	}
	return false;
}

/* The symbol has a size of 0 if there is none. */
static struct thread_symbol find_symbol(const struct unplaced *variable, struct shape shape,
					bool *is_guessed)
{
	CLEANUP_ARENA struct arena scratch = {0};
	thread_symbol_vector candidates = {0};
	const struct thread_symbol *found = NULL;
	const char *found_name = NULL, *name = NULL;
	bool is_in_doubt = false;

	vector_for_each(symbol, binary_thread_symbols(variable->info->binary)) {
		const char *plain = name_if_shaped(&scratch, symbol, variable, shape);

		if (!plain)
			continue;
		name = plain;
		if (!has_symbol_at(&candidates, symbol->offset))
			vector_push(&scratch, &candidates, *symbol);
		/* Rust's symbols end in a hash. */
		if (variable->die->unit->language == DW_LANG_Rust ||
		    (name == symbol->name ? is_visible(symbol, variable)
					  : thread_symbol_is_of_file(symbol, variable))) {
			is_in_doubt |= found && found->offset != symbol->offset;
			found = symbol;
			found_name = name;
		}
	}

	size_t index = 0;
	const size_t twins = candidates.count ? count_twins(variable, &index) : 0;

	if (twins > 1) {
		*is_guessed = true;
		return twin_at(variable, &candidates, index, twins);
	}
	if (!found && candidates.count == 1 && is_of_only_function(variable, name)) {
		found = candidates.items;
		found_name = name;
	}
	if (candidates.count && (!found || is_in_doubt || !has_no_rival(variable, found_name))) {
		const struct ownership chosen =
			variable->owner && !variable->die->unit->is_from_clang &&
					!is_of_vague_function(variable, name)
				? thread_symbol_owned(variable, &candidates)
				: thread_symbol_in_use(variable, &candidates);

		found = chosen.symbol;
		*is_guessed |= found && !chosen.is_sure;
	}
	return found ? *found : (struct thread_symbol){0};
}

/* Before DWARF 4 nothing says so. rustc lists no calls, and its unit may have no code. */
static bool may_be_optimized(struct dwarf_unit *unit)
{
	vector_for_each(node, &unit_outline(unit)->nodes) {
		if (node->ranges.count && die_lists_calls(&node->die))
			return true;
	}
	return unit->header.encoding.version < 4 || unit->language == DW_LANG_Rust;
}

/*
 * If a static number is only ever given one value besides its first, LLVM keeps a byte that starts
 * as 0 and is 1 for the other. A variable of one byte may be such a flag too.
 */
static struct thread_part find_part(const struct unplaced *variable, struct shape shape,
				    bool *is_guessed)
{
	const struct thread_symbol symbol = find_symbol(variable, shape, is_guessed);

	return (struct thread_part){
		symbol.offset, symbol.size,
		variable->die->unit->is_from_clang && symbol.size == 1 &&
			(symbol.source || variable->die->unit->language == DW_LANG_Rust) &&
			!binary_thread_starts_set(variable->info->binary, symbol.offset) &&
			may_be_optimized(variable->die->unit)};
}

static struct location find_pieces(const struct unplaced *unplaced, struct variable *variable)
{
	CLEANUP_ARENA struct arena scratch = {0};
	struct thread_part parts[MAX_THREAD_PIECES];
	size_t count = 0;

	for (size_t i = 0; i < MAX_THREAD_PIECES; i++) {
		parts[i] = find_part(unplaced, (struct shape){0, arena_printf(&scratch, ".%zu", i)},
				     &variable->may_be_twin);
		count = parts[i].size ? i + 1 : count;
	}
	return count ? thread_pieces_of(unplaced->info, variable->type, parts, count)
		     : (struct location){0};
}

void place_thread_local(const struct eval_context *context, const struct die *die,
			struct variable *variable)
{
	struct debug_info *info = context->info;

	if (!arch->code->list_thread_uses || die_tag(die) != DW_TAG_variable || !variable->name ||
	    die_has(die, DW_AT_location) || !binary_thread_symbols(info->binary)->count ||
	    !type_size(variable->type) ||
	    (context->copy && is_listed_as_automatic(context->copy, die)))
		return;

	const enum type_kind kind = type_strip(variable->type)->kind;
	const bool is_aggregate = kind == TYPE_STRUCT || kind == TYPE_ARRAY || kind == TYPE_UNION ||
				  kind == TYPE_UNKNOWN;
	struct unplaced unplaced = {info, die, variable->name, type_size(variable->type),
				    .owner = context->copy};
	struct thread_part part =
		find_part(&unplaced, (struct shape){unplaced.size, ""}, &variable->may_be_twin);

	unplaced.is_reshaped = !part.size && die->unit->is_from_clang;
	if (unplaced.is_reshaped && is_aggregate)
		variable->location = find_pieces(&unplaced, variable);
	else if (unplaced.is_reshaped && (kind == TYPE_INTEGER || kind == TYPE_ENUM) &&
		 unplaced.size <= WORD_SIZE)
		part = find_part(&unplaced, (struct shape){1, ""}, &variable->may_be_twin);
	if (part.size)
		variable->location = thread_part_location(info, &part, unplaced.size);
}

/* Compilers and linkers add to a name on either side, after or before a dot. */
static bool may_stand_for(const char *symbol, const struct die *die, const char *name)
{
	CLEANUP_ARENA struct arena scratch = {0};
	const char *linkage = die_linkage_name(die);

	if (!linkage && is_mangled(symbol))
		return strstr(symbol, arena_printf(&scratch, "%zu%s", strlen(name), name));
	return strstr(arena_printf(&scratch, ".%.*s.", (int)strcspn(symbol, "@"), symbol),
		      arena_printf(&scratch, ".%s.", linkage ?: name));
}

bool is_discarded_thread_local(struct debug_info *info, const struct die *die,
			       const struct variable *variable)
{
	const struct expr *address = variable->location.expr;
	bool is_taken = false;

	if (variable->location.kind != LOCATION_MEMORY || address->kind != EXPR_THREAD_LOCAL ||
	    address->number || !variable->name)
		return false;
	vector_for_each(symbol, binary_thread_symbols(info->binary)) {
		if (symbol->offset || !symbol->size)
			continue;
		if (may_stand_for(symbol->name, die, variable->name))
			return false;
		is_taken = true;
	}
	return is_taken;
}
