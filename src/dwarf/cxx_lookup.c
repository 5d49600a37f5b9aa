#include "dwarf/cxx_lookup.h"

#include "dwarf/homes.h"
#include "dwarf/names.h"
#include "dwarf/reference.h"

enum {
	MAX_BASES = 256,
	NAMES_SHOWN = 6,
};

struct lookup {
	struct arena *arena;
	const char *name;
	/* Full names. `around` has the name in each scope of the function, from the innermost. */
	string_vector around, found;
	size_t bases;
	bool has_enumerator, has_unknown_base, is_inherited;
};

static bool declares(const struct die *scope, const char *name, unsigned int depth)
{
	struct die child;

	for_each_child(child, scope) {
		const int tag = die_tag(&child);

		if ((tag == DW_TAG_variable || tag == DW_TAG_member || tag == DW_TAG_enumerator) &&
		    same_text(die_string(&child, DW_AT_name), name))
			return true;
		if ((tag == DW_TAG_lexical_block ||
		     (tag == DW_TAG_enumeration_type && !die_flag(&child, DW_AT_enum_class))) &&
		    depth < MAX_DIE_DEPTH && declares(&child, name, depth + 1))
			return true;
	}
	return false;
}

static const char *name_in(const struct lookup *lookup, const struct die *scope)
{
	return arena_printf(lookup->arena, "%s::%s", die_qualified_name(scope) ?: "?",
			    lookup->name);
}

static struct die definition_of(struct die type)
{
	for (int depth = 0; die_tag(&type) == DW_TAG_typedef && depth < MAX_DIE_DEPTH; depth++)
		die_reference(&type, DW_AT_type, &type);
	die_reference(&type, DW_AT_signature, &type);
	return type;
}

static void search_bases(struct lookup *lookup, const struct die *class)
{
	struct die child, base;

	lookup->has_unknown_base |= die_has(class, DW_AT_declaration);
	for_each_child(child, class) {
		if (die_tag(&child) != DW_TAG_inheritance ||
		    !die_reference(&child, DW_AT_type, &base) || ++lookup->bases > MAX_BASES)
			continue;
		base = definition_of(base);
		if (!declares(&base, lookup->name, 0)) {
			search_bases(lookup, &base);
			continue;
		}
		lookup->is_inherited = true;
		vector_push(lookup->arena, &lookup->found, name_in(lookup, &base));
	}
}

/* Gives the full name if a scope is sure to declare it. What an unnamed namespace has is its
 * parent's. */
static const char *search_scopes(struct lookup *lookup, const struct die *function)
{
	struct die scope = *function;

	for (int depth = 0; depth < MAX_DIE_DEPTH && die_enclosing_scope(&scope, &scope); depth++) {
		const struct die whole = definition_of(scope);
		const bool is_namespace = die_tag(&scope) == DW_TAG_namespace;

		if (is_namespace && !die_has(&scope, DW_AT_name))
			continue;
		vector_push(lookup->arena, &lookup->around, name_in(lookup, &whole));
		if ((!is_namespace || lookup->has_enumerator) &&
		    declares(&whole, lookup->name, 0)) {
			if (lookup->around.count == 1 || !lookup->bases)
				return name_in(lookup, &whole);
			vector_push(lookup->arena, &lookup->found, name_in(lookup, &whole));
		}
		if (!is_namespace)
			search_bases(lookup, &whole);
	}
	vector_push(lookup->arena, &lookup->around,
		    arena_printf(lookup->arena, "::%s", lookup->name));
	return NULL;
}

static bool holds(const string_vector *names, const char *name)
{
	vector_for_each(each, names) {
		if (equals(*each, name))
			return true;
	}
	return false;
}

/* Another file's counts only if it is external, and the function may see it with no `using`. */
static void add_variables(struct lookup *lookup, const name_match_vector *matches,
			  const struct dwarf_unit *home, bool are_own)
{
	struct die_attribute attribute;
	struct die die;

	vector_for_each(match, matches) {
		if ((match->die.is_declaration && !are_own && !home) ||
		    !match_die(match, lookup->name, &die))
			continue;

		const char *full = die_qualified_name(&die) ?: lookup->name;
		const bool is_scoped = unqualified(full) != full;

		full = is_scoped ? full : arena_printf(lookup->arena, "::%s", full);
		if (are_own || (home && is_same_source(die_origin(&die).unit, home)) ||
		    (die_find(&die, DW_AT_external, &attribute) &&
		     (holds(&lookup->around, full) || (lookup->has_unknown_base && is_scoped))))
			vector_push(lookup->arena, &lookup->found, full);
	}
}

/* clang does not describe a library's variable, but the file has its symbol to link by. */
static void add_linked(struct lookup *lookup, struct binary *binary, const char *full)
{
	CLEANUP_TEXT struct text symbol = {0};
	size_t size;
	const uint8_t *names = binary_section_data(binary, ".dynstr", &size);

	if (!names || starts_with(full, "::") || holds(&lookup->found, full))
		return;
	text_add(&symbol, "_ZN");
	for (const char *part = full; *part; part += strspn(part, ":")) {
		const size_t length = strcspn(part, ":");

		text_printf(&symbol, "%zu%.*s", length, (int)length, part);
		part += length;
	}
	text_add(&symbol, "E");
	if (memmem(names, size, arena_strndup(lookup->arena, symbol.data, symbol.length),
		   symbol.length + 1))
		vector_push(lookup->arena, &lookup->found, full);
}

struct error *cxx_look_up(const struct copy *copy, const char *name, struct arena *arena,
			  struct cxx_meaning *out)
{
	struct debug_info *info = body_info(copy->body);
	struct dwarf_unit *unit = die_origin(&copy->die).unit;
	const struct dwarf_unit *home = copy_home_elsewhere(copy);
	struct lookup lookup = {arena, .name = name};
	const char *nearest = NULL;
	size_t around = 0;

	*out = (struct cxx_meaning){name, false};
	if (!language_is_cxx(unit->language ?: copy->body->unit->language) ||
	    unqualified(name) != name)
		return NULL;
	lookup.has_enumerator =
		names_find(info, home ? unit : copy->body->unit, SCAN_ENUMERATORS, name)->count;
	nearest = search_scopes(&lookup, &copy->die);
	if (nearest) {
		*out = (struct cxx_meaning){nearest, true};
		return NULL;
	}
	if (!home)
		add_variables(&lookup, names_find(info, copy->body->unit, SCAN_VARIABLES, name),
			      NULL, true);
	if (home || lookup.around.count > 1)
		add_variables(&lookup, names_find(info, NULL, SCAN_VARIABLES, name), home, false);
	vector_for_each(full, &lookup.around) {
		if (unit->is_from_clang && lookup.found.count)
			add_linked(&lookup, info->binary, *full);
	}
	string_vector_sort_unique(&lookup.found);
	vector_for_each(full, &lookup.around) {
		if (holds(&lookup.found, *full) && !around++)
			nearest = *full;
	}
	if (lookup.found.count > 1 && around < lookup.found.count)
		return error_hint(error_new("several variables are named '%s'", name),
				  "write one in full: %s",
				  string_vector_join(arena, &lookup.found, " ", NAMES_SHOWN));
	if (lookup.found.count)
		*out = (struct cxx_meaning){nearest ?: lookup.found.items[0],
					    lookup.is_inherited ||
						    (nearest && !starts_with(nearest, "::"))};
	return NULL;
}
