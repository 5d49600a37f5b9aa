#include "output/step.h"

#include "output/datum.h"

enum {
	INDENT = 2,
	DEEPEST_INDENT = 20,
	SOURCE_COLUMNS = 20,
	TAB_COLUMNS = 4,
};

struct seen_variable {
	const char *name;
	struct text shown;
};

/* A call in progress. Recursion gives a task several. */
struct stepping_call {
	struct stepping_call *caller;
	uint64_t frame;
	size_t depth;
	struct arena arena;
	VECTOR(struct seen_variable) variables;
	const struct plan_site *last_test;
	bool is_past_entry;
};

struct stepping_task {
	struct stepping_call *call; /* the innermost, or NULL */
	bool has_told_unfinished;   /* of a call whose own record is still to come */
};

static void leave_call(struct stepping_task *task)
{
	struct stepping_call *call = task->call;

	task->call = call->caller;
	vector_for_each(variable, &call->variables)
		text_deinit(&variable->shown);
	arena_deinit(&call->arena);
	free(call);
}

void step_printer_deinit(struct step_printer *steps)
{
	for (size_t i = 0; i < steps->tasks.capacity; i++) {
		struct stepping_task *task = steps->tasks.entries[i].value;

		while (task && task->call)
			leave_call(task);
	}
	text_deinit(&steps->scratch);
	arena_deinit(&steps->arena);
}

/* The lines of a call that was held come together. Each CPU has an idle task, with the ID 0. */
static struct stepping_task *task_of(struct step_printer *steps, const struct hit *hit)
{
	const int64_t key = steps->printer->plan->holds_events ? 0 : hit->tid ?: -1 - (int64_t)hit->cpu;
	void **slot = table_slot(&steps->arena, &steps->tasks, &key, sizeof(key));

	return *slot = *slot ?: arena_alloc(&steps->arena, 1, sizeof(struct stepping_task));
}

static struct stepping_call *call_in(struct stepping_task *task, uint64_t frame)
{
	while (task->call && frame && task->call->frame && task->call->frame < frame)
		leave_call(task);
	if (task->call && (!frame || task->call->frame == frame))
		return task->call;

	struct stepping_call *call = xcalloc(1, sizeof(*call));

	*call = (struct stepping_call){task->call, frame,
				       .depth = task->call ? task->call->depth + 1 : 0};
	return task->call = call;
}

static bool has_changed(struct step_printer *steps, struct stepping_call *call,
			const struct hit *hit, const struct plan_value *value)
{
	struct value_printer *values = &steps->printer->values;
	struct seen_variable *seen = NULL;
	struct text *now = &steps->scratch;

	if (format_reads_capture(&value->format) &&
	    hit->data[value->format.capture].status == DATUM_UNAVAILABLE)
		return false;
	vector_for_each(variable, &call->variables)
		seen = equals(variable->name, value->name) ? variable : seen;
	seen = seen
		       ?: vector_push(&call->arena, &call->variables,
				      (struct seen_variable){.name = value->name});
	now->length = 0;
	add_value(now, values, hit, value);
	add_remarks(now, &values->remarks);
	if (equals(text_string(now), text_string(&seen->shown)))
		return false;
	seen->shown.length = 0;
	text_add_bytes(&seen->shown, now->data, now->length);
	return true;
}

static size_t indent_of(const struct stepping_call *call)
{
	return INDENT * (1 + (call ? SMALLER(call->depth, DEEPEST_INDENT) : 0));
}

/* Only the file's own name, since the heading has its path. */
static void add_source(struct text *out, const struct plan_site *site, bool is_aligned)
{
	const size_t start = out->length;
	const char *text = site->text ?: "";

	add_name(out, basename(site->source ?: "?"));
	if (*text)
		add_spaces(out, is_aligned && out->length - start < SOURCE_COLUMNS
					? SOURCE_COLUMNS - (out->length - start)
					: 1);
	for (text += is_aligned ? 0 : strspn(text, " \t"); *text;) {
		const size_t length = strcspn(text, "\t");

		text_add_printable(out, text, length);
		text += length;
		if (*text && *text++)
			add_spaces(out, TAB_COLUMNS);
	}
}

