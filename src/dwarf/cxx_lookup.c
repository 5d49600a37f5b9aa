#include "dwarf/cxx_lookup.h"

#include "dwarf/homes.h"
#include "dwarf/line_table.h"
#include "dwarf/names.h"
#include "dwarf/reference.h"

#define THIS "this->"

enum {
	MAX_BASES = 256,
	NAMES_SHOWN = 6,
};

struct lookup {
	struct arena *arena;
	const char *name;
	/* Full names. `around` has the name in each scope of the function, from the innermost. */
	string_vector around, found, enumerators;
	string_vector later;    /* enumerators that are declared after the function */
	size_t first_namespace; /* in `around` */
	size_t bases;
	bool has_unknown_base, is_inherited;
	bool may_use_hidden; /* one base hides another's, and clang omits a class's `using` */
	const struct function *function;
	bool has_later;  /* one that is found is declared after the function, in a namespace */
	bool has_member; /* one that is found is a class's */
};

static struct die definition_of(struct die type)
{
	for (int depth = 0; die_tag(&type) == DW_TAG_typedef && depth < MAX_DIE_DEPTH; depth++)
		die_reference(&type, DW_AT_type, &type);
	die_reference(&type, DW_AT_signature, &type);
	return type;
}

/* A method hides what a base has of its name, and `using` picks among the bases. */
static bool is_other_meaning(const struct die *die, const char *name)
{
	struct die named = *die;

	return (die_tag(die) == DW_TAG_subprogram || (die_tag(die) == DW_TAG_imported_declaration &&
						      die_reference(die, DW_AT_import, &named))) &&
	       same_text(die_string(&named, DW_AT_name), name);
}

static bool declares(const struct die *scope, const char *name, bool only_constant,
		     unsigned int depth, struct die *found)
{
	struct die child, unnamed;

	for_each_child(child, scope) {
		const int tag = die_tag(&child);

		*found = child;
		if ((tag == DW_TAG_enumerator || tag == DW_TAG_template_value_parameter ||
		     tag == DW_TAG_GNU_template_parameter_pack ||
		     ((tag == DW_TAG_variable || tag == DW_TAG_member) && !only_constant)) &&
		    same_text(die_string(&child, DW_AT_name), name))
			return true;
		if ((tag == DW_TAG_lexical_block ||
		     (tag == DW_TAG_enumeration_type && !die_flag(&child, DW_AT_enum_class))) &&
		    depth < MAX_DIE_DEPTH &&
		    declares(&child, name, only_constant, depth + 1, found))
			return true;
		if (!only_constant && is_other_meaning(&child, name))
			return true;
		if (tag == DW_TAG_member && !die_has(&child, DW_AT_name) && depth < MAX_DIE_DEPTH &&
		    die_reference(&child, DW_AT_type, &unnamed)) {
			unnamed = definition_of(unnamed);
			if (declares(&unnamed, name, only_constant, depth + 1, found))
				return true;
		}
	}
	return false;
}

static const char *name_in(const struct lookup *lookup, const struct die *scope)
{
	return arena_printf(lookup->arena, "%s::%s", die_qualified_name(scope) ?: "?",
			    lookup->name);
}

/* How to write the name in full as a class declares it; NULL if it does not. */
static const char *declared_in(const struct lookup *lookup, const struct die *class)
{
	const char *full = name_in(lookup, class);
	struct die member;

	if (string_vector_contains(&lookup->enumerators, full))
		return full;
	if (!declares(class, lookup->name, false, 0, &member))
		return NULL;
	return die_tag(&member) == DW_TAG_member && !die_has(&member, DW_AT_declaration)
		       ? arena_printf(lookup->arena, THIS "%s", lookup->name)
		       : full;
}

/* A class's members are seen from all its functions, and a namespace's only by those after them. */
static bool is_declared_later(const struct lookup *lookup, const struct die *scope,
			      const struct die *die)
{
	return die_tag(scope) == DW_TAG_namespace &&
	       die_file(die, DW_AT_decl_file) == lookup->function->file &&
	       die_find_number(die, DW_AT_decl_line) > lookup->function->line;
}

