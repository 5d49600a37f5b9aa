/*
 * A value or a filter that fails at every site is an error. One that fails only at some is
 * unavailable there, and the user is told.
 */
#include "resolve/values.h"

#include <inttypes.h>

#include "arch/architecture.h"
#include "plan/aggregation.h"
#include "resolve/call_values.h"
#include "resolve/compat_layout.h"
#include "resolve/explain.h"
#include "resolve/fetch.h"
#include "resolve/library_values.h"
#include "resolve/links.h"
#include "resolve/locations.h"
#include "resolve/pair_keys.h"
#include "resolve/show.h"
#include "resolve/store_order.h"
#include "resolve/syscall_arguments.h"
#include "resolve/variables.h"

/* How one value, or the filter, fared at the sites. */
struct outcome {
	size_t successes, failures;
	struct error *error; /* the first */
	struct scope *without_location;
	const struct fetch *missing;
	const struct site *first_failure;
};

/* The part of an expression that it is named after. */
static const struct fetch *named_part(const struct fetch *fetch)
{
	while (fetch->operand && fetch->kind != FETCH_MEMORY && fetch->kind != FETCH_ARROW &&
	       fetch->kind != FETCH_DOT && fetch->kind != FETCH_SIZEOF &&
	       fetch->kind <= FETCH_TYPED)
		fetch = fetch->operand;
	return fetch;
}

/* The name argN, which @SYMBOL has for its position, would read as $argN. */
static const char *label_of(struct arena *arena, const struct spec_value *value)
{
	const struct fetch *fetch = value->name || !value->fetch ? NULL : named_part(value->fetch);

	if (!fetch || fetch->kind != FETCH_SYMBOL)
		return NULL;
	return fetch->number
		       ? arena_printf(arena, "%s%+" PRId64, fetch->name, (int64_t)fetch->number)
		       : fetch->name;
}

static const char *natural_name(struct arena *arena, const struct fetch *fetch, size_t position)
{
	static const char *const words[] = {
		[FETCH_RETVAL] = "retval",   [FETCH_STACK_POINTER] = "stack", [FETCH_COMM] = "comm",
		[FETCH_CURRENT] = "current", [FETCH_LATENCY] = "latency",
	};

	fetch = named_part(fetch);
	if (fetch->kind == FETCH_VARIABLE || fetch->kind == FETCH_TASK ||
	    fetch->kind == FETCH_WRITTEN || fetch->kind == FETCH_START ||
	    fetch->kind == FETCH_ARROW || fetch->kind == FETCH_DOT)
		return fetch->name + strspn(fetch->name, ":");
	if (fetch->kind == FETCH_ARGUMENT || fetch->kind == FETCH_STACK_WORD)
		return arena_printf(arena, "%s%" PRIu64,
				    fetch->kind == FETCH_ARGUMENT ? "arg" : "stack", fetch->number);
	if (fetch->kind < ARRAY_SIZE(words) && words[fetch->kind])
		return words[fetch->kind];
	return arena_printf(arena, "arg%zu", position);
}

/* Takes `name`, or else NAME_2, NAME_3 and so on. */
static const char *claim_name(struct arena *arena, struct table *taken, const char *name)
{
	const char *candidate = name;
	void **first = table_slot_string(arena, taken, name);
	size_t *repeats = *first;

	if (!repeats) {
		*first = arena_alloc(arena, 1, sizeof(size_t));
		return name;
	}
	while (table_get_string(taken, candidate))
		candidate = arena_printf(arena, "%s_%zu", name, ++*repeats + 1);
	return claim_name(arena, taken, candidate);
}

void name_values(struct arena *arena, const struct spec *spec, string_vector *names)
{
	struct table taken = {0};

	names->count = names->capacity = spec->values.count;
	names->items = arena_alloc(arena, names->count, sizeof(*names->items));
	for (size_t i = 0; i < spec->values.count; i++)
		if (spec->values.items[i].name)
			names->items[i] = claim_name(arena, &taken, spec->values.items[i].name);
	for (size_t i = 0; i < spec->values.count; i++)
		if (!names->items[i] && spec->values.items[i].kind == VALUE_FETCH)
			names->items[i] =
				claim_name(arena, &taken,
					   natural_name(arena, spec->values.items[i].fetch, i + 1));
}

