#include "codegen/code.h"

_Static_assert(PLAN_MAX_SITES <= 1 << 16, "a cookie has 16 bits for the site and for the event");

_Static_assert((int)MARK_TO_CALLEE == ABI_MARK_TO_CALLEE && (int)WHEN_LIKELY == ABI_WHEN_LIKELY &&
		       PLAN_MAX_IMPORTS < 1 << ABI_IMPORT_BITS && (int)ROLE_ROOT == COOKIE_ROOT &&
		       (int)ROLE_CALLEE == COOKIE_CALLEE,
	       "abi.h must follow plan.h");

void code_deinit(struct code *code)
{
	arena_deinit(&code->arena);
	arena_deinit(&code->patterns.arena);
}

static void add_instructions(struct text *key, const instruction_vector *code)
{
	text_add_bytes(key, &code->count, sizeof(code->count));
	if (code->count)
		text_add_bytes(key, code->items, code->count * sizeof(*code->items));
}

static instruction_vector copy_instructions(struct arena *arena, instruction_vector code)
{
	if (code.count)
		code.items = arena_copy(arena, code.items, code.count * sizeof(*code.items));
	return code;
}

static const struct routine *share(struct code *code, const struct routine *routine)
{
	struct arena *arena = &code->arena;
	CLEANUP_TEXT struct text key = {0};

	add_instructions(&key, &routine->guard);
	add_instructions(&key, &routine->body);
	vector_for_each(part, &routine->parts)
		add_instructions(&key, part);

	void **slot = table_slot(arena, &code->routines, key.data, key.length);

	if (*slot)
		return *slot;

	struct routine *kept = *slot = arena_new(
		arena, struct routine, .guard = copy_instructions(arena, routine->guard),
		.leaves_r1 = routine->leaves_r1, .body = copy_instructions(arena, routine->body));

	vector_for_each(part, &routine->parts)
		vector_push(arena, &kept->parts, copy_instructions(arena, *part));
	return kept;
}

static struct error *add_routine(struct code *code, struct steps *steps,
				 const struct routine_options *options, struct site_code added)
{
	struct routine routine;

	TRY(routine_write(&steps->lowering.graph.arena, steps, options, &routine));
	added.routine = share(code, &routine);
	code->reached = LARGER(code->reached, routine.reached);
	vector_push(&code->arena, &code->sites, added);
	return NULL;
}

/* A guard runs for tasks outside the scope too, whose pages it must not bring in. */
static struct routine_options writing_for(const struct plan_site *site,
					  const struct code_options *options)
{
	return (struct routine_options){
		.form = options->form,
		.argument_words = site->argument_words,
		.is_alone = options->is_alone,
		/* Most hits of a callee are outside the root, which is the quicker test. */
		.has_no_guard = site->role != ROLE_INNER,
		.guard_may_read = !options->form.is_sleepable && !options->watches_over_reads,
	};
}

static bool is_same_place(const struct plan_place *a, const struct plan_place *b)
{
	return same_text(a->anchor, b->anchor) && a->anchor_offset == b->anchor_offset;
}

/* The root's sites are the first of a plan, and of each build of a program that it gains. */
static uint64_t role_in_cookie(const struct plan *plan, const struct plan_site *site)
{
	if (site->role != ROLE_INNER || !plan->view || site->kind == SITE_RETURN ||
	    !site_is_in_code(site))
		return site->role;
	vector_for_each(root, &plan->sites) {
		if (root->role == ROLE_ROOT && root->image == site->image &&
		    is_same_place(&root->place, &site->place))
			return COOKIE_INNER_AT_ROOT;
		if (root->role != ROLE_ROOT && !site_is_user(plan, site))
			break;
	}
	return COOKIE_INNER;
}

static uint64_t site_cookie(const struct plan *plan, uint32_t site, bool saves_entry)
{
	const struct plan_site *planned = &plan->sites.items[site];

	return role_in_cookie(plan, planned) << COOKIE_ROLE_SHIFT | site |
	       (uint64_t)planned->event << COOKIE_EVENT_SHIFT |
	       (site_starts_function(planned) || planned->is_frameless ? COOKIE_STARTS_FUNCTION
								       : 0) |
	       (saves_entry ? COOKIE_SAVES_ENTRY : 0) |
	       (site_is_start(planned) ? COOKIE_STARTS_PAIR : 0) |
	       (site_is_end(planned) ? COOKIE_ENDS_PAIR : 0);
}

static struct error *write_site(const struct code_source *source, uint32_t site,
				const struct code_options *options, bool of_entry_probe,
				struct code *code)
{
	const struct plan_site *planned = &source->plan->sites.items[site];
	CLEANUP_STEPS struct steps steps = {0}, entry_steps = {0};
	const struct routine_options writing = writing_for(planned, options);

