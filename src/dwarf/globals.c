/* Variables outside functions. */
#include "dwarf/cxx_lookup.h"
#include "dwarf/homes.h"
#include "dwarf/line_table.h"
#include "dwarf/names.h"
#include "dwarf/reference.h"
#include "dwarf/variables.h"

enum {
	FILES_SHOWN = 6
};

struct global_candidate {
	struct variable variable;
	const char *file, *full_name;
	const struct dwarf_unit *home; /* of the source file that was compiled */
	bool is_external, is_declaration;
};

typedef VECTOR(struct global_candidate) global_vector;

/* Rust's thread_local! keeps the value in a static of its own, whose name goes by the version. */
static const char *const rust_keepers[] = {"VAL", "__KEY", "__RUST_STD_INTERNAL_VAL"};

/* With its namespaces or classes. */
static const char *name_in_source(struct debug_info *info, const struct die *die)
{
	const char *name = die_qualified_name(die);
	const char *inner = name && die->unit->language == DW_LANG_Rust
				    ? strstr(name, "::__getit::") ?: strstr(name, "::{constant#")
				    : NULL;

	for (size_t i = 0; inner && i < ARRAY_SIZE(rust_keepers); i++) {
		if (equals(unqualified(name), rust_keepers[i]))
			return arena_strndup(&info->arena, name, (size_t)(inner - name));
	}
	return name;
}

static struct global_candidate read_global(struct debug_info *info, const struct die *die)
{
	const struct eval_context context = {.info = info};
	struct die_attribute attribute;

	return (struct global_candidate){
		.variable = variable_of(&context, die, VARIABLE_GLOBAL, true),
		.file = die_file(die, DW_AT_decl_file),
		.full_name = name_in_source(info, die),
		.home = die_origin(die).unit,
		.is_external = die_find(die, DW_AT_external, &attribute),
		.is_declaration = die_has(die, DW_AT_declaration),
	};
}

static bool has_location(const struct variable *variable)
{
	return variable->location.kind != LOCATION_NONE;
}

/* Thousands of units declare some names, so only the first declaration is read. */
static void read_matches(struct debug_info *info, const name_match_vector *matches,
			 const char *name, struct arena *arena, global_vector *globals)
{
	bool has_declaration = false;

	vector_for_each(match, matches) {
		struct die die;

		if ((has_declaration && match->die.is_declaration) || !match_die(match, name, &die))
			continue;
		has_declaration |= match->die.is_declaration;
		vector_push(arena, globals, read_global(info, &die));
	}
}

static void read_rust_thread_locals(struct debug_info *info, const char *name, struct arena *arena,
				    global_vector *globals)
{
	const char *end = starts_with(name, "::") ? name : arena_printf(arena, "::%s", name);
	struct die die;

	for (size_t i = 0; i < ARRAY_SIZE(rust_keepers); i++) {
		vector_for_each(match, names_find(info, NULL, SCAN_VARIABLES, rust_keepers[i])) {
			if (match_die(match, rust_keepers[i], &die) &&
			    ends_with(arena_printf(arena, "::%s", name_in_source(info, &die)), end))
				vector_push(arena, globals, read_global(info, &die));
		}
	}
}

static int rank(const struct global_candidate *global)
{
	if (has_location(&global->variable))
		return global->is_external ? 4 : 3;
	return global->is_declaration ? 1 : 2;
}

static const struct global_candidate *best_of(const global_vector *globals, bool needs_external)
{
	const struct global_candidate *best = NULL;

	vector_for_each(global, globals)
		if ((global->is_external || !needs_external) &&
		    (!best || rank(global) > rank(best)))
			best = global;
	return best;
}

static struct error *check_unique(const global_vector *globals, const struct global_candidate *best,
				  const char *name, struct arena *arena)
{
	string_vector files = {0}, names = {0};
	bool differs = false;

	vector_for_each(global, globals) {
		if (rank(global) != rank(best) &&
		    (global->is_declaration || same_text(global->full_name, best->full_name)))
			continue;
		differs |=
			!expr_equal(global->variable.location.expr, best->variable.location.expr);
		vector_push(arena, &files, global->file ?: "an unknown file");
		vector_push(arena, &names, fully_qualified(arena, global->full_name ?: name));
	}
	if (!differs)
		return NULL;
	string_vector_sort_unique(&files);
	string_vector_sort_unique(&names);

	struct error *error = error_new("several variables are named '%s', in %s", name,
					string_vector_join(arena, &files, ", ", FILES_SHOWN));

	if (names.count > 1)
		return error_hint(error, "write one in full: %s",
				  string_vector_join(arena, &names, " ", FILES_SHOWN));
	return error_hint(error, "probe a function in the file whose variable you mean");
}

/*
 * Whether the point is in C. In a language with namespaces, the file says little about which
 * variable a name means.
 */
