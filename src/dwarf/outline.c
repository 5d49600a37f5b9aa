#include "dwarf/outline.h"

#include "dwarf/lists.h"
#include "dwarf/reference.h"

struct outline_builder {
	struct dwarf_unit *unit;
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

static bool belongs_in_outline(const struct dwarf_unit *unit, const struct die *die, int tag)
{
	if (tag == DW_TAG_subprogram)
		return !die_has(die, DW_AT_declaration) || !language_is_c_like(unit->language);
	return tag == DW_TAG_inlined_subroutine ||
	       (is_named_scope(tag) && !language_is_c_like(unit->language));
}

static void add_children(struct outline_builder *builder, const struct die *die, uint32_t parent,
			 const uint8_t *end, unsigned int depth)
{
	struct die next;

	if (depth > MAX_DIE_DEPTH) {
		note_corruption(builder->unit->file, "entries nest without end");
		return;
	}
	for (bool more = die_first_child(die, &next); more;) {
		struct die child = next;
		int tag = die_tag(&child);
		uint32_t owner = parent;

		more = die_next_sibling(&next);
		struct outline_node node = {child, more ? next.addr : end, parent, tag, {0}, NULL};

		if (belongs_in_outline(builder->unit, &child, tag)) {
			if (tag == DW_TAG_subprogram)
				die_ranges(&child, &builder->info->arena, &node.ranges);
			owner = (uint32_t)builder->outline.nodes.count;
			vector_push(&builder->scratch, &builder->outline.nodes, node);
		} else if (tag != DW_TAG_lexical_block && tag != DW_TAG_try_block &&
			   tag != DW_TAG_catch_block) {
			continue;
		}
		add_children(builder, &child, owner, node.end, depth + 1);
	}
}

struct outline *unit_outline(struct dwarf_unit *unit)
{
	struct outline_builder builder = {.unit = unit, .info = unit->file->info};
	__auto_type nodes = &builder.outline.nodes;

	if (unit->outline)
		return unit->outline;
	add_children(&builder, &unit->root, NO_NODE, unit->end, 0);
	nodes->items = arena_copy(&builder.info->arena, nodes->items,
				  nodes->count * sizeof(struct outline_node));
	nodes->capacity = nodes->count;
	arena_deinit(&builder.scratch);
	unit->outline = arena_copy(&builder.info->arena, &builder.outline, sizeof(builder.outline));
	return unit->outline;
}

static struct outline_node *enclosing_node(struct outline *outline, const struct die *die)
{
	size_t low = 0, high = outline->nodes.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (outline->nodes.items[middle].die.addr < die->addr)
			low = middle + 1;
		else
			high = middle;
	}
	for (uint32_t i = (uint32_t)low - 1; i != NO_NODE; i = outline->nodes.items[i].parent)
		if (die->addr < outline->nodes.items[i].end)
			return &outline->nodes.items[i];
	return NULL;
}

const char *die_qualified_name(const struct die *die)
{
	const char *name = die_string(die, DW_AT_name);
	struct die inner = *die;

	for (int depth = 0; name && depth < TYPE_MAX_DEPTH; depth++) {
		inner = die_declaration(&inner);
		struct dwarf_unit *unit = inner.unit;

		if (language_is_c_like(unit->language))
			break;
		struct outline_node *scope = enclosing_node(unit_outline(unit), &inner);

		/*
		 * A function nested in another keeps its own name; a local class's methods do not.
		 */
		if (!scope || (depth == 0 && !is_named_scope(scope->tag)))
			break;
		inner = scope->die;
		/* A class that is defined in a type unit may have its name only there. */
		if (!die_has(&inner, DW_AT_name))
			die_reference(&inner, DW_AT_signature, &inner);
		const char *outer = die_string(&inner, DW_AT_name);

		if (outer)
			name = arena_printf(&unit->file->info->arena, "%s::%s", outer, name);
	}
	return name;
}

bool die_enclosing_scope(const struct die *die, struct die *scope)
{
	const struct die inner = die_declaration(die);
	const struct outline_node *node = enclosing_node(unit_outline(inner.unit), &inner);

	if (node)
		*scope = node->die;
	return node;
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

const char *fully_qualified(struct arena *arena, const char *name)
{
	return unqualified(name) != name ? name : arena_printf(arena, "::%s", name);
}
