/*
 * The compiler mixes a copy's instructions with its caller's, so control may leave the copy's
 * ranges and come back. The copy's region is therefore its own instructions, and those of the
 * caller from which one of them is near. An exit is where control first comes to an instruction
 * outside that.
 */
#include "dwarf/inlined_exits.h"

#include "arch/architecture.h"
#include "dwarf/flow_graph.h"
#include "dwarf/frames.h"
#include "dwarf/inlined_result.h"
#include "dwarf/repeated_calls.h"
#include "dwarf/statements.h"
#include "dwarf/unwind.h"

enum {
	MAX_DISTANCE = 32 /* instructions of the caller between two of the copy */
};

struct node_state {
	flow_node_vector successors, predecessors;
	uint8_t nearness; /* MAX_DISTANCE in the copy, and less by one for each step to get there */
	bool is_entry;    /* of this call of the copy, or of the next */
	bool is_normal;   /* it can run without an exception */
	bool is_on_main_path; /* false only in a handler, and only if the copy is in one */
	bool is_in_region, is_exit;
	bool is_switch;
	bool is_landing_pad;
};

struct exit_search {
	struct arena scratch;
	const struct exit_query *query;
	const struct copy *copy;
	const struct flow_graph *graph;
	struct node_state *states;
	uint32_t start;
	uint32_t result_exit;   /* where the copy's result is known, or NO_FLOW_NODE */
	flow_node_vector cases; /* the targets of all the function's jump tables */
	bool has_call;
};

static const struct decoded_instruction *instruction_at(const struct exit_search *search,
							uint32_t node)
{
	return &search->graph->nodes[node].instruction;
}

static bool is_in_copy(const struct exit_search *search, uint32_t node)
{
	return ranges_hold(&search->copy->ranges, instruction_at(search, node)->address);
}

/* A table has no mark at its end, so this may read on into the next one. */
static void read_table(struct exit_search *search, uint64_t table, bool is_relative)
{
	const size_t width = is_relative ? sizeof(int32_t) : sizeof(uint64_t);
	size_t size = 0;
	const uint8_t *entry = binary_bytes_at(body_info(search->copy->body)->binary, table, &size);

	for (; entry && size >= width; entry += width, size -= width) {
		uint64_t target = 0;

		memcpy(&target, entry, width);

		uint32_t node = graph_node_at(
			search->graph, is_relative ? table + (uint64_t)(int32_t)target : target);

		if (node == NO_FLOW_NODE)
			return;
		vector_push(&search->scratch, &search->cases, node);
	}
}

/* False if the table cannot be found, or leads to what is no instruction of the function. */
static bool read_scaled_table(struct exit_search *search, const struct decoded_instruction *jump)
{
	struct binary *binary = body_info(search->copy->body)->binary;
	uint64_t start = jump->address;
	struct jump_table table;
	size_t size = 0;

	vector_for_each(range, &body_root(search->copy->body)->ranges)
		start = range->start <= jump->address && jump->address < range->end ? range->start
										    : start;

	const uint8_t *code = binary_bytes_at(binary, start, &size);
	const size_t before = jump->address - start;

	if (size <= before ||
	    !arch->code->find_jump_table(code + before, before, jump->address, &table))
		return false;

	struct bytes entries = {.data = binary_bytes_at(binary, table.address, &size)};

	entries.size = size;

	struct byte_cursor cursor = cursor_at(entries, 0);

	for (uint32_t i = 0; i < table.count; i++) {
		const uint64_t distance = table.is_signed
						  ? (uint64_t)cursor_signed(&cursor, table.width)
						  : cursor_unsigned(&cursor, table.width);
		const uint32_t node =
			graph_node_at(search->graph, table.base + distance * table.scale);

		if (node == NO_FLOW_NODE || cursor.failed)
			return false;
		vector_push(&search->scratch, &search->cases, node);
	}
	return true;
}

static bool follows_lookup(struct exit_search *search, const struct decoded_instruction *jump)
{
	const size_t lookup_size = 32;
	size_t size = 0;
	const uint8_t *before = binary_bytes_at(body_info(search->copy->body)->binary,
						jump->address - lookup_size, &size);

	return size > lookup_size &&
	       arch->code->follows_table_lookup(before + lookup_size, lookup_size);
}

