/*
 * The variables in scope at a point. The entry of an inlined or cloned function lists only the
 * variables that have a location in it; the abstract function has them all, in the source's order.
 *
 * In optimized code a statement often starts at an instruction from another block, so a block is
 * taken to hold the point when its lines do, as well as when its addresses do.
 */
#include "dwarf/variables.h"

#include "arch/effect.h"
#include "arch/registers.h"
#include "dwarf/entry.h"
#include "dwarf/expression.h"
#include "dwarf/lists.h"
#include "dwarf/location.h"
#include "dwarf/statements.h"
#include "dwarf/types.h"

struct scope {
	unsigned int depth;
	bool has_address;
	bool is_certain; /* that the point's statement is in it */
};

struct candidate {
	struct variable variable;
	struct scope scope;
};

struct collector {
	struct site site;
	uint32_t line;   /* of the point's statement; 0 if it is not at one of this function's */
	bool binds_late; /* see parameters_bind_late() */
	struct arena scratch;
	VECTOR(struct candidate) candidates;
};

struct line_span {
	uint32_t first, last;
};

typedef VECTOR(Dwarf_Die) entry_vector;

struct variable variable_of(const struct site *site, Dwarf_Die *entry, enum variable_kind kind,
			    bool is_in_scope)
{
	struct debug_info *info = site->info;
	struct variable variable = {
		.name = entry_string(info, entry, DW_AT_name),
		.kind = kind,
		.type = entry_type(info, entry),
		.location = entry_location(site, entry, is_in_scope),
		.key = info->variable_entries.count,
	};
	struct location *location = &variable.location;

	vector_push(&info->arena, &info->variable_entries, *entry);
	if (kind == VARIABLE_LOCAL && location->kind == LOCATION_MEMORY &&
	    location->expr->kind == EXPR_ADDRESS)
		variable.kind = VARIABLE_STATIC;
	/* One word is all that is known of a larger object. */
	if (location->kind == LOCATION_VALUE && type_size(variable.type) > WORD_SIZE) {
		struct piece word = {0, 8 * WORD_SIZE, *location};

		*location = (struct location){.kind = LOCATION_PIECES};
		vector_push(&info->arena, &location->pieces, word);
	}
	return variable;
}

static void offer(struct collector *collector, struct candidate new)
{
	vector_for_each(old, &collector->candidates) {
		if (!equals(old->variable.name, new.variable.name))
			continue;
		if (old->variable.kind == VARIABLE_PARAMETER &&
		    new.variable.kind == VARIABLE_PARAMETER)
			break;
		if (2 * new.scope.depth + new.scope.has_address <=
		    2 * old->scope.depth + old->scope.has_address)
			return;
		/* Either of the two could be meant. */
		if (!new.scope.is_certain && old->scope.is_certain)
			new.variable.location = (struct location){.kind = LOCATION_NONE};
		*old = new;
		return;
	}
	vector_push(&collector->scratch, &collector->candidates, new);
}

static bool lacks_word(const struct location *location, uint64_t size)
{
	const uint64_t word = 8 * WORD_SIZE;
	uint64_t next = 0;

	vector_for_each(piece, &location->pieces)
		if (piece->first_bit / word <= next)
			next = (piece->first_bit + piece->bits + word - 1) / word;
	return next * WORD_SIZE < size;
}

/*
 * A parameter that is used has a place from the entry on, or from just past a call to __fentry__.
 * One that first has a place later, or is a constant, has been assigned to.
 */
static bool may_be_unset(struct site site, Dwarf_Die *entry, const struct type *type)
{
	CLEANUP_ARENA struct arena scratch = {0};
	struct location_list list;

	if (!location_list_read(site.info, entry, DW_AT_location, &scratch, &list) ||
	    !list.entries.count)
		return true;
	site.address = LARGER(list.entries.items[0].start, site.copy->instance.entry);
	if (site.address > body_statements(site.copy->body)->prologue_end)
		return true;
	struct location first =
		evaluate_location(&site, list.unit, list.entries.items[0].expression);

	if (first.kind == LOCATION_PIECES)
		return lacks_word(&first, type_size(type));
	return first.kind == LOCATION_VALUE && first.expr->kind == EXPR_CONSTANT;
}

static void consider(struct collector *collector, Dwarf_Die *entry, struct scope scope)
{
	struct debug_info *info = collector->site.info;
	bool is_parameter = dwarf_tag(entry) == DW_TAG_formal_parameter;
	Dwarf_Die origin = entry_origin(info, entry);

	if (!entry_string(info, entry, DW_AT_name) || dwarf_hasattr(&origin, DW_AT_declaration))
		return;
	bool is_ahead = collector->line && !is_parameter &&
			entry_find_number(info, entry, DW_AT_decl_line) > collector->line &&
			entry_file(info, entry, DW_AT_decl_file) ==
				collector->site.copy->instance.function->file;

	if (is_ahead && scope.depth)
		return;
	struct variable variable = variable_of(&collector->site, entry,
					       is_parameter ? VARIABLE_PARAMETER : VARIABLE_LOCAL,
					       !is_ahead && (scope.has_address || !scope.depth));

	if (is_parameter && collector->binds_late && variable.location.kind == LOCATION_NONE) {
		struct site later = collector->site;

		later.view++;
		variable = variable_of(&later, entry, VARIABLE_PARAMETER, true);
	}
	variable.may_be_unset = is_parameter && collector->site.copy->instance.may_lack_arguments &&
				may_be_unset(collector->site, entry, variable.type);
	offer(collector, (struct candidate){variable, scope});
}

