#include "output/row_key.h"

#include "output/digits.h"
#include "output/event.h"

static void add_comm(struct text *out, struct value_printer *values,
		     const struct aggregation_key *key, const struct hit *hit)
{
	size_t length = strnlen(hit->comm, COMM_SIZE);

	if (values->syntax == SYNTAX_TEXT)
		add_escaped(out, SYNTAX_TEXT, hit->comm, length);
	else if (add_quoted(out, SYNTAX_JSON, hit->comm, length))
		remarks_flag(&values->remarks, key->name, FLAG_ESCAPED);
}

static void add_stack_key(struct text *out, struct value_printer *values,
			  const struct aggregation_key *key, const struct hit *hit)
{
	bool is_user = key->kind == KEY_USER_STACK;

	add_stack(out, &values->addresses, hit, is_user ? STACK_USER : STACK_KERNEL);
	if (values->syntax == SYNTAX_JSON)
		remarks_flag(&values->remarks, key->name,
			     status_flag((is_user ? hit->user_stack : hit->kernel_stack).status));
}

static void add_key_part(struct text *out, struct key_printer *printer,
			 const struct aggregation_key *key, const struct hit *hit)
{
	const struct plan_site *site = &printer->plan->sites.items[hit->site];
	const struct plan_value missing = {.name = key->name, .format.kind = FORMAT_UNAVAILABLE};
	struct value_printer *values = &printer->values;
	const char *quote = values->syntax == SYNTAX_JSON ? "\"" : "";

	if (key->kind == KEY_VALUE) {
		add_value(out, values, hit, site_value(site, key->name) ?: &missing);
	} else if (key->kind == KEY_COMM) {
		add_comm(out, values, key, hit);
	} else if (key->kind == KEY_PID) {
		add_decimal(out, hit->pid);
	} else if (key_is_stack(key)) {
		add_stack_key(out, values, key, hit);
	} else if (key->kind == KEY_CALLER && (!hit->caller || site->kind == SITE_WATCH)) {
		text_add(out, *quote ? "null" : "[unknown]");
	} else {
		text_add(out, quote);
		if (key->kind == KEY_CALLER || site->kind == SITE_WATCH)
			add_address(out, &values->addresses, hit, hit->caller);
		else
			add_site_name(out, values->syntax, site);
		text_add(out, quote);
	}
}

static void add_text_key(struct text *out, struct key_printer *printer, const struct hit *hit)
{
	vector_for_each(key, &printer->plan->aggregation->keys) {
		if (!key_is_stack(key)) {
			add_key_part(out, printer, key, hit);
			text_add(out, CELL_END);
		}
	}
	vector_for_each(key, &printer->plan->aggregation->keys)
		if (key_is_stack(key))
			add_key_part(out, printer, key, hit);
}

static const struct plan_site *site_of(const struct key_printer *printer, const struct hit *hit)
{
	return &printer->plan->sites.items[hit->site];
}

static bool is_doubted_at(const struct key_printer *printer, const struct hit *hit,
			  const char *name)
{
	const struct plan_value *value = site_value(site_of(printer, hit), name);

	return value && value->doubt;
}

/* Whether the measure's value is a key too, or that of an earlier measure. */
static bool is_named_before(const struct plan_aggregation *aggregation,
			    const struct plan_measure *measure)
{
	vector_for_each(key, &aggregation->keys)
		if (key->kind == KEY_VALUE && equals(key->name, measure->name))
			return true;
	for (const struct plan_measure *other = aggregation->measures.items; other < measure;
	     other++)
		if (equals(other->name, measure->name))
			return true;
	return false;
}

static void add_json_key(struct text *out, struct key_printer *printer, const struct hit *hit)
{
	text_add(out, ",\"key\":{");
	vector_for_each(key, &printer->plan->aggregation->keys) {
		if (key != printer->plan->aggregation->keys.items)
			text_add_char(out, ',');
		add_json_string(out, key->name);
		text_add_char(out, ':');
		add_key_part(out, printer, key, hit);
	}
	text_add_char(out, '}');
	text_add_char(out, '\0');
	vector_for_each(measure, &printer->plan->aggregation->measures) {
		if (is_doubted_at(printer, hit, measure->name) &&
		    !is_named_before(printer->plan->aggregation, measure))
			remarks_flag(&printer->values.remarks, measure->name, FLAG_UNCERTAIN);
	}
	remarks_flag_site(&printer->values.remarks, site_of(printer, hit), false);
	add_remarks(out, &printer->values.remarks);
}

/* From the root: the event if the stacks would not tell it, the other keys, user, kernel. */
static void add_folded_key(struct text *out, struct key_printer *printer, const struct hit *hit)
{
	const struct plan *plan = printer->plan;
	const char *event = plan->events.items[plan->sites.items[hit->site].event].name;
	CLEANUP_TEXT struct text frame = {0};
	size_t start = out->length;

	if (plan->events.count > 1 || (!plan->has_kernel_stack && !plan->has_user_stack))
		add_folded_frame(out, event, strlen(event));
	if (site_mark(site_of(printer, hit)))
		text_printf(out, "[%s];", site_mark(site_of(printer, hit)));
	vector_for_each(key, &printer->plan->aggregation->keys) {
		if (!key_is_stack(key)) {
			frame.length = 0;
			add_key_part(&frame, printer, key, hit);
			add_folded_frame(out, frame.data, frame.length);
		}
	}
	if (plan->has_user_stack)
		add_folded_stack(out, &printer->values.addresses, hit, STACK_USER);
	if (plan->has_kernel_stack)
		add_folded_stack(out, &printer->values.addresses, hit, STACK_KERNEL);
	if (out->length == start)
		add_folded_frame(out, event, strlen(event));
	out->length--; /* the last ";" */
}

void add_row_key(struct text *out, struct key_printer *printer, const struct hit *hit)
{
	const char *of_site = site_mark(site_of(printer, hit));
	bool is_doubted = false;

	if (printer->format == OUTPUT_JSON) {
		add_json_key(out, printer, hit);
		return;
	}
	if (printer->format == OUTPUT_FOLDED)
		add_folded_key(out, printer, hit);
	else
		add_text_key(out, printer, hit);
	text_add_char(out, '\0');
	vector_for_each(measure, &printer->plan->aggregation->measures)
		is_doubted |= is_doubted_at(printer, hit, measure->name);
	if (is_doubted)
		text_add(out, " (uncertain)");
	if (of_site)
		text_printf(out, " (%s)", of_site);
}
