#include "codegen/steps.h"

#include "arch/syscalls.h"

void steps_deinit(struct steps *steps)
{
	arena_deinit(&steps->lowering.graph.arena);
}

static void add_step(struct steps *steps, enum step_kind kind, uint32_t index, struct node *node)
{
	if (node)
		node->uses++;
	vector_push(&steps->lowering.graph.arena, &steps->list, (struct step){kind, index, node});
}

static bool is_boolean(const struct expr *expr)
{
	enum expr_kind kind = expr->kind;

	if (kind == EXPR_AND || kind == EXPR_OR)
		return is_boolean(expr->left) && is_boolean(expr->right);
	return kind == EXPR_EQUAL || kind == EXPR_NOT_EQUAL || kind == EXPR_LESS ||
	       kind == EXPR_LESS_EQUAL || kind == EXPR_HOLDS || kind == EXPR_MATCH;
}

static bool reads_start(const struct expr *expr)
{
	return expr_contains(expr, EXPR_KEPT) || expr_contains(expr, EXPR_SINCE_START);
}

/*
 * Each part of a conjunction is a step, so that the guard can take those that suit it. This adds
 * those that read a start, or else the others.
 */
static void require(struct steps *steps, const struct expr *condition, bool of_start)
{
	if (!condition)
		return;

	bool is_choice_of_zero = condition->kind == EXPR_SELECT &&
				 condition->right->kind == EXPR_CONSTANT &&
				 !condition->right->number;

	if (condition->kind == EXPR_HOLDS) {
		require(steps, condition->left, of_start);
	} else if (is_choice_of_zero) {
		require(steps, condition->condition, of_start);
		require(steps, condition->left, of_start);
	} else if (condition->kind == EXPR_AND && is_boolean(condition)) {
		require(steps, condition->left, of_start);
		require(steps, condition->right, of_start);
	} else if (reads_start(condition) == of_start) {
		add_step(steps, STEP_REQUIRE, 0, lower(&steps->lowering, condition));
	}
}

/* NULL if there is no glob. */
static const struct expr *comm_matches(struct arena *arena, const char *glob)
{
	static const struct capture comm = {.kind = CAPTURE_COMM};

	return glob ? arena_new(arena, struct expr, .kind = EXPR_MATCH, .is_glob = true,
				.name = glob, .capture = &comm)
		    : NULL;
}

static uint32_t cell_in(size_t array, size_t index)
{
	return (uint32_t)(array + index * sizeof(struct cell));
}

static void set_cell(struct steps *steps, size_t cell, uint64_t number)
{
	add_step(steps, STEP_CELL, (uint32_t)cell, graph_constant(&steps->lowering.graph, number));
}

static bool is_plain_latency(const struct capture *capture)
{
	const struct expr *source = capture->source;

	return capture->kind == CAPTURE_NUMBER &&
	       (source->kind == EXPR_BITS && !source->number ? source->left : source)->kind ==
		       EXPR_LATENCY;
}

static void add_capture(struct steps *steps, const struct capture *capture)
{
	struct lowering *lowering = &steps->lowering;

	lowering->needs_whole_latency = !is_plain_latency(capture) || lowering->is_keeping;
	if (capture->kind == CAPTURE_NUMBER)
		add_step(steps, STEP_NUMBER, steps->number_count++,
			 lower(lowering, capture->source));
	else
		add_step(steps, STEP_TEXT, 0, lower_text(lowering, capture));
}

static void add_captures(struct steps *steps, const struct plan_site *site)
{
	const size_t measures =
		site->action.kind == HIT_AGGREGATE ? plan_measure_count(steps->lowering.plan) : 0;

	vector_for_each(capture, &site->captures) {
		if (site_keeps_capture(site, (size_t)(capture - site->captures.items)))
			add_capture(steps, capture);
	}
	for (size_t i = 0; i < measures; i++)
		add_step(steps, STEP_CELL, cell_in(offsetof(struct scratch, measured), i),
			 lower(&steps->lowering, site->action.measured[i]));
	if (measures)
		set_cell(steps, offsetof(struct scratch, signs), site->action.signs);
}

/* All keys have as many words as the longest. */
static void add_key(struct steps *steps, const expr_vector *key, size_t words)
{
	steps->lowering.needs_whole_latency = true;
	for (size_t i = 0; i < words; i++)
		add_step(steps, STEP_CELL, cell_in(offsetof(struct scratch, pairing.key_cells), i),
			 i < key->count ? lower(&steps->lowering, key->items[i])
					: graph_constant(&steps->lowering.graph, 0));
}

