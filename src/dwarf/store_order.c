/*
 * Between two calls, an optimizing compiler makes its stores in any order, keeps a value in a
 * register through a loop, and drops a store that another will overwrite. DWARF says nothing of
 * that, so the code around a statement is searched for its signs.
 */
#include "dwarf/accesses.h"
#include "dwarf/lost_stores.h"
#include "dwarf/uses.h"

enum {
	/* Instructions that one search looks at. Few functions have as many between two calls. */
	MAX_REACH = 2048
};

struct source_place {
	const struct copy *copy;
	uint32_t line; /* 0 if it is not known */
};

struct inquiry {
	struct arena scratch;
	struct body *body;
	const struct flow_graph *graph;
	const struct statements *statements;
	const struct memory_span *memory;
	struct based_address at;
	bool has_marks; /* each statement has one, as by gcc, even if it has no code */
	bool is_vague;  /* any store with such a base may be to it */
	struct source_place place, sought;
	uint64_t address;
	uint32_t node, view, reach;
	/* Of the code since the memory was last sure to be right. */
	bool has_lost_statement;
	flow_node_vector turns; /* the jumps back */
	uint32_t turn;          /* one of them */
};

static uint64_t address_at(const struct inquiry *inquiry, uint32_t node)
{
	return inquiry->graph->nodes[node].instruction.address;
}

/* NULL unless the instruction gets at the memory. */
static const struct memory_access *access_at(const struct inquiry *inquiry, uint32_t node)
{
	const struct memory_access *access = body_access(inquiry->body, node);
	const uint64_t distance = access->at.offset - inquiry->at.offset;

	if (!access->size || access->at.kind != inquiry->at.kind)
		return NULL;
	if (inquiry->is_vague)
		return access->writes ? access : NULL;
	return access->at.id == inquiry->at.id &&
			       (distance < inquiry->memory->size || -distance < access->size)
		       ? access
		       : NULL;
}

static bool is_store(const struct inquiry *inquiry, uint32_t node)
{
	const struct memory_access *access = access_at(inquiry, node);

	return access && access->writes;
}

/* The stores on its far side then say nothing of the memory. */
static bool is_whole_store(const struct inquiry *inquiry, uint32_t node)
{
	return !inquiry->is_vague && is_store(inquiry, node) &&
	       body_access(inquiry->body, node)->size >= inquiry->memory->size;
}

static struct source_place place_at(const struct inquiry *inquiry, uint32_t node)
{
	const struct copy *copy = body_copy_at(inquiry->body, address_at(inquiry, node));
	const struct line_row *row = body_row_at(inquiry->body, address_at(inquiry, node));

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

/*
 * The step of a loop follows the stores of later lines too. gcc then has marked those lines as
 * begun; with clang, the step's line has had code before.
 */
static enum search_step find_early_store(uint32_t before, uint32_t node, void *context)
{
	struct inquiry *inquiry = context;

	if (node <= before || inquiry->graph->nodes[before].instruction.is_call ||
	    ++inquiry->reach > MAX_REACH)
		return SEARCH_NO_FURTHER;
	if (!is_store(inquiry, before))
		return SEARCH_ON;

	const struct source_place store = place_at(inquiry, before);