/* Those that need no enum's name before them. */
static void add_enumerators(struct lookup *lookup, struct dwarf_unit *unit)
{
	struct die scope, type;

	vector_for_each(match, names_find(unit->file->info, unit, SCAN_ENUMERATORS, lookup->name)) {
		bool has_scope = match_die(match, lookup->name, &scope) &&
				 die_enclosing_scope(&scope, &type) &&
				 !die_flag(&type, DW_AT_enum_class);

		scope = has_scope ? type : scope;
		for (int depth = 0; has_scope && depth < MAX_DIE_DEPTH; depth++) {
			has_scope = die_enclosing_scope(&scope, &scope);
			scope = definition_of(scope);
			if (!has_scope || !die_string(&scope, DW_AT_name))
				continue;
			if (!is_declared_later(lookup, &scope, &type))
				vector_push(lookup->arena, &lookup->enumerators,
					    name_in(lookup, &scope));
			else
				vector_push(lookup->arena, &lookup->later, name_in(lookup, &scope));
			break;
		}
	}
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

		const char *full = declared_in(lookup, &base);
		const size_t before = lookup->found.count;

		if (!full || base.unit->is_from_clang)
			search_bases(lookup, &base);
		if (!full)
			continue;
		lookup->may_use_hidden |= lookup->found.count > before;
		lookup->is_inherited = true;
		vector_push(lookup->arena, &lookup->found, full);
	}
}

/* Only a template passes over what it inherits, from a base that depends on its parameters. */
static bool is_settled_by_base(struct lookup *lookup)
{
	string_vector_sort_unique(&lookup->found);
	return lookup->is_inherited && lookup->found.count == 1 &&
	       !strchr(lookup->function->name, '<') &&
	       !strchr(lookup->around.items[lookup->around.count - 1], '<');
}

/*
 * Gives the full name if a scope is sure to declare it. What an unnamed namespace has is its
 * parent's.
 */
static const char *search_scopes(struct lookup *lookup, const struct die *function)
{
	const struct die origin = die_origin(function);
	struct die scope = *function, member;

	/* Its variables have been looked for already, each in its own block. */
	if (declares(function, lookup->name, true, 0, &member) ||
	    declares(&origin, lookup->name, true, 0, &member))
		return name_in(lookup, function);
	for (int depth = 0; depth < MAX_DIE_DEPTH && die_enclosing_scope(&scope, &scope); depth++) {
		const struct die whole = definition_of(scope);
		const bool is_namespace = die_tag(&scope) == DW_TAG_namespace;

		if (is_namespace && !die_has(&scope, DW_AT_name))
			continue;

		const char *here = name_in(lookup, &whole);
		const char *full =
			!is_namespace || string_vector_contains(&lookup->enumerators, here)
				? declared_in(lookup, &whole)
				: NULL;

		vector_push(lookup->arena, &lookup->around, here);
		if (full && (lookup->around.count == 1 || !lookup->bases))
			return full;
		if (full)
			vector_push(lookup->arena, &lookup->found, full);
		if (!is_namespace) {
			search_bases(lookup, &whole);
			if (is_settled_by_base(lookup))
				return lookup->found.items[0];
			lookup->first_namespace = lookup->around.count;
		}
	}
	vector_push(lookup->arena, &lookup->around,
		    arena_printf(lookup->arena, "::%s", lookup->name));
	return NULL;
}

static const char *full_name(const struct lookup *lookup, const struct die *die)
{
	return fully_qualified(lookup->arena, die_qualified_name(die) ?: lookup->name);
}

static void add_variable(struct lookup *lookup, const struct die *die)
{
	struct die scope;

	if (die_enclosing_scope(die, &scope)) {
		const struct die first = die_declaration(die);

		lookup->has_member |= die_tag(&scope) != DW_TAG_namespace;
		lookup->has_later |= is_declared_later(lookup, &scope, &first);
	}
	vector_push(lookup->arena, &lookup->found, full_name(lookup, die));
}

/* Those in the scopes around the function; or all, if it `may_use_any`. */
static void add_external(struct lookup *lookup, struct debug_info *info, bool may_use_any)
{
	struct die_attribute attribute;
	struct die die;

	vector_for_each(match, names_find(info, NULL, SCAN_VARIABLES, lookup->name)) {
		if (match->die.is_declaration || !match_die(match, lookup->name, &die) ||
		    !die_find(&die, DW_AT_external, &attribute))
			continue;
		if (may_use_any || string_vector_contains(&lookup->around, full_name(lookup, &die)))
			add_variable(lookup, &die);
	}
}