/* C++ groups the parameters of a pack under an entry of their own. */
static void list_children(struct collector *collector, Dwarf_Die *parent, int tag,
			  entry_vector *found)
{
	struct debug_info *info = collector->site.info;
	Dwarf_Die child, member;

	for_each_child(info, child, parent) {
		if (dwarf_tag(&child) == tag)
			vector_push(&collector->scratch, found, child);
		else if (dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack)
			for_each_child(info, member, &child)
				if (dwarf_tag(&member) == tag)
					vector_push(&collector->scratch, found, member);
	}
}

static void consider_children(struct collector *collector, Dwarf_Die *block, int tag,
			      struct scope scope)
{
	struct debug_info *info = collector->site.info;
	Dwarf_Die abstract = entry_origin(info, block);
	entry_vector own = {0}, all = {0};

	list_children(collector, block, tag, &own);
	if (abstract.addr != block->addr)
		list_children(collector, &abstract, tag, &all);
	size_t abstract_count = all.count;

	vector_for_each(entry, &own) {
		const void *origin = entry_origin(info, entry).addr;
		size_t i = 0;

		while (i < abstract_count && all.items[i].addr != origin)
			i++;
		if (i < abstract_count)
			all.items[i] = *entry;
		else
			vector_push(&collector->scratch, &all, *entry);
	}
	vector_for_each(entry, &all)
		consider(collector, entry, scope);
}

static void widen(struct line_span *span, uint64_t line)
{
	if (!line)
		return;
	span->first = span->first ? SMALLER(span->first, (uint32_t)line) : (uint32_t)line;
	span->last = LARGER(span->last, (uint32_t)line);
}

/* The lines of the block's declarations, of its inlined calls, and of its own instructions. */
static struct line_span lines_of_block(const struct collector *collector, Dwarf_Die *block,
				       const range_vector *ranges)
{
	struct copy *copy = collector->site.copy;
	const struct function *function = copy->instance.function;
	const row_vector *rows = unit_rows(copy->body->unit);
	struct debug_info *info = collector->site.info;
	struct line_span span = {0};
	Dwarf_Die child;

	for_each_child(info, child, block) {
		if (dwarf_tag(&child) == DW_TAG_variable &&
		    entry_file(info, &child, DW_AT_decl_file) == function->file)
			widen(&span, entry_find_number(info, &child, DW_AT_decl_line));
		else
			widen(&span, entry_number(&child, DW_AT_call_line, 0));
	}
	vector_for_each(range, ranges) {
		for (size_t i = rows_search(rows, range->start);
		     i < rows->count && rows->items[i].address < range->end; i++) {
			const struct row *row = &rows->items[i];
			bool is_last = i + 1 == rows->count || row[1].address != row->address;

			if (is_last && row->file == function->file && span.first &&
			    row->line > span.last && body_copy_at(copy->body, row->address) == copy)
				span.last = row->line;
		}
	}
	return span;
}

/* False if the block does not hold the point. */
static bool enter_block(struct collector *collector, Dwarf_Die *block, struct scope *scope)
{
	const struct site *site = &collector->site;
	range_vector ranges = {0};

	scope->depth++;
	if (!dwarf_hasattr(block, DW_AT_low_pc) && !dwarf_hasattr(block, DW_AT_ranges) &&
	    !collector->line)
		return true;
	entry_ranges(site->copy->body->unit, block, &collector->scratch, &ranges);
	if (!collector->line || !body_statements(site->copy->body)->are_exact)
		return ranges_hold(&ranges, site->address);
	struct line_span span = lines_of_block(collector, block, &ranges);

	const struct row *row = body_row_at(site->copy->body, site->address);
	bool is_own_instruction = row && row->line == collector->line &&
				  body_copy_at(site->copy->body, site->address) == site->copy;

	scope->has_address = is_own_instruction ? ranges_hold(&ranges, site->address)
						: ranges_touch(&ranges, site->address);
	scope->is_certain = span.first <= collector->line && collector->line <= span.last;
	return scope->has_address || (scope->is_certain && span.first < collector->line);
}

static void collect_block(struct collector *collector, Dwarf_Die *block, struct scope scope)
{
	Dwarf_Die child;

	consider_children(collector, block, DW_TAG_variable, scope);
	for_each_child(collector->site.info, child, block) {
		struct scope inner = scope;
		int tag = dwarf_tag(&child);

		if ((tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
		     tag == DW_TAG_catch_block) &&
		    enter_block(collector, &child, &inner))
			collect_block(collector, &child, inner);
	}
}

