#include "plan/aggregation.h"

#include "base/suggest.h"

enum {
	MAX_NAMES_SHOWN = 20
};

static const char *const built_in_names[] = {
	[KEY_COMM] = "$comm", [KEY_PID] = "$pid",     [KEY_CALLER] = "$caller",
	[KEY_SITE] = "$site", [KEY_STACK] = "$stack", [KEY_USER_STACK] = "$user_stack",
};

static bool plan_has_value(const struct plan *plan, const char *name)
{
	vector_for_each(site, &plan->sites)
		if (site_value(site, name))
			return true;
	return false;
}

static bool plan_has_kernel_site(const struct plan *plan)
{
	vector_for_each(site, &plan->sites)
		if (!site_is_user(plan, site))
			return true;
	return false;
}

const char *key_name(const char *name)
{
	return name + (name[0] == '$');
}

static struct error *unknown_name(const struct plan *plan, const char *option, const char *name,
				  bool takes_built_ins)
{
	CLEANUP_ARENA struct arena arena = {0};
	string_vector names = {0};
	struct error *error = error_usage("%s: no probe has a value named '%s'", option, name);

	vector_for_each(site, &plan->sites)
		vector_for_each(value, &site->values)
			vector_push(&arena, &names, value->name);
	string_vector_sort_unique(&names);
	const char *values = string_vector_join(&arena, &names, " ", MAX_NAMES_SHOWN);

	for (size_t kind = 0; takes_built_ins && kind < ARRAY_SIZE(built_in_names); kind++)
		if (built_in_names[kind])
			vector_push(&arena, &names, key_name(built_in_names[kind]));
	const char *meant = suggest_among(key_name(name), &names);

	if (meant)
		error_hint(error, "did you mean '%s'?", meant);
	else
		error_hint(error,
			   "name a value of the spec or, without --plan, give an expression: %s "
			   "'count / 4096'",
			   option);
	if (*values)
		error_hint(error, "values here: %s", values);
	if (takes_built_ins)
		error_hint(error, "built in: comm pid caller site stack user_stack tid ppid uid "
				  "gid cpu cgroup");
	return error;
}

static void add_key(struct arena *arena, struct plan_aggregation *aggregation,
		    struct aggregation_key key)
{
	vector_for_each(known, &aggregation->keys)
		if (known->kind == key.kind &&
		    (key.kind != KEY_VALUE || equals(known->name, key.name)))
			return;
	vector_push(arena, &aggregation->keys, key);
}

static void add_built_in(struct arena *arena, const struct plan *plan,
			 struct plan_aggregation *aggregation, enum key_kind kind)
{
	const char *name = key_name(built_in_names[kind]);

	if (kind == KEY_STACK && !plan_has_kernel_site(plan))
		kind = KEY_USER_STACK;
	add_key(arena, aggregation, (struct aggregation_key){kind, name});
}

static struct error *look_up_key(struct arena *arena, const struct plan *plan, const char *name,
				 struct plan_aggregation *aggregation)
{
	const char *word = key_name(name);
	bool is_value = plan_has_value(plan, word);

	for (size_t kind = 0; kind < ARRAY_SIZE(built_in_names); kind++) {
		if (built_in_names[kind] &&
		    equals(is_value ? name : word, built_in_names[kind] + !is_value)) {
			add_built_in(arena, plan, aggregation, (enum key_kind)kind);
			return NULL;
		}
	}
	if (!is_value)
		return unknown_name(plan, "--count-by", name, true);
	add_key(arena, aggregation, (struct aggregation_key){KEY_VALUE, word});
	return NULL;
}

static struct error *add_measure(struct plan *plan, enum measure_kind kind, const char *name,
				 struct plan_aggregation *aggregation)
{
	static const char *const options[] = {[MEASURE_SUM] = "--sum",
					      [MEASURE_STATS] = "--stats",
					      [MEASURE_HISTOGRAM] = "--hist"};

	if (!plan_has_value(plan, key_name(name)))
		return unknown_name(plan, options[kind], name, false);
	name = key_name(name);
	vector_for_each(site, &plan->sites) {
		const struct plan_value *value = site_value(site, name);

		if (value && value->format.kind != FORMAT_UNAVAILABLE &&
		    !format_is_integer(&value->format))
			return error_hint(error_usage("%s: '%s' of %s is not an integer",
						      options[kind], name,
						      plan->events.items[site->event].name),
					  "to count each of its values, use --count-by %s", name);
	}
	vector_for_each(known, &aggregation->measures) {
		if (known->kind == kind && equals(known->name, name))
			return NULL;
	}
	if (aggregation->measures.count == PLAN_MAX_MEASURES)
		return error_usage(
			"--sum, --stats and --hist name more than the limit of %d values",
			PLAN_MAX_MEASURES);
	vector_push(&plan->arena, &aggregation->measures, (struct plan_measure){kind, name});
	return NULL;
}

static void keep_captures(const struct plan_format *format, bool *is_kept)
{
	if (format_reads_capture(format))
		is_kept[format->capture] = true;
	vector_for_each(child, &format->children)
		keep_captures(child, is_kept);
}

/* The word that holds a field of captured bytes; `first_bit` becomes the field's place in it. */
static const struct expr *load_field(struct arena *arena, const struct capture *capture,
				     uint32_t *first_bit, uint32_t bits)
{
	const struct expr *address = expr_offset(arena, capture->source, *first_bit / 8);
	uint32_t size = 1;

	*first_bit %= 8;
	while (8 * size < *first_bit + bits)
		size *= 2;
	return size <= 8 ? expr_load(arena, address, size, capture->space) : expr_unavailable();
}

