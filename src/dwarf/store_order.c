/*
 * An optimizing compiler makes its stores in any order, keeps a value in a register through a loop,
 * and drops a store that nothing reads. DWARF says nothing of that. So memory counts as right only
 * if other code is yet to need it as it is, or if no statement has run since it was last right.
 */
#include "arch/architecture.h"
#include "dwarf/lost_stores.h"
#include "dwarf/memory_effects.h"
#include "dwarf/uses.h"

enum {
	/* Instructions that one search looks at. Few functions have as many between two calls. */
	MAX_REACH = 2048,
	CELL_SIZE = 4, /* less than this may be padding */
	MAX_CELLS = 64,
	PAST_LAST_LINE = INT32_MAX,
};

struct inquiry {
	struct watched_memory memory;
	struct source_place place, sought;
	uint32_t node, view;
	bool is_at_call; /* and not at the start of its statement */
	bool is_at_edge; /* of an inlined copy: its entry, or an exit */
	bool is_tracked;
	bool ends_with_copy; /* so its slot may be another variable's in the code around that */

	/* find_order() sets the members from here on. */
	struct body *body;
	const struct flow_graph *graph;
	const struct statements *statements;
	uint64_t address;
	uint32_t reach, store;
	bool has_marks; /* each statement has one, as by gcc, even if it has no code */
	/* Of the code since the memory was last sure to be right. */
	bool has_lost_statement, has_call, knows_value, has_unknown_store, has_doubtful_store;
	uint64_t used_cells;    /* a bit for each that is stored before, or read after */
	flow_node_vector turns; /* the jumps back */
	uint32_t turn;          /* one of them */
};

static uint64_t address_at(const struct inquiry *inquiry, uint32_t node)
{
	return inquiry->graph->nodes[node].instruction.address;
}

static enum memory_effect effect_at(struct inquiry *inquiry, uint32_t node)
{
	return memory_effect_at(&inquiry->memory, node);
}

static bool is_store(enum memory_effect effect)
{
	return effect == MEMORY_IS_STORED || effect == MEMORY_IS_STORED_IN_PART;
}

/* What lies on its far side then says nothing of the memory. */
static bool settles(enum memory_effect effect)
{
	return effect == MEMORY_IS_STORED || effect >= MEMORY_IS_NEEDED;
}

static void note_cells(struct inquiry *inquiry, const struct memory_access *access)
{
	const int64_t first = (int64_t)(access->at.offset - inquiry->memory.at.offset);

	for (int64_t at = LARGER(first, 0); at < first + access->size && at / CELL_SIZE < MAX_CELLS;
	     at++)
		inquiry->used_cells |= UINT64_C(1) << at / CELL_SIZE;
}

static struct source_place place_at(struct body *body, uint32_t node)
{
	const uint64_t address = body_graph(body)->nodes[node].instruction.address;
	const struct copy *copy = body_copy_at(body, address);
	const struct line_row *row = body_row_at(body, address);

	return (struct source_place){
		copy, row && row->file == copy->instance.function->file ? row->line : 0};
}

static struct source_place place_of_call(const struct copy *copy)
{
	return (struct source_place){copy->parent, copy->call_line};
}

/* In the innermost function that has both. A place that is not known comes first. */
static bool comes_before(struct source_place a, struct source_place b)
{
	while (a.copy != b.copy) {
		if (a.copy->depth > b.copy->depth) {
			a = place_of_call(a.copy);
			continue;
		}
		/* Arguments, and the calls among them, are computed before the call. */
		if (a.copy->parent == b.copy->parent && a.copy->call_line == b.copy->call_line)
			return a.copy->instance.entry < b.copy->instance.entry;
		b = place_of_call(b.copy);
	}
	return a.line < b.line;
}

static bool is_at(const struct statement *statement, struct source_place place)
{
	return statement->owner == place.copy && statement->row.line == place.line &&
	       !statement->is_implied;
}

static bool has_run(const struct inquiry *inquiry, const struct statement *statement)
{
	return statement->row.address < inquiry->address ||
	       (statement->row.address == inquiry->address && statement->row.view < inquiry->view);
}

/* Whether a statement of that line starts at the node, and has run or is yet to. */
static bool starts_at(const struct inquiry *inquiry, struct source_place place, uint32_t node,
		      bool is_past)
{
	for_each_statement_at(statement, inquiry->statements, address_at(inquiry, node)) {
		if (is_at(statement, place) && has_run(inquiry, statement) == is_past)
			return true;
	}
	return false;
}