/*
 * gcc often gives a parameter its first location between the mark of the entry and the next row, at
 * the same address. No statement has run by then. A location from any later view may be that of an
 * assignment, and so may one after an entry that has no mark.
 */
static bool parameters_bind_late(const struct code_point *point, const struct copy *copy)
{
	if (!point->is_entry || copy_of(point->instance) != copy)
		return false;
	return copy->parent ? copy_has_entry_mark((const struct copy *)point->instance)
			    : body_statements(copy->body)->are_exact;
}

/* Makes what holds at the statement hold at the instruction that stands in for it. */
static void carry_to_stand_in(struct debug_info *info, const struct code_point *point,
			      struct location *location)
{
	size_t size;
	const uint8_t *code = binary_bytes_at(info->binary, point->address, &size);

	if (point->stands_for && !point->is_past_label)
		*location = location_before_instruction(&info->arena, location, code, size);
}

static void collect(struct debug_info *info, const struct code_point *point, struct copy *copy,
		    struct arena *arena, variable_vector *found)
{
	struct collector collector = {
		.site = {info, copy, point->stands_for ?: point->address, point->view, 0},
		.binds_late = parameters_bind_late(point, copy),
	};
	const struct scope outermost = {.has_address = true, .is_certain = true};

	if (point->view != VIEW_LAST && point->file == copy->instance.function->file)
		collector.line = point->line;
	consider_children(&collector, &copy->entry, DW_TAG_formal_parameter, outermost);
	collect_block(&collector, &copy->entry, outermost);
	vector_for_each(candidate, &collector.candidates)
		carry_to_stand_in(info, point, &candidate->variable.location);
	vector_for_each(candidate, &collector.candidates)
		if (candidate->variable.kind == VARIABLE_PARAMETER)
			vector_push(arena, found, candidate->variable);
	vector_for_each(candidate, &collector.candidates)
		if (candidate->variable.kind != VARIABLE_PARAMETER)
			vector_push(arena, found, candidate->variable);
	arena_deinit(&collector.scratch);
}

static bool has_name(const variable_vector *variables, size_t first, const char *name)
{
	for (size_t i = first; i < variables->count; i++)
		if (equals(variables->items[i].name, name))
			return true;
	return false;
}

struct error *debug_info_variables(struct debug_info *info, const struct code_point *point,
				   struct arena *arena, variable_vector *found)
{
	size_t first = found->count;

	if (!point->instance)
		return NULL;
	struct copy *copy = copy_of(point->instance);

	collect(info, point, copy, arena, found);
	while (point->sees_callers && (copy = copy->parent)) {
		variable_vector outer = {0};

		collect(info, point, copy, arena, &outer);
		vector_for_each(variable, &outer)
			if (!has_name(found, first, variable->name))
				vector_push(arena, found, *variable)->kind = VARIABLE_OUTER;
	}
	return take_failure(info);
}

static void add_range(struct arena *arena, range_vector *found, uint64_t start, uint64_t end)
{
	if (start >= end)
		return;
	if (found->count && found->items[found->count - 1].end == start)
		found->items[found->count - 1].end = end;
	else
		vector_push(arena, found, (struct address_range){start, end});
}

/* A location changes only where a list says so, or where the line table starts a row. */
static void add_single_ranges(struct site site, Dwarf_Die *entry, struct arena *arena,
			      range_vector *found)
{
	const row_vector *rows = unit_rows(site.copy->body->unit);

	vector_for_each(range, &site.copy->ranges) {
		for (site.address = range->start; site.address < range->end;) {
			size_t next = rows_search(rows, site.address + 1);

			if (entry_location(&site, entry, true).kind != LOCATION_NONE)
				break;
			site.address = next < rows->count ? rows->items[next].address : range->end;
		}
		add_range(arena, found, site.address, range->end);
	}
}

struct error *debug_info_ranges(struct debug_info *info, const struct code_point *point,
				const struct variable *variable, struct arena *arena,
				range_vector *found)
{
	CLEANUP_ARENA struct arena scratch = {0};
	struct location_list list;

	if (!point->instance || variable->key >= info->variable_entries.count)
		return NULL;
	Dwarf_Die entry = info->variable_entries.items[variable->key];
	struct site site = {info, copy_of(point->instance), .view = VIEW_LAST};

	if (!location_list_read(info, &entry, DW_AT_location, &scratch, &list) || list.is_single) {
		add_single_ranges(site, &entry, arena, found);
		return take_failure(info);
	}
	vector_for_each(item, &list.entries) {
		site.address = item->start;
		if (is_code_address(info, item->start) &&
		    evaluate_location(&site, list.unit, item->expression).kind != LOCATION_NONE)
			add_range(arena, found, item->start, item->end);
	}
	return take_failure(info);
}
