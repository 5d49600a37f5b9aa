/*
 * A call ends at a return that runs in its frame. In the function's own code every return is one.
 * Elsewhere a return counts only while the call is open: the jump that leads there opens it, unless
 * the entry has. An exception can leave a call open, so each followed function has a breakpoint at
 * its entry too, which closes the call if it was not that jump that led there.
 */
#include "flow/exits.h"

#include "arch/architecture.h"
#include "flow/walk.h"

enum {
	PAGE_BITS = 12 /* which an address keeps wherever its file is mapped */
};

struct exit_list {
	struct arena *arena;
	struct walk walk;
	breakpoint_vector breakpoints;
	bool shares_own; /* other functions jump into this one's middle */
	bool needs_entry, has_loop;
	const struct part *imports[PLAN_MAX_IMPORTS];
	size_t import_count;
	const struct edge *stuck; /* the first that needs a breakpoint and can have none */
};

static const uint8_t *bytes_of(const struct edge *edge)
{
	return reading_bytes(&edge->from->reading, edge->instruction.address);
}

static const struct expr *condition_of(struct arena *arena, const struct edge *edge)
{
	return edge->instruction.flow == FLOW_BRANCH
		       ? arch->code->jump_condition(arena, bytes_of(edge), edge->instruction.size)
		       : NULL;
}

static bool can_probe_edge(struct arena *arena, const struct edge *edge)
{
	struct code_image *image = edge->from->image;

	return image->can_probe(image, edge->instruction.address) &&
	       (edge->instruction.flow != FLOW_BRANCH || condition_of(arena, edge));
}

/* The number by which likely jumps know the part; 0 if it has none. */
static uint8_t import_number(const struct exit_list *list, const struct part *part)
{
	for (size_t i = 0; i < list->import_count; i++) {
		if (list->imports[i] == part)
			return (uint8_t)(i + 1);
	}
	return 0;
}

/* `when` may be NULL. The edge's own condition is added to it. */
static void add_at_edge(struct exit_list *list, const struct edge *edge, enum breakpoint_role role,
			enum jump_mark mark, const struct expr *when)
{
	const struct expr *is_taken = condition_of(list->arena, edge);
	struct plan_breakpoint added = {
		.role = role,
		.mark = mark,
		.import = mark == MARK_TO_CALLEE ? import_number(list, edge->to) : 0,
		.when = when && is_taken ? expr_select(list->arena, is_taken, when,
						       expr_constant(list->arena, 0))
					 : when ?: is_taken,
		.is_shared = (role != BREAK_MARK || mark == MARK_TO_CALLEE) &&
			     (!edge->from->is_own || list->shares_own),
	};

	if (!can_probe_edge(list->arena, edge)) {
		list->stuck = list->stuck ?: edge;
		return;
	}
	edge->from->image->locate(edge->from->image, edge->instruction.address, &added);
	vector_push(list->arena, &list->breakpoints, added);
}

/* The plan's number for the image that holds the edge. */
static uint32_t image_number(const struct edge *edge)
{
	struct plan_breakpoint located = {0};

	edge->from->image->locate(edge->from->image, edge->instruction.address, &located);
	return located.image;
}

/* Whether `value` is one of `size` run-time addresses, from that of the link-time `start` on. */
static const struct expr *is_within(struct arena *arena, const struct expr *value, uint32_t image,
				    uint64_t start, uint64_t size)
{
	return expr_binary(arena, EXPR_LESS, false,
			   expr_binary(arena, EXPR_SUBTRACT, false, value,
				       expr_address(arena, image, NULL, start)),
			   expr_constant(arena, size));
}

static const struct expr *opposite(struct arena *arena, const struct expr *condition)
{
	return expr_select(arena, expr_holds(arena, condition), expr_constant(arena, 0),
			   expr_constant(arena, 1));
}

/* A jump to the start of a function is a call of it, even if that is the jump's own. */
static void add_computed(struct exit_list *list, const struct edge *edge)
{
	struct arena *arena = list->arena;
	uint32_t image = image_number(edge);
	const struct expr *target =
		arch->code->indirect_jump(arena, bytes_of(edge), &edge->instruction, image).target;
	const struct expr *stays = expr_constant(arena, 0);

	vector_for_each(item, &list->walk.parts) {
		const struct part *part = *item;
		const struct extent *extent = &part->reading.extent;
		bool is_cold = part->has_unlisted_way_in && part != edge->from;

		if (part->image == edge->from->image && (part == edge->from || is_cold))
			stays = expr_binary(arena, EXPR_OR, false, stays,
					    is_within(arena, target, image,
						      extent->start + !is_cold,
						      extent->end - extent->start - !is_cold));
	}
	add_at_edge(list, edge, BREAK_TAIL_CALL, MARK_NONE, opposite(arena, stays));
}