static enum search_step find_start(uint32_t before, uint32_t node, void *context)
{
	const struct inquiry *inquiry = context;

	if (node <= before)
		return SEARCH_NO_FURTHER;
	return starts_at(inquiry, inquiry->sought, before, true) ? SEARCH_FOUND : SEARCH_ON;
}

static bool has_begun(struct inquiry *inquiry, struct source_place place)
{
	inquiry->sought = place;
	return starts_at(inquiry, place, inquiry->node, true) ||
	       body_search_back(inquiry->body, inquiry->address, find_start, inquiry) &
		       SEARCH_HAS_FOUND;
}

static enum search_step find_point(uint32_t before, uint32_t node, void *context)
{
	const struct inquiry *inquiry = context;

	(void)node;
	return before == inquiry->node ? SEARCH_FOUND : SEARCH_ON;
}

static bool may_run_later(struct inquiry *inquiry, uint32_t node)
{
	return body_search_back(inquiry->body, address_at(inquiry, node), find_point, inquiry) &
	       SEARCH_HAS_FOUND;
}

static bool is_on_line(struct source_place inner, struct source_place place)
{
	while (inner.copy->depth > place.copy->depth)
		inner = place_of_call(inner.copy);
	return inner.copy == place.copy && inner.line == place.line;
}

/* Between a store and the last mark of its line, that line's last store or another's call. */
static enum search_step find_other_pass(uint32_t before, uint32_t node, void *context)
{
	struct inquiry *inquiry = context;

	if (node <= before)
		return SEARCH_NO_FURTHER;
	if (before < inquiry->store &&
	    (is_on_line(place_at(inquiry->body, before), inquiry->sought)
		     ? effect_at(inquiry, before) == MEMORY_IS_STORED
		     : inquiry->graph->nodes[before].instruction.is_call))
		return SEARCH_FOUND;
	return starts_at(inquiry, inquiry->sought, before, true) ? SEARCH_NO_FURTHER : SEARCH_ON;
}

/*
 * The step of a loop follows the stores of later lines too. Its line has then begun before, and gcc
 * has marked those lines as begun as well.
 */
static bool is_of_last_pass(struct inquiry *inquiry, uint32_t store)
{
	if (!has_begun(inquiry, inquiry->place))
		return false;
	inquiry->store = store;
	if (!may_run_later(inquiry, store))
		return false;
	return !inquiry->has_marks ||
	       (has_begun(inquiry, place_at(inquiry->body, store)) &&
		(starts_at(inquiry, inquiry->sought, inquiry->node, true) ||
		 !(body_search_back(inquiry->body, inquiry->address, find_other_pass, inquiry) &
		   SEARCH_HAS_FOUND)));
}

static enum search_step find_way_around(uint32_t before, uint32_t node, void *context)
{
	const struct inquiry *inquiry = context;

	(void)node;
	return starts_at(inquiry, inquiry->sought, before, true) ||
			       starts_at(inquiry, inquiry->sought, before, false)
		       ? SEARCH_NO_FURTHER
		       : SEARCH_ON;
}

/*
 * One that the compiler has made of several, or has taken out of a loop, has no line of its own.
 * gcc then leaves it under the last mark, or gives it the line of one of the ways to it. A mark
 * at a call may have strayed as well.
 */
static bool is_doubtful_store(struct inquiry *inquiry, uint32_t node)
{
	const uint64_t address = address_at(inquiry, node);

	inquiry->sought = place_at(inquiry->body, node);
	if (!inquiry->sought.line)
		return true;
	for (uint32_t at = node; at < inquiry->node; at++) {
		if (graph_successor(inquiry->graph, at) != at + 1)
			return false;
	}
	if (body_access(inquiry->body, node)->size > inquiry->memory.size)
		return true;
	return inquiry->has_marks &&
	       (body_row_at(inquiry->body, address)->is_statement ||
		inquiry->graph->nodes[inquiry->node].instruction.is_call ||
		(find_way_around(node, node, inquiry) == SEARCH_ON &&
		 body_search_back(inquiry->body, address, find_way_around, inquiry) &
			 SEARCH_HAS_REACHED_ENTRY));
}

static bool is_placed_call(struct inquiry *inquiry, uint32_t node)
{
	return !inquiry->is_at_call && inquiry->graph->nodes[node].instruction.is_call &&
	       place_at(inquiry->body, node).line;
}