static void add_unavailable(struct draft *draft, const char *name)
{
	vector_push(draft->scope.arena, &draft->site.values,
		    (struct plan_value){.name = name, .format = {.kind = FORMAT_UNAVAILABLE}});
}

/* Whether the expression loads a 64-bit word from memory that may be the task's. */
static bool loads_wide_word(const struct expr *expr)
{
	const struct expr *operands[EXPR_OPERANDS];

	if (!expr)
		return false;
	if (expr->kind == EXPR_LOAD && expr->size == WORD_SIZE && expr->space != SPACE_KERNEL)
		return true;
	expr_operands(expr, operands);
	for (size_t i = 0; i < EXPR_OPERANDS; i++)
		if (loads_wide_word(operands[i]))
			return true;
	return false;
}

/* A raw fetch of a 32-bit program's memory is sure only of what has no 64-bit word in it. */
static void doubt_wide_words(struct scope *scope, const struct expr *expr)
{
	if (scope->reads_raw_caller_memory && expr && expr_within_limits(expr) &&
	    loads_wide_word(expr))
		scope_doubt_layout(scope);
}

static struct error *add_object(struct draft *draft, const struct spec_value *value,
				struct object object, const char *name)
{
	struct plan_value shown = {.name = name,
				   .label = draft->scope.key ? NULL
							     : label_of(draft->scope.arena, value)};
	size_t captures = draft->site.captures.count;
	struct error *error = show_value(&draft->scope, &draft->site, value, object, &shown);

	for (size_t i = captures; i < draft->site.captures.count; i++)
		doubt_wide_words(&draft->scope, draft->site.captures.items[i].source);
	shown.may_be_pointer = draft->scope.guesses_text;
	shown.doubt = scope_take_doubt(&draft->scope);
	if (error) {
		draft->site.captures.count = captures;
		return error;
	}
	vector_push(draft->scope.arena, &draft->site.values, shown);
	if (draft->scope.spec->starts.span.length && object.type &&
	    (value->show.kind == SHOW_DEFAULT || object_type_kind(&object) == TYPE_POINTER))
		*table_slot_string(draft->scope.arena, &draft->types, name) = (void *)object.type;
	return NULL;
}

static struct error *add_start_value(struct draft *draft, const char *kept, const char *name)
{
	struct plan_value shown;

	TRY(draft_show_start_value(draft, kept, &shown));
	shown.name = name;
	vector_push(draft->scope.arena, &draft->site.values, shown);
	if (start_value_type(draft->scope.after, kept))
		*table_slot_string(draft->scope.arena, &draft->types, name) =
			(void *)start_value_type(draft->scope.after, kept);
	return NULL;
}

static struct error *add_fetch(struct draft *draft, const struct spec_value *value,
			       const char *name)
{
	struct spec_value shown = *value;
	struct operand operand;

	if (value->fetch->kind == FETCH_START && value->show.kind == SHOW_DEFAULT)
		return scope_error_at(&draft->scope,
				      add_start_value(draft, value->fetch->name, name),
				      value->span);
	TRY(scope_value(&draft->scope, value, &operand));
	shown.show = operand.show;
	shown.is_user = operand.is_user;
	return add_object(draft, &shown, operand.object, name);
}

static struct error *add_sdt_arguments(struct draft *draft, struct table *taken)
{
	static const struct spec_value plain;
	struct scope *scope = &draft->scope;
	struct object object;

	for (size_t i = 1; i <= scope->site->sdt->arguments.count; i++) {
		const char *name =
			claim_name(scope->arena, taken, arena_printf(scope->arena, "arg%zu", i));
		CLEANUP_ERROR struct error *error = scope_argument(scope, i, &object);

		if (error) {
			resolver_warn(scope->resolver, "%s is unavailable: %s", name,
				      error->message);
			add_unavailable(draft, name);
		} else {
			TRY(add_object(draft, &plain, object, name));
		}
	}
	return NULL;
}

