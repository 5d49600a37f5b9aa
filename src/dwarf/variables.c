/*
 * The variables in scope at a point. The DIE of an inlined or cloned function lists only the
 * variables that have a location in it; the abstract function has them all, in the source's order.
 *
 * In optimized code a statement often starts at an instruction from another block, so a block is
 * taken to hold the point when its lines do, as well as when its addresses do.
 */
#include "dwarf/variables.h"

#include "arch/effect.h"
#include "arch/registers.h"
#include "dwarf/contradictions.h"
#include "dwarf/expression.h"
#include "dwarf/homes.h"
#include "dwarf/lists.h"
#include "dwarf/location.h"
#include "dwarf/lost_stores.h"
#include "dwarf/passed_structs.h"
#include "dwarf/reference.h"
#include "dwarf/setting_lines.h"
#include "dwarf/split_structs.h"
#include "dwarf/statements.h"
#include "dwarf/thread_locals.h"
#include "dwarf/types.h"

struct block_scope {
	unsigned int depth;
	bool has_address;
	bool is_certain; /* that the point's statement is in it */
};

struct variable_candidate {
	struct variable variable;
	struct block_scope scope;
};

struct variable_collector {
	struct eval_context context;
	uint32_t line;   /* of the point's statement; 0 if it is not at one of this function's */
	bool binds_late; /* see parameters_bind_late() */
	struct arena scratch;
	VECTOR(struct variable_candidate) candidates;
	die_vector statics; /* those of the function that are described apart from it */
};

struct line_span {
	uint32_t first, last;
};

static bool is_exclusive(const struct die *variable)
{
	struct die type = die_origin(variable);

	for (unsigned int depth = 0;
	     depth < MAX_DIE_DEPTH && die_reference(&type, DW_AT_type, &type); depth++) {
		const char *name = die_own_string(&type, DW_AT_name);

		if (die_tag(&type) == DW_TAG_pointer_type ||
		    die_tag(&type) == DW_TAG_structure_type)
			return name && (starts_with(name, "&mut ") ||
					starts_with(name, "alloc::boxed::Box<"));
		if (die_tag(&type) == DW_TAG_restrict_type)
			return true;
	}
	return false;
}

struct variable variable_of(const struct eval_context *context, const struct die *die,
			    enum variable_kind kind, bool is_in_scope)
{
	struct debug_info *info = context->info;
	struct variable variable = {
		.name = die_string(die, DW_AT_name),
		.kind = kind,
		.type = die_type(info, die),
		.location = die_location(context, die, is_in_scope),
		.line = (uint32_t)die_find_number(die, DW_AT_decl_line),
		.key = info->variable_dies.count,
		.is_exclusive = kind == VARIABLE_PARAMETER && is_exclusive(die),
	};
	struct location *location = &variable.location;

	vector_push(&info->arena, &info->variable_dies, *die);
	if (is_discarded_thread_local(info, die, &variable))
		*location = (struct location){0};
	if (location->kind == LOCATION_NONE)
		place_thread_local(context, die, &variable);
	if (kind == VARIABLE_LOCAL && location->kind == LOCATION_MEMORY &&
	    (location->expr->kind == EXPR_ADDRESS || location_is_thread_local(location)))
		variable.kind = VARIABLE_STATIC;
	/* A register or computed value gives only the first word of a larger object. */
	if (location->kind == LOCATION_VALUE && type_size(variable.type) > WORD_SIZE) {
		struct piece word = {0, 8 * WORD_SIZE, *location};

		*location = (struct location){.kind = LOCATION_PIECES};
		vector_push(&info->arena, &location->pieces, word);
	}
	return variable;
}

static void offer(struct variable_collector *collector, struct variable_candidate new)
{
	vector_for_each(old, &collector->candidates) {
		if (!equals(old->variable.name, new.variable.name))
			continue;
		if (old->variable.kind == VARIABLE_PARAMETER &&
		    new.variable.kind == VARIABLE_PARAMETER)
			break;
		if ((old->variable.has_unknown_block || new.variable.has_unknown_block) &&
		    !expr_equal(old->variable.location.expr, new.variable.location.expr))
			old->variable.has_namesake = new.variable.has_namesake = true;
		if (2 * new.scope.depth + new.scope.has_address <=
		    2 * old->scope.depth + old->scope.has_address)
			return;
		/*
		 * The name could mean either of two nested variables, so neither location is given.
		 */
		if (!new.scope.is_certain && old->scope.is_certain)
			new.variable.location = (struct location){.kind = LOCATION_NONE};
		*old = new;
		return;
	}
	vector_push(&collector->scratch, &collector->candidates, new);
}

