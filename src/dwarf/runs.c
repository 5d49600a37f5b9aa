/*
 * A line has several rows when it holds several statements (a macro, `if (x) return`), and also
 * when the compiler has copied its code (a loop's test, a tail). The first kind must share a probe
 * and the second must not, and the rows look alike. The machine code tells them apart: a row needs
 * no probe if every path to it has passed a probed row in the same run of the line. The search goes
 * backwards from the row, and whatever it cannot see counts as a way in, so a doubt costs a second
 * event and never a lost one.
 *
 * Where rows are exact, a run ends at the next statement of another line. Elsewhere one statement's
 * rows alternate with those of its neighbours, and a run ends only when its code comes round again.
 * The same goes for a row that only the call of an inlined function implies: the cleanup of a
 * variable is called at the end of its block, but from the line that declares it.
 */
#include "dwarf/runs.h"

#include "dwarf/accesses.h"
#include "dwarf/escapes.h"
#include "dwarf/uses.h"

struct line_search {
	const struct statements *statements;
	const struct flow_graph *graph;
	const struct copy *host;
	uint64_t entry;
	uint32_t number;
	bool is_exact, may_be_unrolled;
	bool *is_member, *is_probed; /* for each of the body's statements */
	struct arena arena;
};

struct run_position {
	uint32_t node;
	size_t before; /* the statements from this index on have been looked at */
	bool has_left; /* another line lies between here and the row */
};

enum run_verdict {
	GO_ON,
	COVERED,
	NEW_RUN,
};

static bool is_other_line(const struct line_search *line, const struct statement *statement)
{
	const struct copy *host = copy_host(statement->owner);

	if (host == line->host)
		return !statement->is_implied &&
		       !(statement->owner->instance.is_fragment &&
			 statement->row.line == host->instance.function->line);
	if (!copy_is_within(host, line->host))
		return !statement->is_implied;
	/* Without marks, the code that another line has inlined may be all that there is of it. */
	while (host->parent && host->parent != line->host)
		host = host->parent;
	return !line->is_exact && line->may_be_unrolled && host->call_line != line->number;
}

/*
 * Coarse, so that passes which were compiled a little differently still look alike. A move of a
 * register, a constant or an address is none.
 */
enum deed {
	DEED_COMPUTES = 1 << 0,
	DEED_COMPARES = 1 << 1,
	DEED_SELECTS = 1 << 2,
	DEED_LOADS = 1 << 3,
	DEED_STORES = 1 << 4,
	DEED_BRANCHES = 1 << 5,
	DEED_CALLS = 1 << 6,
};

static uint32_t deeds_at(const struct line_search *line, uint32_t node)
{
	const struct decoded_instruction *instruction = &line->graph->nodes[node].instruction;
	const struct memory_access *access = body_access(line->host->body, node);
	const struct machine_step *step = body_first_step(line->host->body, node);
	const uint32_t deeds =
		(access->reads ? DEED_LOADS : 0) | (access->writes ? DEED_STORES : 0);

	/* The last pass may end in a tail call. */
	if (instruction->is_call || instruction->is_indirect ||
	    body_leaves_at(line->host->body, node))
		return DEED_CALLS;
	if (instruction->flow > FLOW_PADDING)
		return DEED_BRANCHES;
	if (instruction->is_conditional_move)
		return deeds | DEED_SELECTS;
	if (!step || step->operation == MACHINE_OTHER)
		return deeds ?: body_uses(line->host->body)[node].read ? DEED_COMPUTES : 0;
	if (step->operation == MACHINE_COMPARE || step->operation == MACHINE_TEST)
		return deeds | DEED_COMPARES;
	if (step->operation <= MACHINE_MOVE_SIGNED)
		return deeds;
	return deeds | (body_uses(line->host->body)[node].read ? DEED_COMPUTES : 0);
}

/* From `node` on, the line's first instruction before the next statement; or NO_FLOW_NODE. */
static uint32_t own_node(const struct line_search *line, const struct statement *statement,
			 uint32_t node)
{
	const struct statement *end = line->statements->all.items + line->statements->all.count;

	for (; node < line->graph->count; node++) {
		const uint64_t address = line->graph->nodes[node].instruction.address;
		const struct line_row *row = body_row_at(line->host->body, address);

		if (statement + 1 < end && address >= statement[1].row.address)
			break;
		if (row && row->line == line->number)
			return node;
	}
	return NO_FLOW_NODE;
}

