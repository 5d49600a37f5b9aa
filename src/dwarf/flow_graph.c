#include "dwarf/flow_graph.h"

#include "arch/architecture.h"
#include "arch/effect.h"
#include "dwarf/jump_labels.h"
#include "dwarf/line_table.h"

/* After an instruction that cannot be decoded, the next row of the line table starts one. */
static void decode_range(struct body *body, const struct address_range *range, struct arena *arena,
			 decoded_instruction_vector *decoded)
{
	for (uint64_t address = range->start; address < range->end;) {
		size_t size;
		const uint8_t *code = binary_bytes_at(body_info(body)->binary, address, &size);

		if (!code)
			return;
		address += arch->code->decode(code, SMALLER(size, range->end - address), address,
					      arena, decoded);
		if (address == range->end)
			return;
		const line_row_vector *rows = unit_rows(body->unit);
		size_t next = rows_search(rows, address + 1);

		address = next < rows->count ? rows->items[next].address : range->end;
	}
}

static int compare_instructions(const void *left, const void *right)
{
	const struct decoded_instruction *a = left, *b = right;

	return COMPARE(a->address, b->address);
}

static void link_jumps(struct flow_graph *graph)
{
	for (uint32_t i = 0; i < graph->count; i++) {
		uint32_t target = graph_node_at(graph, graph->nodes[i].instruction.target);

		if (target != NO_FLOW_NODE) {
			graph->nodes[i].next_jump = graph->nodes[target].first_jump;
			graph->nodes[target].first_jump = i;
		}
	}
}

/*
 * Links each instruction to the next in memory. Padding that nothing leads to only aligns what
 * follows, and is not its predecessor.
 */
static void link_neighbours(struct flow_graph *graph, uint64_t entry)
{
	for (uint32_t i = 1; i < graph->count; i++) {
		const struct flow_node *previous = &graph->nodes[i - 1];
		const struct decoded_instruction *before = &previous->instruction;
		bool is_filler = before->flow == FLOW_PADDING && !previous->follows_previous &&
				 previous->first_jump == NO_FLOW_NODE && before->address != entry;

		graph->nodes[i].follows_previous =
			before->address + before->size == graph->nodes[i].instruction.address &&
			before->flow != FLOW_JUMP && before->flow != FLOW_STOP && !is_filler;
	}
}

static bool is_kernel_code(const struct binary *binary)
{
	vector_for_each(section, &binary->sections)
		if (equals(section->name, "__bug_table") || equals(section->name, "__jump_table"))
			return true;
	return false;
}

static void find_jump_labels(struct debug_info *info, struct flow_graph *graph)
{
	for (struct flow_node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
		struct decoded_instruction *instruction = &node->instruction;
		uint64_t target =
			instruction->flow == FLOW_PADDING || instruction->flow == FLOW_JUMP
				? jump_label_target(info, instruction->address)
				: 0;

		if (target) {
			node->is_jump_label = true;
			instruction->flow = FLOW_BRANCH;
			instruction->target = target;
		}
	}
}

static void link_traps(struct binary *binary, struct flow_graph *graph)
{
	for (uint32_t i = 1; i < graph->count; i++) {
		const struct decoded_instruction *before = &graph->nodes[i - 1].instruction;
		struct flow_node *node = &graph->nodes[i];
		size_t size;

		if (before->flow != FLOW_STOP || node->first_jump != NO_FLOW_NODE ||
		    before->address + before->size != node->instruction.address)
			continue;
		const uint8_t *code = binary_bytes_at(binary, before->address, &size);

		node->resumes_trap = arch->code->is_bug(code, size);
	}
}

