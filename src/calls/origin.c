/*
 * A failed callee is the cause only if its error explains its caller's result. Its return address
 * tells which call it was, and the caller's code from there on what becomes of that error: it may
 * be returned, turned into another, or dealt with.
 */
#include "calls/origin.h"

#include <inttypes.h>

#include "arch/result_flow.h"

/* How well a callee's failure explains its caller's. */
enum link {
	LINK_NONE,
	LINK_GUESSED,  /* the code does not tell */
	LINK_POSSIBLE, /* the caller may have dealt with it, and failed in the same way by itself */
	LINK_SURE,
};

/* The kernel's ENOPARAM. It only asks the caller to try the next parser. */
enum {
	NOT_MY_PARAMETER = 519
};

struct inquiry {
	struct coverage *coverage;
	struct arena *arena;
};

static enum link link_in_code(const struct code_place *caller, int64_t given, int64_t wanted)
{
	const bool is_same = (int32_t)given == (int32_t)wanted;

	if (!caller->function || !machine_step_at(&caller->function->steps, caller->address))
		return is_same ? LINK_GUESSED : LINK_NONE;

	const machine_code *steps = &caller->function->steps;
	const unsigned flow = result_flow(steps, caller->address, given, wanted);
	const bool may_be_own =
		(flow & RETURNS_SAME && flow & RETURNS_OTHER) ||
		(flow & RETURNS_UNRELATED && machine_has_number(steps, (int32_t)wanted));

	if (flow & RETURNS_IT)
		return may_be_own ? LINK_POSSIBLE : LINK_SURE;
	/* The failure leaves no way but to that error, where a success would have left others. */
	if (flow & RETURNS_SAME && !(flow & ~(RETURNS_SAME | RETURNS_OTHER_ERROR)) &&
	    flow != result_flow(steps, caller->address, 0, wanted))
		return LINK_SURE;
	return is_same && flow & (RETURNS_STORED | RETURNS_UNKNOWN) ? LINK_GUESSED : LINK_NONE;
}

static bool is_in_program(const struct inquiry *inquiry, const struct call_node *node)
{
	const struct plan *plan = inquiry->coverage->plan;

	return site_is_user(plan, &plan->sites.items[node->hit.site]);
}

/* For a callee of `between`, a function with no probe, which the parent may have called. */
static enum link link_through(const struct code_place *own, const struct code_place *between,
			      const struct call_node *child)
{
	const int64_t wanted = child->parent->result;
	const enum link inner = link_in_code(between, child->result, child->result);
	enum link outer = (int32_t)child->result == (int32_t)wanted ? LINK_GUESSED : LINK_NONE;

	for (size_t i = 0; own->function && between->function && i < own->function->calls.count;
	     i++) {
		const struct call_site *call = &own->function->calls.items[i];
		struct code_place at = *own;

		at.address = call->next;
		if (call->target && call->target->address == between->function->symbol->address)
			outer = LARGER(outer, call->next ? link_in_code(&at, child->result, wanted)
					      : outer    ? LINK_SURE
							 : LINK_NONE);
	}
	return SMALLER(inner, outer);
}

static enum link link_of(const struct inquiry *inquiry, const struct code_place *own,
			 struct call_node *child)
{
	const struct call_node *parent = child->parent;
	const struct code_place caller = coverage_caller(inquiry->coverage, inquiry->arena, child);
	const bool is_same = (int32_t)child->result == (int32_t)parent->result;

	if (!child->has_failed || (child->result == -NOT_MY_PARAMETER && !is_same))
		return LINK_NONE;
	/* A library hands a system call's error on in errno. */
	if (is_in_program(inquiry, parent) != is_in_program(inquiry, child))
		return is_same || parent->result == -1 ? LINK_GUESSED : LINK_NONE;
	if (is_same_function(&caller, own) &&
	    (!is_tail_call(child) || child->hit.frame != parent->hit.frame))
		return link_in_code(&caller, child->result, parent->result);
	if (is_tail_call(child) || !child->hit.caller)
		return !is_same ? LINK_NONE : child->hit.caller ? LINK_SURE : LINK_GUESSED;
	/* Its caller has a probe and no record, so it has succeeded. */
	if (coverage_has_function(inquiry->coverage, &caller))
		return LINK_NONE;
	child->via = caller.name;
	return link_through(own, &caller, child);
}

/* Whether a call that has no failed callee can have made its error, and not only handed it back. */
static bool can_begin_error(const struct inquiry *inquiry, const struct call_node *node)
{
	const struct code_place place = coverage_function(inquiry->coverage, node);

	return !place.function || !place.function->is_whole ||
	       machine_has_number(&place.function->steps, (int32_t)node->result);
}

/* What becomes of the error of `earlier` if `later` gives the same; 0 if the code does not tell. */
static unsigned flow_between(const struct inquiry *inquiry, const struct code_place *own,
			     const struct call_node *earlier, const struct call_node *later)
{
	const struct code_place first = coverage_caller(inquiry->coverage, inquiry->arena, earlier);
	const struct code_place second = coverage_caller(inquiry->coverage, inquiry->arena, later);

	if (!own->function || first.function != own->function || second.function != own->function ||
	    earlier->result != later->result)
		return 0;
	return result_flow_past(&own->function->steps, first.address, second.address, later->result,
				later->parent->result);
}