	if (!comes_before(store, inquiry->place) &&
	    !has_begun(inquiry, inquiry->has_marks ? store : inquiry->place))
		return SEARCH_FOUND;
	return is_whole_store(inquiry, before) ? SEARCH_NO_FURTHER : SEARCH_ON;
}

/* A line that begins anew, as the step of a loop does, is no earlier line. */
static bool is_late_store(const struct inquiry *inquiry, uint32_t node)
{
	const struct source_place store = place_at(inquiry, node);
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

/* What the paths from the point do with the memory, up to their first calls. */
struct outlook {
	bool has_late_store;
	bool is_replaced; /* one stores to it before it has read it */
	bool is_needed;   /* one leaves it as it is to other code */
};

enum {
	HAS_TURNED = 1, /* by a jump back */
	HAS_READ = 2,
	HAS_WRITTEN = 4,
	HAS_TAKEN_ADDRESS = 8,
};

struct path {
	uint32_t node, past;
};

/* Nothing needs a local variable after the return, unless it has been read or handed on. */
static bool leaves_to_others(const struct inquiry *inquiry, struct path path)
{
	if (path.node >= inquiry->graph->count)
		return true;

	const struct decoded_instruction *instruction =
		&inquiry->graph->nodes[path.node].instruction;

	if (instruction->is_call || (instruction->flow == FLOW_STOP && !instruction->is_return))
		return true;
	if (inquiry->at.kind != BASE_FRAME)
		return instruction->is_return;
	return instruction->is_return && path.past & (HAS_READ | HAS_TAKEN_ADDRESS);
}

static void note_access(const struct inquiry *inquiry, struct path *path, struct outlook *outlook)
{
	const struct memory_access *access = access_at(inquiry, path->node);
	const struct instruction_use *use = &body_uses(inquiry->body)[path->node];

	if (inquiry->at.kind == BASE_FRAME && use->frame_use >= FRAME_ADDRESSED &&
	    use_touches(use, (int64_t)inquiry->at.offset, inquiry->memory->size))
		path->past |= HAS_TAKEN_ADDRESS;
	if (access && access->reads)
		path->past |= HAS_READ;
	if (!access || !access->writes)
		return;
	outlook->has_late_store |= !(path->past & HAS_TURNED) && is_late_store(inquiry, path->node);
	outlook->is_replaced |= !(path->past & (HAS_READ | HAS_WRITTEN));
	path->past |= HAS_WRITTEN;
}

static struct outlook look_ahead(struct inquiry *inquiry)
{
	const struct flow_graph *graph = inquiry->graph;
	uint16_t *seen = arena_alloc(&inquiry->scratch, graph->count, sizeof(*seen));
	VECTOR(struct path) paths = {0};
	struct outlook outlook = {0};

	vector_push(&inquiry->scratch, &paths, (struct path){inquiry->node, 0});
	for (size_t next = 0; next < paths.count; next++) {
		struct path path = paths.items[next];

		if (next > MAX_REACH)
			path.node = NO_FLOW_NODE;
		outlook.is_needed |= !(path.past & HAS_WRITTEN) && leaves_to_others(inquiry, path);
		if (path.node >= graph->count || seen[path.node] >> path.past & 1 ||
		    graph->nodes[path.node].instruction.is_call)
			continue;
		seen[path.node] |= (uint16_t)(1 << path.past);
		note_access(inquiry, &path, &outlook);
		if (is_whole_store(inquiry, path.node))
			continue;

		const struct decoded_instruction *instruction =
			&graph->nodes[path.node].instruction;

		if (instruction->flow == FLOW_JUMP || instruction->flow == FLOW_BRANCH)
			vector_push(&inquiry->scratch, &paths,
				    (struct path){
					    graph_node_at(graph, instruction->target),
					    path.past | (instruction->target <= instruction->address
								 ? HAS_TURNED
								 : 0)});
		if (instruction->flow != FLOW_JUMP && instruction->flow != FLOW_STOP)
			vector_push(&inquiry->scratch, &paths, path)->node++;
	}
	return outlook;
}

static void note_statements(struct inquiry *inquiry, uint32_t node, bool have_all_run)
{
	for_each_statement_at(statement, inquiry->statements, address_at(inquiry, node)) {
		inquiry->has_lost_statement = inquiry->has_lost_statement ||
					      statement_follows_empty_line(statement) ||
					      ((have_all_run || has_run(inquiry, statement)) &&
					       statement_may_have_lost_store(statement));
	}
}

static bool settles(const struct inquiry *inquiry, uint32_t node)
{
	return inquiry->graph->nodes[node].instruction.is_call ||
	       (is_store(inquiry, node) && !inquiry->is_vague);
}

static enum search_step look_back(uint32_t before, uint32_t node, void *context)
{
	struct inquiry *inquiry = context;

	if (inquiry->graph->nodes[before].instruction.is_call)
		inquiry->has_lost_statement |= call_may_have_lost_store(inquiry->body, before);
	if (settles(inquiry, before))
		return SEARCH_NO_FURTHER;
	if (node <= before)
		vector_push(&inquiry->scratch, &inquiry->turns, before);
	note_statements(inquiry, before, true);
	return SEARCH_ON;
}

static enum search_step find_turn(uint32_t before, uint32_t node, void *context)
{
	const struct inquiry *inquiry = context;

	(void)node;
	if (before == inquiry->turn)
		return SEARCH_FOUND;
	return settles(inquiry, before) ? SEARCH_NO_FURTHER : SEARCH_ON;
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

static enum store_order find_order(struct inquiry *inquiry)
{
	if (body_search_back(inquiry->body, inquiry->address, find_early_store, inquiry) &
	    SEARCH_HAS_FOUND)
		return STORE_IS_EARLY;

	const struct outlook outlook = look_ahead(inquiry);

	if (outlook.has_late_store)
		return STORE_IS_LATE;
	if (outlook.is_needed && !outlook.is_replaced)
		return STORES_IN_ORDER;
	note_statements(inquiry, inquiry->node, false);
	body_search_back(inquiry->body, inquiry->address, look_back, inquiry);
	if (!inquiry->has_lost_statement)
		return STORES_IN_ORDER;
	if (outlook.is_replaced && has_passed_loop(inquiry))
		return STORE_MAY_AWAIT_LOOP;
	return outlook.is_needed ? STORES_IN_ORDER : STORE_MAY_BE_DROPPED;
}

/* LLVM may also give as tracked the slot of a variable whose address is taken. */
static bool is_home(const struct inquiry *inquiry)
{
	if (!inquiry->memory->is_tracked)
		return inquiry->at.kind != BASE_NONE;
	return inquiry->at.kind == BASE_FRAME && inquiry->body->unit->is_from_clang &&
	       body_takes_address(inquiry->body, (int64_t)inquiry->at.offset);
}

enum store_order debug_info_store_order(const struct code_point *point,
					const struct memory_span *memory)
{
	const struct copy *copy = copy_of(point->instance);
	struct body *body = copy->body;
	struct inquiry inquiry = {
		.body = body,
		.statements = body_statements(body),
		.memory = memory,
		.has_marks = body_marks_each_statement(body),
		.place = {copy, point->line},
		.address = point->address,
		.view = point->stands_for ? 0 : point->view,
	};

	if (!body_is_rearranged(body) || !memory->size)
		return STORES_IN_ORDER;
	inquiry.graph = body_graph(body);
	inquiry.node = graph_node_at(inquiry.graph, point->address);
	if (inquiry.node == NO_FLOW_NODE)
		return STORES_IN_ORDER;
	inquiry.at = memory->address ? body_based_address(body, inquiry.node, memory->address)
				     : (struct based_address){.kind = BASE_COMPUTED};
	/* The addresses in a module's code are yet to be filled in. */
	inquiry.is_vague = !memory->address || (inquiry.at.kind == BASE_FIXED &&
						body_info(body)->binary->is_relocatable);

	const enum store_order order = is_home(&inquiry) ? find_order(&inquiry) : STORES_IN_ORDER;

	arena_deinit(&inquiry.scratch);
	return order;
}
