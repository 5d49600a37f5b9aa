#include "dwarf/body.h"

#include "dwarf/line_table.h"
#include "dwarf/lists.h"
#include "dwarf/reference.h"

/* Units that compile the same definition, from a header say, share one struct function. */
static struct function *intern_function(struct debug_info *info, const struct die *die)
{
	struct function function = {
		.name = die_qualified_name(die),
		.file = die_file(die, DW_AT_decl_file),
		.line = (uint32_t)die_find_number(die, DW_AT_decl_line),
	};
	CLEANUP_TEXT struct text key = {0};

	if (!function.name)
		function.name = die_linkage_name(die);
	if (!function.name)
		function.name = "(unnamed)";
	/* Without a source file to go by, two functions of one name may be different ones. */
	const void *place = function.file ? (const void *)function.file : die->addr;

	text_add_bytes(&key, &place, sizeof(place));
	text_add_bytes(&key, &function.line, sizeof(function.line));
	text_add(&key, function.name);
	void **slot = table_slot(&info->arena, &info->functions, key.data, key.length);

	if (!*slot)
		*slot = arena_copy(&info->arena, &function, sizeof(function));
	return *slot;
}

static const struct function *function_of(struct debug_info *info, const struct die *die)
{
	struct die origin = die_origin(die);
	struct function *function = table_get_pointer(&info->function_by_die, origin.addr);

	if (!function) {
		function = intern_function(info, &origin);
		table_set_pointer(info, &info->function_by_die, origin.addr, function);
	}
	return function;
}

/* Without DW_AT_entry_pc, code is entered at its first range; compilers list the hot one first. */
static bool find_entry(struct copy *copy)
{
	uint64_t *entry = &copy->instance.entry;

	copy->entry_view = (uint32_t)die_number(&copy->die, DW_AT_GNU_entry_view, 0);
	if (die_address(&copy->die, DW_AT_entry_pc, entry))
		return is_code_address(body_info(copy->body), *entry);
	if (!copy->ranges.count)
		return false;
	*entry = copy->ranges.items[0].start + die_number(&copy->die, DW_AT_entry_pc, 0);
	return true;
}

static bool is_symbol_of(const struct symbol *symbol, const struct copy *copy)
{
	const struct address_range *first = copy->ranges.items;

	return symbol->address == copy->instance.entry ||
	       (first->start == copy->instance.entry && symbol->kind == SYMBOL_CODE &&
		first->start - symbol->address <= MAX_ENTRY_PADDING &&
		symbol->address + symbol->size == first->end);
}

/* Of an out-of-line copy; one with no suffix such as ".isra.0" goes first. NULL if unknown. */
static const struct symbol *find_symbol(struct debug_info *info, struct copy *copy)
{
	const char *name = die_linkage_name(&copy->die);
	const struct symbol *found = NULL;
	CLEANUP_ARENA struct arena scratch = {0};
	struct symbol_table *table = NULL;
	symbol_vector symbols = {0};

	note_failure(info, binary_symbols(info->binary, &table));
	if (!table)
		return NULL;
	symbol_table_find_stem(table, name ? name : copy->instance.function->name, &scratch,
			       &symbols);
	vector_for_each(symbol, &symbols)
		if (is_symbol_of(*symbol, copy) &&
		    (!found || found->name[symbol_stem_length(found->name)]))
			found = *symbol;
	found = found ?: symbol_table_at(table, copy->instance.entry);
	return found && is_symbol_of(found, copy) ? found : NULL;
}

/*
 * clang drops and splits the parameters of a static function whose calls it all sees, and does not
 * rename the function as gcc does.
 */
static bool may_have_lost_parameters(struct copy *copy)
{
	struct die_attribute attribute;
	struct die child;

	if (!copy->body->unit->is_from_clang || die_find(&copy->die, DW_AT_external, &attribute))
		return false;
	for_each_child(child, &copy->die) {
		CLEANUP_ARENA struct arena scratch = {0};
		struct location_list list;

		if (die_tag(&child) != DW_TAG_formal_parameter)
			continue;
		if (!location_list_read(&child, DW_AT_location, &scratch, &list) ||
		    !list.entries.count ||
		    !location_entry_holds(list.entries.items, copy->instance.entry, 0))
			return true;
	}
	return false;
}