#define for_each_node_of(node, line, statement)                                                    \
	for (uint32_t(node) = own_node(line, statement,                                            \
				       graph_node_at((line)->graph, (statement)->row.address));    \
	     (node) != NO_FLOW_NODE; (node) = own_node(line, statement, (node) + 1))

static uint32_t deeds_of(const struct line_search *line, const struct statement *statement)
{
	uint32_t deeds = 0;

	for_each_node_of(node, line, statement)
		deeds |= deeds_at(line, node);
	return deeds;
}

static bool is_same_call(const struct line_search *line, uint32_t first, uint32_t second)
{
	const struct decoded_instruction *a = &line->graph->nodes[first].instruction,
					 *b = &line->graph->nodes[second].instruction;

	return deeds_at(line, second) == DEED_CALLS &&
	       (a->reference ?: a->target) == (b->reference ?: b->target) &&
	       body_row_at(line->host->body, a->address)->column ==
		       body_row_at(line->host->body, b->address)->column;
}

/* Passes that start at different columns are still known by a call that each of them makes. */
static bool repeats_call(const struct line_search *line, const struct statement *earlier,
			 const struct statement *later)
{
	for_each_node_of(first, line, earlier) {
		if (deeds_at(line, first) != DEED_CALLS)
			continue;
		for_each_node_of(second, line, later) {
			if (is_same_call(line, first, second))
				return true;
		}
	}
	return false;
}

static bool has_deeds(const struct line_search *line, uint16_t column)
{
	vector_for_each(statement, &line->statements->all) {
		if (line->is_member[statement - line->statements->all.items] &&
		    statement->row.column == column && deeds_of(line, statement))
			return true;
	}
	return false;
}

/*
 * LLVM spreads the load, the sum and the store of one operator among other lines' code, most of all
 * on arm64. Only work that is done over again is another pass.
 */
static bool repeats(const struct line_search *line, const struct statement *earlier,
		    const struct statement *later)
{
	return earlier->is_call || later->is_call ||
	       deeds_of(line, earlier) & deeds_of(line, later) ||
	       !has_deeds(line, later->row.column);
}

static enum run_verdict look_back(const struct line_search *line, size_t row,
				  struct run_position *position)
{
	const struct statement *all = line->statements->all.items;
	bool is_exact = line->is_exact && !all[row].is_call;
	uint64_t address = line->graph->nodes[position->node].instruction.address;

	for (size_t i = position->before; i-- > 0 && all[i].row.address == address;) {
		if (!line->is_member[i]) {
			position->has_left |= is_other_line(line, &all[i]);
			if (position->has_left && is_exact)
				return NEW_RUN;
			continue;
		}
		bool is_unrolled =
			line->may_be_unrolled && all[i].row.column == all[row].row.column &&
			!(all[row].is_call && line->is_exact) &&
			(line->is_exact || i >= row || repeats(line, &all[i], &all[row]));

		if (position->has_left && (i == row || is_unrolled ||
					   (line->may_be_unrolled && !line->is_exact &&
					    repeats_call(line, &all[i], &all[row]))))
			return NEW_RUN;
		if (i == row || line->is_probed[i])
			return COVERED;
	}
	return address == line->entry ? NEW_RUN : GO_ON;
}

static bool has_probed_mark(const struct line_search *line)
{
	for (size_t i = 0; i < line->statements->all.count; i++)
		if (line->is_probed[i] && !line->statements->all.items[i].is_implied)
			return true;
	return false;
}

static bool starts_run(const struct line_search *line, size_t row)
{
	const struct flow_graph *graph = line->graph;
	uint32_t first = graph_node_at(graph, line->statements->all.items[row].row.address);
	CLEANUP_ARENA struct arena scratch = {0};
	CLEANUP_FREE uint8_t *seen = xcalloc(graph->count, 1);
	VECTOR(struct run_position) pending = {0};
	flow_node_vector predecessors = {0};
	bool is_covered = false, has_unknown_path = false;

	if (first == NO_FLOW_NODE)
		return true;
	vector_push(&scratch, &pending, (struct run_position){first, row, false});
	while (pending.count) {
		struct run_position position = pending.items[--pending.count];
		enum run_verdict verdict = look_back(line, row, &position);
		uint8_t state = position.has_left ? 2 : 1;

		is_covered |= verdict == COVERED;
		if (verdict == COVERED)
			continue;
		graph_predecessors(graph, position.node, &scratch, &predecessors);
		if (verdict == NEW_RUN)
			return true;
		has_unknown_path |= !predecessors.count;
		vector_for_each(node, &predecessors) {
			uint64_t address = graph->nodes[*node].instruction.address;
			size_t before = statements_search(line->statements, address + 1);

			if (!(seen[*node] & state))
				vector_push(
					&scratch, &pending,
					(struct run_position){*node, before, position.has_left});
			seen[*node] |= state;
		}
	}
	/* The search from a cleanup crosses its whole block, which no jump enters from outside. */
	return has_unknown_path &&
	       !(is_covered && line->is_exact && line->statements->all.items[row].is_call &&
		 has_probed_mark(line));
}