/*
 * Whether the GOT leads to the edge's target. That is only WHEN_LIKELY if the loader has yet to
 * fill it in, or if the target is in another file, whose address is not known.
 */
static const struct expr *import_agrees(struct arena *arena, const struct edge *edge,
					bool may_guess)
{
	struct code_image *from = edge->from->image;
	uint32_t image = image_number(edge);
	const struct expr *word = expr_load(arena, expr_address(arena, image, NULL, edge->slot),
					    sizeof(uint64_t), SPACE_USER);
	const struct expr *likely = expr_constant(arena, WHEN_LIKELY);
	const struct expr *is_target = expr_constant(arena, 0);
	uint64_t unbound = from->pointer_at(from, edge->slot);
	struct extent stubs;

	if (edge->to->image == from)
		is_target = is_within(arena, word, image, edge->target, 1);
	else if (may_guess)
		is_target = expr_select(
			arena,
			expr_binary(arena, EXPR_EQUAL, false,
				    expr_bits(arena, word, 0, PAGE_BITS, false),
				    expr_constant(arena, edge->target % (1U << PAGE_BITS))),
			likely, is_target);
	if (!may_guess || !from->stubs_at(from, unbound, &stubs))
		return is_target;
	return expr_select(arena, is_within(arena, word, image, unbound, 1), likely, is_target);
}

static bool leads_to_start(const struct edge *edge, const struct part *part)
{
	return (edge->kind == EDGE_JUMP || edge->kind == EDGE_IMPORT) && edge->to == part &&
	       edge->target == part->reading.extent.start;
}

static bool leads_to_entry(const struct exit_list *list, const struct edge *edge)
{
	return edge->to == list->walk.parts.items[0] && edge->target == list->walk.entry.address;
}

/* Whether every way to the part's start can set a mark, and the start can take it. */
static bool has_arrival(const struct exit_list *list, const struct part *part)
{
	bool is_entered = false;

	/* A jump to outlined code may come with the frame made, though no table says so. */
	if (part->is_own || part->has_unlisted_way_in ||
	    name_is_outlined(part->reading.extent.name) ||
	    !part->image->can_probe(part->image, part->reading.extent.start))
		return false;
	vector_for_each(edge, &list->walk.edges) {
		if (!leads_to_start(edge, part))
			continue;
		struct code_image *from = edge->from->image;

		if (!can_probe_edge(list->arena, edge) ||
		    from->frame_at(from, edge->instruction.address) == FRAME_LIVE)
			return false;
		is_entered = true;
	}
	return is_entered;
}

static bool is_marked(const struct exit_list *list, const struct edge *edge)
{
	return leads_to_start(edge, edge->to) && has_arrival(list, edge->to);
}

/* Only an arrival can confirm a guess. */
static void add_import(struct exit_list *list, const struct edge *edge)
{
	const bool can_confirm = is_marked(list, edge);

	if (can_confirm && !import_number(list, edge->to) && list->import_count < PLAN_MAX_IMPORTS)
		list->imports[list->import_count++] = edge->to;

	const uint8_t number = can_confirm ? import_number(list, edge->to) : 0;
	const struct expr *agrees = import_agrees(list->arena, edge, number != 0);

	if (leads_to_entry(list, edge) || (!number && edge->to->image != edge->from->image)) {
		add_at_edge(list, edge, BREAK_TAIL_CALL, MARK_NONE, NULL);
		return;
	}
	add_at_edge(list, edge, BREAK_TAIL_CALL, MARK_NONE, opposite(list->arena, agrees));
	if (can_confirm)
		add_at_edge(list, edge, BREAK_MARK, MARK_TO_CALLEE, agrees);
	else
		list->needs_entry = true;
}

/* A jump from another function back to the entry starts a new call, so the open one ends there. */
static void add_jump(struct exit_list *list, const struct edge *edge)
{
	if (leads_to_entry(list, edge) && edge->from->is_own) {
		list->has_loop = true;
		add_at_edge(list, edge, BREAK_MARK, MARK_TO_ENTRY, NULL);
	} else if (leads_to_entry(list, edge)) {
		add_at_edge(list, edge, BREAK_TAIL_CALL, MARK_NONE, NULL);
	} else if (is_marked(list, edge)) {
		add_at_edge(list, edge, BREAK_MARK, MARK_TO_CALLEE, NULL);
	} else if (edge->from->is_own && !edge->to->is_own) {
		list->needs_entry = true;
	}
}