/* $params and $vars. A struct among them shows whole, as it would by name. */
static struct error *add_variables(struct draft *draft, const struct spec_value *value,
				   const string_vector *names)
{
	struct scope *scope = &draft->scope;
	const struct site *site = scope->site;
	struct table taken = {0};

	vector_for_each(name, names)
		if (*name)
			claim_name(scope->arena, &taken, *name);
	vector_for_each(earlier, &draft->site.values)
		if (!table_get_string(&taken, earlier->name))
			claim_name(scope->arena, &taken, earlier->name);
	if (site->sdt && value->kind == VALUE_PARAMS)
		return add_sdt_arguments(draft, &taken);
	TRY(scope_load_variables(scope));
	bool lacks_locals =
		value->kind == VALUE_VARS && !site->image->debug && !site->is_tracepoint;

	if (!scope_knows_parameters(scope) ||
	    (lacks_locals && !scope->resolver->options.no_dwarf &&
	     !site->image->search.may_download && search_can_download()))
		return scope_no_parameters(
			scope, error_new("the variables of %s are not known", site->function));
	if (lacks_locals)
		resolver_note(scope->resolver, "without DWARF, $vars is only the parameters");
	for (size_t i = 0; i < scope->variables.count; i++) {
		const struct named_object *variable = &scope->variables.items[i];

		/* Go's results with no name are listed among the parameters. */
		if (variable->name && starts_with(variable->name, "~r"))
			continue;
		if (variable->kind != VARIABLE_PARAMETER &&
		    (value->kind == VALUE_PARAMS || !variable->name ||
		     variable->kind != (site->is_return ? VARIABLE_RESULT : VARIABLE_LOCAL)))
			continue;
		const char *name =
			claim_name(scope->arena, &taken,
				   variable->name ?: arena_printf(scope->arena, "arg%zu", i + 1));

		scope->caller_memory = CALLER_MEMORY_NONE;
		const struct object taken_object = scope_take_variable(scope, variable);
		const struct object object = scope_referent(scope, &taken_object);

		scope_check_stores(scope, &object, name);

		CLEANUP_ERROR struct error *error = add_object(draft, value, object, name);

		if (error)
			add_unavailable(draft, name);
	}
	return NULL;
}

/* What an end, or a point that is made for tracing, shows if the spec names no value. */
static struct error *add_own_values(struct draft *draft)
{
	static const struct spec_value parameters = {.kind = VALUE_PARAMS};
	static const struct fetch result = {.kind = FETCH_RETVAL};
	static const struct fetch old = {.kind = FETCH_WRITTEN, .name = "old"};
	static const struct fetch new = {.kind = FETCH_WRITTEN, .name = "new"};
	static const struct fetch latency = {.kind = FETCH_LATENCY};
	struct scope *scope = &draft->scope;

	if (scope->after)
		return add_fetch(draft, &(struct spec_value){.fetch = &latency}, "latency");
	if (scope->site->is_watch) {
		TRY(add_fetch(draft, &(struct spec_value){.fetch = &old}, old.name));
		return add_fetch(draft, &(struct spec_value){.fetch = &new}, new.name);
	}
	if (scope->site->sdt)
		return add_sdt_arguments(draft, &(struct table){0});
	if (!scope->site->is_tracepoint && !scope->spec->point.is_syscall_event)
		return NULL;
	if (scope->site->is_return)
		return add_fetch(draft, &(struct spec_value){.fetch = &result}, "ret");
	TRY(scope_load_variables(scope));
	if (scope_knows_parameters(scope))
		return add_variables(draft, &parameters, &(string_vector){0});
	resolver_note(
		scope->resolver,
		"where the parameters are not known no values are shown, but $argN reads them");
	return NULL;
}

static void record(struct outcome *outcome, struct scope *scope, struct error *error)
{
	scope_take_doubt(scope);
	if (!error && !scope->missing) {
		outcome->successes++;
		return;
	}
	if (!outcome->failures++)
		outcome->first_failure = scope->site;
	if (!error && !outcome->missing) {
		outcome->without_location = scope;
		outcome->missing = scope->missing;
	}
	if (outcome->error)
		error_destroy(error);
	else
		outcome->error = error;
	scope->missing = NULL;
}

