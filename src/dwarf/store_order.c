/*
 * An optimizing compiler makes its stores in any order, keeps a value in a register through a loop,
 * and drops a store that nothing reads. DWARF says nothing of that. So memory counts as right only
 * if other code is yet to need it as it is, or if no statement has run since it was last right.
 */
#include "arch/architecture.h"
#include "dwarf/lost_stores.h"
#include "dwarf/moved_stores.h"
#include "dwarf/uses.h"

enum {
	CELL_SIZE = 4, /* less than this may be padding */
	MAX_CELLS = 64,
};

static void note_cells(struct store_inquiry *inquiry, const struct memory_access *access)
{
	const int64_t first = (int64_t)(access->at.offset - inquiry->memory.at.offset);

	for (int64_t at = LARGER(first, 0); at < first + access->size && at / CELL_SIZE < MAX_CELLS;
	     at++)
		inquiry->used_cells |= UINT64_C(1) << at / CELL_SIZE;
}

/*
 * Whatever else a statement is seen to do, it may also assign, as `*out++ = byte` does. So may a
 * call such as `put(count++)`, but only in code that knows the value.
 */
static bool has_lost_statement(struct store_inquiry *inquiry, uint32_t node, bool have_all_run)
{
	for_each_statement_at(statement, inquiry->statements, address_at(inquiry, node)) {
		const bool is_past = has_run(inquiry, statement);
		const bool is_own = is_past && statement_is_at(statement, inquiry->place) &&
				    (inquiry->is_at_call || !inquiry->has_marks);

		if (!(is_past || have_all_run) || is_own ||
		    !statement_may_assign(statement, inquiry->place))
			continue;
		if (!statement_is_call(statement))
			return true;
		inquiry->has_call = true;
	}
	return false;
}

static bool has_storeless_statement(const struct store_inquiry *inquiry, uint32_t node)
{
	for_each_statement_at(statement, inquiry->statements, address_at(inquiry, node)) {
		if ((node != inquiry->node || !has_run(inquiry, statement)) &&
		    statement_is_in_vain(statement))
			return true;
	}
	return false;
}

static bool may_skip_store(const struct store_inquiry *inquiry, uint32_t before, uint32_t node)
{
	return !inquiry->has_marks && node < inquiry->graph->count &&
	       step_may_skip_store(body_place_at(inquiry->body, before),
				   body_place_at(inquiry->body, node));
}

/* What the paths from the point do with the memory, up to the first instructions that settle it. */
struct outlook {
	bool has_late_store;
	bool lacks_store; /* of a statement on it; only asked past a doubtful store */
	bool is_replaced; /* one stores to it */
	bool is_needed;   /* one leaves it as it is to other code */
};

enum {
	HAS_TURNED = 1, /* by a jump back */
	HAS_WRITTEN = 2,
};

struct path {
	uint32_t node, past;
};

/* A local variable ends with its function, and an object with its destructor. */
static bool outlives_function(const struct store_inquiry *inquiry)
{
	const struct based_address *at = &inquiry->memory.at;

	return at->kind != BASE_FRAME &&
	       (at->kind != BASE_PASSED || at->id != arch->registers->arguments[0] ||
		!strstr(body_root(inquiry->body)->instance.function->name, "::~"));
}

static bool is_needed_at(struct store_inquiry *inquiry, uint32_t node)
{
	if (node >= inquiry->graph->count || inquiry->graph->nodes[node].instruction.is_return)
		return outlives_function(inquiry);
	return effect_at(inquiry, node) == MEMORY_IS_NEEDED &&
	       (!inquiry->ends_with_copy ||
		copy_is_within(body_place_at(inquiry->body, node).copy, inquiry->place.copy));
}

static void note_effect(struct store_inquiry *inquiry, struct path *path, struct outlook *outlook)
{
	const struct memory_access *access = memory_access_at(&inquiry->memory, path->node);
	const enum memory_effect effect = effect_at(inquiry, path->node);

	if (inquiry->has_doubtful_store && !path->past && !outlook->lacks_store)
		outlook->lacks_store =
			has_storeless_statement(inquiry, path->node) ||
			result_may_be_lost(inquiry->place.copy,
					   body_place_at(inquiry->body, path->node).copy) ||
			(!settles(effect) &&
			 may_skip_store(inquiry, path->node,
					graph_successor(inquiry->graph, path->node)));
	if (access && access->reads)
		note_cells(inquiry, access);
	if (!(path->past & HAS_TURNED))
		outlook->has_late_store |= inquiry_is_late_store(inquiry, path->node);
	if (is_store(effect) || effect == MEMORY_IS_STORED_BY_CALLEE) {
		outlook->is_replaced = true;
		path->past |= HAS_WRITTEN;
	}
}

static struct outlook look_ahead(struct store_inquiry *inquiry)
{
	struct arena *arena = &inquiry->memory.search->arena;
	const struct flow_graph *graph = inquiry->graph;
	uint8_t *seen = arena_alloc(arena, graph->count, sizeof(*seen));
	VECTOR(struct path) paths = {0};
	struct outlook outlook = {0};