/*
 * Whether clang's callers may leave a parameter unset. One that is used has a location from the
 * entry on, or from just past a call to __fentry__. One that first has a location later, or is a
 * constant, has been assigned to.
 */
static bool may_be_unset(struct eval_context context, const struct die *die,
			 const struct type *type)
{
	CLEANUP_ARENA struct arena scratch = {0};
	struct location_list list;

	if (!location_list_read(die, DW_AT_location, &scratch, &list) || !list.entries.count)
		return true;
	context.address = LARGER(list.entries.items[0].start, context.copy->instance.entry);
	if (context.address > body_statements(context.copy->body)->prologue_end)
		return true;
	struct location first =
		evaluate_location(&context, list.unit, list.entries.items[0].expression);

	if (first.kind == LOCATION_PIECES)
		return split_struct_lacks_word(&first, type_size(type));
	return first.kind == LOCATION_VALUE && first.expr->kind == EXPR_CONSTANT;
}

/* clang, and gcc under link-time optimization, lift a static variable out of its block. */
static bool may_be_lifted(const struct copy *copy, const struct die *die)
{
	const struct die function = die_origin(&copy->die), origin = die_origin(die);
	struct die child;

	if (copy->body->unit->is_from_clang || !copy_home_elsewhere(copy))
		return copy->body->unit->is_from_clang;
	for_each_child(child, &function) {
		if (child.addr == origin.addr)
			return false;
	}
	return true;
}

static bool is_pointer_to(struct debug_info *info, const struct die *parameter,
			  const struct type *type)
{
	const struct type *pointer = type_strip(die_type(info, parameter));

	return pointer->kind == TYPE_POINTER && type_strip(pointer->target) == type_strip(type);
}

/* Whether an inlined function takes a pointer to such a type, which has no location. */
static bool has_lost_pointer(const struct copy *copy, const struct type *type)
{
	const struct die origin = die_origin(&copy->die);
	struct debug_info *info = body_info(copy->body);
	ptrdiff_t lost = 0;
	struct die child;

	for_each_child(child, &origin)
		lost += die_tag(&child) == DW_TAG_formal_parameter &&
			is_pointer_to(info, &child, type);
	for_each_child(child, &copy->die)
		lost -= die_tag(&child) == DW_TAG_formal_parameter &&
			die_has(&child, DW_AT_location) && is_pointer_to(info, &child, type);
	return lost > 0;
}

/* LLVM goes on giving the value that a variable had before an inlined function got its address. */
static bool may_be_set_by_callee(const struct eval_context *context, const struct die *die,
				 const struct variable *variable, uint32_t line)
{
	CLEANUP_ARENA struct arena scratch = {0};
	struct location_list list;

	if (!die->unit->is_from_clang)
		return false;

	const struct location_entry *entry =
		variable->location.expr->kind != EXPR_CONSTANT &&
				location_list_read(die, DW_AT_location, &scratch, &list) &&
				!list.is_single
			? location_list_entry(&list, context->address, context->view)
			: NULL;

	vector_for_each(copy, &context->copy->body->copies) {
		if ((*copy)->parent == context->copy && (*copy)->call_line >= variable->line &&
		    (*copy)->call_line < line &&
		    (!entry || entry->start <= (*copy)->instance.entry) &&
		    has_lost_pointer(*copy, variable->type))
			return true;
	}
	return false;
}

static void hold_against_line(const struct eval_context *context, const struct die *die,
			      uint32_t line, struct variable *variable)
{
	if (awaits_store(context, variable, line))
		variable->location = (struct location){0};
	variable->may_be_set_later = location_is_set_past_line(context, &variable->location, line);
	if (variable->location.kind != LOCATION_VALUE)
		return;

	const struct early_value early = die_early_value(context, die, line);

	if (early.slot.kind != LOCATION_NONE)
		variable->location = early.slot;
	variable->may_be_set_later |= early.is_possible ||
				      may_be_set_by_callee(context, die, variable, line) ||
				      (variable->kind == VARIABLE_LOCAL &&
				       constant_may_be_set_later(context->copy, die, line));
}

