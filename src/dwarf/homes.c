#include "dwarf/homes.h"

#include "dwarf/line_table.h"
#include "dwarf/names.h"
#include "dwarf/reference.h"
#include "dwarf/root.h"

const struct dwarf_unit *copy_home_elsewhere(const struct copy *copy)
{
	const struct dwarf_unit *home = die_origin(&copy->die).unit;

	return home != copy->body->unit && die_tag(&home->root) == DW_TAG_compile_unit ? home
										       : NULL;
}

bool is_same_source(const struct dwarf_unit *a, const struct dwarf_unit *b)
{
	return a == b || (a->is_from_clang && same_text(a->directory, b->directory) &&
			  same_text(die_own_string(&a->root, DW_AT_name),
				    die_own_string(&b->root, DW_AT_name)));
}

static void list_variables(const struct die *block, unsigned int depth, struct arena *arena,
			   die_vector *found)
{
	struct die child;

	for_each_child(child, block) {
		if (die_tag(&child) == DW_TAG_variable)
			vector_push(arena, found, child);
		else if (die_tag(&child) == DW_TAG_lexical_block && depth < MAX_DIE_DEPTH)
			list_variables(&child, depth + 1, arena, found);
	}
}

static bool is_nameless(const struct die *function)
{
	return !die_has(function, DW_AT_name) && !die_has(function, DW_AT_abstract_origin) &&
	       !die_has(function, DW_AT_specification);
}

static bool is_same_function(const struct die *die, const struct die *origin)
{
	if (die_origin(die).addr == origin->addr)
		return true;
	return die->unit != origin->unit && is_same_source(die->unit, origin->unit) &&
	       die_find_number(die, DW_AT_decl_line) == die_find_number(origin, DW_AT_decl_line) &&
	       same_text(die_linkage_name(die) ?: die_string(die, DW_AT_name),
			 die_linkage_name(origin) ?: die_string(origin, DW_AT_name));
}

static void list_in_unit(const struct copy *copy, struct dwarf_unit *unit,
			 struct displaced_variables *out)
{
	struct arena *arena = &body_info(copy->body)->arena;
	const struct function *function = copy->instance.function;
	const struct die origin = die_origin(&copy->die);
	struct die child;

	vector_for_each(node, &unit_outline(unit)->nodes) {
		if (node->tag != DW_TAG_subprogram || node->die.addr == origin.addr)
			continue;
		if (!is_nameless(&node->die)) {
			if (is_same_function(&node->die, &origin))
				list_variables(&node->die, 0, arena, &out->found);
			continue;
		}
		for_each_child(child, &node->die) {
			if (die_tag(&child) == DW_TAG_variable &&
			    is_same_source(unit, origin.unit) &&
			    die_find_number(&child, DW_AT_decl_line) >= function->line &&
			    die_file(&child, DW_AT_decl_file) == function->file)
				vector_push(arena, &out->nameless, child);
		}
	}
}

const struct displaced_variables *copy_displaced_variables(const struct copy *copy)
{
	static const struct displaced_variables none;
	const struct dwarf_unit *home = copy_home_elsewhere(copy);
	const struct die origin = die_origin(&copy->die);
	struct dwarf_unit *own = copy->body->unit;
	struct debug_info *info = body_info(copy->body);
	const bool is_in_any_unit = home && home->is_from_clang;
	const void *const key[] = {origin.addr, is_in_any_unit ? NULL : own};

	if (origin.addr == copy->die.addr || (!home && !own->is_from_clang) ||
	    origin.unit->language == DW_LANG_Rust)
		return &none;

	void **slot = table_slot(&info->arena, &info->displaced_variables, key, sizeof(key));

	if (*slot)
		return *slot;

	struct displaced_variables *out = *slot = arena_alloc(&info->arena, 1, sizeof(*out));

	if (!is_in_any_unit) {
		list_in_unit(copy, own, out);
		return out;
	}
	for_each_unit(unit, home->file) {
		if (unit_open(unit) && is_same_source(unit, home))
			list_in_unit(copy, unit, out);
	}
	return out;
}

/* Link-time optimization may have put them in any unit. */
void copy_own_variables(const struct copy *copy, const char *name, struct arena *arena,
			die_vector *found)
{
	const struct dwarf_unit *home = copy_home_elsewhere(copy);
	struct die die;

	vector_for_each(match, names_find(body_info(copy->body), home ? NULL : copy->body->unit,
					  SCAN_VARIABLES, name)) {
		if (match_die(match, name, &die) &&
		    (!home || is_same_source(die_origin(&die).unit, home)))
			vector_push(arena, found, die);
	}
}