static void classify_out_of_line(struct debug_info *info, struct copy *copy)
{
	const struct symbol *symbol = find_symbol(info, copy);
	const char *suffix = symbol ? symbol->name + symbol_stem_length(symbol->name) : NULL;
	uint64_t language = copy->body->unit->language;
	bool is_clone = suffix ? strstr(suffix, ".part") || strstr(suffix, ".isra") ||
					 strstr(suffix, ".constprop")
			       : die_has(&copy->die, DW_AT_abstract_origin);

	copy->instance.is_fragment = suffix && strstr(suffix, ".part.");
	copy->instance.is_rust = language == DW_LANG_Rust;
	copy->instance.is_assembly = language == DW_LANG_Mips_Assembler;
	copy->instance.follows_convention =
		!is_clone && language != DW_LANG_Go && language != DW_LANG_Rust &&
		die_find_number(&copy->die, DW_AT_calling_convention) <= DW_CC_normal &&
		!may_have_lost_parameters(copy);
	/* clang describes calls only when it optimizes. */
	copy->instance.may_lack_arguments =
		copy->body->unit->is_from_clang && die_lists_calls(&copy->die);
	copy->body->described_entry = copy->instance.entry;
	if (symbol && symbol->address != copy->instance.entry)
		copy->ranges.items[0].start = copy->instance.entry = symbol->address;
}

/* gcc places its call from a function to the part it split off at the function's own name. */
static bool is_inlined_fragment(struct copy *copy)
{
	const struct function *function = copy->instance.function;

	if (function != copy->parent->instance.function || copy->body->unit->is_from_clang)
		return false;
	return !copy->call_line ||
	       (copy->call_file == function->file && copy->call_line == function->line &&
		die_number(&copy->die, DW_AT_call_column, 0) ==
			die_find_number(&copy->die, DW_AT_decl_column));
}

static struct copy *add_copy(struct body *body, struct outline_node *node, struct copy *parent)
{
	struct debug_info *info = body_info(body);
	struct copy *copy = arena_new(&info->arena, struct copy, .body = body, .parent = parent,
				      .die = node->die, .ranges = node->ranges);

	if (parent)
		die_ranges(&copy->die, &info->arena, &copy->ranges);
	if (!find_entry(copy))
		return NULL;
	copy->instance.function = function_of(info, &copy->die);
	if (parent) {
		copy->instance.is_inlined = true;
		copy->depth = parent->depth + 1;
		copy->call_line = (uint32_t)die_number(&copy->die, DW_AT_call_line, 0);
		copy->call_file =
			unit_file(body->unit, die_number(&copy->die, DW_AT_call_file, UINT64_MAX));
		copy->instance.is_fragment = is_inlined_fragment(copy);
	} else {
		classify_out_of_line(info, copy);
	}
	vector_push(&info->arena, &body->copies, copy);
	return copy;
}

static struct outline_node *enclosing_function(struct outline *outline, struct outline_node *node)
{
	while (node->tag != DW_TAG_subprogram) {
		if (node->parent == NO_NODE)
			return NULL;
		node = &outline->nodes.items[node->parent];
	}
	return node;
}

static void read_body(struct dwarf_unit *unit, struct outline_node *root)
{
	struct body *body = arena_new(&unit->file->info->arena, struct body, .unit = unit);
	struct outline_node *nodes = unit->outline->nodes.items;

	root->copy = add_copy(body, root, NULL);
	for (struct outline_node *node = root + 1;
	     root->copy && node < nodes + unit->outline->nodes.count && node->die.addr < root->end;
	     node++) {
		if (node->tag != DW_TAG_inlined_subroutine ||
		    enclosing_function(unit->outline, node) != root)
			continue;
		const struct outline_node *outer = &nodes[node->parent];

		while (!outer->copy)
			outer = &nodes[outer->parent];
		node->copy = add_copy(body, node, outer->copy);
	}
}

struct copy *node_copy(struct dwarf_unit *unit, struct outline_node *node)
{
	struct outline_node *root = enclosing_function(unit->outline, node);

	if (root && !root->copy && root->ranges.count)
		read_body(unit, root);
	return node->copy;
}

struct copy *body_copy_at(const struct body *body, uint64_t address)
{
	struct copy *innermost = body_root(body);

	vector_for_each(copy, &body->copies)
		if ((*copy)->depth > innermost->depth && ranges_hold(&(*copy)->ranges, address))
			innermost = *copy;
	return innermost;
}

const struct copy *copy_host(const struct copy *copy)
{
	while (copy->instance.is_fragment && copy->parent)
		copy = copy->parent;
	return copy;
}

bool copy_is_within(const struct copy *copy, const struct copy *outer)
{
	while (copy && copy != outer)
		copy = copy->parent;
	return copy;
}

bool copy_has_entry_mark(const struct copy *copy)
{
	struct die die = copy->die;

	return copy->original ||
	       (copy->parent && !copy->body->unit->is_from_clang && die_has(&die, DW_AT_entry_pc));
}

void copy_list(struct copy *copy)
{
	/* intern_function() made the function, which is const only to callers. */
	struct function *function = (struct function *)copy->instance.function;

	if (!copy->is_listed)
		vector_push(&body_info(copy->body)->arena, &function->instances, &copy->instance);
	copy->is_listed = true;
}
