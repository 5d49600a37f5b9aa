/*
 * The code points of function entries and of addresses, and the calls that are inlined at an
 * address.
 */
#include "dwarf/points.h"

#include "dwarf/addresses.h"
#include "dwarf/flow_graph.h"
#include "elf/search_code.h"

enum {
	MAX_LATER = 8
};

static bool starts_other_line(const struct copy *copy, const struct line_row *row, uint64_t address,
			      uint32_t first_view)
{
	const struct statements *statements = body_statements(copy->body);

	for_each_statement_at(statement, statements, address) {
		if (statement->row.view >= first_view && !statement->is_implied &&
		    (statement->owner == copy ? statement->row.line != row->line
					      : !copy_is_within(statement->owner, copy)))
			return true;
	}
	return false;
}

static bool has_one_predecessor(const struct flow_graph *graph, uint32_t node)
{
	CLEANUP_ARENA struct arena scratch = {0};
	flow_node_vector predecessors = {0};

	if (node != NO_FLOW_NODE)
		graph_predecessors(graph, node, &scratch, &predecessors);
	return predecessors.count == 1;
}

/* Whether both paths from a branch reach the instruction after it, and no other path does. */
static bool rejoins_at_next(const struct flow_graph *graph, uint32_t branch)
{
	CLEANUP_ARENA struct arena scratch = {0};
	bool *is_between = arena_alloc(&scratch, graph->count, sizeof(*is_between));
	flow_node_vector between = {0}, predecessors = {0};

	vector_push(&scratch, &between, branch);
	is_between[branch] = true;
	for (size_t i = 0; i < between.count; i++) {
		uint32_t node = between.items[i],
			 next[2] = {graph_successor(graph, node), branch + 1};

		if (graph->nodes[node].instruction.flow == FLOW_BRANCH) {
			next[0] = graph_node_at(graph, graph->nodes[node].instruction.target);
			next[1] = node + 1;
		} else if (node + 1 < graph->count && graph->nodes[node + 1].resumes_trap) {
			next[0] = node + 1;
		}
		for (size_t j = 0; j < ARRAY_SIZE(next); j++) {
			if (next[j] >= graph->count || next[j] == branch)
				return false;
			if (next[j] != branch + 1 && !is_between[next[j]])
				vector_push(&scratch, &between, next[j]);
			is_between[next[j]] = true;
		}
	}
	between.items[0] = branch + 1;
	is_between[branch + 1] = false;
	vector_for_each(node, &between) {
		graph_predecessors(graph, *node, &scratch, &predecessors);
		vector_for_each(before, &predecessors)
			if (!is_between[*before])
				return false;
	}
	return true;
}

static void add_detour(const struct copy *copy, struct code_point *point, struct detour detour)
{
	vector_push(&body_info(copy->body)->arena, &point->detours, detour);
}

/*
 * Adds as detours the instructions that follow in a straight line, within the same statement or
 * inlined copy.
 */
static void add_later(const struct copy *copy, const struct line_row *row, uint32_t node,
		      struct code_point *point)
{
	const struct flow_graph *graph = body_graph(copy->body);

	if (!point->is_entry && starts_other_line(copy, row, row->address, row->view + 1))
		return;
	while (point->detours.count < MAX_LATER && graph_successor(graph, node) == node + 1 &&
	       graph->nodes[node + 1].first_jump == NO_FLOW_NODE) {
		uint64_t address = graph->nodes[++node].instruction.address;

		if (point->is_entry ? !ranges_hold(&copy->ranges, address)
				    : starts_other_line(copy, row, address, 0))
			break;
		add_detour(copy, point, (struct detour){.address = address});
	}
}

/*
 * Lists the substitutes for the row's instruction. The kernel may switch a jump label at any time,
 * so a detour around one must hold for both its states.
 */
static void find_detours(const struct copy *copy, const struct line_row *row,
			 struct code_point *point)
{
	const struct flow_graph *graph = body_graph(copy->body);
	uint32_t node = graph_node_at(graph, row->address);

	if (node == NO_FLOW_NODE)
		return;
	const struct decoded_instruction *instruction = &graph->nodes[node].instruction;
	uint64_t next = instruction->address + instruction->size;
	bool is_label =
		graph->nodes[node].is_jump_label && graph_node_at(graph, next) != NO_FLOW_NODE;

	add_later(copy, row, node, point);
	if (is_label && has_one_predecessor(graph, node + 1) &&
	    has_one_predecessor(graph, graph_node_at(graph, instruction->target)))
		add_detour(copy, point, (struct detour){next, instruction->target, true});
	if (graph->nodes[node].follows_previous && has_one_predecessor(graph, node) &&
	    body_can_probe_before(copy->body, node - 1, node))
		add_detour(copy, point,
			   (struct detour){graph->nodes[node - 1].instruction.address, 0, true});
	if (is_label && rejoins_at_next(graph, node))
		add_detour(copy, point, (struct detour){.address = next});
}

