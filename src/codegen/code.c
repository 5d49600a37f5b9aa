#include "codegen/code.h"

_Static_assert(PLAN_MAX_SITES <= 1 << 16, "a cookie has 16 bits for the site and for the event");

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

struct error *code_add_site(const struct code_source *source, uint32_t site,
			    const struct code_options *options, bool of_entry_probe,
			    struct code *code)
{
	const struct plan_site *planned = &source->plan->sites.items[site];
	CLEANUP_STEPS struct steps steps = {0}, entry_steps = {0};
	/* A guard runs for tasks outside the scope too, whose pages it must not bring in. */
	const struct routine_options writing = {
		.form = options->form,
		.argument_words = planned->argument_words,
		.is_alone = options->is_alone,
		.guard_may_read = !options->form.is_sleepable && !options->times_every_hit,
	};

	TRY(steps_of_site(source, planned, options->form.is_trampoline, &code->patterns, &steps));

	bool pairs = steps.lowering.recall != NULL;
	const struct site_code added = {
		.site = site,
		.cookie = site | (uint64_t)planned->event << COOKIE_EVENT_SHIFT |
			  (site_starts_function(planned) ? COOKIE_STARTS_FUNCTION : 0) |
			  (pairs ? COOKIE_PAIRS : 0),
	};

	if (!of_entry_probe)
		return add_routine(code, &steps, &writing, added);
	if (!pairs && !options->counts_calls)
		return NULL;
	TRY(steps_of_entry_probe(&steps, planned, &code->patterns, &entry_steps));
	return add_routine(code, &entry_steps, &writing, added);
}