	TRY(steps_of_site(source, planned, NULL, options->form.is_trampoline, &code->patterns,
			  &steps));

	bool saves_entry =
		(steps.lowering.recall || options->saves_caller) && !options->only_counts;
	const struct site_code added = {.site = site,
					.cookie = site_cookie(source->plan, site, saves_entry)};

	if (!of_entry_probe)
		return add_routine(code, &steps, &writing, added);
	if (!saves_entry && !options->counts_calls)
		return NULL;
	TRY(steps_of_entry_probe(&steps, planned, NULL, &code->patterns, &entry_steps));
	return add_routine(code, &entry_steps, &writing, added);
}

struct error *code_add_site(const struct code_source *source, uint32_t site,
			    const struct code_options *options, bool of_entry_probe,
			    struct code *code)
{
	const struct plan_site *planned = &source->plan->sites.items[site];
	const void *const key[] = {planned->captures.items, planned->filter};

	if (planned->role != ROLE_CALLEE)
		return write_site(source, site, options, of_entry_probe, code);

	/* A callee always has an entry probe, and those with the same captures have the same code.
	 */
	const struct routine *routine = table_get(&code->callee_routines, key, sizeof(key));

	if (routine) {
		vector_push(&code->arena, &code->sites,
			    (struct site_code){.site = site,
					       .cookie = site_cookie(source->plan, site, true),
					       .routine = routine});
		return NULL;
	}
	TRY(write_site(source, site, options, of_entry_probe, code));
	*table_slot(&code->arena, &code->callee_routines, key, sizeof(key)) =
		(void *)code->sites.items[code->sites.count - 1].routine;
	return NULL;
}

bool role_gives_events(enum breakpoint_role role)
{
	return role != BREAK_MARK && role != BREAK_ENTRY && role != BREAK_ARRIVAL;
}

static uint64_t breakpoint_cookie(const struct plan_site *site, const struct plan_breakpoint *at)
{
	return (role_gives_events(at->role) && breakpoint_is_unsure(at) ? COOKIE_IS_UNSURE : 0) |
	       (at->is_shared ? COOKIE_IS_SHARED : 0) |
	       (at->role == BREAK_TAIL_CALL ? COOKIE_AT_JUMP : 0) |
	       (site_leaves_copy(site) ? COOKIE_IN_CALLER : 0) | (site->is_go ? COOKIE_IN_GO : 0) |
	       (at->role == BREAK_MARK ? COOKIE_SETS_MARK : 0) |
	       (at->role == BREAK_ARRIVAL ? COOKIE_IS_ARRIVAL : 0) |
	       (uint64_t)at->mark << COOKIE_MARK_SHIFT |
	       (uint64_t)at->import << COOKIE_IMPORT_SHIFT;
}

/* `own` are the steps at the site's own place, which tell what it needs from its entry. */
static struct error *add_breakpoint(const struct code_source *source, const struct steps *own,
				    const struct routine_options *writing, struct site_code added,
				    struct code *code)
{
	const struct plan_site *site = &source->plan->sites.items[added.site];
	CLEANUP_STEPS struct steps steps = {0};

	if (role_gives_events(added.at->role))
		TRY(steps_of_site(source, site, added.at, false, &code->patterns, &steps));
	else
		TRY(steps_of_entry_probe(own, site, added.at, &code->patterns, &steps));
	return add_routine(code, &steps, writing, added);
}

struct error *code_add_breakpoints(const struct code_source *source, uint32_t site,
				   const struct code_options *options, enum breakpoint_role role,
				   struct code *code)
{
	const struct plan_site *planned = &source->plan->sites.items[site];
	struct routine_options writing = writing_for(planned, options);
	CLEANUP_STEPS struct steps own = {0};

	if (!site_breaks_for(planned, role))
		return NULL;
	TRY(steps_of_site(source, planned, NULL, false, &code->patterns, &own));
	writing.is_alone = false;

	bool uses_entry = own.lowering.recall || planned->needs_entry || site_leaves_copy(planned);
	bool saves_entry = uses_entry || site_breaks_for(planned, BREAK_ARRIVAL);

	vector_for_each(at, &planned->breakpoints) {
		if (at->role != role ||
		    (!uses_entry && (role == BREAK_ENTRY || at->mark == MARK_TO_ENTRY)))
			continue;

		uint64_t cookie =
			site_cookie(source->plan, site, saves_entry || at->mark != MARK_NONE);

		TRY(add_breakpoint(
			source, &own, &writing,
			(struct site_code){.site = site,
					   .at = at,
					   .cookie = cookie | breakpoint_cookie(planned, at)},
			code));
	}
	return NULL;
}