/*
 * Whether the row always leads on to a probed one of the same run, as the start of a loop does. An
 * unmarked line runs once for each call, however its instructions are spread.
 */
static bool leads_to_probe(const struct line_search *line, size_t row)
{
	const struct statement *all = line->statements->all.items;
	size_t count = line->statements->all.count, next = row + 1;
	uint32_t node = graph_node_at(line->graph, all[row].row.address);

	for (uint32_t nodes = 0; node != NO_FLOW_NODE && nodes < line->graph->count; nodes++) {
		uint64_t address = line->graph->nodes[node].instruction.address;

		if (nodes)
			next = statements_search(line->statements, address);
		for (; next < count && all[next].row.address == address; next++) {
			if (next == row || (!line->is_member[next] && all[row].row.is_statement &&
					    is_other_line(line, &all[next])))
				return false;
			if (line->is_probed[next])
				return true;
		}
		node = graph_successor(line->graph, node);
	}
	return false;
}

/*
 * gcc drops the marks of the first block of a function that has a stack protector. That block
 * always runs, and so do its lines, unless a condition was turned into a conditional move.
 */
static bool is_in_first_block(struct body *body, uint64_t address)
{
	const struct flow_graph *graph = body_graph(body);
	uint32_t node = graph_node_at(graph, body_root(body)->instance.entry);
	bool is_found = false;

	for (; node != NO_FLOW_NODE;
	     node = graph_successor(graph, node) == node + 1 ? node + 1 : NO_FLOW_NODE) {
		if (graph->nodes[node].instruction.is_conditional_move)
			return false;
		is_found |= graph->nodes[node].instruction.address == address;
	}
	return is_found;
}

/*
 * Keeps the rows that are marked as statements. Unmarked rows stand in for a line only if it has no
 * marked one, and only where the line is sure to run them.
 */
static void choose_rows(struct body *body, statement_vector *statements)
{
	bool has_mark = false;
	size_t kept = 0;

	vector_for_each(statement, statements)
		has_mark |= (*statement)->row.is_statement;
	vector_for_each(slot, statements) {
		const struct statement *statement = *slot;
		bool is_last_line = statement->owner == body_root(body) &&
				    statement->row.line == body_statements(body)->last_line;

		if (statement->row.is_statement ||
		    (!has_mark &&
		     (is_last_line || is_in_first_block(body, statement->row.address))))
			statements->items[kept++] = statement;
	}
	statements->count = kept;
}

void keep_starts_of_runs(struct body *body, statement_vector *statements)
{
	choose_rows(body, statements);
	if (statements->count < 2)
		return;
	struct line_search line = {
		.statements = body_statements(body),
		.graph = body_graph(body),
		.host = copy_host(statements->items[0]->owner),
		.entry = body_root(body)->instance.entry,
		.number = statements->items[0]->row.line,
	};
	const struct statement *all = line.statements->all.items;
	bool is_marked = statements->items[0]->row.is_statement;
	size_t kept = 0;

	line.is_exact = is_marked && line.statements->are_exact;
	line.may_be_unrolled = is_marked && body_is_rearranged(body);
	line.is_member = arena_alloc(&line.arena, line.statements->all.count, sizeof(bool));
	line.is_probed = arena_alloc(&line.arena, line.statements->all.count, sizeof(bool));
	vector_for_each(statement, statements)
		line.is_member[*statement - all] = true;
	vector_for_each(statement, statements)
		line.is_probed[*statement - all] = starts_run(&line, (size_t)(*statement - all));
	/* A row that comes later in memory may cover one that was looked at before it. */
	vector_for_each(statement, statements) {
		size_t row = (size_t)(*statement - all);

		line.is_probed[row] = line.is_probed[row] && starts_run(&line, row);
	}
	vector_for_each(statement, statements) {
		size_t row = (size_t)(*statement - all);

		line.is_probed[row] = line.is_probed[row] && !leads_to_probe(&line, row);
		if (line.is_probed[row] &&
		    (!kept || statements->items[kept - 1]->row.address != all[row].row.address))
			statements->items[kept++] = *statement;
	}
	statements->count = kept;
	arena_deinit(&line.arena);
}