	vector_push(arena, &paths, (struct path){inquiry->node, 0});
	for (size_t next = 0; next < paths.count && next < MAX_REACH; next++) {
		struct path path = paths.items[next];

		outlook.is_needed |= !(path.past & HAS_WRITTEN) && is_needed_at(inquiry, path.node);
		if (path.node >= graph->count || seen[path.node] >> path.past & 1)
			continue;
		seen[path.node] |= (uint8_t)(1 << path.past);
		note_effect(inquiry, &path, &outlook);
		if (settles(effect_at(inquiry, path.node)))
			continue;

		const struct decoded_instruction *instruction =
			&graph->nodes[path.node].instruction;

		if (instruction->flow == FLOW_JUMP || instruction->flow == FLOW_BRANCH)
			vector_push(arena, &paths,
				    (struct path){
					    graph_node_at(graph, instruction->target),
					    path.past | (instruction->target <= instruction->address
								 ? HAS_TURNED
								 : 0)});
		if (instruction->flow != FLOW_JUMP && instruction->flow != FLOW_STOP)
			vector_push(arena, &paths, path)->node++;
	}
	return outlook;
}

static enum search_step look_back(uint32_t before, uint32_t node, void *context)
{
	struct store_inquiry *inquiry = context;
	const struct memory_access *access = body_access(inquiry->body, before);
	const enum memory_effect effect = effect_at(inquiry, before);

	inquiry->has_lost_statement =
		inquiry->has_lost_statement || may_skip_store(inquiry, before, node) ||
		(inquiry->graph->nodes[before].instruction.is_call &&
		 call_may_have_lost_store(inquiry->body, before)) ||
		(settles(effect) ? result_may_be_lost(body_place_at(inquiry->body, before).copy,
						      inquiry->place.copy)
				 : has_lost_statement(inquiry, before, true));
	inquiry->knows_value |= effect != MEMORY_IS_SPARED && effect < MEMORY_IS_NEEDED;
	if (settles(effect))
		return SEARCH_NO_FURTHER;
	if (is_store(effect))
		note_cells(inquiry, access);
	inquiry->has_unknown_store |=
		effect == MEMORY_IS_STORED_BY_CALLEE ||
		(access->writes &&
		 ((access->at.kind == BASE_COMPUTED && !inquiry->memory.is_only_lent) ||
		  body_uses(inquiry->body)[before].bases == UINT32_MAX));
	if (node <= before)
		vector_push(&inquiry->memory.search->arena, &inquiry->turns, before);
	return SEARCH_ON;
}

/* With no turn to find, this only shows where the paths end. */
static enum search_step find_turn(uint32_t before, uint32_t node, void *context)
{
	struct store_inquiry *inquiry = context;

	(void)node;
	if (before == inquiry->turn)
		return SEARCH_FOUND;
	return settles(effect_at(inquiry, before)) ? SEARCH_NO_FURTHER : SEARCH_ON;
}

/* A jump back may only be the way home from a block that seldom runs. */
static bool has_passed_loop(struct store_inquiry *inquiry)
{
	vector_for_each(turn, &inquiry->turns) {
		inquiry->turn = *turn;
		if (body_search_back(inquiry->body, address_at(inquiry, *turn), find_turn,
				     inquiry) &
		    SEARCH_HAS_FOUND)
			return true;
	}
	return false;
}

/* Whether the function neither stores nor reads some part of a local variable. */
static bool has_unused_part(const struct store_inquiry *inquiry)
{
	const struct watched_memory *memory = &inquiry->memory;
	const uint64_t cells = SMALLER((memory->size - 1) / CELL_SIZE + 1, MAX_CELLS);

	return memory->at.kind == BASE_FRAME && (int64_t)memory->at.offset < 0 &&
	       !inquiry->is_tracked && !inquiry->has_unknown_store &&
	       ~inquiry->used_cells << (MAX_CELLS - cells);
}

static enum store_order order_in_function(struct store_inquiry *inquiry)
{
	if (inquiry_has_early_store(inquiry))
		return STORE_IS_EARLY;

	const struct outlook outlook = look_ahead(inquiry);

	if (outlook.has_late_store)
		return STORE_IS_LATE;
	if (outlook.lacks_store)
		return STORE_MAY_BE_MERGED;
	if (outlook.is_needed && !outlook.is_replaced)
		return STORES_IN_ORDER;
	inquiry->has_lost_statement =
		inquiry->has_lost_statement || has_lost_statement(inquiry, inquiry->node, false) ||
		(!inquiry->has_marks &&
		 step_may_skip_store(inquiry->place, body_place_at(inquiry->body, inquiry->node)));

	const unsigned int ends =
		body_search_back(inquiry->body, inquiry->address, look_back, inquiry);

