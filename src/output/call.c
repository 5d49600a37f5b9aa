#include "output/call.h"

#include "base/errno_name.h"
#include "output/digits.h"

enum {
	NAMES_SHOWN = 3
};

void call_printer_init(struct call_printer *printer, const struct call_output *output)
{
	*printer = (struct call_printer){.plan = output->plan,
					 .style = output->style,
					 .sink = output->sink,
					 .out = &output->sink->buffer};
	value_printer_init(&printer->values, output->style, output->symbolizer);
	if (output->style->format == OUTPUT_TRACE_EVENT)
		text_add(printer->out, TRACE_FILE_OPENING);
}

void call_printer_deinit(struct call_printer *printer)
{
	value_printer_deinit(&printer->values);
	arena_deinit(&printer->arena);
}

void call_printer_finish(struct call_printer *printer)
{
	string_vector paths = {0};

	for (size_t i = 0; i < printer->weights.capacity; i++) {
		if (printer->weights.entries[i].key)
			vector_push(&printer->arena, &paths, printer->weights.entries[i].key);
	}
	string_vector_sort_unique(&paths);
	vector_for_each(path, &paths) {
		text_printf(printer->out, "%s ", *path);
		add_decimal(printer->out,
			    *(const uint64_t *)table_get_string(&printer->weights, *path));
		text_add_char(printer->out, '\n');
	}
	if (printer->style->format == OUTPUT_TRACE_EVENT)
		text_add(printer->out, TRACE_FILE_CLOSING);
}

static bool is_json(const struct call_printer *printer)
{
	return printer->values.syntax == SYNTAX_JSON;
}

const char *call_function_name(const struct call_printer *printer, const struct hit *hit)
{
	const struct plan_site *site = call_site_of(printer, hit);

	return site->inlined_name ?: site->place.symbol;
}

const char *call_errno_name(const struct call_printer *printer, const struct call_node *node)
{
	if (!node->has_failed ||
	    (node->result == -1 && site_is_user(printer->plan, call_site_of(printer, &node->hit))))
		return NULL;
	return errno_name((int)-node->result);
}

uint64_t call_start_ns(const struct call_node *node)
{
	return node->hit.time_ns - node->latency_ns;
}

void add_call_heading(struct call_printer *printer, const char *type, const struct hit *hit,
		      uint64_t time_ns)
{
	if (is_json(printer))
		text_printf(printer->out, "{\"type\":\"%s\"", type);
	if (add_heading(printer->out, printer->style, &printer->wall_clock, hit, time_ns))
		remarks_flag(&printer->values.remarks, "$comm", FLAG_ESCAPED);
}

void add_call_stacks(struct call_printer *printer, const struct hit *hit)
{
	for (enum stack_kind kind = STACK_KERNEL; kind <= STACK_USER; kind++) {
		const bool is_user = kind == STACK_USER;

		if (!(is_user ? printer->style->user_stack : printer->style->kernel_stack))
			continue;
		if (is_json(printer)) {
			text_add(printer->out, is_user ? ",\"user_stack\":" : ",\"stack\":");
			remarks_flag(
				&printer->values.remarks, is_user ? "$user_stack" : "$stack",
				status_flag(
					(is_user ? hit->user_stack : hit->kernel_stack).status));
		}
		add_stack(printer->out, &printer->values.addresses, hit, kind);
	}
}

void add_call_value(struct call_printer *printer, const struct hit *hit,
		    const struct plan_value *value)
{
	struct text *out = printer->out;

	if (is_json(printer)) {
		add_json_string(out, value->name);
	} else {
		add_color(out, printer->style, COLOR_NAME);
		add_name(out, value->label ?: value->name);
		add_color(out, printer->style, COLOR_END);
	}
	text_add_char(out, is_json(printer) ? ':' : '=');
	add_value(out, &printer->values, hit, value);
}

void add_call_result(struct call_printer *printer, const struct hit *hit)
{
	const struct plan_value *result =
		hit->data ? site_value(call_site_of(printer, hit), CALL_RESULT) : NULL;

	if (!result) {
		text_add(printer->out, is_json(printer) ? ",\"retval\":null" : "");
		return;
	}
	text_add(printer->out, is_json(printer) ? ",\"retval\":" : " = ");
	add_value(printer->out, &printer->values, hit, result);
}

static void add_arguments(struct call_printer *printer, const struct call_node *node)
{
	const char *separator = "";

	vector_for_each(value, &call_site_of(printer, &node->hit)->values) {
		if (!node->has_returned || is_call_value(value))
			continue;
		text_add(printer->out, separator);
		add_call_value(printer, &node->hit, value);
		separator = is_json(printer) ? "," : ", ";
	}
}

void add_call_mark(struct call_printer *printer, const char *format, ...)
{
	CLEANUP_TEXT struct text words = {0};
	va_list arguments;

	va_start(arguments, format);
	text_vprintf(&words, format, arguments);
	va_end(arguments);
	text_add_char(printer->out, ' ');
	add_color(printer->out, printer->style, COLOR_TROUBLE);
	text_add_char(printer->out, '(');
	add_name(printer->out, text_string(&words));
	text_add_char(printer->out, ')');
	add_color(printer->out, printer->style, COLOR_END);
}

