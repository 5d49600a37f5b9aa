#include "dwarf/entry.h"

#include "dwarf/handle.h"

enum {
	MAX_LINKS = 16
};

static bool check_step(struct debug_info *info, Dwarf_CU *cu, int result, Dwarf_Die *reached)
{
	if (result < 0 || (result == 0 && dwarf_tag(reached) == DW_TAG_invalid)) {
		note_corruption(info, file_of(info, cu), "an entry cannot be read");
		return false;
	}
	return result == 0;
}

bool entry_first_child(struct debug_info *info, Dwarf_Die *parent, Dwarf_Die *child)
{
	return check_step(info, parent->cu, dwarf_child(parent, child), child);
}

bool entry_next(struct debug_info *info, Dwarf_Die *entry)
{
	Dwarf_CU *cu = entry->cu;

	return check_step(info, cu, dwarf_siblingof(entry, entry), entry);
}

struct form_value attribute_value(struct unit *unit, const Dwarf_Attribute *attribute)
{
	Dwarf_Attribute copy = *attribute;
	Dwarf_Sword constant;

	/* This value lies in the abbreviation, not in the unit. */
	if (attribute->form == DW_FORM_implicit_const && !dwarf_formsdata(&copy, &constant))
		return (struct form_value){attribute->form, .number = (uint64_t)constant};
	struct cursor cursor = {.at = attribute->valp, .end = unit->end};

	if (cursor.at > cursor.end)
		cursor_fail(&cursor);
	struct form_value value = form_read(&cursor, &unit->header.encoding, attribute->form);

	if (cursor.failed)
		note_corruption(unit->file->info, unit->file, "a value runs past its unit");
	return value;
}

static const char *attribute_string(struct debug_info *info, Dwarf_Attribute *attribute)
{
	struct unit *unit = unit_of(info, attribute->cu);

	if (!unit)
		return NULL;
	struct string_sections sections = file_strings(unit->file);
	struct form_value value = attribute_value(unit, attribute);
	const char *string =
		form_string(&sections, &unit->header.encoding, unit->string_base, &value);

	if (!string)
		note_corruption(info, unit->file, "a name lies outside the string table");
	return string;
}

static bool follow_within_handle(struct debug_info *info, Dwarf_Attribute *attribute,
				 Dwarf_Die *target)
{
	if (dwarf_formref_die(attribute, target) && dwarf_tag(target) != DW_TAG_invalid)
		return true;
	note_corruption(info, file_of(info, attribute->cu), "a reference leads to no entry");
	return false;
}

/* libdw finds a type unit by its signature if it is asked from within the whole file. */
static bool follow_signature(struct unit *unit, Dwarf_Attribute attribute, Dwarf_Die *target)
{
	Dwarf_Die root;

	if (dwarf_cu_getdwarf(attribute.cu) != handle_for_file(unit->file)) {
		if (!file_entry(unit->file, unit->header.first_entry, &root))
			return false;
		attribute.cu = root.cu;
	}
	return follow_within_handle(unit->file->info, &attribute, target);
}

bool attribute_entry(struct debug_info *info, Dwarf_Attribute *attribute, Dwarf_Die *target)
{
	if (attribute->form >= DW_FORM_ref1 && attribute->form <= DW_FORM_ref_udata)
		return follow_within_handle(info, attribute, target);
	struct unit *unit = unit_of(info, attribute->cu);

	if (!unit)
		return false;
	uint64_t offset = attribute_value(unit, attribute).number;

	if (attribute->form == DW_FORM_ref_sig8)
		return follow_signature(unit, *attribute, target);
	if (attribute->form == DW_FORM_ref_addr)
		return file_entry(unit->file, offset, target);
	if (attribute->form == DW_FORM_GNU_ref_alt && info->shared)
		return file_entry(info->shared, offset, target);
	note_corruption(info, unit->file, "a reference has form %#x, which cannot be followed",
			attribute->form);
	return false;
}

uint64_t entry_number(Dwarf_Die *entry, unsigned int name, uint64_t otherwise)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(entry, name, &attribute), &number) ? otherwise : number;
}

bool entry_flag(Dwarf_Die *entry, unsigned int name)
{
	Dwarf_Attribute attribute;
	bool flag;

	return !dwarf_formflag(dwarf_attr(entry, name, &attribute), &flag) && flag;
}

bool entry_lists_calls(Dwarf_Die *function)
{
	return entry_flag(function, DW_AT_call_all_calls) ||
	       entry_flag(function, DW_AT_GNU_all_call_sites);
}

bool entry_address(struct unit *unit, Dwarf_Die *entry, unsigned int name, uint64_t *address)
{
	Dwarf_Attribute attribute;

	if (!dwarf_attr(entry, name, &attribute))
		return false;
	struct form_value value = attribute_value(unit, &attribute);

	if (value.form == DW_FORM_addr)
		*address = value.number;
	else if (value.form == DW_FORM_addrx || value.form == DW_FORM_GNU_addr_index ||
		 (value.form >= DW_FORM_addrx1 && value.form <= DW_FORM_addrx4))
		*address = unit_address(unit, value.number);
	else
		return false;
	return true;
}

bool entry_reference(struct debug_info *info, Dwarf_Die *entry, unsigned int name,
		     Dwarf_Die *target)
{
	Dwarf_Attribute attribute;

	return dwarf_attr(entry, name, &attribute) && attribute_entry(info, &attribute, target);
}

static bool follow_link(struct debug_info *info, Dwarf_Die *entry)
{
	return entry_reference(info, entry, DW_AT_abstract_origin, entry) ||
	       (!has_failed(info) && entry_reference(info, entry, DW_AT_specification, entry));
}

bool entry_find(struct debug_info *info, Dwarf_Die *entry, unsigned int name,
		Dwarf_Attribute *attribute)
{
	Dwarf_Die holder = *entry;

	for (int links = 0; links < MAX_LINKS; links++) {
		if (dwarf_attr(&holder, name, attribute))
			return true;
		if (!follow_link(info, &holder))
			break;
	}
	return false;
}

const char *entry_string(struct debug_info *info, Dwarf_Die *entry, unsigned int name)
{
	Dwarf_Attribute attribute;

	return entry_find(info, entry, name, &attribute) ? attribute_string(info, &attribute)
							 : NULL;
}

uint64_t entry_find_number(struct debug_info *info, Dwarf_Die *entry, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	if (!entry_find(info, entry, name, &attribute) || dwarf_formudata(&attribute, &number))
		return 0;
	return number;
}

const char *entry_linkage_name(struct debug_info *info, Dwarf_Die *entry)
{
	const char *name = entry_string(info, entry, DW_AT_linkage_name);

	return name ? name : entry_string(info, entry, DW_AT_MIPS_linkage_name);
}

Dwarf_Die entry_origin(struct debug_info *info, Dwarf_Die *entry)
{
	Dwarf_Die origin = *entry, next;

	for (int links = 0;
	     links < MAX_LINKS && entry_reference(info, &origin, DW_AT_abstract_origin, &next);
	     links++)
		origin = next;
	return origin;
}

Dwarf_Die entry_declaration(struct debug_info *info, Dwarf_Die *entry)
{
	Dwarf_Die declaration = *entry, next = *entry;

	for (int links = 0; links < MAX_LINKS && follow_link(info, &next); links++)
		declaration = next;
	return declaration;
}
