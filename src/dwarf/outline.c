#include "dwarf/outline.h"

#include "dwarf/entry.h"
#include "dwarf/lists.h"

struct builder {
	struct unit *unit;
	struct debug_info *info;
	struct arena scratch;
	struct outline outline;
};

static bool is_named_scope(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_structure_type ||
	       tag == DW_TAG_class_type || tag == DW_TAG_union_type ||
	       tag == DW_TAG_enumeration_type;
}

static bool belongs_in_outline(const struct unit *unit, Dwarf_Die *entry, int tag)
{
	if (tag == DW_TAG_subprogram)
		return !dwarf_hasattr(entry, DW_AT_declaration) ||
		       !language_is_plain(unit->language);
	return tag == DW_TAG_inlined_subroutine ||
	       (is_named_scope(tag) && !language_is_plain(unit->language));
}

static void add_children(struct builder *builder, Dwarf_Die *entry, uint32_t parent,
			 const void *end, unsigned int depth)
{
	Dwarf_Die next;

	if (depth > MAX_ENTRY_DEPTH) {
		note_corruption(builder->info, builder->unit->file, "entries nest without end");
		return;
	}
	for (bool more = entry_first_child(builder->info, entry, &next); more;) {
		Dwarf_Die child = next;
		int tag = dwarf_tag(&child);
		uint32_t owner = parent;

		more = entry_next(builder->info, &next);
		struct node node = {child, more ? next.addr : end, parent, tag, {0}, NULL};

		if (belongs_in_outline(builder->unit, &child, tag)) {
			if (tag == DW_TAG_subprogram)
				entry_ranges(builder->unit, &child, &builder->info->arena,
					     &node.ranges);
			owner = (uint32_t)builder->outline.nodes.count;
			vector_push(&builder->scratch, &builder->outline.nodes, node);
		} else if (tag != DW_TAG_lexical_block && tag != DW_TAG_try_block &&
			   tag != DW_TAG_catch_block) {
			continue;
		}
		add_children(builder, &child, owner, node.end, depth + 1);
	}
}

struct outline *unit_outline(struct unit *unit)
{
	struct builder builder = {.unit = unit, .info = unit->file->info};
	__auto_type nodes = &builder.outline.nodes;

	if (unit->outline)
		return unit->outline;
	add_children(&builder, &unit->root, NO_NODE, unit->end, 0);
	nodes->items =
		arena_copy(&builder.info->arena, nodes->items, nodes->count * sizeof(struct node));
	nodes->capacity = nodes->count;
	arena_deinit(&builder.scratch);
	unit->outline = arena_copy(&builder.info->arena, &builder.outline, sizeof(builder.outline));
	return unit->outline;
}

static struct node *enclosing_node(struct outline *outline, const Dwarf_Die *entry)
{
	size_t low = 0, high = outline->nodes.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (outline->nodes.items[middle].entry.addr < entry->addr)
			low = middle + 1;
		else
			high = middle;
	}
	for (uint32_t i = (uint32_t)low - 1; i != NO_NODE; i = outline->nodes.items[i].parent)
		if (entry->addr < outline->nodes.items[i].end)
			return &outline->nodes.items[i];
	return NULL;
}

const char *entry_qualified_name(struct debug_info *info, Dwarf_Die *entry)
{
	const char *name = entry_string(info, entry, DW_AT_name);
	Dwarf_Die inner = *entry;

	for (int depth = 0; name && depth < TYPE_MAX_DEPTH; depth++) {
		inner = entry_declaration(info, &inner);
		struct unit *unit = unit_of(info, inner.cu);

		if (!unit || language_is_plain(unit->language))
			break;
		struct node *scope = enclosing_node(unit_outline(unit), &inner);

		/* A function nested in another keeps its own name; a local class's methods do not.
		 */
		if (!scope || (depth == 0 && !is_named_scope(scope->tag)))
			break;
		inner = scope->entry;
		/* A class that is defined in a type unit may have its name only there. */
		if (!dwarf_hasattr(&inner, DW_AT_name))
			entry_reference(info, &inner, DW_AT_signature, &inner);
		const char *outer = entry_string(info, &inner, DW_AT_name);

		if (outer)
			name = arena_printf(&info->arena, "%s::%s", outer, name);
	}
	return name;
}

const char *unqualified(const char *name)
{
	const char *last = name;
	int depth = 0;

	for (const char *at = name; *at && !starts_with(last, "operator"); at++) {
		depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
		if (depth == 0 && starts_with(at, "::"))
			last = at + 2;
	}
	return last;
}