/* Fills in the cells by which ends read the capture. Gives whether any does. */
static bool keep_capture(struct steps *steps, const struct plan_site *site, size_t index)
{
	const struct capture *capture = &site->captures.items[index];
	bool is_read = false;

	for (size_t i = 0; i < site->kept.count; i++) {
		const uint32_t cell = cell_in(offsetof(struct scratch, pairing.kept), i);

		if (site->kept.items[i] != index + 1)
			continue;
		is_read = true;
		if (capture->kind == CAPTURE_NUMBER)
			add_step(steps, STEP_CELL, cell, lower(&steps->lowering, capture->source));
		else
			add_step(steps, STEP_PLACE, cell, NULL);
	}
	return is_read;
}

/* A start keeps the texts that its ends read, or all its record if that may be listed. */
static void add_start(const struct code_source *source, const struct plan_site *site,
		      struct steps *steps)
{
	struct lowering *lowering = &steps->lowering;
	const bool is_whole = source->plan->lists_unmatched;

	steps->first_kept = steps->list.count;
	if (is_whole)
		set_cell(steps, offsetof(struct scratch, pairing.from), 0);
	else
		add_step(steps, STEP_PLACE, offsetof(struct scratch, pairing.from), NULL);
	lowering->is_keeping = lowering->needs_whole_latency = true;
	lowering->string_max = source->kept_string_max;
	for (size_t i = 0; i < site->captures.count; i++) {
		const struct capture *capture = &site->captures.items[i];

		if ((keep_capture(steps, site, i) && capture->kind != CAPTURE_NUMBER) || is_whole)
			add_capture(steps, capture);
	}
	lowering->is_keeping = false;
	lowering->string_max = source->string_max;
	for (size_t i = 0; i < source->kept_count; i++) {
		if (i >= site->kept.count || !site->kept.items[i])
			add_step(steps, STEP_CELL,
				 cell_in(offsetof(struct scratch, pairing.kept), i),
				 lower(lowering, expr_unavailable()));
	}
	add_key(steps, &site->starts.key, source->key_words);
	set_cell(steps, offsetof(struct scratch, pairing.staged), site->starts.pair);
}

/* A call of the root ends whether or not it passes, so the run time is given the condition. */
static void add_root_work(const struct plan_site *site, const struct expr *comm,
			  struct steps *steps)
{
	struct arena *arena = &steps->lowering.graph.arena;
	const struct expr *passes = site->filter ?: expr_constant(arena, 1);

	steps->key_start = 0;
	add_step(steps, STEP_CELL, offsetof(struct scratch, passes),
		 lower(&steps->lowering,
		       comm ? expr_select(arena, comm, passes, expr_constant(arena, 0)) : passes));
	vector_for_each(capture, &site->captures)
		add_capture(steps, capture);
}

/*
 * The tests that read no start say whether a hit is an end at all. The others, and the limits,
 * come once the start is used up and any next one is staged.
 */
static void add_work(const struct code_source *source, const struct plan_site *site,
		     struct steps *steps)
{
	struct arena *arena = &steps->lowering.graph.arena;
	const struct expr *comm = comm_matches(arena, source->comm);
	const struct expr *has_start = expr_holds(
		arena, expr_binary(arena, EXPR_OR, false, expr_leaf(arena, EXPR_SINCE_START, 0),
				   expr_constant(arena, 1)));
	const bool restarts =
		site_is_end(site) && site_is_start(site) && site->ends.pair == site->starts.pair;
	const bool delivers = site_delivers(source->plan, site);

	if (site->role == ROLE_ROOT) {
		add_root_work(site, comm, steps);
		return;
	}
	require(steps, site_is_end(site) || site->role == ROLE_CALLEE ? NULL : comm, false);
	require(steps, site->filter, false);
	if (site_is_end(site)) {
		add_key(steps, &site->ends.key, source->key_words);
		add_step(steps, restarts ? STEP_END_IF_STARTED : STEP_END, site->ends.pair, NULL);
	}
	if (restarts && comm)
		require(steps, expr_select(arena, has_start, expr_constant(arena, 1), comm), true);
	if (site_is_start(site) && delivers)
		add_captures(steps, site);
	if (site_is_start(site))
		add_start(source, site, steps);
	require(steps, restarts ? has_start : NULL, true);
	require(steps, site->filter, true);
	if (delivers && source->has_limits && !source->plan->holds_events)
		add_step(steps, STEP_ADMIT, 0, NULL);
	if (delivers && !site_is_start(site))
		add_captures(steps, site);
}

