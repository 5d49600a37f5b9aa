/* Tells a folded function from an alias, which has no definition of its own. */
#include "dwarf/body.h"
#include "dwarf/reference.h"

static bool is_symbol_of(const struct die *function, const struct symbol *symbol)
{
	const char *name = die_linkage_name(function) ?: die_string(function, DW_AT_name);
	const size_t length = symbol_stem_length(symbol->name);

	return name && !strncmp(name, symbol->name, length) && !name[length];
}

bool debug_info_is_another_function(const struct instance *instance, const struct symbol *symbol)
{
	const struct copy *copy = copy_of(instance);

	if (instance->is_assembly || is_symbol_of(&copy->die, symbol))
		return false;
	vector_for_each(node, &unit_outline(copy->body->unit)->nodes) {
		if (node->tag == DW_TAG_subprogram && !die_has(&node->die, DW_AT_declaration) &&
		    is_symbol_of(&node->die, symbol) &&
		    !same_text(die_qualified_name(&node->die), copy->instance.function->name))
			return true;
	}
	return false;
}