const struct flow_graph *body_graph(struct body *body)
{
	struct arena *arena = &body_info(body)->arena;
	CLEANUP_ARENA struct arena scratch = {0};
	decoded_instruction_vector decoded = {0};

	if (body->graph)
		return body->graph;
	vector_for_each(range, &body_root(body)->ranges)
		decode_range(body, range, &scratch, &decoded);
	vector_sort(&decoded, compare_instructions);
	struct flow_graph *graph =
		arena_new(arena, struct flow_graph, .count = (uint32_t)decoded.count,
			  .nodes = arena_alloc(arena, decoded.count, sizeof(struct flow_node)));

	for (size_t i = 0; i < decoded.count; i++)
		graph->nodes[i] = (struct flow_node){decoded.items[i], .first_jump = NO_FLOW_NODE,
						     .next_jump = NO_FLOW_NODE};
	bool is_kernel = is_kernel_code(body_info(body)->binary);

	if (is_kernel)
		find_jump_labels(body_info(body), graph);
	link_jumps(graph);
	if (is_kernel)
		link_traps(body_info(body)->binary, graph);
	link_neighbours(graph, body_root(body)->instance.entry);
	body->graph = graph;
	return graph;
}

uint32_t graph_node_at(const struct flow_graph *graph, uint64_t address)
{
	uint32_t low = 0, high = graph->count;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;
		uint64_t found = graph->nodes[middle].instruction.address;

		if (found == address)
			return middle;
		if (found < address)
			low = middle + 1;
		else
			high = middle;
	}
	return NO_FLOW_NODE;
}

uint32_t graph_successor(const struct flow_graph *graph, uint32_t node)
{
	const struct decoded_instruction *instruction = &graph->nodes[node].instruction;

	if (instruction->flow == FLOW_JUMP)
		return graph_node_at(graph, instruction->target);
	if (instruction->flow == FLOW_BRANCH || node + 1 == graph->count ||
	    !graph->nodes[node + 1].follows_previous)
		return NO_FLOW_NODE;
	return node + 1;
}

bool body_can_probe_before(struct body *body, uint32_t before, uint32_t node)
{
	const struct flow_graph *graph = body_graph(body);
	size_t size;
	const uint8_t *code = binary_bytes_at(body_info(body)->binary,
					      graph->nodes[before].instruction.address, &size);

	return graph_successor(graph, before) == node && instruction_is_plain(code, size);
}

void graph_predecessors(const struct flow_graph *graph, uint32_t node, struct arena *arena,
			flow_node_vector *found)
{
	found->count = 0;
	if (graph->nodes[node].follows_previous || graph->nodes[node].resumes_trap)
		vector_push(arena, found, node - 1);
	for (uint32_t jump = graph->nodes[node].first_jump; jump != NO_FLOW_NODE;
	     jump = graph->nodes[jump].next_jump)
		vector_push(arena, found, jump);
}

unsigned int body_search_back(struct body *body, uint64_t address, edge_visitor *visit,
			      void *context)
{
	const struct flow_graph *graph = body_graph(body);
	CLEANUP_ARENA struct arena scratch = {0};
	bool *seen = arena_alloc(&scratch, graph->count, sizeof(*seen));
	flow_node_vector pending = {0}, predecessors = {0};
	unsigned int ends = 0;

	if (*vector_push(&scratch, &pending, graph_node_at(graph, address)) == NO_FLOW_NODE)
		return SEARCH_HAS_LOST_WAY;
	while (pending.count) {
		const uint32_t node = pending.items[--pending.count];

		graph_predecessors(graph, node, &scratch, &predecessors);
		if (graph->nodes[node].instruction.address == body_root(body)->instance.entry)
			ends |= SEARCH_HAS_REACHED_ENTRY;
		else if (!predecessors.count)
			ends |= SEARCH_HAS_LOST_WAY;
		vector_for_each(before, &predecessors) {
			const enum search_step step = visit(*before, node, context);

			if (step == SEARCH_FOUND)
				return ends | SEARCH_HAS_FOUND;
			if (step == SEARCH_ON && !seen[*before]) {
				seen[*before] = true;
				vector_push(&scratch, &pending, *before);
			}
		}
	}
	return ends;
}

static enum search_step find_node(uint32_t before, uint32_t node, void *context)
{
	const uint32_t *sought = context;

	(void)node;
	return before == *sought ? SEARCH_FOUND : SEARCH_ON;
}

bool body_leads_to(struct body *body, uint32_t from, uint32_t to)
{
	return body_search_back(body, body_graph(body)->nodes[to].instruction.address, find_node,
				&from) &
	       SEARCH_HAS_FOUND;
}