static bool is_in_c_code(const struct code_point *point)
{
	return point && point->instance &&
	       language_is_c_like(copy_of(point->instance)->body->unit->language);
}

/* Link-time optimization describes a file's static variables in a unit apart from its code. */
static bool is_in_other_file(const struct code_point *point, const struct global_candidate *global)
{
	return is_in_c_code(point) && global->file != point->instance->function->file;
}

static const struct dwarf_unit *home_elsewhere(const struct code_point *point)
{
	return point && point->instance ? copy_home_elsewhere(copy_of(point->instance)) : NULL;
}

static void read_own(struct debug_info *info, const struct code_point *point, const char *name,
		     struct arena *arena, global_vector *own)
{
	die_vector dies = {0};

	if (point && point->instance)
		copy_own_variables(copy_of(point->instance), name, arena, &dies);
	vector_for_each(die, &dies)
		vector_push(arena, own, read_global(info, die));
}

/* If the point's own file has a static variable of the name, this drops all the others. */
static void keep_own_statics(const struct code_point *point, global_vector *globals)
{
	size_t kept = 0;

	if (!is_in_c_code(point) || !point->instance->function->file)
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
	struct cxx_meaning meaning = {.name = name};

	*out = (struct variable){0};
	if (point && point->instance)
		TRY(cxx_look_up(copy_of(point->instance), name, &scratch, &meaning));
	out->is_hidden = out->is_member = meaning.is_member;
	if (meaning.is_member)
		return take_failure(info);
	name = meaning.name;
	read_own(info, point, name, &scratch, &own);
	keep_own_statics(point, &own);
	const struct global_candidate *nearest = best_of(&own, false);

	if (nearest && (has_location(&nearest->variable) || !nearest->is_external)) {
		*out = nearest->variable;
		out->is_private = !nearest->is_external;
		TRY(take_failure(info));
		return check_unique(&own, nearest, name, &scratch);
	}
	read_matches(info, names_find(info, NULL, SCAN_VARIABLES, name), name, &scratch, &all);
	if (!all.count && point && point->instance && point->instance->is_rust)
		read_rust_thread_locals(info, name, &scratch, &all);
	if (!nearest)
		keep_own_statics(point, &all);
	/* What a unit declares `extern` is never another unit's static variable. */
	const struct global_candidate *best = best_of(&all, nearest);

	TRY(take_failure(info));
	if (nearest && (!best || !has_location(&best->variable)))
		best = nearest;
	out->is_hidden = meaning.is_bound;
	if (!best)
		return NULL;
	*out = best->variable;
	/* A symbol that has only the last part of the name is another variable. */
	out->is_private = !best->is_external ||
			  unqualified(best->full_name ?: name) != (best->full_name ?: name);
	out->is_hidden = !best->is_external && is_in_other_file(point, best);
	out->is_foreign = !best->is_external && best != nearest &&
			  equals(best->full_name ?: name, unqualified(name));
	return check_unique(&all, best, name, &scratch);
}

struct unit_listing {
	struct debug_info *info;
	const struct dwarf_unit *home; /* see copy_home_elsewhere() */
	struct arena scratch;
	struct table index_by_name; /* to its place in `found` */
	struct arena *arena;
	variable_vector *found;
};

/* A definition takes the place of the declaration before it. */
static void list_variable(struct unit_listing *listing, const struct die *die)
{
	const struct global_candidate global = read_global(listing->info, die);
	struct variable variable = global.variable;

	if (!variable.name ||
	    (listing->home && !is_same_source(global.home, listing->home) && !global.is_external))
		return;
	variable.name = global.full_name ?: variable.name;
	void **slot = table_slot_string(&listing->scratch, &listing->index_by_name, variable.name);

	if (!*slot) {
		*slot = arena_copy(&listing->scratch, &listing->found->count, sizeof(size_t));
		vector_push(listing->arena, listing->found, variable);
	} else if (has_location(&variable)) {
		listing->found->items[*(size_t *)*slot] = variable;
	}
}

static void list_scope(struct unit_listing *listing, const struct die *scope, unsigned int depth)
{
	struct die child;

	for_each_child(child, scope) {
		if (die_tag(&child) == DW_TAG_variable)
			list_variable(listing, &child);
		else if (die_tag(&child) == DW_TAG_namespace && depth < MAX_DIE_DEPTH)
			list_scope(listing, &child, depth + 1);
	}
}

struct error *debug_info_unit_variables(struct debug_info *info, const struct code_point *point,
					struct arena *arena, variable_vector *found)
{
	struct unit_listing listing = {info, home_elsewhere(point), .arena = arena, .found = found};
	unit_vector units = {0};

	if (point->instance)
		unit_with_imports(copy_of(point->instance)->body->unit, &listing.scratch, &units);
	vector_for_each(unit, &units)
		list_scope(&listing, &(*unit)->root, 0);
	arena_deinit(&listing.scratch);
	return take_failure(info);
}