static bool is_switch(struct exit_search *search, const struct decoded_instruction *jump)
{
	struct debug_info *info = body_info(search->copy->body);
	const uint8_t *code = binary_bytes_at(info->binary, jump->address, &(size_t){0});
	const struct expr *frame = frame_address_at(info, jump->address);
	const struct expr *at_entry = expr_offset(
		&search->scratch,
		expr_leaf(&search->scratch, EXPR_REGISTER, arch->registers->stack_pointer),
		arch->return_address_size);

	return (frame && !expr_equal(frame, at_entry)) ||
	       arch->code->indirect_jump(&search->scratch, code, jump, 0).is_switch ||
	       follows_lookup(search, jump);
}

/* False if some switch has a table that cannot be read. */
static bool find_cases(struct exit_search *search)
{
	bool has_switch = false;

	for (uint32_t node = 0; node < search->graph->count; node++) {
		const struct decoded_instruction *jump = instruction_at(search, node);
		size_t known = search->cases.count;

		if (!jump->is_indirect)
			continue;
		if (arch->code->find_jump_table && follows_lookup(search, jump)) {
			search->states[node].is_switch = true;
			if (!read_scaled_table(search, jump))
				return false;
			continue;
		}
		read_table(search, jump->reference, false);
		search->states[node].is_switch =
			search->cases.count > known + 1 || is_switch(search, jump);
		has_switch |= search->states[node].is_switch;
	}
	for (uint32_t node = 0; has_switch && node < search->graph->count; node++) {
		if (instruction_at(search, node)->takes_address) {
			read_table(search, instruction_at(search, node)->reference, true);
			read_table(search, instruction_at(search, node)->reference, false);
		}
	}
	return true;
}

static void link_nodes(struct exit_search *search, uint32_t from, uint32_t to)
{
	if (to == NO_FLOW_NODE)
		return;
	vector_push(&search->scratch, &search->states[from].successors, to);
	vector_push(&search->scratch, &search->states[to].predecessors, from);
}

static void find_landing_pads(struct exit_search *search)
{
	u64_vector pads = {0};

	vector_for_each(code, &body_root(search->copy->body)->ranges) {
		const struct unwind_range *range =
			unwind_range_at(search->query->unwind, code->start);

		if (range)
			unwind_landing_pads(body_info(search->copy->body)->binary, range,
					    &search->scratch, &pads);
	}
	vector_for_each(pad, &pads) {
		uint32_t node = graph_node_at(search->graph, *pad);

		if (node != NO_FLOW_NODE)
			search->states[node].is_landing_pad = true;
	}
}

/* The kernel goes on after the trap of a WARN(). A call just before a landing pad never returns. */
static void link_graph(struct exit_search *search)
{
	for (uint32_t node = 0; node < search->graph->count; node++) {
		const struct decoded_instruction *instruction = instruction_at(search, node);
		uint32_t next =
			graph_node_at(search->graph, instruction->address + instruction->size);

		link_nodes(search, node, graph_node_at(search->graph, instruction->target));
		if (next != NO_FLOW_NODE && !instruction->is_trap &&
		    !(instruction->is_call && search->states[next].is_landing_pad) &&
		    (search->graph->nodes[next].follows_previous ||
		     search->graph->nodes[next].resumes_trap))
			link_nodes(search, node, next);
		for (size_t i = 0; search->states[node].is_switch && i < search->cases.count; i++)
			link_nodes(search, node, search->cases.items[i]);
	}
}

/*
 * A call of the caller's, or a turn of its loop, shows that the copy has ended. Where no marks tell
 * one call of the copy from the next, so does any branch that has a line of the caller.
 */
static bool may_lead_back(const struct exit_search *search, uint32_t from, uint32_t to)
{
	const struct decoded_instruction *instruction = instruction_at(search, from);

	if (instruction->flow != FLOW_BRANCH)
		return !instruction->is_call && !search->states[from].is_switch;

	const struct line_row *row = body_row_at(search->copy->body, instruction->address);

	return to > from && (copy_has_entry_mark(search->copy) || !row || !row->line);
}