	inquiry->has_lost_statement |=
		inquiry->has_call && (inquiry->knows_value || ends & SEARCH_HAS_REACHED_ENTRY);
	if (inquiry->has_lost_statement && outlook.is_replaced && has_passed_loop(inquiry))
		return STORE_MAY_AWAIT_LOOP;
	return !outlook.is_needed && (inquiry->has_lost_statement ||
				      (ends & SEARCH_HAS_REACHED_ENTRY && has_unused_part(inquiry)))
		       ? STORE_MAY_BE_DROPPED
		       : STORES_IN_ORDER;
}

static enum store_order find_order(struct store_inquiry *inquiry, bool is_at_entry)
{
	inquiry->body = inquiry->memory.body;
	inquiry->graph = body_graph(inquiry->body);
	inquiry->statements = body_statements(inquiry->body);
	inquiry->address = address_at(inquiry, inquiry->node);
	inquiry->has_marks = body_marks_each_statement(inquiry->body);

	const enum store_order order = is_at_entry ? STORES_IN_ORDER : order_in_function(inquiry);

	inquiry->turn = NO_FLOW_NODE;
	if (order != STORES_IN_ORDER || !memory_is_up_to_callers(&inquiry->memory) ||
	    !(body_search_back(inquiry->body, inquiry->address, find_turn, inquiry) &
	      SEARCH_HAS_REACHED_ENTRY) ||
	    !memory_leaves_first_time(&inquiry->memory))
		return order;
	vector_for_each(call, body_direct_calls(inquiry->body)) {
		struct store_inquiry outer = {
			memory_in_caller(&inquiry->memory, inquiry->node, call),
			body_place_at(call->body, call->node), .node = call->node,
			.view = VIEW_LAST, .is_at_call = true};

		if (body_is_rearranged(call->body) &&
		    (outer.memory.at.kind == BASE_PASSED ||
		     memory_effect_at(&outer.memory, call->node) != MEMORY_IS_NEEDED) &&
		    find_order(&outer, false) != STORES_IN_ORDER)
			return STORE_MAY_BE_CALLERS;
	}
	return order;
}

/* LLVM may also give as tracked the slot of a variable whose address is taken. */
static bool is_home(const struct watched_memory *memory, bool is_tracked)
{
	if (!is_tracked)
		return memory->at.kind != BASE_NONE;
	return memory->at.kind == BASE_FRAME && memory->body->unit->is_from_clang &&
	       body_takes_address(memory->body, (int64_t)memory->at.offset);
}

/* Every line of the inlined copy has run there, whether or not it has left any code. */
static bool move_to_exit(struct store_inquiry *inquiry, uint64_t exit)
{
	inquiry->node = graph_node_at(body_graph(inquiry->memory.body), exit);
	inquiry->place.line = PAST_LAST_LINE;
	inquiry->view = 0;
	inquiry->has_lost_statement = true;
	return inquiry->node != NO_FLOW_NODE;
}

enum store_order debug_info_store_order(const struct code_point *point,
					const struct memory_span *span)
{
	const struct copy *copy = copy_of(point->instance);
	struct body *body = copy->body;
	const bool is_at_entry = (span->is_at_return || point->is_entry) && !copy->parent;

	if (!span->size || !body_is_rearranged(body))
		return STORES_IN_ORDER;

	struct memory_search search = {0};
	struct store_inquiry inquiry = {
		.memory = {body,
			   {0, span->thread_offset, .kind = BASE_COMPUTED},
			   .size = span->size,
			   .address = span->address,
			   .is_element = span->is_element},
		.place = {copy, point->line},
		.node = graph_node_at(body_graph(body), span->is_at_return && !span->exit
								? body_root(body)->instance.entry
								: point->address),
		.view = point->stands_for ? 0 : point->view,
		.is_at_edge = (point->is_entry || span->exit) && copy->parent,
		.is_tracked = span->is_tracked,
	};
	struct watched_memory *memory = &inquiry.memory;

	if (inquiry.node == NO_FLOW_NODE)
		return STORES_IN_ORDER;
	if (span->address)
		memory->at = body_based_address(body, inquiry.node, span->address);
	/* The addresses in a module's code are yet to be filled in. */
	memory->is_vague = !span->address || (memory->at.kind == BASE_FIXED &&
					      body_info(body)->binary->is_relocatable);
	if (!is_home(memory, span->is_tracked))
		return STORES_IN_ORDER;
	if (span->variable)
		memory->variable = body_based_address(body, inquiry.node, span->variable);
	memory->variable_size = span->variable_size;
	inquiry.ends_with_copy = memory->at.kind == BASE_FRAME &&
				 memory->variable.kind == BASE_FRAME &&
				 memory->at.offset - memory->variable.offset < span->variable_size;
	if (span->exclusive) {
		const struct based_address pointer =
			body_based_address(body, inquiry.node, span->exclusive);

		memory->is_only_lent = pointer.kind == memory->at.kind &&
				       pointer.id == memory->at.id && pointer.kind >= BASE_PASSED;
	}
	if (span->exit && !move_to_exit(&inquiry, span->exit))
		return STORE_MAY_BE_DROPPED;
	watched_memory_init(memory, &search);

	const enum store_order order = find_order(&inquiry, is_at_entry);

	arena_deinit(&search.arena);
	return order;
}
