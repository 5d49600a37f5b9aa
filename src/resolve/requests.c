/*
 * perf probe joins its bare words into one spec, where each of ours is a spec of its own; and
 * perf-tools puts the function where an event line has the event's name. Such a reading is tried
 * only when ours names nothing, and is taken only if it resolves or ours is hopeless.
 */
#include "resolve/requests.h"

#include "base/log.h"
#include "resolve/draft.h"
#include "resolve/find_sites.h"
#include "resolve/finder.h"
#include "resolve/image.h"
#include "resolve/symbol_names.h"
#include "resolve/unknown_module.h"
#include "resolve/values.h"
#include "spec/dialect.h"
#include "spec/spec.h"

enum request_reach {
	REACH_BAD_SYNTAX,
	REACH_NOTHING,
	REACH_POINT, /* the point names something */
	REACH_PLAN,
};

struct error *request_blame(const struct request *request, struct error *error)
{
	return request->origin ? error_prefix(error, "%s", request->origin) : error;
}

/* Whether the point is a function's symbol, which spares the usual spec a search in DWARF. */
static bool has_symbol(struct finder *finder)
{
	const struct point *point = &finder->spec->point;
	struct image *image;

	if (point->kind != POINT_FUNCTION || point->module)
		return false;
	CLEANUP_ERROR struct error *error =
		image_of_target(finder->resolver, finder->target, &image);
	const struct symbol *symbol = error ? NULL : symbol_table_find(image->symbols, point->name);

	return symbol && symbol_is_function(symbol) && image_owns(image, symbol);
}

static enum request_reach search(struct finder *finder, enum request_reach goal)
{
	CLEANUP_ERROR struct error *error = finder_run(finder);
	draft_vector drafts = {0};

	if (error || goal == REACH_POINT)
		return !error || finder->names_something ? REACH_POINT : REACH_NOTHING;
	error = draft_sites(finder, &drafts);
	return error ? REACH_POINT : REACH_PLAN;
}

/* How far a request gets, up to `goal`. The user is told nothing. */
static enum request_reach try_request(struct resolver *resolver, const struct request *request,
				      enum request_reach goal)
{
	struct finder finder = {.resolver = resolver, .target = request->target};
	CLEANUP_ERROR struct error *error =
		spec_parse(&resolver->arena, request->text, &finder.spec);

	if (error || goal == REACH_NOTHING)
		return error ? REACH_BAD_SYNTAX : REACH_NOTHING;
	if (goal == REACH_POINT && has_symbol(&finder))
		return REACH_POINT;
	look_past_builtin_module(&finder);
	resolver->options.wants_no_advice = true;
	enum request_reach reach = search(&finder, goal);

	resolver->options.wants_no_advice = false;
	return reach;
}

bool request_names_something(struct resolver *resolver, const struct request *request)
{
	return try_request(resolver, request, REACH_POINT) == REACH_POINT;
}

static struct request spell_out(struct resolver *resolver, struct request request,
				const struct short_line *line)
{
	struct arena *arena = &resolver->arena;
	const char *place = line->place;

	if (line->image && (starts_with(place, "0x") || module_exists(resolver, line->image)))
		place = arena_printf(arena, "%s:%s", line->image, place);
	else if (line->image)
		request.target = (struct target){TARGET_USER, line->image};
	request.text = arena_printf(arena, "%c %s%s", line->kind, place, line->values);
	return request;
}

static struct error *settle_dialect(struct resolver *resolver, struct request *request)
{
	struct short_line line;

	if (dialect_read_short_line(&resolver->arena, request->text, &line)) {
		const char *rest = line.values + strspn(line.values, " \t\r\n");
		bool is_hopeless = line.image || !*rest || dialect_starts_with_value(rest);

		if (request_names_something(resolver, request))
			return NULL;
		const struct request other = spell_out(resolver, *request, &line);

		if (!is_hopeless && try_request(resolver, &other, REACH_PLAN) != REACH_PLAN)
			return NULL;
		log_verbose("'%s' is read as '%s'", request->text, other.text);
		*request = other;
		return NULL;
	}
	const char *meant = dialect_translate(&resolver->arena, request->text);
	CLEANUP_ERROR struct error *refusal = dialect_refuse(request->text);

	/* A program may well have a function f, and "f x" is then wrong for another reason. */
	if ((!meant && !refusal) || request_names_something(resolver, request) ||
	    (request->target.kind == TARGET_USER && request->text[1] == ' '))
		return NULL;
	if (!meant)
		return request_blame(request, dialect_refuse(request->text));
	log_verbose("'%s' is read as '%s'", request->text, meant);
	request->text = meant;
	return NULL;
}

static struct request join(struct arena *arena, const struct request *words, size_t count)
{
	CLEANUP_TEXT struct text text = {0};
	struct request joined = words[0];

	for (size_t i = 0; i < count; i++)
		text_printf(&text, "%s%s", i ? " " : "", words[i].text);
	joined.text = arena_strdup(arena, text_string(&text));
	return joined;
}

/* Appends a run of bare words, as one spec if that is the only way to read them. */
static void settle_words(struct resolver *resolver, const struct request *words, size_t count,
			 request_vector *settled)
{
	struct arena *arena = &resolver->arena;
	const struct request joined = join(arena, words, count);
	bool may_join = count > 1 && try_request(resolver, &joined, REACH_NOTHING) == REACH_NOTHING;
	size_t stray = 1; /* the first word, after the first of all, that is no spec */

	while (stray < count && ((!may_join && !dialect_starts_with_value(words[stray].text)) ||
				 request_names_something(resolver, &words[stray])))
		stray++;
	if (stray < count && ((stray == 1 && dialect_starts_with_value(words[1].text)) ||
			      try_request(resolver, &joined, REACH_PLAN) == REACH_PLAN)) {
		log_verbose("the words are read as one spec, '%s'", joined.text);
		vector_push(arena, settled, joined);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		struct request *word = vector_push(arena, settled, words[i]);

		if (i == stray && !strchr(word->text, ' '))
			word->advice = arena_printf(
				arena,
				"each word is a spec; if this one is a value, put it in one pair "
				"of quotes with its function: '%s %s'",
				words[i - 1].text, word->text);
	}
}

struct error *requests_settle(struct resolver *resolver, const struct request *requests,
			      size_t count, request_vector *settled)
{
	for (size_t first = 0, end = 0; first < count; first = end) {
		end = first + 1;
		while (end < count && requests[first].is_bare && requests[end].is_bare &&
		       requests[end].target.name == requests[first].target.name)
			end++;
		settle_words(resolver, requests + first, end - first, settled);
	}
	vector_for_each(request, settled)
		TRY(request->role == ROLE_INNER && !view_follows_calls(resolver->options.view)
			    ? settle_dialect(resolver, request)
			    : NULL);
	return NULL;
}