static void consider(struct variable_collector *collector, const struct die *die,
		     struct block_scope scope)
{
	bool is_parameter = die_tag(die) == DW_TAG_formal_parameter;
	struct die origin = die_origin(die);

	if (!die_string(die, DW_AT_name) || die_has(&origin, DW_AT_declaration))
		return;
	bool is_ahead =
		collector->line && !is_parameter &&
		die_find_number(die, DW_AT_decl_line) > collector->line &&
		die_file(die, DW_AT_decl_file) == collector->context.copy->instance.function->file;

	if (is_ahead && scope.depth)
		return;
	struct variable variable = variable_of(&collector->context, die,
					       is_parameter ? VARIABLE_PARAMETER : VARIABLE_LOCAL,
					       !is_ahead && (scope.has_address || !scope.depth));

	if (is_parameter && collector->binds_late && variable.location.kind == LOCATION_NONE) {
		struct eval_context later = collector->context;

		later.view++;
		variable = variable_of(&later, die, VARIABLE_PARAMETER, true);
	}
	if (collector->line)
		hold_against_line(&collector->context, die, collector->line, &variable);
	variable.may_be_set_later |= may_be_of_other_pass(&collector->context, &variable.location);
	variable.may_be_overwritten =
		is_parameter && is_changed_in_place(&collector->context, &variable);
	variable.has_unknown_block =
		variable.kind == VARIABLE_STATIC && may_be_lifted(collector->context.copy, die);
	variable.is_result = is_parameter && die_flag(&origin, DW_AT_variable_parameter);
	if (is_parameter && collector->context.copy->instance.may_lack_arguments) {
		const enum struct_reading reading =
			struct_parameter_reading(collector->context, die, variable.type);

		variable.may_be_uncopied = reading == STRUCT_MAY_BE_UNREAD;
		variable.may_be_unset = reading != STRUCT_IS_READ ||
					may_be_unset(collector->context, die, variable.type);
		if (reading == STRUCT_IS_UNUSED)
			variable.location = (struct location){0};
	}
	offer(collector, (struct variable_candidate){variable, scope});
}

/*
 * Appends the children that have the tag. C++ groups the parameters of a pack under a DIE of their
 * own, and those count too.
 */
static void list_children(struct variable_collector *collector, const struct die *parent, int tag,
			  die_vector *found)
{
	struct die child, member;

	for_each_child(child, parent) {
		if (die_tag(&child) == tag)
			vector_push(&collector->scratch, found, child);
		else if (die_tag(&child) == DW_TAG_GNU_formal_parameter_pack)
			for_each_child(member, &child)
				if (die_tag(&member) == tag)
					vector_push(&collector->scratch, found, member);
	}
}

static void consider_children(struct variable_collector *collector, const struct die *block,
			      int tag, struct block_scope scope)
{
	struct die abstract = die_origin(block);
	die_vector own = {0}, all = {0};

	list_children(collector, block, tag, &own);
	if (abstract.addr != block->addr)
		list_children(collector, &abstract, tag, &all);
	size_t abstract_count = all.count;

	vector_for_each(die, &own) {
		const void *origin = die_origin(die).addr;
		size_t i = 0;

		while (i < abstract_count && all.items[i].addr != origin)
			i++;
		if (i < abstract_count)
			all.items[i] = *die;
		else
			vector_push(&collector->scratch, &all, *die);
	}
	vector_for_each(die, &all) {
		vector_for_each(apart, &collector->statics) {
			if (die_origin(apart).addr == die_origin(die).addr)
				*die = *apart;
		}
		consider(collector, die, scope);
	}
}

static void widen(struct line_span *span, uint64_t line)
{
	if (!line)
		return;
	span->first = span->first ? SMALLER(span->first, (uint32_t)line) : (uint32_t)line;
	span->last = LARGER(span->last, (uint32_t)line);
}

/* The lines of the block's declarations, of its inlined calls, and of its own instructions. */
static struct line_span lines_of_block(const struct variable_collector *collector,
				       const struct die *block, const range_vector *ranges)
{
	struct copy *copy = collector->context.copy;
	const struct function *function = copy->instance.function;
	const line_row_vector *rows = unit_rows(copy->body->unit);
	struct line_span span = {0};
	struct die child;

	for_each_child(child, block) {
		if (die_tag(&child) == DW_TAG_variable &&
		    die_file(&child, DW_AT_decl_file) == function->file)
			widen(&span, die_find_number(&child, DW_AT_decl_line));
		else
			widen(&span, die_number(&child, DW_AT_call_line, 0));
	}
	vector_for_each(range, ranges) {
		for (size_t i = rows_search(rows, range->start);
		     i < rows->count && rows->items[i].address < range->end; i++) {
			const struct line_row *row = &rows->items[i];
			bool is_last = i + 1 == rows->count || row[1].address != row->address;

			if (is_last && row->file == function->file && span.first &&
			    row->line > span.last && body_copy_at(copy->body, row->address) == copy)
				span.last = row->line;
		}
	}
	return span;
}

