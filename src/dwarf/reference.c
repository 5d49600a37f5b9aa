#include "dwarf/reference.h"

enum {
	MAX_LINKS = 16
};

/* `unit`, if it is not NULL, is a unit of `file`. */
static bool follow(struct dwarf_file *file, struct dwarf_unit *unit, uint64_t offset,
		   struct die *die)
{
	if (unit && unit_open(unit) && die_at(unit, offset, die))
		return true;
	/* A listing of the file's units stops early once anything has failed. */
	if (unit || !has_failed(file->info))
		note_corruption(file, "a reference leads to no entry");
	return false;
}

bool unit_die(struct dwarf_unit *unit, uint64_t offset, struct die *die)
{
	return follow(unit->file, unit, offset, die);
}

bool file_die(struct dwarf_file *file, uint64_t offset, struct die *die)
{
	struct dwarf_unit *unit = unit_holding(file, offset);

	return follow(file, unit, unit ? offset - unit->header.offset : 0, die);
}

static bool signature_die(struct dwarf_file *file, uint64_t signature, struct die *die)
{
	struct dwarf_unit *unit = unit_with_signature(file, signature);

	return follow(file, unit, unit ? unit->header.type_die : 0, die);
}

bool attribute_die(const struct die_attribute *attribute, struct die *target)
{
	struct dwarf_file *file = attribute->unit->file;
	const uint64_t form = attribute->value.form, number = attribute->value.number;

	if (form_is_local_reference(form))
		return unit_die(attribute->unit, number, target);
	if (form == DW_FORM_ref_sig8)
		return signature_die(file, number, target);
	if (form == DW_FORM_ref_addr)
		return file_die(file, number, target);
	if ((form == DW_FORM_GNU_ref_alt || form == DW_FORM_ref_sup4 || form == DW_FORM_ref_sup8) &&
	    file->info->shared)
		return file_die(file->info->shared, number, target);
	note_corruption(file, "a reference has form %#x, which cannot be followed",
			(unsigned int)form);
	return false;
}

bool die_reference(const struct die *die, unsigned int name, struct die *target)
{
	struct die_attribute attribute;

	return die_attribute(die, name, &attribute) && attribute_die(&attribute, target);
}

static bool follow_link(struct die *die)
{
	return die_reference(die, DW_AT_abstract_origin, die) ||
	       (!has_failed(die->unit->file->info) && die_reference(die, DW_AT_specification, die));
}

bool die_find(const struct die *die, unsigned int name, struct die_attribute *attribute)
{
	struct die holder = *die;

	for (int links = 0; links < MAX_LINKS; links++) {
		if (die_attribute(&holder, name, attribute))
			return true;
		if (!follow_link(&holder))
			break;
	}
	return false;
}

const char *die_string(const struct die *die, unsigned int name)
{
	struct die_attribute attribute;

	return die_find(die, name, &attribute) ? attribute_string(&attribute) : NULL;
}

uint64_t die_find_number(const struct die *die, unsigned int name)
{
	struct die_attribute attribute;
	uint64_t number;

	if (!die_find(die, name, &attribute) || !attribute_number(&attribute, &number))
		return 0;
	return number;
}

const char *die_linkage_name(const struct die *die)
{
	const char *name = die_string(die, DW_AT_linkage_name);

	return name ? name : die_string(die, DW_AT_MIPS_linkage_name);
}

struct die die_origin(const struct die *die)
{
	struct die origin = *die, next;

	for (int links = 0;
	     links < MAX_LINKS && die_reference(&origin, DW_AT_abstract_origin, &next); links++)
		origin = next;
	return origin;
}

struct die die_declaration(const struct die *die)
{
	struct die declaration = *die, next = *die;

	for (int links = 0; links < MAX_LINKS && follow_link(&next); links++)
		declaration = next;
	return declaration;
}

void unit_with_imports(struct dwarf_unit *unit, struct arena *arena, unit_vector *units)
{
	struct table seen = {0};

	vector_push(arena, units, unit);
	for (size_t i = units->count - 1; i < units->count; i++) {
		struct die child, root;

		for_each_child(child, &units->items[i]->root) {
			if (die_tag(&child) != DW_TAG_imported_unit ||
			    !die_reference(&child, DW_AT_import, &root))
				continue;
			struct dwarf_unit *imported = root.unit;
			void **slot = table_slot(arena, &seen, &imported, sizeof(imported));

			if (!*slot)
				*slot = *vector_push(arena, units, imported);
		}
	}
}