static void measure_nearness(struct exit_search *search)
{
	flow_node_vector queue = {0};

	for (uint32_t node = 0; node < search->graph->count; node++) {
		if (is_in_copy(search, node)) {
			search->states[node].nearness = MAX_DISTANCE;
			vector_push(&search->scratch, &queue, node);
		}
	}
	for (size_t i = 0; i < queue.count; i++) {
		const uint32_t node = queue.items[i];
		const struct node_state *state = &search->states[node];

		if (state->is_entry || state->nearness == 1)
			continue;
		vector_for_each(before, &state->predecessors) {
			if (search->states[*before].nearness ||
			    !may_lead_back(search, *before, node))
				continue;
			search->states[*before].nearness = state->nearness - 1;
			vector_push(&search->scratch, &queue, *before);
		}
	}
}

static void mark_normal(struct exit_search *search, uint32_t first)
{
	flow_node_vector pending = {0};

	if (first != NO_FLOW_NODE)
		vector_push(&search->scratch, &pending, first);
	while (pending.count) {
		struct node_state *state = &search->states[pending.items[--pending.count]];

		if (state->is_normal)
			continue;
		state->is_normal = true;
		vector_for_each(next, &state->successors)
			vector_push(&search->scratch, &pending, *next);
	}
}

/* The kernel rewrites padding when it boots, so no exit goes on any. */
static bool takes_probe(const struct exit_search *search, uint32_t node)
{
	return (instruction_at(search, node)->flow != FLOW_PADDING || node == search->start) &&
	       (!search->query->can_probe ||
		search->query->can_probe(search->query->context,
					 instruction_at(search, node)->address));
}

static void grow_region(struct exit_search *search, uint32_t first)
{
	flow_node_vector pending = {0};

	search->states[first].is_in_region = true;
	vector_push(&search->scratch, &pending, first);
	while (pending.count) {
		uint32_t node = pending.items[--pending.count];

		search->has_call |= instruction_at(search, node)->is_call;
		vector_for_each(next, &search->states[node].successors) {
			struct node_state *state = &search->states[*next];

			if ((state->is_entry || !state->nearness) && takes_probe(search, *next)) {
				state->is_exit = true;
			} else if (!state->is_in_region) {
				state->is_in_region = true;
				vector_push(&search->scratch, &pending, *next);
			}
		}
	}
}

/* An exception may be caught in the copy, and the call then goes on. */
static void add_handlers(struct exit_search *search)
{
	for (uint32_t node = 0; node < search->graph->count; node++) {
		if (!search->states[node].is_landing_pad || node == search->start)
			continue;
		if (search->states[node].nearness)
			grow_region(search, node);
		else if (takes_probe(search, node))
			search->states[node].is_exit = true;
	}
}

/* The instructions from `node` on at which the result's register is still as a call has left it. */
static struct kept_result kept_from(const struct exit_search *search, uint32_t node)
{
	const uint64_t first = instruction_at(search, node)->address;

	while (instruction_at(search, node)->keeps_result &&
	       graph_successor(search->graph, node) == node + 1)
		node++;
	return (struct kept_result){first, instruction_at(search, node)->address};
}

/* If the copy only passes on what one call gives, ends it just after that call. */
static void end_at_forwarded_call(struct exit_search *search)
{
	flow_node_vector after = {0};
	uint32_t call = NO_FLOW_NODE;

	for (uint32_t node = search->start; search->states[node].nearness; node++) {
		const struct decoded_instruction *instruction = instruction_at(search, node);

		if (graph_successor(search->graph, node) != node + 1)
			return;
		if (call == NO_FLOW_NODE) {
			call = instruction->is_call ? node : call;
			continue;
		}
		if (is_in_copy(search, node) && !instruction->copies_result)
			return;
		vector_push(&search->scratch, &after, node);
	}
	if (call == NO_FLOW_NODE || !takes_probe(search, call + 1) ||
	    !copy_forwards_result(search->copy, instruction_at(search, call)->reference,
				  kept_from(search, call + 1)))
		return;
	vector_for_each(node, &after)
		search->states[*node].nearness = 0;
	search->result_exit = call + 1;
}