/* A kprobe just past the landing pad is where its entry probe would be, and might run before it. */
static bool is_as_entry(const struct plan_site *site, bool is_user)
{
	return site->kind == SITE_BODY && site->frame && !is_user &&
	       equals(site->place.anchor, site->entry.anchor) &&
	       site->place.anchor_offset - site->entry.anchor_offset <=
		       (arch->kernel->guards_patched_code ? 0 : LANDING_PAD_SIZE);
}

static struct error *finish(struct steps *steps, const struct plan_site *site)
{
	struct lowering *lowering = &steps->lowering;

	if (!lowering->error)
		return NULL;
	return error_prefix(lowering->error, "cannot trace %s",
			    site_label(&lowering->graph.arena, lowering->plan, site));
}

bool breakpoint_is_unsure(const struct plan_breakpoint *breakpoint)
{
	return breakpoint->when || breakpoint->frame || breakpoint->is_shared ||
	       breakpoint->mark != MARK_NONE;
}

/* A breakpoint's own expressions see the registers as they are, whatever its role. */
static void add_breakpoint_steps(struct steps *steps, const struct plan_breakpoint *at)
{
	struct lowering *lowering = &steps->lowering;
	struct arena *arena = &lowering->graph.arena;
	const struct position own = lowering->position;

	lowering->position =
		(struct position){.place = &at->place, .kind = SITE_BODY, .is_user = own.is_user};
	if (at->when)
		add_step(steps, STEP_WHEN, 0, lower(lowering, at->when));
	if (at->frame)
		add_step(steps, STEP_FRAME, 0,
			 lower(lowering, expr_binary(arena, EXPR_SUBTRACT, false, at->frame,
						     expr_leaf(arena, EXPR_REGISTER,
							       arch->registers->stack_pointer))));
	lowering->position = own;
}

struct error *steps_of_site(const struct code_source *source, const struct plan_site *site,
			    const struct plan_breakpoint *at, bool is_trampoline,
			    struct pattern_set *patterns, struct steps *steps)
{
	bool is_user = site_is_user(source->plan, site);

	steps->lowering = (struct lowering){
		.plan = source->plan,
		.addresses = source->addresses,
		.patterns = patterns,
		.position = {.place = at ? &at->place : &site->place,
			     .kind = is_as_entry(site, is_user) ? SITE_ENTRY : site->kind,
			     .is_trampoline = is_trampoline,
			     .is_user = is_user,
			     .frame = site->frame,
			     .exit = site->kind == SITE_RETURN ? at : NULL,
			     .is_inlined = at && site_leaves_copy(site)},
		.string_max = source->string_max,
	};
	if (site->captures.count > PLAN_MAX_CAPTURES) {
		steps->lowering.error =
			error_new("it has more than %d things to capture", PLAN_MAX_CAPTURES);
		return finish(steps, site);
	}
	if (at && breakpoint_is_unsure(at)) {
		add_breakpoint_steps(steps, at);
		add_step(steps, STEP_BEGIN, 0, NULL);
	}
	steps->key_start = key_start_size(source->plan, source->key_words);
	steps->first_kept = SIZE_MAX;
	add_work(source, site, steps);
	return finish(steps, site);
}

struct error *steps_of_entry_probe(const struct steps *of_site, const struct plan_site *site,
				   const struct plan_breakpoint *at, struct pattern_set *patterns,
				   struct steps *steps)
{
	const struct lowering *own = &of_site->lowering;

	steps->lowering = (struct lowering){
		.plan = own->plan,
		.addresses = own->addresses,
		.patterns = patterns,
		.position = {.place = at ? &at->place : site_function_start(site),
			     .kind = SITE_ENTRY,
			     .is_trampoline = own->position.is_trampoline,
			     .is_user = own->position.is_user},
		.string_max = own->string_max,
	};
	if (at)
		add_breakpoint_steps(steps, at);
	for (uint32_t i = 0; (!at || at->role == BREAK_ENTRY) && i < own->entry_values.count; i++)
		add_step(steps, STEP_CELL, cell_in(offsetof(struct scratch, entry.values), i),
			 lower(&steps->lowering, own->entry_values.items[i]));
	return finish(steps, site);
}

size_t key_start_size(const struct plan *plan, bool has_pairs)
{
	const struct plan_aggregation *aggregation = plan->aggregation;

	if (!plan_adds_up_in_kernel(plan))
		return 0;
	return (aggregation->by_comm ? ABI_COMM_SIZE : 0) +
	       (aggregation->by_pid ? sizeof(uint32_t) : 0) +
	       (aggregation->by_caller ? sizeof(uint64_t) : 0) +
	       (has_pairs && (plan->has_kernel_stack || plan->has_user_stack) ? sizeof(uint32_t)
									      : 0);
}

