/* Finding types and enumerators by name. */
#include "dwarf/body.h"
#include "dwarf/names.h"
#include "dwarf/reference.h"
#include "dwarf/types.h"
#include "type/compare.h"

static bool has_kind(const struct scanned_die *die, enum type_kind kind)
{
	if (die->is_declaration)
		return false;
	switch (die->tag) {
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
		return kind == TYPE_STRUCT;
	case DW_TAG_union_type:
		return kind == TYPE_UNION;
	case DW_TAG_enumeration_type:
		return kind == TYPE_ENUM;
	case DW_TAG_typedef:
		return kind == TYPE_TYPEDEF;
	default:
		return false;
	}
}

static const char *unit_name(struct dwarf_unit *unit)
{
	const char *name = unit_open(unit) ? die_string(&unit->root, DW_AT_name) : NULL;

	return name ? name : "an unknown file";
}

static struct error *ambiguous(const char *what, const char *name, const struct name_match *first,
			       const struct name_match *second)
{
	return error_hint(error_new("'%s' names different %s in %s and in %s", name, what,
				    unit_name(first->unit), unit_name(second->unit)),
			  "probe a function in the file that has the one you mean");
}

static bool is_defined_in_c(const name_match_vector *matches, enum type_kind kind)
{
	vector_for_each(match, matches)
		if (match->die.is_c_like && has_kind(&match->die, kind))
			return true;
	return false;
}

/* An enumerator is a child of its enum, and so lies one level deeper than a type. */
static bool is_in_namespace(const struct scanned_die *die)
{
	return !die->is_c_like && die->depth > (die->tag == DW_TAG_enumerator ? 2U : 1U);
}

/*
 * Picks the one type that the matches define. Files may each have a struct of their own under one
 * name, which shows in its size or its line, and is a failure. A type that C defines hides those of
 * the same name in namespaces, such as the Rust bindings of a kernel's structs.
 */
static const struct type *pick_type(struct debug_info *info, const name_match_vector *matches,
				    enum type_kind kind, const char *name)
{
	const bool is_in_c = unqualified(name) == name && is_defined_in_c(matches, kind);
	const struct name_match *first = NULL;
	struct die die, other;

	vector_for_each(match, matches) {
		if (!has_kind(&match->die, kind) || (is_in_c && is_in_namespace(&match->die)))
			continue;
		if (!first) {
			first = match_die(match, name, &die) ? match : NULL;
		} else if ((match->die.size != first->die.size ||
			    match->die.line != first->die.line) &&
			   match_die(match, name, &other) &&
			   !type_same_layout(type_from_die(info, &die),
					     type_from_die(info, &other))) {
			note_failure(info, ambiguous("types", name, first, match));
			return NULL;
		}
	}
	return first ? type_from_die(info, &die) : NULL;
}

static const name_match_vector *find_near(struct debug_info *info, const struct code_point *point,
					  enum scan_kind kind, const char *name)
{
	static const name_match_vector none;

	return point && point->instance
		       ? names_find(info, copy_of(point->instance)->body->unit, kind, name)
		       : &none;
}

struct error *debug_info_type(struct debug_info *info, const struct code_point *point,
			      enum type_kind kind, const char *name, const struct type **out)
{
	CLEANUP_ARENA struct arena scratch = {0};

	*out = pick_type(info, find_near(info, point, SCAN_TYPES, name), kind, name);
	if (*out || has_failed(info))
		return take_failure(info);
	const char *key = arena_printf(&scratch, "%d %s", kind, name);

	*out = table_get_string(&info->type_by_name, key);
	if (!*out) {
		*out = pick_type(info, names_find(info, NULL, SCAN_TYPES, name), kind, name);
		*table_slot_string(&info->arena, &info->type_by_name, key) = (void *)*out;
	}
	return take_failure(info);
}

/* Picks the one value that the matches give. An enumerator of C hides those in namespaces. */
static const struct name_match *pick_enumerator(struct debug_info *info,
						const name_match_vector *matches, const char *name)
{
	const struct name_match *first = NULL;
	bool is_in_c = false;
	struct die die;

	vector_for_each(match, matches)
		is_in_c |= match->die.is_c_like && unqualified(name) == name;
	vector_for_each(match, matches) {
		if ((first && match->die.value == first->die.value) ||
		    (is_in_c && is_in_namespace(&match->die)) || !match_die(match, name, &die))
			continue;
		if (first) {
			note_failure(info, ambiguous("values", name, first, match));
			return NULL;
		}
		first = match;
	}
	return first;
}

struct error *debug_info_enumerator(struct debug_info *info, const struct code_point *point,
				    const char *name, const struct enumerator **out,
				    bool *is_signed)
{
	const name_match_vector *matches = find_near(info, point, SCAN_ENUMERATORS, name);

	if (!matches->count)
		matches = names_find(info, NULL, SCAN_ENUMERATORS, name);
	const struct name_match *match = pick_enumerator(info, matches, name);

	*out = match ? arena_new(&info->arena, struct enumerator, match->die.name, match->die.value)
		     : NULL;
	*is_signed = match && match->die.is_negative;
	return take_failure(info);
}

static bool has_prefix(const struct die *enumeration, const char *prefix)
{
	struct die child;

	for_each_child(child, enumeration) {
		if (starts_with(die_string(&child, DW_AT_name) ?: "", prefix))
			return true;
	}
	return false;
}

struct error *debug_info_enums(struct debug_info *info, const struct code_point *point,
			       const char *prefix, struct arena *arena, type_vector *found)
{
	CLEANUP_ARENA struct arena scratch = {0};
	name_match_vector matches = {0};
	const size_t before = found->count;
	struct die die;

	names_find_enums(info, point ? copy_of(point->instance)->body->unit : NULL, &scratch,
			 &matches);
	vector_for_each(match, &matches) {
		if (match_die(match, "", &die) && has_prefix(&die, prefix))
			vector_push(arena, found, type_from_die(info, &die));
	}
	return point && found->count == before ? debug_info_enums(info, NULL, prefix, arena, found)
					       : take_failure(info);
}