/* False if it is not known where control goes from the node. */
static bool add_way_out(const struct exit_search *search, uint32_t node, struct arena *arena,
			copy_exit_vector *exits)
{
	const struct decoded_instruction *last = instruction_at(search, node);
	const struct node_state *state = &search->states[node];
	bool jumps = last->flow == FLOW_JUMP || last->flow == FLOW_BRANCH;

	if (state->is_switch)
		return state->successors.count != 0;
	/* A destructor's range may take in the call that goes on with the unwinding. */
	bool resumes = !state->is_on_main_path && last->is_call &&
		       (!state->successors.count ||
			search->states[state->successors.items[0]].is_on_main_path);

	if (!last->is_return && !resumes &&
	    (!jumps || graph_node_at(search->graph, last->target) != NO_FLOW_NODE))
		return state->successors.count || last->is_call || last->flow != FLOW_NEXT;
	vector_push(arena, exits,
		    (struct copy_exit){.kind = jumps ? EXIT_JUMP : EXIT_RETURN,
				       .address = last->address,
				       .target = last->target,
				       .is_branch = last->flow == FLOW_BRANCH});
	return takes_probe(search, node);
}

static bool is_joined_from_outside(const struct exit_search *search, uint32_t node)
{
	vector_for_each(before, &search->states[node].predecessors) {
		if (!search->states[*before].is_in_region)
			return true;
	}
	return false;
}

static bool list_exits(const struct exit_search *search, struct arena *arena,
		       copy_exit_vector *exits)
{
	uint64_t function = body_root(search->copy->body)->instance.entry;
	bool may_be_stale = false;

	for (uint32_t node = 0; node < search->graph->count; node++) {
		const struct node_state *state = &search->states[node];

		if (state->is_in_region && !add_way_out(search, node, arena, exits))
			return false;
		if (!state->is_exit)
			continue;
		may_be_stale |= state->is_normal && is_joined_from_outside(search, node);
		vector_push(arena, exits,
			    (struct copy_exit){.kind = state->is_normal ? EXIT_PAST : EXIT_UNWOUND,
					       .address = instruction_at(search, node)->address,
					       .has_result = node == search->result_exit});
	}
	/* A call that was unwound with its frame is open until the function is next entered. */
	if (may_be_stale && search->has_call && search->query->unwind &&
	    function != search->query->start &&
	    search->query->can_probe(search->query->context, function))
		vector_push(arena, exits,
			    (struct copy_exit){.kind = EXIT_UNWOUND, .address = function});
	return true;
}

/* False if the query's start is no known instruction, or a switch cannot be followed. */
static bool start_search(struct exit_search *search, const struct exit_query *query)
{
	const struct copy *copy = copy_of(query->instance);
	const struct flow_graph *graph = body_graph(copy->body);

	*search = (struct exit_search){.query = query,
				       .copy = copy,
				       .graph = graph,
				       .start = graph_node_at(graph, query->start),
				       .result_exit = NO_FLOW_NODE};
	if (search->start == NO_FLOW_NODE)
		return false;
	search->states = arena_alloc(&search->scratch, graph->count, sizeof(*search->states));
	search->states[search->start].is_entry = true;
	vector_for_each(other, &search->copy->instance.function->instances) {
		uint32_t node = copy_of(*other) == search->copy
					? graph_node_at(graph, (*other)->entry)
					: NO_FLOW_NODE;

		if (node != NO_FLOW_NODE)
			search->states[node].is_entry = true;
	}
	if (query->unwind)
		find_landing_pads(search);
	if (!find_cases(search))
		return false;
	link_graph(search);
	measure_nearness(search);
	mark_normal(search, graph_node_at(graph, body_root(copy->body)->instance.entry));
	for (uint32_t node = 0; node < graph->count; node++)
		search->states[node].is_on_main_path =
			search->states[node].is_normal || search->states[search->start].is_normal;
	mark_normal(search, search->start);
	end_at_forwarded_call(search);
	grow_region(search, search->start);
	return true;
}

static void search_deinit(struct exit_search *search)
{
	arena_deinit(&search->scratch);
}

bool inlined_exits_find(const struct exit_query *query, struct arena *arena,
			copy_exit_vector *exits)
{
	__attribute__((cleanup(search_deinit))) struct exit_search search;

	if (!start_search(&search, query))
		return false;
	/* Nothing is left of the copy but the mark of its entry. */
	if (!search.states[search.start].nearness && &search.copy->instance == query->instance) {
		vector_push(arena, exits,
			    (struct copy_exit){.kind = EXIT_RETURN, .address = query->start});
		return true;
	}
	if (search.has_call)
		add_handlers(&search);
	return list_exits(&search, arena, exits);
}

