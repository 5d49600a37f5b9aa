#include "calls/search.h"

#include <errno.h>

#include "calls/pointer_targets.h"
#include "elf/demangle.h"
#include "kernel/refusal.h"
#include "plan/pattern.h"

enum {
	COSTS = 128 /* a call costs 1, and one through a pointer its doubt besides */
};

struct candidate {
	const struct symbol *symbol;
	uint32_t depth;
};

struct frontier {
	struct callee_search *search;
	struct pointer_guesser guesser;
	VECTOR(struct candidate) by_cost[COSTS];
	struct table least_depths; /* at which each function has been looked into */
	bool has_guessed;
};

static void offer(struct frontier *frontier, const struct symbol *symbol, size_t cost,
		  uint32_t depth)
{
	if (symbol->kind == SYMBOL_CODE && !name_is_cold(symbol->name))
		vector_push(&frontier->search->code->arena,
			    &frontier->by_cost[SMALLER(cost, COSTS - 1)],
			    (struct candidate){symbol, depth});
}

static bool can_fail(struct call_code *code, const struct symbol *symbol)
{
	struct signature signature;

	return !call_code_signature(code, symbol, &signature) || signature.can_fail;
}

static void offer_callees(struct frontier *frontier, struct candidate caller, size_t cost)
{
	struct callee_search *search = frontier->search;
	const struct function_code *function = call_code_function(search->code, caller.symbol);

	vector_for_each(call, &function->calls) {
		pointer_target_vector targets = {0};

		if ((call->name && !call->target) ||
		    (search->wants_errors &&
		     !call_may_pass_error(search->code, function, call, -EINVAL, true)))
			continue;
		if (call->target) {
			offer(frontier, call->target, cost + 1, caller.depth + 1);
			continue;
		}
		search->has_pointers = true;
		/* In a program every pointer has the same guesses. */
		if (search->may_take_all ||
		    (search->code->program && frontier->has_guessed && !search->depth))
			continue;
		frontier->has_guessed = true;
		guess_pointer_targets(&frontier->guesser, function, call, &targets);
		vector_for_each(target, &targets) {
			if (!search->wants_errors || can_fail(search->code, target->symbol))
				offer(frontier, target->symbol, cost + 1 + target->doubt,
				      caller.depth + 1);
		}
	}
}

static bool is_left_out(struct callee_search *search, const struct symbol *symbol)
{
	struct call_code *code = search->code;
	const char *readable = search->excluded->count
				       ? demangle(&code->arena, symbol->name, DEMANGLE_SHORT)
				       : NULL;

	return name_is_excluded(search->excluded, readable ?: symbol->name) ||
	       (!code->program && refusal_is_unsafe_in_glob(symbol->name));
}

/* A function that takes no probe may still call some that do. */
static void visit(struct frontier *frontier, struct candidate candidate, size_t cost)
{
	struct callee_search *search = frontier->search;
	struct call_code *code = search->code;
	void **slot = table_slot(&code->arena, &frontier->least_depths, &candidate.symbol->address,
				 sizeof(uint64_t));
	const uint32_t *least = *slot;

	if (least && (!search->depth || *least <= candidate.depth))
		return;
	*slot = arena_new(&code->arena, uint32_t, candidate.depth);
	if (candidate.depth && is_left_out(search, candidate.symbol))
		return;
	if (!least && candidate.depth && call_code_can_probe(code, candidate.symbol)) {
		search->is_cut = search->found.count == search->budget;
		if (search->is_cut)
			return;
		vector_push(&code->arena, &search->found, candidate.symbol);
	}
	if (!search->depth || candidate.depth < search->depth)
		offer_callees(frontier, candidate, cost);
}

void search_callees(struct callee_search *search)
{
	struct frontier frontier = {.search = search, .guesser.code = search->code};

	vector_for_each(address, &search->roots) {
		const struct symbol *symbol = call_code_symbol(search->code, *address);

		if (symbol)
			offer(&frontier, symbol, 0, 0);
	}
	for (size_t cost = 0; cost < COSTS; cost++) {
		for (size_t i = 0; i < frontier.by_cost[cost].count; i++) {
			visit(&frontier, frontier.by_cost[cost].items[i], cost);
			if (search->is_cut || (search->may_take_all && search->has_pointers))
				return;
		}
	}
}