/* Fills in the scope of a nested block. False if the block does not hold the point. */
static bool enter_block(struct variable_collector *collector, const struct die *block,
			struct block_scope *scope)
{
	const struct eval_context *context = &collector->context;
	range_vector ranges = {0};

	scope->depth++;
	if (!die_has(block, DW_AT_low_pc) && !die_has(block, DW_AT_ranges) && !collector->line)
		return true;
	die_ranges(block, &collector->scratch, &ranges);
	if (!collector->line || !body_statements(context->copy->body)->are_exact)
		return ranges_hold(&ranges, context->address);
	struct line_span span = lines_of_block(collector, block, &ranges);

	const struct line_row *row = body_row_at(context->copy->body, context->address);
	bool is_own_instruction =
		row && row->line == collector->line &&
		body_copy_at(context->copy->body, context->address) == context->copy;

	scope->has_address = is_own_instruction ? ranges_hold(&ranges, context->address)
						: ranges_touch(&ranges, context->address);
	scope->is_certain = span.first <= collector->line && collector->line <= span.last;
	return scope->has_address || (scope->is_certain && span.first < collector->line);
}

static void collect_block(struct variable_collector *collector, const struct die *block,
			  struct block_scope scope)
{
	struct die child;

	consider_children(collector, block, DW_TAG_variable, scope);
	for_each_child(child, block) {
		struct block_scope inner = scope;
		int tag = die_tag(&child);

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

/*
 * Rewrites a location that holds at the statement so that it holds at the instruction before, which
 * is probed in the statement's place.
 */
static void carry_to_substitute(struct debug_info *info, const struct code_point *point,
				struct location *location)
{
	size_t size;
	const uint8_t *code = binary_bytes_at(info->binary, point->address, &size);

	if (point->stands_for && !point->is_past_label)
		*location = location_before_instruction(&info->arena, location, code, size);
}

/* The last line of its function that the copy has code or a call for. */
static uint32_t last_line_of(const struct copy *copy)
{
	const line_row_vector *rows = unit_rows(copy->body->unit);
	const struct function *function = copy->instance.function;
	uint32_t last = function->line;

	vector_for_each(range, &copy->ranges) {
		for (size_t i = rows_search(rows, range->start);
		     i < rows->count && rows->items[i].address < range->end; i++) {
			const struct line_row *row = &rows->items[i];

			if (row->file == function->file &&
			    body_copy_at(copy->body, row->address) == copy)
				last = LARGER(last, row->line);
		}
	}
	vector_for_each(inner, &copy->body->copies) {
		if ((*inner)->parent == copy && (*inner)->call_file == function->file)
			last = LARGER(last, (*inner)->call_line);
	}
	return last;
}

/* The other may have been optimized away, and be the one that is meant all the same. */
static bool has_sibling_of_name(const struct die *variable)
{
	const char *name = die_own_string(variable, DW_AT_name);
	struct die function, child;

	if (!name || !die_enclosing_scope(variable, &function))
		return false;
	for_each_child(child, &function) {
		if (child.addr != variable->addr && die_tag(&child) == DW_TAG_variable &&
		    same_text(die_own_string(&child, DW_AT_name), name))
			return true;
	}
	return false;
}

/*
 * Each instance of a template has its own static variables, and nothing says whose one in a
 * nameless function is.
 */
static void find_statics_apart(struct variable_collector *collector, variable_vector *alone)
{
	const struct copy *copy = collector->context.copy;
	struct arena *scratch = &collector->scratch;
	const struct displaced_variables *displaced = copy_displaced_variables(copy);
	struct location_list list;

	vector_for_each(die, &displaced->found) {
		if (location_list_read(die, DW_AT_location, scratch, &list) && !list.is_single)
			continue;
		struct variable variable =
			variable_of(&collector->context, die, VARIABLE_LOCAL, true);

		if (variable.kind != VARIABLE_STATIC)
			continue;
		variable.has_unknown_block = may_be_lifted(copy, die);
		variable.has_namesake = die->unit->is_from_clang && has_sibling_of_name(die);
		vector_push(scratch, &collector->statics, *die);
		vector_push(scratch, alone, variable);
	}

	const uint32_t last_line = displaced->nameless.count ? last_line_of(copy) : 0;

	vector_for_each(die, &displaced->nameless) {
		if (die_find_number(die, DW_AT_decl_line) > last_line)
			continue;
		struct variable *variable =
			vector_push(scratch, alone,
				    variable_of(&collector->context, die, VARIABLE_LOCAL, true));

		variable->has_unknown_block = true;
		variable->has_namesake = has_sibling_of_name(die);
		if (strchr(copy->instance.function->name, '<'))
			variable->location = (struct location){0};
	}
}

static void collect(struct debug_info *info, const struct code_point *point, struct copy *copy,
		    struct arena *arena, variable_vector *found)
{
	struct variable_collector collector = {
		.context = {info, copy, point->stands_for ?: point->address, point->view, 0},
		.binds_late = parameters_bind_late(point, copy),
	};
	const struct block_scope outermost = {.has_address = true, .is_certain = true};
	variable_vector alone = {0};

	if (point->view != VIEW_LAST && point->file == copy->instance.function->file)
		collector.line = point->line;
	find_statics_apart(&collector, &alone);
	consider_children(&collector, &copy->die, DW_TAG_formal_parameter, outermost);
	collect_block(&collector, &copy->die, outermost);
	vector_for_each(variable, &alone)
		if (variable->name)
			offer(&collector, (struct variable_candidate){*variable, outermost});

	const size_t first = found->count;

	vector_for_each(candidate, &collector.candidates)
		if (candidate->variable.kind == VARIABLE_PARAMETER)
			vector_push(arena, found, candidate->variable);
	vector_for_each(candidate, &collector.candidates)
		if (candidate->variable.kind != VARIABLE_PARAMETER)
			vector_push(arena, found, candidate->variable);
	if (collector.line && found->count > first)
		split_structs_check(&collector.context, found->items + first, found->count - first);
	for (size_t i = first; i < found->count; i++)
		carry_to_substitute(info, point, &found->items[i].location);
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

struct error *debug_info_go_results(struct debug_info *info, const struct instance *instance,
				    struct arena *arena, member_vector *results)
{
	struct die child;

	for_each_child(child, &copy_of(instance)->die) {
		struct die origin = die_origin(&child);

		if (die_tag(&child) == DW_TAG_formal_parameter &&
		    die_flag(&origin, DW_AT_variable_parameter))
			vector_push(arena, results,
				    (struct member){.name = die_string(&child, DW_AT_name),
						    .type = die_type(info, &child)});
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
static void add_single_ranges(struct eval_context context, const struct die *die,
			      struct arena *arena, range_vector *found)
{
	const line_row_vector *rows = unit_rows(context.copy->body->unit);

	vector_for_each(range, &context.copy->ranges) {
		for (context.address = range->start; context.address < range->end;) {
			size_t next = rows_search(rows, context.address + 1);

			if (die_location(&context, die, true).kind != LOCATION_NONE)
				break;
			context.address =
				next < rows->count ? rows->items[next].address : range->end;
		}
		add_range(arena, found, context.address, range->end);
	}
}

struct error *debug_info_ranges(struct debug_info *info, const struct code_point *point,
				const struct variable *variable, struct arena *arena,
				range_vector *found)
{
	CLEANUP_ARENA struct arena scratch = {0};
	struct location_list list;

	if (!point->instance || variable->key >= info->variable_dies.count)
		return NULL;
	struct die die = info->variable_dies.items[variable->key];
	struct eval_context context = {info, copy_of(point->instance), .view = VIEW_LAST};

	if (!location_list_read(&die, DW_AT_location, &scratch, &list) || list.is_single) {
		add_single_ranges(context, &die, arena, found);
		return take_failure(info);
	}
	vector_for_each(item, &list.entries) {
		context.address = item->start;
		if (is_code_address(info, item->start) &&
		    evaluate_location(&context, list.unit, item->expression).kind != LOCATION_NONE)
			add_range(arena, found,
				  item->start == context.copy->body->described_entry
					  ? body_root(context.copy->body)->instance.entry
					  : item->start,
				  item->end);
	}
	return take_failure(info);
}