/* The bytes that a fetch may touch after the header of its item. */
static size_t fetch_room(const struct node_key *text)
{
	switch (text->text) {
	case CAPTURE_NUMBER:
	case CAPTURE_STRING:
	case CAPTURE_BYTES:
	case CAPTURE_KEPT:
		return text->limit + 2U;
	case CAPTURE_PATH:
	case CAPTURE_DENTRY_PATH:
	case CAPTURE_DESCRIPTOR:
	case CAPTURE_CGROUP:
		/* The verifier takes the start and the length of the text to be unrelated. */
		return 2 * ABI_PATH_SIZE + ABI_NAME_SIZE;
	case CAPTURE_SOCKADDR:
	case CAPTURE_SOCK:
		return 2 * ABI_ENDPOINTS_SIZE;
	case CAPTURE_PACKET:
		return 2 * ABI_ENDPOINTS_SIZE + ABI_PACKET_SIZE;
	case CAPTURE_STRINGS:
		return text->number + 3;
	case CAPTURE_SYMBOL:
		return ABI_SYMBOL_SIZE;
	case CAPTURE_COMM:
		return ABI_COMM_SIZE;
	}
	abort();
}

static void measure(const struct steps *steps, struct code_needs *needs)
{
	const struct lowering *lowering = &steps->lowering;
	size_t fixed = steps->key_start + steps->number_count * (sizeof(uint64_t) + 1);
	size_t texts = 0, kept = lowering->plan->lists_unmatched ? fixed : 0;

	vector_for_each(node, &lowering->graph.nodes) {
		const struct node_key *is = &(*node)->is;

		if (is->kind == NODE_TASK)
			needs->task_fields |= 1U << is->number;
		/* The digest is of whole words. */
		if (is->kind == NODE_DIGEST)
			needs->item_room =
				LARGER(needs->item_room, fetch_room(&is->left->is) + WORD_SIZE);
		if (is->kind != NODE_TEXT)
			continue;
		needs->item_room = LARGER(needs->item_room, fetch_room(is));
		needs->texts |= 1U << is->text;
	}
	vector_for_each(step, &steps->list) {
		if (step->kind == STEP_TEXT) {
			fixed += sizeof(struct item);
			texts += step->node->is.limit;
		}
		if (step->kind == STEP_TEXT &&
		    (size_t)(step - steps->list.items) >= steps->first_kept)
			kept += sizeof(struct item) + step->node->is.limit;
	}
	needs->kept_size = LARGER(needs->kept_size, kept);
	needs->fixed_size = LARGER(needs->fixed_size, fixed);
	needs->contents_size = LARGER(needs->contents_size, fixed + texts);
	needs->entry_values = LARGER(needs->entry_values, lowering->entry_values.count);
	needs->saves_entries |= lowering->recall != NULL;
}

/* With registers a site needs all that it does with a trampoline, and perhaps more. */
static struct error *measure_site(const struct code_source *source, const struct plan_site *site,
				  struct pattern_set *patterns, struct code_needs *needs)
{
	CLEANUP_STEPS struct steps own = {0}, at_entry = {0};
	enum syscall_abi abi;

	TRY(steps_of_site(source, site, NULL, false, patterns, &own));
	TRY(steps_of_entry_probe(&own, site, NULL, patterns, &at_entry));
	needs->has_user_sites |= site_has_uprobes(source->plan, site);
	needs->has_syscall_sites |= !view_has_callees(source->plan->view) && site->place.symbol &&
				    arch->syscalls->of_symbol(site->place.symbol, &abi);
	vector_for_each(breakpoint, &site->breakpoints)
		needs->saves_entries |= breakpoint_is_unsure(breakpoint);
	measure(&own, needs);
	measure(&at_entry, needs);
	return NULL;
}

struct error *steps_measure(const struct code_source *source, struct code_needs *needs)
{
	struct pattern_set patterns = {0};
	struct table measured = {0}; /* the lists of captures that callees share */
	struct error *error = NULL;

	*needs = (struct code_needs){.has_root = source->plan->view != CALLS_NONE,
				     .has_user_stack = source->plan->has_user_stack};
	vector_for_each(image, &source->plan->images)
		needs->has_modules |= image->kind == IMAGE_MODULE;
	for (size_t i = 0; !error && i < source->plan->sites.count; i++) {
		const struct plan_site *site = &source->plan->sites.items[i];
		void **twin = site->role == ROLE_CALLEE
				      ? table_slot(&patterns.arena, &measured,
						   &site->captures.items, sizeof(void *))
				      : NULL;

		if (!twin || !*twin)
			error = measure_site(source, site, &patterns, needs);
		if (twin)
			*twin = needs;
	}
	arena_deinit(&patterns.arena);
	return error;
}
