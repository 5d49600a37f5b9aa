/* A format takes only its own bits of a number, so whole registers serve every prototype. */
#include "plan/callees.h"

#include "base/table.h"

enum {
	CALLEE_WORDS = 6, /* which every architecture passes in registers */
	RESULT_CAPTURE = CALLEE_WORDS,
	LATENCY_CAPTURE,
	FIRST_TEXT,
	NO_CAPTURE = -1,
	MOST_TEXTS = 2,
};

/* The texts that a callee reads, in the order of its arguments. */
struct text_list {
	uint8_t count, arguments[MOST_TEXTS], spaces[MOST_TEXTS];
};

struct unifier {
	struct plan *plan;
	struct table lists; /* for each struct text_list, the first site that had it */
	expr_vector filters;
};

static const struct expr *whole_word(const struct expr *expr)
{
	while ((expr->kind == EXPR_BITS && !expr->number) || expr->kind == EXPR_AT_ENTRY)
		expr = expr->left;
	return expr;
}

/* Its index in the shared list, or NO_CAPTURE. */
static int place_capture(const struct capture *capture, struct text_list *texts)
{
	const struct expr *word = capture->source ? whole_word(capture->source) : NULL;
	const bool is_argument = word && word->kind == EXPR_ARGUMENT && word->number < CALLEE_WORDS;

	if (is_argument && capture->kind == CAPTURE_STRING && !capture->length && !capture->size &&
	    texts->count < MOST_TEXTS) {
		texts->arguments[texts->count] = (uint8_t)word->number;
		texts->spaces[texts->count] = (uint8_t)capture->space;
		return FIRST_TEXT + texts->count++;
	}
	if (!word || capture->kind != CAPTURE_NUMBER)
		return NO_CAPTURE;
	if (is_argument)
		return (int)word->number;
	return word->kind == EXPR_RETURN_VALUE ? RESULT_CAPTURE
	       : word->kind == EXPR_LATENCY    ? LATENCY_CAPTURE
					       : NO_CAPTURE;
}

static const struct expr *argument_at_entry(struct arena *arena, uint64_t number)
{
	return expr_at_entry(arena, expr_leaf(arena, EXPR_ARGUMENT, number));
}

static void make_captures(struct arena *arena, const struct text_list *texts,
			  struct plan_site *site)
{
	site->captures = (typeof(site->captures)){0};
	for (uint64_t i = 0; i < FIRST_TEXT; i++)
		vector_push(
			arena, &site->captures,
			(struct capture){.kind = CAPTURE_NUMBER,
					 .source = i < CALLEE_WORDS
							   ? argument_at_entry(arena, i)
							   : expr_leaf(arena,
								       i == RESULT_CAPTURE
									       ? EXPR_RETURN_VALUE
									       : EXPR_LATENCY,
								       0)});
	for (size_t i = 0; i < texts->count; i++)
		vector_push(
			arena, &site->captures,
			(struct capture){.kind = CAPTURE_STRING,
					 .space = texts->spaces[i],
					 .source = argument_at_entry(arena, texts->arguments[i])});
}

/* False if it reads a capture that has no place. */
static bool renumber(struct plan_format *format, const int *places)
{
	bool has_places = !format_reads_capture(format) || places[format->capture] != NO_CAPTURE;

	if (format_reads_capture(format))
		format->capture = (uint32_t)places[format->capture];
	vector_for_each(child, &format->children)
		has_places &= renumber(child, places);
	return has_places;
}

static const struct expr *shared_filter(struct unifier *unifier, const struct expr *filter)
{
	vector_for_each(known, &unifier->filters) {
		if (expr_equal(*known, filter))
			return *known;
	}
	return *vector_push(&unifier->plan->arena, &unifier->filters, filter);
}

static void unify(struct unifier *unifier, struct plan_site *site)
{
	struct arena *arena = &unifier->plan->arena;
	struct text_list texts = {0};
	int places[PLAN_MAX_CAPTURES];

	for (size_t i = 0; i < site->captures.count; i++)
		places[i] = place_capture(&site->captures.items[i], &texts);

	void **first = table_slot(arena, &unifier->lists, &texts, sizeof(texts));

	if (*first)
		site->captures = ((const struct plan_site *)*first)->captures;
	else
		make_captures(arena, &texts, *first = site);
	vector_for_each(value, &site->values) {
		if (!renumber(&value->format, places))
			value->format = (struct plan_format){.kind = FORMAT_UNAVAILABLE};
	}
	site->filter = shared_filter(unifier, site->filter);
	site->no_fentry = "it shares its code with other callees";
}

void plan_unify_callees(struct plan *plan)
{
	struct unifier unifier = {.plan = plan};

	vector_for_each(site, &plan->sites) {
		if (site->role == ROLE_CALLEE && !site_is_user(plan, site))
			unify(&unifier, site);
	}
}