/* A jump back starts another pass of a loop, unless it ends an inlined function. */
static bool is_turn(struct inquiry *inquiry, uint32_t before, uint32_t node)
{
	if (node > before || inquiry->place.line == PAST_LAST_LINE)
		return false;

	const struct source_place from = place_at(inquiry->body, before);

	return from.copy == inquiry->place.copy || !is_on_line(from, inquiry->place);
}

/* gcc gives the store of an inlined function's result the line of its return. */
static bool may_store_result(const struct inquiry *inquiry, struct source_place store)
{
	const struct copy *copy = inquiry->place.copy;
	uint32_t last_line = 0;

	if (inquiry->place.line != PAST_LAST_LINE || !result_may_be_lost(copy, copy->parent))
		return false;
	vector_for_each(statement, &inquiry->statements->all) {
		if (statement->owner == copy)
			last_line = LARGER(last_line, statement->row.line);
	}
	return store.line == last_line;
}

static enum search_step find_early_store(uint32_t before, uint32_t node, void *context)
{
	struct inquiry *inquiry = context;
	const enum memory_effect effect = effect_at(inquiry, before);

	if (is_turn(inquiry, before, node) || ++inquiry->reach > MAX_REACH)
		return SEARCH_NO_FURTHER;
	if (effect < MEMORY_IS_STORED_IN_PART)
		return SEARCH_ON;

	const struct source_place store = place_at(inquiry->body, before);

	if (!is_store(effect)) {
		if (is_placed_call(inquiry, before) && comes_before(inquiry->place, store) &&
		    !has_begun(inquiry, inquiry->place) && !may_run_later(inquiry, before))
			return SEARCH_FOUND;
		return settles(effect) ? SEARCH_NO_FURTHER : SEARCH_ON;
	}
	if (may_store_result(inquiry, store))
		return SEARCH_FOUND;
	if ((inquiry->is_at_call ? comes_before(inquiry->place, store)
				 : !comes_before(store, inquiry->place)) &&
	    !is_of_last_pass(inquiry, before))
		return SEARCH_FOUND;
	inquiry->has_doubtful_store |= is_doubtful_store(inquiry, before);
	return settles(effect) ? SEARCH_NO_FURTHER : SEARCH_ON;
}

/* A line that begins anew, as the step of a loop does, is no earlier line. */
static bool is_late_store(const struct inquiry *inquiry, uint32_t node)
{
	const struct source_place store = place_at(inquiry->body, node);
	uint32_t last = node;

	while (graph_successor(inquiry->graph, last) == last + 1 && last - node < MAX_REACH &&
	       !inquiry->graph->nodes[last].instruction.is_call)
		last++;
	for (uint32_t at = inquiry->node; inquiry->has_marks && at <= last; at++) {
		if (starts_at(inquiry, store, at, false))
			return false;
	}
	return comes_before(store, inquiry->place) &&
	       (store.line || inquiry->address != body_root(inquiry->body)->instance.entry);
}

/*
 * Whatever else a statement is seen to do, it may also assign, as `*out++ = byte` does. So may a
 * call such as `put(count++)`, but only in code that knows the value.
 */