static struct call_node *find_cause(const struct inquiry *inquiry, const struct call_node *node)
{
	const struct code_place own = coverage_function(inquiry->coverage, node);
	struct call_node *cause = NULL;
	enum link best = LINK_NONE;
	bool has_rival = false;

	for (struct call_node *child = node->first_child; child; child = child->next) {
		const enum link link = link_of(inquiry, &own, child);
		const unsigned flow = cause && link ? flow_between(inquiry, &own, cause, child) : 0;
		const bool hands_back =
			cause && cause->result == child->result && !child->first_child &&
			(flow & HANDS_IT_TO_LATER || !can_begin_error(inquiry, child));

		if (hands_back) {
			best = best == LINK_GUESSED ? LARGER(best, link) : best;
		} else if (flow & RETURNS_IT) {
			/* The function keeps the first error while it goes on. */
			has_rival |= flow & RETURNS_LATER;
		} else if (link && (link >= best || link >= LINK_POSSIBLE)) {
			cause = child;
			best = link;
			has_rival = false;
		}
	}
	if (has_rival)
		cause->doubt = "a later call failed in the same way, and either error may be the "
			       "one returned";
	if (best == LINK_POSSIBLE)
		cause->doubt =
			"its caller can also deal with this error, and then fail with the same";
	if (best == LINK_GUESSED)
		cause->doubt = "it failed last, but the code does not show that its error is the "
			       "one returned";
	return cause;
}

static void find_source(const struct inquiry *inquiry, struct call_node *node)
{
	struct symbolizer *symbolizer = inquiry->coverage->symbolizer;
	const struct hit *hit = &node->hit;

	if (!hit->caller || (node->parent && is_tail_call(node)))
		return;

	const struct address_name *name =
		is_in_program(inquiry, node)
			? symbolizer_user(symbolizer, hit->pid, hit->time_ns, hit->caller,
					  ADDRESS_RETURN)
			: symbolizer_kernel(symbolizer, hit->caller, ADDRESS_RETURN);
	const struct source_frame *frame = name->frames.items;

	if (!name->frames.count || !frame->file)
		return;
	node->source = arena_printf(inquiry->arena, "%s:%" PRIu32, frame->file, frame->line);
	if (name->frames.count > 1 && frame->function)
		node->inlined_in = arena_strdup(inquiry->arena, frame->function);
}

/* Lists the calls without a probe whose error the function could have returned. */
static void find_suspects(const struct inquiry *inquiry, struct call_node *node)
{
	const struct code_place own = coverage_function(inquiry->coverage, node);

	node->has_untraced_pointer =
		own.function ? !own.function->is_whole
			     : own.code || !inquiry->coverage->plan->has_whole_kernel;
	for (size_t i = 0; own.function && i < own.function->calls.count; i++) {
		const struct call_site *call = &own.function->calls.items[i];

		if (coverage_has_call(inquiry->coverage, own.code, call) ||
		    !call_may_pass_error(own.code, own.function, call, node->result, false))
			continue;
		node->left_out_count += call->target && call_code_can_probe(own.code, call->target);
		if (call->name)
			vector_push(inquiry->arena, &node->untraced,
				    call_name(inquiry->arena, call));
		node->has_untraced_pointer |= !call->name;
	}
	string_vector_sort_unique(&node->untraced);
}

static const char *doubt_of_origin(const struct inquiry *inquiry, const struct call_node *root,
				   struct call_node *origin)
{
	if (root->hit.overflow)
		return "more calls failed inside than could be held; raise --buffer";
	if (root->hit.lacks_calls)
		return "the kernel missed some of the calls inside";
	if (root->hit.is_at_jump)
		return "it ended with a jump through a pointer, so its result is not known";
	if (!origin->has_failed)
		return NULL;
	find_suspects(inquiry, origin);
	if (origin->untraced.count || origin->has_untraced_pointer)
		return "it may have come from a call that is not traced";

	const struct code_place own = coverage_function(inquiry->coverage, origin);

	if (!own.function)
		return "its code cannot be read, so it may have come from a call that takes no "
		       "probe";
	if (!can_begin_error(inquiry, origin))
		return "its code has no such number, so it read or computed the error";
	return returns_fetched_number(&own.function->steps, own.address)
		       ? "it can also return a number that it negates, or that a callee stores for "
			 "it"
		       : NULL;
}

struct error_path find_error_path(struct coverage *coverage, struct arena *arena,
				  struct call_node *root)
{
	const struct inquiry inquiry = {coverage, arena};
	struct error_path path = {0};
	struct call_node *cause = root;
	struct call_node *origin;

	do {
		origin = cause;
		find_source(&inquiry, origin);
		vector_push(arena, &path.calls, origin);
		cause = origin->has_result ? find_cause(&inquiry, origin) : NULL;
	} while (cause);
	path.doubt = doubt_of_origin(&inquiry, root, origin);
	return path;
}