struct code_point code_point_take_detour(const struct code_point *point,
					 const struct detour *detour, uint64_t address)
{
	struct code_point moved = *point;

	moved.address = address;
	moved.detours.count = 0;
	if (detour->keeps_values) {
		moved.stands_for = point->address;
		moved.is_past_label = detour->other != 0;
	} else {
		moved.view = VIEW_LAST;
		moved.is_entry = false;
	}
	return moved;
}

static struct code_point plain_point(const struct copy *copy, const struct line_row *row)
{
	return (struct code_point){
		.address = row->address,
		.instance = &copy->instance,
		.file = row->file,
		.directory = copy->body->unit->directory,
		.line = row->line,
		.view = row->view,
	};
}

struct code_point point_of_row(const struct copy *copy, const struct line_row *row)
{
	struct code_point point = plain_point(copy, row);

	find_detours(copy, row, &point);
	return point;
}

struct error *debug_info_entry_point(struct debug_info *info, const struct instance *instance,
				     struct code_point *out)
{
	const struct copy *copy = (const struct copy *)instance;
	const struct line_row row = {
		.address = instance->entry,
		.file = instance->function->file,
		.line = instance->function->line,
		.view = copy->entry_view,
	};

	if (instance->is_inlined)
		TRY(search_code_or_fail(info->binary));
	*out = plain_point(copy, &row);
	out->is_entry = true;
	if (copy->original && copy->marked_at != instance->entry)
		out->stands_for = copy->marked_at;
	else if (instance->is_inlined)
		find_detours(copy, &row, out);
	return take_failure(info);
}

/* Whether only the prologue leads to `end`: a loop at the top of the function does too. */
static bool ends_only_prologue(const struct flow_graph *graph, uint64_t end)
{
	uint32_t node = graph_node_at(graph, end);

	if (node == NO_FLOW_NODE)
		return false;
	for (uint32_t jump = graph->nodes[node].first_jump; jump != NO_FLOW_NODE;
	     jump = graph->nodes[jump].next_jump)
		if (jump >= node)
			return false;
	return true;
}

struct error *debug_info_skip_prologue(struct debug_info *info, struct code_point *point)
{
	const struct copy *copy = (const struct copy *)point->instance;
	const struct statements *statements = body_statements(copy->body);
	const struct flow_graph *graph = body_graph(copy->body);
	uint64_t end = statements->prologue_end;
	/* Go's prologue branches only to grow the stack, and then starts again. */
	bool is_go = copy->body->unit->language == DW_LANG_Go;
	bool is_straight = true;

	for (uint32_t node = graph_node_at(graph, point->address);
	     node < graph->count && graph->nodes[node].instruction.address < end; node++) {
		const struct decoded_instruction *instruction = &graph->nodes[node].instruction;

		is_straight &=
			instruction->flow != FLOW_STOP && instruction->flow != FLOW_JUMP &&
			(instruction->flow != FLOW_BRANCH || is_go ||
			 (instruction->target > point->address && instruction->target <= end));
	}
	if (end > point->address && is_straight && ends_only_prologue(graph, end) &&
	    (is_go || !statements->is_optimized)) {
		point->address = end;
		point->view = 0;
		point->is_entry = false;
	}
	return take_failure(info);
}

/*
 * Gives a point its file and line from the line table alone: assembly has lines but often no
 * functions.
 */
static void locate_without_function(struct dwarf_unit *unit, struct code_point *point)
{
	const line_row_vector *rows = unit_rows(unit);
	size_t after = rows_search(rows, point->address + 1);

	point->directory = unit->directory;
	if (after) {
		point->file = rows->items[after - 1].file;
		point->line = rows->items[after - 1].line;
	}
}

struct error *debug_info_point_at(struct debug_info *info, uint64_t address, struct code_point *out)
{
	struct body *body = body_at_address(info, address);
	struct dwarf_unit *unit = body ? body->unit : unit_at_address(info, address);

	*out = (struct code_point){.address = address, .view = VIEW_LAST, .sees_callers = true};
	if (body) {
		const struct line_row *row = body_row_at(body, address);

		out->instance = &body_copy_at(body, address)->instance;
		out->directory = unit->directory;
		out->file = row ? row->file : NULL;
		out->line = row ? row->line : 0;
	} else if (unit) {
		locate_without_function(unit, out);
	}
	return take_failure(info);
}

struct error *debug_info_frames_at(struct debug_info *info, uint64_t address, struct arena *arena,
				   source_frame_vector *found)
{
	struct code_point point;

	TRY(debug_info_point_at(info, address, &point));
	struct source_frame frame = {.file = point.file, .line = point.line};

	for (const struct copy *copy = (const struct copy *)point.instance; copy;
	     copy = copy->parent) {
		copy = copy_host(copy);
		frame.function = copy->instance.function->name;
		vector_push(arena, found, frame);
		frame = (struct source_frame){.file = copy->call_file, .line = copy->call_line};
	}
	return NULL;
}