/* The number that the site adds up for a measure; unavailable if it has no such value. */
static const struct expr *measured_number(struct arena *arena, const struct plan_site *site,
					  const struct plan_value *shown)
{
	if (!shown || !format_is_integer(&shown->format))
		return expr_unavailable();

	const struct plan_format *format = &shown->format;
	const struct capture *capture = &site->captures.items[format->capture];
	const struct expr *value =
		capture->kind == CAPTURE_NUMBER ? capture->source : expr_unavailable();
	uint32_t first_bit = format->first_bit;

	if (capture->kind == CAPTURE_BYTES)
		value = load_field(arena, capture, &first_bit, format->bits);
	value = expr_bits(arena, value, first_bit, format->bits, format_is_signed(format));
	return format->kind == FORMAT_BIG_ENDIAN && format->bits > 8
		       ? expr_swap(arena, value, format->bits / 8)
		       : value;
}

/* An address in a program means something only with its process, so the pid then joins the key. */
static void plan_action(struct plan *plan, struct plan_aggregation *aggregation,
			struct plan_site *site)
{
	bool *is_in_key = arena_alloc(&plan->arena, site->captures.count, sizeof(*is_in_key));
	bool has_address = false;

	vector_for_each(key, &aggregation->keys) {
		const struct plan_value *value =
			key->kind == KEY_VALUE ? site_value(site, key->name) : NULL;

		if (value) {
			keep_captures(&value->format, is_in_key);
			has_address |= format_shows_symbol(&value->format);
		}
	}
	vector_for_each(key, &aggregation->keys)
		aggregation->by_caller |= key->kind == KEY_SITE && site->kind == SITE_WATCH;
	has_address |= aggregation->by_caller;
	aggregation->by_pid |= has_address && site_is_user(plan, site);
	if (!site_delivers(plan, site) || plan->holds_events || site->role == ROLE_ROOT)
		return;

	const struct expr **measured =
		arena_alloc(&plan->arena, aggregation->measures.count, sizeof(*measured));

	site->action = (struct plan_action){HIT_AGGREGATE, is_in_key, measured, 0};
	for (size_t i = 0; i < aggregation->measures.count; i++) {
		const struct plan_value *value =
			site_value(site, aggregation->measures.items[i].name);

		measured[i] = measured_number(&plan->arena, site, value);
		site->action.signs |= (uint32_t)(value && format_is_signed(&value->format)) << i;
	}
}

/* Totals are of ends, or with --unmatched of starts. */
static struct error *check_counted(const struct plan *plan, const char *name)
{
	vector_for_each(site, &plan->sites) {
		if (site_value(site, name) &&
		    (plan->lists_unmatched ? site_is_start(site)
					   : !site_is_start(site) || site_is_end(site)))
			return NULL;
	}
	if (plan->lists_unmatched)
		return error_hint(
			error_usage("'%s' is no value of a start, and --unmatched totals those",
				    name),
			"add it to the spec that has key()");
	return error_hint(error_usage("the start's '%s' is not kept for the end", name),
			  "add $start.%s to the spec that has after()", name);
}

static struct error *complete_keys(struct plan *plan, struct plan_aggregation *aggregation)
{
	string_vector values = {0};

	vector_for_each(key, &aggregation->keys) {
		aggregation->by_comm |= key->kind == KEY_COMM;
		aggregation->by_pid |= key->kind == KEY_PID || key->kind == KEY_USER_STACK;
		aggregation->by_caller |= key->kind == KEY_CALLER;
		plan->has_kernel_stack |= key->kind == KEY_STACK;
		plan->has_user_stack |= key->kind == KEY_USER_STACK;
		if (key->kind == KEY_VALUE)
			vector_push(&plan->arena, &values, key->name);
	}
	vector_for_each(name, &values)
		TRY(check_counted(plan, *name));
	vector_for_each(measure, &aggregation->measures)
		TRY(check_counted(plan, measure->name));
	if (values.count > PLAN_MAX_KEY_VALUES)
		return error_usage("--count-by names more than the limit of %d values",
				   PLAN_MAX_KEY_VALUES);
	/* Beside a value of the same name, a built-in keeps its "$". */
	vector_for_each(key, &aggregation->keys)
		if (key->kind != KEY_VALUE && string_vector_contains(&values, key->name))
			key->name = built_in_names[key->kind];
	return NULL;
}

struct error *plan_aggregate(struct plan *plan, const struct aggregation_request *request)
{
	struct arena *arena = &plan->arena;
	struct plan_aggregation *aggregation = arena_alloc(arena, 1, sizeof(*aggregation));

	vector_for_each(name, request->count_by)
		TRY(look_up_key(arena, plan, *name, aggregation));
	if (request->by_stack)
		add_built_in(arena, plan, aggregation, KEY_STACK);
	if (request->by_user_stack)
		add_built_in(arena, plan, aggregation, KEY_USER_STACK);
	for (enum measure_kind kind = 0; kind < MEASURE_KINDS; kind++) {
		vector_for_each(name, &request->measures[kind])
			TRY(add_measure(plan, kind, *name, aggregation));
	}
	TRY(complete_keys(plan, aggregation));
	vector_for_each(site, &plan->sites)
		plan_action(plan, aggregation, site);
	plan->aggregation = aggregation;
	return NULL;
}

void plan_aggregate_site(struct plan *plan, struct plan_site *site)
{
	struct plan_aggregation settled = *plan->aggregation;

	plan_action(plan, &settled, site);
}

bool key_is_built_in(const char *name)
{
	for (size_t kind = 0; kind < ARRAY_SIZE(built_in_names); kind++) {
		if (built_in_names[kind] && equals(key_name(name), key_name(built_in_names[kind])))
			return true;
	}
	return false;
}
