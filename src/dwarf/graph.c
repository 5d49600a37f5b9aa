#include "dwarf/graph.h"

#include "dwarf/line_table.h"

/* After an instruction that cannot be decoded, the next row of the line table starts one. */
static void decode_range(struct body *body, const struct address_range *range, struct arena *arena,
			 instruction_vector *decoded)
{
	for (uint64_t address = range->start; address < range->end;) {
		size_t size;
		const uint8_t *code = binary_bytes_at(body_info(body)->binary, address, &size);

		if (!code)
			return;
		address += instructions_decode(code, SMALLER(size, range->end - address), address,
					       arena, decoded);
		if (address == range->end)
			return;
		const row_vector *rows = unit_rows(body->unit);
		size_t next = rows_search(rows, address + 1);

		address = next < rows->count ? rows->items[next].address : range->end;
	}
}

static int compare_instructions(const void *left, const void *right)
{
	const struct decoded_instruction *a = left, *b = right;

	return COMPARE(a->address, b->address);
}

static void link_jumps(struct graph *graph)
{
	for (uint32_t i = 0; i < graph->count; i++) {
		uint32_t target = graph_step_at(graph, graph->steps[i].instruction.target);

		if (target != NO_STEP) {
			graph->steps[i].next_jump = graph->steps[target].first_jump;
			graph->steps[target].first_jump = i;
		}
	}
}

/* Padding that nothing leads to is there to align what follows, and is no way into it. */
static void link_neighbours(struct graph *graph, uint64_t entry)
{
	for (uint32_t i = 1; i < graph->count; i++) {
		const struct step *previous = &graph->steps[i - 1];
		const struct decoded_instruction *before = &previous->instruction;
		bool is_filler = before->flow == FLOW_PADDING && !previous->follows_previous &&
				 previous->first_jump == NO_STEP && before->address != entry;

		graph->steps[i].follows_previous =
			before->address + before->size == graph->steps[i].instruction.address &&
			before->flow != FLOW_JUMP && before->flow != FLOW_STOP && !is_filler;
	}
}

const struct graph *body_graph(struct body *body)
{
	struct arena *arena = &body_info(body)->arena;
	CLEANUP_ARENA struct arena scratch = {0};
	instruction_vector decoded = {0};

	if (body->graph)
		return body->graph;
	vector_for_each(range, &body_root(body)->ranges)
		decode_range(body, range, &scratch, &decoded);
	vector_sort(&decoded, compare_instructions);
	struct graph *graph =
		arena_new(arena, struct graph, .count = (uint32_t)decoded.count,
			  .steps = arena_alloc(arena, decoded.count, sizeof(struct step)));

	for (size_t i = 0; i < decoded.count; i++)
		graph->steps[i] = (struct step){decoded.items[i], NO_STEP, NO_STEP, false};
	link_jumps(graph);
	link_neighbours(graph, body_root(body)->instance.entry);
	body->graph = graph;
	return graph;
}

uint32_t graph_step_at(const struct graph *graph, uint64_t address)
{
	uint32_t low = 0, high = graph->count;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;
		uint64_t found = graph->steps[middle].instruction.address;

		if (found == address)
			return middle;
		if (found < address)
			low = middle + 1;
		else
			high = middle;
	}
	return NO_STEP;
}

uint32_t graph_successor(const struct graph *graph, uint32_t step)
{
	const struct decoded_instruction *instruction = &graph->steps[step].instruction;

	if (instruction->flow == FLOW_JUMP)
		return graph_step_at(graph, instruction->target);
	if (instruction->flow == FLOW_BRANCH || step + 1 == graph->count ||
	    !graph->steps[step + 1].follows_previous)
		return NO_STEP;
	return step + 1;
}

void graph_predecessors(const struct graph *graph, uint32_t step, struct arena *arena,
			step_vector *found)
{
	found->count = 0;
	if (graph->steps[step].follows_previous)
		vector_push(arena, found, step - 1);
	for (uint32_t jump = graph->steps[step].first_jump; jump != NO_STEP;
	     jump = graph->steps[jump].next_jump)
		vector_push(arena, found, jump);
}