/* Gives the error if a value or filter failed at every site; else warns of those where it did. */
static struct error *conclude(struct finder *finder, struct outcome *outcome, struct span span,
			      const char *consequence)
{
	struct resolver *resolver = finder->resolver;

	if (!outcome->successes && !outcome->missing)
		return error_at(outcome->error, finder->spec->text, span);
	CLEANUP_ERROR struct error *error = outcome->error;

	if (!outcome->successes)
		return scope_no_location(outcome->without_location, outcome->missing);
	if (outcome->failures && consequence)
		resolver_warn(resolver, "'%.*s' %s at %zu of %zu sites, such as %s%s%s",
			      (int)span.length, finder->spec->text + span.start, consequence,
			      outcome->failures, outcome->failures + outcome->successes,
			      site_describe(&resolver->arena, outcome->first_failure),
			      error ? ": " : "", error ? error->message : "");
	return NULL;
}

static struct error *draft_value(struct finder *finder, draft_vector *drafts,
				 const string_vector *names, size_t index)
{
	const struct spec_value *value = &finder->spec->values.items[index];
	struct outcome outcome = {0};

	vector_for_each(draft, drafts) {
		struct error *error = value->kind == VALUE_FETCH
					      ? add_fetch(draft, value, names->items[index])
					      : add_variables(draft, value, names);

		if (error && value->kind == VALUE_FETCH)
			add_unavailable(draft, names->items[index]);
		record(&outcome, &draft->scope, error);
	}
	return conclude(finder, &outcome, value->span, "is unavailable");
}

static void remove_dropped(draft_vector *drafts)
{
	size_t kept = 0;

	vector_for_each(draft, drafts)
		if (!draft->is_dropped)
			drafts->items[kept++] = *draft;
	drafts->count = kept;
}

static struct error *draft_filter(struct finder *finder, draft_vector *drafts)
{
	bool is_glob = finder->spec->point.is_glob;
	struct outcome outcome = {0};

	vector_for_each(draft, drafts) {
		struct scope *scope = &draft->scope;
		struct error *error = scope_filter(scope, &draft->site.filter);

		if (error)
			draft->site.filter = expr_constant(scope->arena, 0);
		doubt_wide_words(scope, draft->site.filter);
		draft->site.filter_doubt = scope_take_doubt(scope);
		if (error || scope->missing)
			draft->site.filter_doubt =
				error ? "it cannot be evaluated here"
				      : "it names a value that has no location here";
		draft->is_dropped = is_glob && error;
		if (draft->is_dropped) {
			finder_mark_unseen(finder, scope->site->function,
					   "the filter cannot apply at some of its sites");
			finder_skip(finder, "the filter cannot apply",
				    site_describe(scope->arena, scope->site));
		} else if (is_glob && scope->missing) {
			resolver_warn(finder->resolver,
				      "where the filter names a value that has no "
				      "location, that comparison is false");
		}
		record(&outcome, scope, error);
	}
	TRY(conclude(finder, &outcome, finder->spec->filter->span,
		     is_glob ? NULL : "cannot be evaluated, and rejects events,"));
	remove_dropped(drafts);
	return NULL;
}

static struct error *draft_pairing(struct finder *finder, draft_vector *drafts, bool is_end)
{
	const struct spec_key *key = is_end ? &finder->spec->ends : &finder->spec->starts;
	struct arena *arena = &finder->resolver->arena;

	for (size_t i = 0; key->span.length && i < LARGER(key->parts.count, 1); i++) {
		struct outcome outcome = {0};

		vector_for_each(draft, drafts) {
			struct key_part part = {0};
			const struct expr *word =
				key->parts.count ? NULL : thread_key_part(arena, &part);
			struct error *error =
				word ? NULL
				     : scope_key_part(&draft->scope, key->parts.items[i], &part,
						      &word);

			if (!error && is_end &&
			    (expr_contains(word, EXPR_KEPT) ||
			     expr_contains(word, EXPR_SINCE_START)))
				error = error_new(
					"the key that finds a start cannot come from that start");
			draft->site.filter_doubt =
				scope_take_doubt(&draft->scope) ?: draft->site.filter_doubt;
			vector_push(arena, is_end ? &draft->end_key : &draft->start_key,
				    error ? (struct key_part){0} : part);
			vector_push(arena, is_end ? &draft->site.ends.key : &draft->site.starts.key,
				    error ? expr_unavailable() : word);
			record(&outcome, &draft->scope, error);
		}
		TRY(conclude(finder, &outcome, key->span, "cannot be read"));
	}
	return NULL;
}