/* clang does not describe a library's variable, but the file has its symbol to link by. */
static void add_linked(struct lookup *lookup, struct binary *binary, const char *full)
{
	CLEANUP_TEXT struct text symbol = {0};
	size_t size;
	const uint8_t *names = binary_section_data(binary, ".dynstr", &size);

	if (!names || starts_with(full, "::") || string_vector_contains(&lookup->found, full))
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

static bool has_using_declaration(const struct die *block, unsigned int depth)
{
	struct die child;

	for_each_child(child, block) {
		if (die_tag(&child) == DW_TAG_imported_declaration ||
		    (die_tag(&child) == DW_TAG_lexical_block && depth < MAX_DIE_DEPTH &&
		     has_using_declaration(&child, depth + 1)))
			return true;
	}
	return false;
}

/*
 * Nothing from another namespace comes before a variable of the function's own. A class's member
 * may, in a friend. clang does not say which namespace an extern "C" function is in.
 */
static bool is_settled_by_namespace(const struct lookup *lookup, const struct copy *copy)
{
	const struct die function = die_origin(&copy->die);

	return string_vector_contains(&lookup->found,
				      lookup->around.items[lookup->first_namespace]) &&
	       !lookup->has_member && !lookup->is_inherited &&
	       !has_using_declaration(&function, 0) && !has_using_declaration(&copy->die, 0) &&
	       (!function.unit->is_from_clang || die_linkage_name(&function) ||
		equals(copy->instance.function->name, "main"));
}

struct error *cxx_look_up(const struct copy *copy, const char *name, struct arena *arena,
			  struct cxx_meaning *out)
{
	struct debug_info *info = body_info(copy->body);
	struct dwarf_unit *unit = die_origin(&copy->die).unit;
	const struct dwarf_unit *home = copy_home_elsewhere(copy);
	struct lookup lookup = {arena, .name = name, .function = copy->instance.function};
	const char *nearest = NULL;
	die_vector own = {0};
	size_t around = 0;

	*out = (struct cxx_meaning){.name = name};
	if (!language_is_cxx(unit->language ?: copy->body->unit->language) ||
	    unqualified(name) != name)
		return NULL;
	add_enumerators(&lookup, home ? unit : copy->body->unit);
	nearest = search_scopes(&lookup, &copy->die);
	if (lookup.may_use_hidden)
		return error_hint(error_new("several base classes have a '%s'", name),
				  "write this->%s for the nearest, or cast `this` to the base",
				  name);
	if (nearest) {
		*out = (struct cxx_meaning){nearest, true, starts_with(nearest, THIS)};
		return NULL;
	}
	copy_own_variables(copy, name, arena, &own);
	vector_for_each(die, &own)
		add_variable(&lookup, die);

	/* clang does not describe what a file uses of another's. */
	const bool may_use_any =
		lookup.has_unknown_base ||
		(unit->is_from_clang &&
		 !string_vector_contains(&lookup.found,
					 lookup.around.items[lookup.first_namespace]));

	if (may_use_any || lookup.around.count > 1)
		add_external(&lookup, info, may_use_any);
	vector_for_each(full, &lookup.around) {
		if (unit->is_from_clang && lookup.found.count)
			add_linked(&lookup, info->binary, *full);
		if (string_vector_contains(&lookup.later, *full)) {
			vector_push(arena, &lookup.found, *full);
			lookup.has_later = true;
		}
	}
	string_vector_sort_unique(&lookup.found);
	vector_for_each(full, &lookup.around) {
		if (string_vector_contains(&lookup.found, *full) && !around++)
			nearest = *full;
	}
	if (lookup.found.count > 1 &&
	    (lookup.has_later ||
	     (around < lookup.found.count && !is_settled_by_namespace(&lookup, copy))))
		return error_hint(error_new("several variables are named '%s'", name),
				  "write one in full: %s",
				  string_vector_join(arena, &lookup.found, " ", NAMES_SHOWN));
	if (lookup.found.count)
		*out = (struct cxx_meaning){nearest ?: lookup.found.items[0],
					    lookup.is_inherited ||
						    (nearest && !starts_with(nearest, "::")),
					    !nearest && starts_with(lookup.found.items[0], THIS)};
	return NULL;
}