/* Whether the code from `first` on does something, and is not on its way to a known entry. */
static bool is_another_call(struct exit_search *search, uint32_t first)
{
	CLEANUP_ARENA struct arena scratch = {0};
	bool *is_seen = arena_alloc(&scratch, search->graph->count, sizeof(*is_seen));
	flow_node_vector pending = {0};
	bool has_effect = false;

	vector_push(&scratch, &pending, first);
	while (pending.count) {
		uint32_t node = pending.items[--pending.count];
		const struct decoded_instruction *instruction = instruction_at(search, node);

		if (is_seen[node] || !search->states[node].nearness)
			continue;
		if (search->states[node].is_entry)
			return false;
		is_seen[node] = true;
		has_effect |= is_in_copy(search, node) && !search->states[node].is_in_region &&
			      (instruction->is_call ||
			       (instruction->store_size &&
				instruction->store_register != arch->registers->stack_pointer));
		vector_for_each(next, &search->states[node].successors)
			vector_push(&scratch, &pending, *next);
	}
	return has_effect;
}

static bool follows_caller(const struct exit_search *search, uint32_t node)
{
	vector_for_each(before, &search->states[node].predecessors) {
		bool is_padding = instruction_at(search, *before)->flow == FLOW_PADDING;

		if (search->states[*before].is_normal &&
		    (is_padding || !is_in_copy(search, *before)))
			return true;
	}
	return false;
}

void inlined_side_entries(const struct instance *instance, struct arena *arena, u64_vector *entries)
{
	const struct exit_query query = {.instance = instance, .start = instance->entry};
	const struct copy *copy = copy_of(instance);
	const size_t first = entries->count;

	if (copy->body->unit->is_from_clang && body_is_rearranged(copy->body))
		find_repeated_entries(copy, arena, entries);
	if (copy->ranges.count < 2)
		return;

	__attribute__((cleanup(search_deinit))) struct exit_search search;

	if (!start_search(&search, &query))
		return;
	for (size_t i = first; i < entries->count; i++) {
		const uint32_t node = graph_node_at(search.graph, entries->items[i]);

		if (node == NO_FLOW_NODE)
			continue;
		search.states[node].is_entry = true;
		grow_region(&search, node);
	}
	for (uint32_t node = 0; node < search.graph->count; node++) {
		if (search.states[node].is_in_region || !is_in_copy(&search, node) ||
		    instruction_at(&search, node)->flow == FLOW_PADDING ||
		    !follows_caller(&search, node) || !is_another_call(&search, node))
			continue;
		vector_push(arena, entries, instruction_at(&search, node)->address);
		search.states[node].is_entry = true;
		grow_region(&search, node);
	}
}

/* For each node, whether the function's entry leads to it by no instruction of the copy. */
static const bool *reached_before_copy(struct exit_search *search)
{
	bool *is_reached = arena_alloc(&search->scratch, search->graph->count, sizeof(*is_reached));
	flow_node_vector pending = {0};

	vector_push(&search->scratch, &pending,
		    graph_node_at(search->graph, body_root(search->copy->body)->instance.entry));
	while (pending.count) {
		const uint32_t node = pending.items[--pending.count];

		if (node == NO_FLOW_NODE || is_reached[node])
			continue;
		is_reached[node] = true;
		if (is_in_copy(search, node) && instruction_at(search, node)->flow != FLOW_PADDING)
			continue;
		vector_for_each(next, &search->states[node].successors)
			vector_push(&search->scratch, &pending, *next);
	}
	return is_reached;
}

uint64_t inlined_first_entry(const struct instance *instance)
{
	const struct exit_query query = {.instance = instance, .start = instance->entry};
	__attribute__((cleanup(search_deinit))) struct exit_search search;
	flow_node_vector queue = {0};

	if (!start_search(&search, &query))
		return instance->entry;

	const bool *is_reached = reached_before_copy(&search);
	bool *is_seen = arena_alloc(&search.scratch, search.graph->count, sizeof(*is_seen));

	vector_push(&search.scratch, &queue, search.start);
	for (size_t i = 0; i < queue.count; i++) {
		const uint32_t node = queue.items[i];

		if (is_reached[node] && is_in_copy(&search, node))
			return instruction_at(&search, node)->address;
		vector_for_each(before, &search.states[node].predecessors) {
			if (!is_seen[*before])
				vector_push(&search.scratch, &queue, *before);
			is_seen[*before] = true;
		}
	}
	return instance->entry;
}