/* An end is totalled by its start's task, and by the values that only its start has. */
static void add_keys_of_start(struct draft *draft, bool only_of_task)
{
	static const char *const task_words[] = {"tid", "ppid", "uid", "gid", "cgroup"};
	const struct scope *scope = &draft->scope;

	vector_for_each(key, &scope->resolver->options.keys) {
		const char *name = key_name(*key);
		bool is_wanted = !only_of_task;

		for (size_t i = 0; i < ARRAY_SIZE(task_words); i++)
			is_wanted |= equals(name, task_words[i]);
		if (is_wanted && scope->after && !site_value(&draft->site, name) &&
		    (only_of_task || pair_has_value(scope->after, name)))
			error_destroy(add_start_value(draft, name, name));
	}
}

/* A site at which a key means nothing counts its hits as unavailable. */
static void add_key(struct draft *draft, struct implied_key *key)
{
	struct scope *scope = &draft->scope;

	if (site_value(&draft->site, key->name))
		return;
	scope->key = key->text;

	struct error *error = add_fetch(draft, &key->value, key->name);

	key->is_found |= !error;
	key->error = error_first(key->error, error);
	scope_take_doubt(scope);
	scope->missing = NULL;
	scope->key = NULL;
}

static struct error *finish_expr(struct draft *draft, const struct expr **expr)
{
	if (!*expr)
		return NULL;
	if (expr_within_limits(*expr))
		*expr = scope_finish(&draft->scope, *expr);
	if (!expr_within_limits(*expr))
		return error_hint(error_new("a value or filter may have at most %d steps, %d deep",
					    EXPR_MAX_NODES, EXPR_MAX_DEPTH),
				  "split it up");
	if (expr_contains(*expr, EXPR_AT_ENTRY) && !site_is_entry(draft->scope.site)) {
		draft->site.frame = draft->scope.frame;
		draft->site.entry = draft->scope.entry;
	}
	return NULL;
}

static void doubt_inlined_result(struct draft *draft)
{
	const struct site *site = draft->scope.site;

	if (!draft->site.filter || site_knows_result(site, true) ||
	    !expr_within_limits(draft->site.filter) ||
	    !expr_contains(draft->site.filter, EXPR_RETURN_VALUE))
		return;
	draft->site.filter_doubt = "the result of this inlined copy is not known";
	resolver_warn(
		draft->scope.resolver,
		"where %s is inlined its result is not known, so a comparison with $retval is "
		"false there",
		draft->scope.spec->point.is_glob ? "a function" : site->function);
}

static bool has_live_link(const struct site *site)
{
	struct binary *binary = site->image->binary;
	const uint64_t address = site->symbol->address + site->offset;
	const struct section *section = binary ? binary_section_at(binary, address) : NULL;
	size_t size = 0;
	const uint8_t *code = section ? binary_bytes_at(binary, section->address, &size) : NULL;

	return code && arch->code->link_state(code, size, address - section->address) == LINK_LIVE;
}

/*
 * A walk by frame pointers would miss the caller there. Go's entries are all such places. Where
 * there is a link register, the kernel's own stack is walked that way too.
 */
static struct error *note_frameless(struct draft *draft)
{
	const struct site *site = draft->scope.site;
	const struct expr *frame;
	uint64_t entry;

	if (site->is_return || site->is_tracepoint || site->is_watch || site_is_entry(site))
		return NULL;
	if (site->image->kind != IMAGE_USER)
		draft->site.is_frameless = arch->code->link_state && has_live_link(site);
	if (site->image->kind != IMAGE_USER || !site->point.instance)
		return NULL;
	TRY(debug_info_frame(site->image->debug, site->point.address, &entry, &frame));
	draft->site.is_frameless = frame && frame->kind == EXPR_REGISTER &&
				   frame->number == arch->registers->stack_pointer;
	return NULL;
}

static struct error *finish(struct draft *draft)
{
	struct plan_site *site = &draft->site;
	struct arena *arena = draft->scope.arena;
	const struct expr *selection = scope_syscall_selection(&draft->scope);