static void name_task(struct step_printer *steps, const struct stepping_task *task,
		      const struct hit *hit)
{
	struct call_printer *printer = steps->printer;
	const char *source = call_site_of(printer, hit)->source;

	if (steps->last == task)
		return;
	steps->last = task;
	add_call_heading(printer, "step", hit, hit->time_ns);
	add_color(printer->out, printer->style, COLOR_EVENT);
	add_name(printer->out, call_function_name(printer, hit));
	add_color(printer->out, printer->style, COLOR_END);
	if (source && strchr(source, ':')) {
		text_add(printer->out, " in ");
		text_add_printable(printer->out, source, (size_t)(strrchr(source, ':') - source));
	}
	text_add_char(printer->out, '\n');
}

/* The call was unwound, its task died, or the trace has ended. */
static void print_unfinished(struct step_printer *steps, struct stepping_task *task,
			     const struct hit *hit)
{
	struct call_printer *printer = steps->printer;
	struct text *out = printer->out;

	if (hit->overflow)
		add_overflow(out, printer->style, &printer->wall_clock, hit,
			     call_function_name(printer, hit));
	if (printer->style->format == OUTPUT_JSON) {
		add_call_heading(printer, "unfinished", hit, hit->time_ns);
		text_add(out, "\"function\":");
		add_json_string(out, call_function_name(printer, hit));
		add_remarks(out, &printer->values.remarks);
		text_add(out, "}\n");
		return;
	}
	name_task(steps, task, hit);
	add_spaces(out, INDENT - 1);
	add_call_mark(printer, "no return");
	text_add_char(out, '\n');
}

static bool jumps_to_entry(const struct plan *plan)
{
	vector_for_each(site, &plan->sites) {
		vector_for_each(breakpoint, &site->breakpoints) {
			if (site->role == ROLE_ROOT && breakpoint->mark == MARK_TO_ENTRY)
				return true;
		}
	}
	return false;
}

/*
 * A line at a program's first instruction can be hit before the root's own probe, which would tell
 * that the last call in that frame was unwound.
 */
static struct stepping_call *call_of_line(struct step_printer *steps, struct stepping_task *task,
					  const struct hit *hit, uint64_t frame)
{
	const struct plan *plan = steps->printer->plan;
	const struct plan_site *site = call_site_of(steps->printer, hit);
	struct stepping_call *call = call_in(task, frame);

	if (site->kind == SITE_ENTRY && frame && call->is_past_entry && site_is_user(plan, site) &&
	    !jumps_to_entry(plan)) {
		print_unfinished(steps, task, hit);
		task->has_told_unfinished = !call->caller && !plan_has_root_condition(plan);
		steps->last = NULL;
		leave_call(task);
		call = call_in(task, frame);
	}
	call->is_past_entry |= site->kind != SITE_ENTRY;
	return call;
}

static void print_line(struct step_printer *steps, struct stepping_task *task,
		       const struct hit *hit)
{
	struct call_printer *printer = steps->printer;
	const struct plan_site *site = call_site_of(printer, hit);
	const bool is_json = printer->style->format == OUTPUT_JSON;
	const size_t count = site->values.count - 1;
	const struct plan_value *changed[PLAN_MAX_VALUES];
	struct text *out = printer->out;
	size_t changes = 0;
	uint64_t frame = 0;

	read_number(hit, &site->values.items[count].format, &frame);

	struct stepping_call *call = call_of_line(steps, task, hit, frame);

	call->last_test = site->is_test ? site : call->last_test;
	for (size_t i = 0; i < count; i++) {
		if (has_changed(steps, call, hit, &site->values.items[i]))
			changed[changes++] = &site->values.items[i];
	}
	if (is_json) {
		add_call_heading(printer, "step", hit, hit->time_ns);
		text_printf(out, "\"depth\":%zu", call->depth);
		add_json_member(out, "function", call_function_name(printer, hit));
		add_json_member(out, "source", site->source);
		add_json_member_if_set(out, "text", site->text);
		text_add(out, ",\"changed\":{");
	} else {
		name_task(steps, task, hit);
		add_spaces(out, changes ? indent_of(call) + SOURCE_COLUMNS + TAB_COLUMNS : 0);
		text_add(out, changes ? "// " : "");
	}
	for (size_t i = 0; i < changes; i++) {
		text_add(out, !i ? "" : is_json ? "," : " ");
		add_call_value(printer, hit, changed[i]);
	}
	if (is_json) {
		text_add_char(out, '}');
		remarks_flag_site(&printer->values.remarks, site, false);
		printer->values.remarks.errno_name = NULL;
		add_remarks(out, &printer->values.remarks);
		text_add(out, "}\n");
		return;
	}
	text_add(out, changes ? "\n" : "");
	add_spaces(out, indent_of(call));
	add_source(out, site, true);
	if (site->doubt)
		add_call_mark(printer, "uncertain: it may not have run");
	text_add_char(out, '\n');
}

