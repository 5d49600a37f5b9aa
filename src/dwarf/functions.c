/* Finding functions, with all their instances, by name or by address. */
#include <fnmatch.h>

#include "dwarf/addresses.h"
#include "dwarf/callees.h"
#include "dwarf/inlined_entries.h"
#include "dwarf/names.h"
#include "dwarf/reference.h"

struct function_query {
	struct debug_info *info;
	const char *name;
	bool is_glob;
	struct arena scratch;
	struct table seen; /* functions */
	struct arena *arena;
	function_vector *found;
};

static bool text_matches(const struct function_query *query, const char *name)
{
	if (query->is_glob)
		return name && fnmatch(query->name, name, 0) == 0;
	return name_matches(name, query->name);
}

static bool die_matches(const struct function_query *query, struct dwarf_unit *unit,
			const struct die *die)
{
	const char *name = die_string(die, DW_AT_name);

	if (text_matches(query, name) || text_matches(query, die_linkage_name(die)))
		return true;
	if (language_is_c_like(unit->language) ||
	    (!query->is_glob && !name_matches(name, unqualified(query->name))))
		return false;
	return text_matches(query, die_qualified_name(die));
}

static void add_copy(struct function_query *query, struct copy *copy)
{
	const struct function *function = copy->instance.function;
	void **slot = table_slot(&query->scratch, &query->seen, &function, sizeof(function));

	if (!*slot)
		vector_push(query->arena, query->found, function);
	*slot = copy;
	if (copy->parent)
		list_inlined_entries(copy);
	else
		copy_list(copy);
}

static void search_unit(struct function_query *query, struct dwarf_unit *unit)
{
	struct outline *outline = unit_outline(unit);

	vector_for_each(node, &outline->nodes) {
		if ((node->tag != DW_TAG_inlined_subroutine && !node->ranges.count) ||
		    !die_matches(query, unit, &node->die))
			continue;
		struct copy *copy = node_copy(unit, node);

		if (copy)
			add_copy(query, copy);
	}
}

static int compare_instances(const void *left, const void *right)
{
	const struct copy *a = *(const struct copy *const *)left;
	const struct copy *b = *(const struct copy *const *)right;

	if (a->instance.entry != b->instance.entry)
		return COMPARE(a->instance.entry, b->instance.entry);
	return a->entry_view != b->entry_view ? COMPARE(a->entry_view, b->entry_view)
					      : COMPARE(a->depth, b->depth);
}

static int compare_functions(const void *left, const void *right)
{
	const struct function *a = *(const struct function *const *)left;
	const struct function *b = *(const struct function *const *)right;

	return compare_instances(a->instances.items, b->instances.items);
}

/* Units that each compiled a C++ inline function all describe the one copy that the linker kept. */
static void sort_instances(const struct function *function)
{
	__auto_type instances = &((struct function *)function)->instances;
	size_t kept = 0;

	vector_sort(instances, compare_instances);
	vector_for_each(instance, instances)
		if (!kept || compare_instances(instance, &instances->items[kept - 1]) ||
		    copy_of(*instance)->body == copy_of(instances->items[kept - 1])->body)
			instances->items[kept++] = *instance;
	instances->count = kept;
}

struct error *debug_info_find_functions(struct debug_info *info, const char *name, bool is_glob,
					struct arena *arena, function_vector *found)
{
	struct function_query query = {info, name, is_glob, .arena = arena, found};
	size_t before = found->count;
	unit_vector units = {0};

	names_find_function_units(info, name, is_glob, &query.scratch, &units);
	vector_for_each(unit, &units)
		if (!has_failed(info) && unit_open(*unit))
			search_unit(&query, *unit);
	arena_deinit(&query.scratch);
	for (size_t i = before; i < found->count; i++)
		sort_instances(found->items[i]);
	if (found->count > before)
		qsort(found->items + before, found->count - before, sizeof(*found->items),
		      compare_functions);
	names_missing(info, found->count > before);
	return take_failure(info);
}

struct error *debug_info_instance_at(struct debug_info *info, uint64_t address,
				     const struct instance **out)
{
	struct body *body = body_at_address(info, address);

	*out = body ? &body_root(body)->instance : NULL;
	if (body && !(*out)->function->instances.count)
		copy_list(body_root(body));
	return take_failure(info);
}

/*
 * Whether a function of the unit may call the copy directly. clang does not change the type of a
 * function that is called only through pointers.
 */
static bool may_be_called_by_name(struct copy *copy)
{
	const void *origin = die_origin(&copy->die).addr;
	struct outline *outline = unit_outline(copy->body->unit);

	vector_for_each(node, &outline->nodes)
		if (node->ranges.count && function_may_call(&node->die, origin))
			return true;
	return false;
}

/* rustc does not say whether it has optimized, but a debug build keeps each parameter in the frame.
 */
static bool spills_first_parameter(const struct copy *copy)
{
	struct die_attribute attribute;
	struct die child;

	for_each_child(child, &copy->die) {
		if (die_tag(&child) == DW_TAG_formal_parameter)
			return die_attribute(&child, DW_AT_location, &attribute) &&
			       attribute.value.block.size &&
			       attribute.value.block.data[0] == DW_OP_fbreg;
	}
	return false;
}

struct error *debug_info_may_lack_result(struct debug_info *info, const struct instance *instance,
					 bool *out)
{
	struct copy *copy = copy_of(instance);
	struct die_attribute attribute;

	*out = die_find_number(&copy->die, DW_AT_calling_convention) == DW_CC_nocall ||
	       (copy->body->unit->predates_llvm_15 &&
		!die_find(&copy->die, DW_AT_external, &attribute) &&
		(instance->is_rust ? !spills_first_parameter(copy)
				   : instance->may_lack_arguments && may_be_called_by_name(copy)));
	return take_failure(info);
}