	if (selection)
		site->filter = site->filter ? expr_select(arena, selection, site->filter,
							  expr_constant(arena, 0))
					    : selection;
	if (site->values.count > PLAN_MAX_VALUES || site->captures.count > PLAN_MAX_CAPTURES)
		return error_hint(
			error_new("a probe may have at most %d values, with %d strings and "
				  "numbers among them",
				  PLAN_MAX_VALUES, PLAN_MAX_CAPTURES),
			"spread them over several specs");
	doubt_inlined_result(draft);
	TRY(note_frameless(draft));
	TRY(finish_expr(draft, &site->filter));
	vector_for_each(word, &site->starts.key)
		TRY(finish_expr(draft, word));
	vector_for_each(word, &site->ends.key)
		TRY(finish_expr(draft, word));
	vector_for_each(capture, &site->captures) {
		TRY(finish_expr(draft, &capture->source));
		TRY(finish_expr(draft, &capture->length));
	}
	return draft->scope.resolver->options.only_defines ? NULL : draft_allow_links(draft);
}

/* A call shows the parameters that are known, and that is all that there is to say of it. */
static struct error *add_values_of_call(struct finder *finder, struct draft *draft)
{
	static const struct spec_value parameters = {.kind = VALUE_PARAMS};
	struct scope *scope = &draft->scope;
	const size_t notices = finder->resolver->notices.count;

	if (finder_is_step(finder))
		return draft_add_step_values(draft);
	TRY(scope_load_variables(scope));
	if (view_has_callees(finder->resolver->options.view) && !scope->spec->values.count &&
	    scope_knows_parameters(scope))
		TRY(add_variables(draft, &parameters, &(string_vector){0}));
	finder->resolver->notices.count = notices;
	return draft_add_call_values(draft, finder_role(finder));
}

static struct error *add_implied_values(struct finder *finder, struct draft *draft)
{
	if (finder_role(finder) != ROLE_INNER || finder_is_step(finder))
		return add_values_of_call(finder, draft);
	if (!finder->spec->values.count)
		TRY(add_own_values(draft));
	add_keys_of_start(draft, true);
	vector_for_each(key, &finder->resolver->keys)
		add_key(draft, key);
	add_keys_of_start(draft, false);
	return NULL;
}

struct error *draft_sites(struct finder *finder, draft_vector *drafts)
{
	struct arena *arena = &finder->resolver->arena;
	const struct spec *spec = finder->spec;
	const bool is_chained = spec->after && spec->starts.span.length;
	struct doubt_statistics statistics = {0};
	string_vector names = {0};

	name_values(arena, spec, &names);
	vector_reserve(arena, drafts, finder->sites.count);
	vector_for_each(site, &finder->sites)
		vector_push(arena, drafts,
			    (struct draft){.scope = {.resolver = finder->resolver,
						     .arena = arena,
						     .spec = spec,
						     .site = site,
						     .after = finder->after,
						     .value_names = arena_copy(arena, &names,
									       sizeof(names))}});
	/* A spec may start the pair that it ends, and its filter then reads the values that it
	 * keeps. */
	if (spec->filter && !is_chained)
		TRY(draft_filter(finder, drafts));
	for (size_t i = 0; i < spec->values.count; i++)
		TRY(draft_value(finder, drafts, &names, i));
	if (spec->filter && is_chained)
		TRY(draft_filter(finder, drafts));
	TRY(draft_pairing(finder, drafts, false));
	TRY(draft_pairing(finder, drafts, true));
	vector_for_each(draft, drafts) {
		TRY(add_implied_values(finder, draft));
		if (draft->is_dropped)
			continue;
		TRY(error_at(finish(draft), spec->text, spec->point.span));
		draft->site.doubt = draft->scope.site->doubt;
		draft->site.unseen = finder_unseen(finder, draft->scope.site);
		doubt_statistics_add(&statistics, &draft->scope.doubts);
	}
	remove_dropped(drafts);
	if (!drafts->count && finder_role(finder) == ROLE_ROOT)
		return error_new("none of '%s' can return an error number", spec->text);
	doubt_statistics_report(&statistics, finder->resolver);
	return NULL;
}