static void add_own_values(struct call_printer *printer, const struct hit *hit,
			   const char *separator, bool leads)
{
	vector_for_each(value, &call_site_of(printer, hit)->values) {
		if (is_call_value(value))
			continue;
		text_add(printer->out, leads ? separator : "");
		add_call_value(printer, hit, value);
		leads = true;
	}
}

static void print_result(struct step_printer *steps, struct stepping_task *task,
			 const struct hit *hit)
{
	struct call_printer *printer = steps->printer;
	const struct plan_site *site = call_site_of(printer, hit);
	const struct plan_site *test = task->call ? task->call->last_test : NULL;
	struct text *out = printer->out;

	if (hit->part == PART_END && hit->overflow) {
		add_overflow(out, printer->style, &printer->wall_clock, hit,
			     call_function_name(printer, hit));
		test = NULL;
	}
	if (printer->style->format == OUTPUT_JSON) {
		add_call_heading(printer, "return", hit, hit->time_ns);
		text_printf(out, "\"depth\":%zu",
			    task->call && hit->part != PART_END ? task->call->depth : 0);
		add_json_member(out, "function", call_function_name(printer, hit));
		add_call_result(printer, hit);
		add_json_member(out, "last_test", test ? test->source : NULL);
		text_add(out, ",\"args\":{");
		add_own_values(printer, hit, ",", false);
		text_add_char(out, '}');
		add_call_stacks(printer, hit);
		remarks_flag_site(&printer->values.remarks, site, hit->is_at_jump);
		add_remarks(out, &printer->values.remarks);
		text_add(out, "}\n");
		return;
	}
	name_task(steps, task, hit);
	add_spaces(out, indent_of(task->call));
	text_add(out, site_value(site, CALL_RESULT) ? "result" : "returns");
	add_call_result(printer, hit);
	add_own_values(printer, hit, " ", true);
	if (site_mark(site))
		add_call_mark(printer, "%s", site_mark(site));
	if (test) {
		text_add(out, ", last test at ");
		add_source(out, test, false);
	}
	text_add_char(out, '\n');
	add_call_stacks(printer, hit);
}

void step_printer_add(struct step_printer *steps, const struct hit *hit)
{
	if (hit->part == PART_ENTRY)
		return;

	struct stepping_task *task = task_of(steps, hit);

	if (hit->part == PART_UNFINISHED && task->has_told_unfinished) {
		task->has_told_unfinished = false;
		end_call_record(steps->printer, hit);
		return;
	}
	if (call_site_of(steps->printer, hit)->role == ROLE_INNER) {
		print_line(steps, task, hit);
	} else if (hit->part == PART_UNFINISHED) {
		print_unfinished(steps, task, hit);
	} else {
		print_result(steps, task, hit);
		if (task->call)
			leave_call(task);
	}
	while (hit->part != PART_EVENT && task->call)
		leave_call(task);
	if (hit->part != PART_EVENT)
		steps->last = NULL;
	end_call_record(steps->printer, hit);
}
