/* What a function's code shows about the way it is called, where DWARF is silent. */
#include "arch/architecture.h"
#include "dwarf/addresses.h"
#include "dwarf/statements.h"
#include "dwarf/uses.h"

enum {
	MAX_CALL_DEPTH = 3
};

/* The argument words up to the last one that the instruction takes from its function's caller. */
static uint32_t words_taken(const struct instruction_use *use, uint32_t written)
{
	const struct register_set *registers = arch->registers;
	uint32_t count = registers->argument_count;

	if (use->frame_use == FRAME_READ && use->place >= 0)
		return count + (uint32_t)(use->place + use->size + WORD_SIZE - 1) / WORD_SIZE;
	while (count && !((use->read & ~written) >> registers->arguments[count - 1] & 1))
		count--;
	return count;
}

bool debug_info_omits_parameter(const struct instance *instance, uint32_t words)
{
	struct body *body = copy_of(instance)->body;
	uint32_t written = 0;

	if (!body->unit->is_from_clang || instance->may_lack_arguments ||
	    arch->registers->link == NO_REGISTER)
		return false;

	const struct flow_graph *graph = body_graph(body);
	const uint64_t end = body_statements(body)->prologue_end;

	for (uint32_t i = 0; i < graph->count && graph->nodes[i].instruction.address < end; i++) {
		if (words_taken(&body_uses(body)[i], written) > words)
			return true;
		written |= body_uses(body)[i].written;
	}
	return false;
}

struct pair_search {
	struct body *body;
	unsigned int depth;
	bool has_new_result; /* so a callee's is not what the function returns */
};

static bool returns_pair(struct body *body, unsigned int depth);

static bool callee_returns_pair(const struct pair_search *search, uint64_t address)
{
	struct body *callee = address ? body_at_address(body_info(search->body), address) : NULL;

	return callee && callee != search->body && !search->has_new_result &&
	       search->depth < MAX_CALL_DEPTH && returns_pair(callee, search->depth + 1);
}

static enum search_step find_unread_value(uint32_t before, uint32_t node, void *context)
{
	struct pair_search *search = context;
	const struct decoded_instruction *instruction =
		&body_graph(search->body)->nodes[before].instruction;
	const struct instruction_use *use = &body_uses(search->body)[before];
	const uint32_t second = 1U << arch->registers->second_result;

	(void)node;
	if (instruction->is_call)
		return callee_returns_pair(search, instruction->reference) ? SEARCH_FOUND
									   : SEARCH_NO_FURTHER;
	/* The way that is not taken may be what reads the register. */
	if (instruction->flow == FLOW_BRANCH)
		return SEARCH_NO_FURTHER;
	if (use->set & second)
		return SEARCH_FOUND;
	search->has_new_result |= use->written >> arch->registers->result & 1;
	return (use->may_read | use->written) & second ? SEARCH_NO_FURTHER : SEARCH_ON;
}

static bool returns_pair(struct body *body, unsigned int depth)
{
	const struct flow_graph *graph = body_graph(body);

	for (uint32_t i = 0; i < graph->count; i++) {
		const struct decoded_instruction *instruction = &graph->nodes[i].instruction;
		struct pair_search search = {body, depth, false};

		if (instruction->is_return ? body_search_back(body, instruction->address,
							      find_unread_value, &search) &
						     SEARCH_HAS_FOUND
					   : callee_returns_pair(&search, instruction->target))
			return true;
	}
	return false;
}

struct error *debug_info_returns_pair(struct debug_info *info, const struct instance *instance,
				      bool *out)
{
	*out = returns_pair(copy_of(instance)->body, 0);
	return take_failure(info);
}

bool debug_info_reads_register(const struct instance *instance, uint32_t number)
{
	struct body *body = copy_of(instance)->body;
	const struct flow_graph *graph = body_graph(body);
	CLEANUP_ARENA struct arena scratch = {0};
	bool *is_seen = arena_alloc(&scratch, graph->count, sizeof(*is_seen));
	flow_node_vector pending = {0};

	vector_push(&scratch, &pending, graph_node_at(graph, instance->entry));
	while (pending.count) {
		const uint32_t node = pending.items[--pending.count];

		if (node >= graph->count || is_seen[node])
			continue;
		is_seen[node] = true;

		const struct decoded_instruction *instruction = &graph->nodes[node].instruction;
		const struct instruction_use *use = &body_uses(body)[node];

		if (use->read >> number & 1)
			return true;
		if (use->written >> number & 1 || instruction->is_call)
			continue;
		if (instruction->flow == FLOW_JUMP || instruction->flow == FLOW_BRANCH)
			vector_push(&scratch, &pending, graph_node_at(graph, instruction->target));
		if (instruction->flow != FLOW_JUMP && instruction->flow != FLOW_STOP)
			vector_push(&scratch, &pending, node + 1);
	}
	return false;
}