static void add_edge(struct exit_list *list, const struct edge *edge)
{
	switch (edge->kind) {
	case EDGE_RETURN:
		add_at_edge(list, edge, BREAK_RETURN, MARK_NONE, NULL);
		break;
	case EDGE_JUMP:
		add_jump(list, edge);
		break;
	case EDGE_IMPORT:
		add_import(list, edge);
		break;
	case EDGE_UNKNOWN:
		add_at_edge(list, edge, BREAK_TAIL_CALL, MARK_NONE, NULL);
		break;
	case EDGE_COMPUTED:
		add_computed(list, edge);
		break;
	}
}

static void add_at(struct exit_list *list, struct code_address at, struct plan_breakpoint added)
{
	at.image->locate(at.image, at.address, &added);
	vector_push(list->arena, &list->breakpoints, added);
}

static const char *list_exits(struct exit_list *list)
{
	struct walk *walk = &list->walk;
	const char *problem = walk_run(walk);

	if (problem)
		return problem;
	list->needs_entry = list->shares_own = walk_is_entered_sideways(walk);
	vector_for_each(edge, &walk->edges)
		add_edge(list, edge);
	vector_for_each(item, &walk->parts) {
		const struct part *part = *item;

		list->needs_entry |= !part->is_own && part->has_unlisted_way_in;
		if (has_arrival(list, part))
			add_at(list, (struct code_address){part->image, part->reading.extent.start},
			       (struct plan_breakpoint){.role = BREAK_ARRIVAL,
							.mark = MARK_TO_CALLEE,
							.import = import_number(list, part)});
	}
	add_at(list, walk->entry,
	       (struct plan_breakpoint){.role = BREAK_ENTRY,
					.mark = list->has_loop ? MARK_TO_ENTRY : MARK_NONE});
	if (list->stuck)
		return arena_printf(walk->arena, "no probe can tell what the jump does at %s",
				    extent_describe(walk->arena, &list->stuck->from->reading.extent,
						    list->stuck->instruction.address));
	if (list->breakpoints.count > PLAN_MAX_BREAKPOINTS)
		return arena_printf(walk->arena, "it needs more than %d breakpoints",
				    PLAN_MAX_BREAKPOINTS);
	return NULL;
}

const char *exits_find(struct arena *arena, struct code_address entry, struct plan_site *site)
{
	CLEANUP_ARENA struct arena scratch = {0};
	struct exit_list list = {.arena = arena, .walk = {&scratch, entry, .follows_calls = true}};
	const char *problem = list_exits(&list);

	if (problem)
		return arena_strdup(arena, problem);
	site->breakpoints = list.breakpoints;
	site->needs_entry = list.needs_entry;
	return NULL;
}

static bool may_jump_to(struct code_address target, const struct extent *extent)
{
	size_t size = extent->end - extent->start;
	const uint8_t *code = target.image->bytes(target.image, extent->start, size);

	return code && arch->code->may_jump_to(code, size, extent->start, target.address,
					       target.address + 1);
}

bool exits_mark_jumps(struct arena *arena, struct code_address target, enum jump_mark mark,
		      breakpoint_vector *breakpoints)
{
	CLEANUP_ARENA struct arena scratch = {0};
	struct exit_list list = {.arena = arena, .breakpoints = *breakpoints};
	extent_vector extents = {0};
	struct extent function;
	bool may_jump = false;

	if (!target.image->extent_at(target.image, target.address, &function))
		return true;
	vector_push(&scratch, &extents, function);
	target.image->cold_parts(target.image, &function, &scratch, &extents);
	vector_for_each(extent, &extents)
		may_jump |= may_jump_to(target, extent);
	if (!may_jump)
		return true;
	list.walk = (struct walk){.arena = &scratch, .entry = {target.image, function.start}};
	if (walk_run(&list.walk))
		return false;
	vector_for_each(edge, &list.walk.edges) {
		if (edge->kind == EDGE_JUMP && edge->target == target.address)
			add_at_edge(&list, edge, BREAK_MARK, mark, NULL);
	}
	*breakpoints = list.breakpoints;
	return !list.stuck;
}