void add_text_call(struct call_printer *printer, const struct call_node *node)
{
	const struct plan_site *site = call_site_of(printer, &node->hit);
	struct text *out = printer->out;

	add_color(out, printer->style, COLOR_EVENT);
	add_name(out, call_function_name(printer, &node->hit));
	add_color(out, printer->style, COLOR_END);
	text_add_char(out, '(');
	add_arguments(printer, node);
	text_add_char(out, ')');
	add_call_result(printer, &node->hit);
	/* An unsigned result, or one of no known type, does not name its error by itself. */
	if (printer->plan->view == CALLS_WHY && call_errno_name(printer, node) &&
	    site_value(site, CALL_RESULT)->result == RESULT_NONE &&
	    !site_is_user(printer->plan, site))
		text_printf(out, "(%s)", call_errno_name(printer, node));
	if (!node->has_returned)
		add_call_mark(printer, "no return");
	if (site_mark(site))
		add_call_mark(printer, "%s", site_mark(site));
	if (node->via) {
		text_add(out, " via ");
		add_name(out, node->via);
	}
}

void add_json_call(struct call_printer *printer, const struct call_node *node)
{
	const struct plan_site *site = call_site_of(printer, &node->hit);
	struct remarks *remarks = &printer->values.remarks;
	struct text *out = printer->out;

	text_add(out, "\"function\":");
	add_json_string(out, call_function_name(printer, &node->hit));
	if (printer->plan->images.items[site->image].kind != IMAGE_VMLINUX)
		add_json_member(out, "module", printer->plan->images.items[site->image].name);
	text_add(out, ",\"args\":{");
	add_arguments(printer, node);
	text_add_char(out, '}');
	add_call_result(printer, &node->hit);
	text_add(out, node->has_latency ? ",\"latency_ns\":" : ",\"latency_ns\":null");
	if (node->has_latency)
		add_decimal(out, node->latency_ns);
	text_add(out, node->has_returned ? "" : ",\"unfinished\":true");
	add_json_member_if_set(out, "via", node->via);
	add_json_member_if_set(out, "source", node->source);
	add_json_member_if_set(out, "inlined_in", node->inlined_in);
	add_json_member_if_set(out, "uncertain", node->doubt);
	vector_for_each(name, &node->untraced) {
		text_add(out, name == node->untraced.items ? ",\"untraced\":[" : ",");
		add_json_string(out, *name);
	}
	text_add(out, node->untraced.count ? "]" : "");
	text_add(out, node->has_untraced_pointer ? ",\"untraced_pointers\":true" : "");
	remarks_flag_site(remarks, site, node->hit.is_at_jump);
	remarks_flag(remarks, "$calls",
		     (node->is_cut || node->hit.overflow ? FLAG_TRUNCATED : 0) |
			     (node->hit.lacks_calls ? FLAG_UNCERTAIN : 0));
	if (printer->plan->view == CALLS_WHY || !site_is_user(printer->plan, site))
		remarks->errno_name = call_errno_name(printer, node);
	add_remarks(out, remarks);
}

const char *describe_untraced(struct arena *arena, const struct call_node *node, size_t count)
{
	const string_vector names = {node->untraced.items, count, count};

	return arena_printf(arena, "%s%s%s", string_vector_join(arena, &names, ", ", NAMES_SHOWN),
			    count && node->has_untraced_pointer ? "; " : "",
			    node->has_untraced_pointer ? "calls through pointers" : "");
}

void add_call_span(struct call_printer *printer, const struct call_node *root,
		   const struct call_node *node)
{
	struct text *out = printer->out;

	if (!node->has_latency)
		return;
	text_add(out, printer->has_records ? ",{\"name\":" : "{\"name\":");
	printer->has_records = true;
	add_json_string(out, call_function_name(printer, &node->hit));
	text_printf(out, ",\"cat\":\"varsnoop\",\"ph\":\"X\",\"pid\":%u,\"tid\":%u,\"ts\":",
		    root->hit.pid, root->hit.tid);
	add_microseconds(out, call_start_ns(node));
	text_add(out, ",\"dur\":");
	add_microseconds(out, node->latency_ns);
	text_add(out, ",\"args\":{");
	add_json_call(printer, node);
	text_add(out, "}}\n");
}

void add_folded_weight(struct call_printer *printer, const struct text *path, uint64_t weight)
{
	void **slot = table_slot(&printer->arena, &printer->weights, path->data, path->length - 1);

	*slot = *slot ?: arena_alloc(&printer->arena, 1, sizeof(weight));
	*(uint64_t *)*slot += weight;
}

void end_call_record(struct call_printer *printer, const struct hit *end)
{
	if (printer->style->format != OUTPUT_FOLDED)
		sink_end_record(printer->sink, call_site_of(printer, end)->event,
				end->part != PART_EVENT ||
					call_site_of(printer, end)->role != ROLE_ROOT);
}