static bool has_lost_statement(struct inquiry *inquiry, uint32_t node, bool have_all_run)
{
	for_each_statement_at(statement, inquiry->statements, address_at(inquiry, node)) {
		const bool is_past = has_run(inquiry, statement);
		const bool is_own = is_past && is_at(statement, inquiry->place) &&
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

/*
 * LLVM may put some of a statement's code before the calls of earlier ones, and the rest after. So
 * may gcc, with an inlined function that has lost its mark.
 */
static bool is_late_call(struct inquiry *inquiry, uint32_t node)
{
	if ((inquiry->has_marks && !inquiry->is_at_edge) || !is_placed_call(inquiry, node) ||
	    !comes_before(place_at(inquiry->body, node), inquiry->place))
		return false;
	vector_for_each(statement, &inquiry->statements->all) {
		if ((inquiry->is_at_edge ? statement->owner == inquiry->place.copy
					 : is_at(statement, inquiry->place)) &&
		    statement->row.address > address_at(inquiry, node))
			return true;
	}
	return !has_begun(inquiry, place_at(inquiry->body, node));
}

static bool has_storeless_statement(const struct inquiry *inquiry, uint32_t node)
{
	for_each_statement_at(statement, inquiry->statements, address_at(inquiry, node)) {
		if ((node != inquiry->node || !has_run(inquiry, statement)) &&
		    statement_is_in_vain(statement))
			return true;
	}
	return false;
}

static bool may_skip_store(const struct inquiry *inquiry, uint32_t before, uint32_t node)
{
	return !inquiry->has_marks && node < inquiry->graph->count &&
	       step_may_skip_store(place_at(inquiry->body, before), place_at(inquiry->body, node));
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
static bool outlives_function(const struct inquiry *inquiry)
{
	const struct based_address *at = &inquiry->memory.at;

	return at->kind != BASE_FRAME &&
	       (at->kind != BASE_PASSED || at->id != arch->registers->arguments[0] ||
		!strstr(body_root(inquiry->body)->instance.function->name, "::~"));
}

static bool is_needed_at(struct inquiry *inquiry, uint32_t node)
{
	if (node >= inquiry->graph->count || inquiry->graph->nodes[node].instruction.is_return)
		return outlives_function(inquiry);
	return effect_at(inquiry, node) == MEMORY_IS_NEEDED &&
	       (!inquiry->ends_with_copy ||
		copy_is_within(place_at(inquiry->body, node).copy, inquiry->place.copy));
}

static void note_effect(struct inquiry *inquiry, struct path *path, struct outlook *outlook)
{
	const struct memory_access *access = memory_access_at(&inquiry->memory, path->node);
	const enum memory_effect effect = effect_at(inquiry, path->node);

	if (inquiry->has_doubtful_store && !path->past && !outlook->lacks_store)
		outlook->lacks_store =
			has_storeless_statement(inquiry, path->node) ||
			result_may_be_lost(inquiry->place.copy,
					   place_at(inquiry->body, path->node).copy) ||
			(!settles(effect) &&
			 may_skip_store(inquiry, path->node,
					graph_successor(inquiry->graph, path->node)));
	if (access && access->reads)
		note_cells(inquiry, access);
	if (!(path->past & HAS_TURNED))
		outlook->has_late_store |= is_store(effect)
						   ? is_late_store(inquiry, path->node)
						   : effect >= MEMORY_IS_STORED_BY_CALLEE &&
							     is_late_call(inquiry, path->node);
	if (is_store(effect) || effect == MEMORY_IS_STORED_BY_CALLEE) {
		outlook->is_replaced = true;
		path->past |= HAS_WRITTEN;
	}
}

static struct outlook look_ahead(struct inquiry *inquiry)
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
	struct inquiry *inquiry = context;
	const struct memory_access *access = body_access(inquiry->body, before);
	const enum memory_effect effect = effect_at(inquiry, before);

	inquiry->has_lost_statement =
		inquiry->has_lost_statement || may_skip_store(inquiry, before, node) ||
		(inquiry->graph->nodes[before].instruction.is_call &&
		 call_may_have_lost_store(inquiry->body, before)) ||
		(settles(effect) ? result_may_be_lost(place_at(inquiry->body, before).copy,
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
	struct inquiry *inquiry = context;

	(void)node;
	if (before == inquiry->turn)
		return SEARCH_FOUND;
	return settles(effect_at(inquiry, before)) ? SEARCH_NO_FURTHER : SEARCH_ON;
}

/* A jump back may only be the way home from a block that seldom runs. */
static bool has_passed_loop(struct inquiry *inquiry)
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
static bool has_unused_part(const struct inquiry *inquiry)
{
	const struct watched_memory *memory = &inquiry->memory;
	const uint64_t cells = SMALLER((memory->size - 1) / CELL_SIZE + 1, MAX_CELLS);

	return memory->at.kind == BASE_FRAME && (int64_t)memory->at.offset < 0 &&
	       !inquiry->is_tracked && !inquiry->has_unknown_store &&
	       ~inquiry->used_cells << (MAX_CELLS - cells);
}

static enum store_order order_in_function(struct inquiry *inquiry)
{
	if (body_search_back(inquiry->body, inquiry->address, find_early_store, inquiry) &
	    SEARCH_HAS_FOUND)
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
		 step_may_skip_store(inquiry->place, place_at(inquiry->body, inquiry->node)));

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

static enum store_order find_order(struct inquiry *inquiry, bool is_at_entry)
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
		struct inquiry outer = {memory_in_caller(&inquiry->memory, inquiry->node, call),
					place_at(call->body, call->node), .node = call->node,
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
static bool move_to_exit(struct inquiry *inquiry, uint64_t exit)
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
	struct inquiry inquiry = {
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
