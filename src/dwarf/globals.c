/* Variables outside functions. */
#include "dwarf/entry.h"
#include "dwarf/line_table.h"
#include "dwarf/names.h"
#include "dwarf/variables.h"

enum {
	FILES_SHOWN = 6
};

struct global {
	struct variable variable;
	const char *file;
	bool is_external, is_declaration;
};

typedef VECTOR(struct global) global_vector;

static struct global read_global(struct debug_info *info, Dwarf_Die *entry)
{
	const struct site site = {.info = info};
	Dwarf_Attribute attribute;

	return (struct global){
		.variable = variable_of(&site, entry, VARIABLE_GLOBAL, true),
		.file = entry_file(info, entry, DW_AT_decl_file),
		.is_external = entry_find(info, entry, DW_AT_external, &attribute),
		.is_declaration = dwarf_hasattr(entry, DW_AT_declaration),
	};
}

static bool has_location(const struct variable *variable)
{
	return variable->location.kind != LOCATION_NONE;
}

/* Thousands of units declare some names, so only the first declaration is read. */
static void read_matches(struct debug_info *info, const match_vector *matches, const char *name,
			 struct arena *arena, global_vector *globals)
{
	bool has_declaration = false;

	vector_for_each(match, matches) {
		Dwarf_Die entry;

		if ((has_declaration && match->entry.is_declaration) ||
		    !match_entry(match, name, &entry))
			continue;
		has_declaration |= match->entry.is_declaration;
		vector_push(arena, globals, read_global(info, &entry));
	}
}

static int rank(const struct global *global)
{
	if (has_location(&global->variable))
		return global->is_external ? 4 : 3;
	return global->is_declaration ? 1 : 2;
}

static const struct global *best_of(const global_vector *globals, bool needs_external)
{
	const struct global *best = NULL;

	vector_for_each(global, globals)
		if ((global->is_external || !needs_external) &&
		    (!best || rank(global) > rank(best)))
			best = global;
	return best;
}

static struct error *check_unique(const global_vector *globals, const struct global *best,
				  const char *name, struct arena *arena)
{
	string_vector files = {0};
	bool differs = false;

	vector_for_each(global, globals) {
		if (rank(global) != rank(best))
			continue;
		differs |=
			!expr_equal(global->variable.location.expr, best->variable.location.expr);
		vector_push(arena, &files, global->file ? global->file : "an unknown file");
	}
	if (!differs)
		return NULL;
	string_vector_sort_unique(&files);
	return error_hint(error_new("several variables are named '%s', in %s", name,
				    string_vector_join(arena, &files, ", ", FILES_SHOWN)),
			  "probe a function in the file whose variable you mean");
}

/* With namespaces, the file says little about which variable a name means. */
static bool is_in_plain_code(const struct code_point *point)
{
	return point && point->instance &&
	       language_is_plain(copy_of(point->instance)->body->unit->language);
}

/* Link-time optimization describes a file's static variables in a unit apart from its code. */
static bool is_in_other_file(const struct code_point *point, const struct global *global)
{
	return is_in_plain_code(point) && global->file != point->instance->function->file;
}

/* It can also put those of many files into one unit. A file's own hides all the others. */
static void keep_own_statics(const struct code_point *point, global_vector *globals)
{
	size_t kept = 0;

	if (!is_in_plain_code(point) || !point->instance->function->file)
		return;
	vector_for_each(global, globals)
		if (!global->is_external && global->file == point->instance->function->file)
			globals->items[kept++] = *global;
	globals->count = kept ?: globals->count;
}

struct error *debug_info_global(struct debug_info *info, const struct code_point *point,
				const char *name, struct variable *out)
{
	CLEANUP_ARENA struct arena scratch = {0};
	global_vector own = {0}, all = {0};

	*out = (struct variable){0};
	if (point && point->instance)
		read_matches(info,
			     names_find(info, copy_of(point->instance)->body->unit, SCAN_VARIABLES,
					name),
			     name, &scratch, &own);
	keep_own_statics(point, &own);
	const struct global *nearest = best_of(&own, false);

	if (nearest && (has_location(&nearest->variable) || !nearest->is_external)) {
		*out = nearest->variable;
		out->is_private = !nearest->is_external;
		TRY(take_failure(info));
		return check_unique(&own, nearest, name, &scratch);
	}
	read_matches(info, names_find(info, NULL, SCAN_VARIABLES, name), name, &scratch, &all);
	/* What a unit declares `extern` is never another unit's static variable. */
	const struct global *best = best_of(&all, nearest);

	TRY(take_failure(info));
	if (nearest && (!best || !has_location(&best->variable)))
		best = nearest;
	if (!best)
		return NULL;
	*out = best->variable;
	out->is_private = !best->is_external;
	out->is_hidden = out->is_private && is_in_other_file(point, best);
	return check_unique(&all, best, name, &scratch);
}

struct unit_listing {
	struct debug_info *info;
	struct arena scratch;
	struct table index_by_name; /* to its place in `found` */
	struct arena *arena;
	variable_vector *found;
};

/* A definition takes the place of the declaration before it. */
static void list_variable(struct unit_listing *listing, Dwarf_Die *entry)
{
	const struct site site = {.info = listing->info};
	struct variable variable = variable_of(&site, entry, VARIABLE_GLOBAL, true);

	if (!variable.name)
		return;
	variable.name = entry_qualified_name(listing->info, entry);
	void **slot = table_slot_string(&listing->scratch, &listing->index_by_name, variable.name);

	if (!*slot) {
		*slot = arena_copy(&listing->scratch, &listing->found->count, sizeof(size_t));
		vector_push(listing->arena, listing->found, variable);
	} else if (has_location(&variable)) {
		listing->found->items[*(size_t *)*slot] = variable;
	}
}

static void list_scope(struct unit_listing *listing, Dwarf_Die *scope, unsigned int depth)
{
	Dwarf_Die child;

	for_each_child(listing->info, child, scope) {
		if (dwarf_tag(&child) == DW_TAG_variable)
			list_variable(listing, &child);
		else if (dwarf_tag(&child) == DW_TAG_namespace && depth < MAX_ENTRY_DEPTH)
			list_scope(listing, &child, depth + 1);
	}
}

struct error *debug_info_unit_variables(struct debug_info *info, const struct code_point *point,
					struct arena *arena, variable_vector *found)
{
	struct unit_listing listing = {.info = info, .arena = arena, .found = found};
	unit_vector family = {0};

	if (point->instance)
		unit_family(copy_of(point->instance)->body->unit, &listing.scratch, &family);
	vector_for_each(unit, &family)
		list_scope(&listing, &(*unit)->root, 0);
	arena_deinit(&listing.scratch);
	return take_failure(info);
}
