/*
 * This runs for every event, so a line is put together mostly from finished pieces: what depends
 * only on the site is made at its first hit, and what depends only on the task is kept until
 * another task runs on that CPU. What is left is the time and the values.
 */
#include "output/event.h"

#include "output/datum.h"
#include "output/digits.h"
#include "output/heading.h"
#include "output/notation.h"
#include "output/value.h"

enum {
	TASK_CACHE_SIZE = 64, /* by CPU */
	NAMED_THREADS = 1024, /* by thread ID */
	JSON_TIME_DIGITS = 9,
	FIRST_IDLE_TRACK = 1 << 22, /* PID_MAX_LIMIT: no thread has this ID or a higher one */
};

struct site_snippets {
	struct text opening;       /* before the time; JSON only */
	struct text before_caller; /* the event and the site */
	struct text ending;        /* after the values; text only */
	const struct plan_site *site;
	const struct plan_value *latency;
	struct site_snippets *raced; /* at a watchpoint: those that mark what was written */
	bool shows_tail_call;        /* a value of the site is marked if the event comes at one */
	struct labelled_value {
		struct text label; /* all that is between this value and what came before */
		value_function *add;
		const struct plan_value *value; /* NULL after the last */
	} values[];
};

struct task_snippet {
	struct task task;
	struct text text;
	bool comm_is_escaped;
};

struct event_printer {
	const struct plan *plan;
	struct output_style style;
	struct sink *sink;
	struct arena arena;
	struct site_snippets **sites;
	struct task_snippet tasks[TASK_CACHE_SIZE];
	struct value_printer values;
	struct wall_clock wall_clock;
	uint64_t second_ns;         /* the start of the last hit's second */
	struct text second_text;    /* with room for the fraction */
	struct task *named_threads; /* those whose names a trace file has been told */
	bool has_records;
	uint64_t span_count; /* of the pairs in a trace file */
};

static __attribute__((noinline)) void make_second(struct event_printer *printer, uint64_t second)
{
	printer->second_ns = second * NS_PER_SECOND;
	printer->second_text.length = 0;
	add_decimal(&printer->second_text, second);
	if (printer->values.syntax == SYNTAX_TEXT) {
		align_right(&printer->second_text, 0, SECONDS_COLUMNS);
		text_add_char(&printer->second_text, '.');
	}
	add_spaces(&printer->second_text,
		   printer->values.syntax == SYNTAX_TEXT ? TEXT_TIME_DIGITS : JSON_TIME_DIGITS);
}

struct event_printer *event_printer_create(const struct plan *plan,
					   const struct output_style *style,
					   struct symbolizer *symbolizer, struct sink *sink)
{
	struct event_printer *printer = xcalloc(1, sizeof(*printer));

	printer->plan = plan;
	printer->style = *style;
	printer->sink = sink;
	printer->sites =
		arena_alloc(&printer->arena, plan_site_room(plan), sizeof(*printer->sites));
	value_printer_init(&printer->values, style, symbolizer);
	make_second(printer, 0);
	for (size_t i = 0; i < TASK_CACHE_SIZE; i++)
		printer->tasks[i].task.cpu = (uint32_t)i + 1; /* which no hit looks for there */
	if (style->format == OUTPUT_TRACE_EVENT) {
		printer->named_threads =
			arena_alloc(&printer->arena, NAMED_THREADS, sizeof(struct task));
		text_add(&sink->buffer, TRACE_FILE_OPENING);
	}
	return printer;
}

void event_printer_destroy(struct event_printer *printer)
{
	if (!printer)
		return;
	for (size_t i = 0; i < TASK_CACHE_SIZE; i++)
		text_deinit(&printer->tasks[i].text);
	text_deinit(&printer->second_text);
	value_printer_deinit(&printer->values);
	arena_deinit(&printer->arena);
	free(printer);
}

void event_printer_finish(struct event_printer *printer)
{
	if (printer->style.format == OUTPUT_TRACE_EVENT)
		text_add(&printer->sink->buffer, TRACE_FILE_CLOSING);
}

void add_site_name(struct text *out, enum syntax syntax, const struct plan_site *site)
{
	add_escaped(out, syntax, site->place.symbol, strlen(site->place.symbol));
	if (!site_is_in_code(site))
		return;
	text_add_char(out, '+');
	add_hex(out, site->place.offset);
}

/* Takes what `text` holds. The snippet lies in the arena, and cannot grow. */
static struct text take_snippet(struct arena *arena, struct text *text)
{
	struct text snippet = {arena_alloc(arena, text->length + TEXT_BLOCK, 1), text->length, 0};

	memcpy(snippet.data, text_string(text), text->length);
	text->length = 0;
	return snippet;
}

static void add_colored_name(struct text *out, const struct output_style *style, const char *color,
			     const char *name)
{
	add_color(out, style, color);
	add_name(out, name);
	add_color(out, style, COLOR_END);
}

static void prepare_text(struct event_printer *printer, const struct plan_site *site,
			 struct site_snippets *snippets)
{
	const struct plan_image *image = &printer->plan->images.items[site->image];
	CLEANUP_TEXT struct text text = {0};

	text_add(&text, ": ");
	add_colored_name(&text, &printer->style, COLOR_EVENT,
			 printer->plan->events.items[site->event].name);
	text_add(&text, ": (");
	if (site->kind == SITE_RETURN) {
		snippets->before_caller = take_snippet(&printer->arena, &text);
		text_add(&text, " <- ");
		add_name(&text, site->inlined_name ?: site->place.symbol);
	} else if (site->kind == SITE_WATCH) {
		snippets->before_caller = take_snippet(&printer->arena, &text);
	} else {
		add_site_name(&text, SYNTAX_TEXT, site);
		if (image->kind == IMAGE_MODULE) {
			text_add(&text, " [");
			add_name(&text, image->name);
			text_add_char(&text, ']');
		}
	}
	text_add_char(&text, ')');
	for (size_t i = 0; i < site->values.count; i++) {
		text_add_char(&text, ' ');
		add_colored_name(&text, &printer->style, COLOR_NAME,
				 site->values.items[i].label ?: site->values.items[i].name);
		text_add_char(&text, '=');
		snippets->values[i].label = take_snippet(&printer->arena, &text);
	}
	if (site_mark(site)) {
		text_add_char(&text, ' ');
		add_color(&text, &printer->style, COLOR_TROUBLE);
		text_printf(&text, "(%s)", site_mark(site));
		add_color(&text, &printer->style, COLOR_END);
	}
	snippets->ending = take_snippet(&printer->arena, &text);
}

static void add_site_members(struct text *out, const struct plan *plan,
			     const struct plan_site *site)
{
	const struct plan_image *image = &plan->images.items[site->image];

	if (site->kind == SITE_WATCH) {
		text_add(out, "\"watched\":");
		add_json_string(out, site->place.symbol);
		text_add_char(out, ',');
		return;
	}
	text_add(out, "\"site\":\"");
	add_site_name(out, SYNTAX_JSON, site);
	text_add_char(out, '"');
	add_json_member_if_set(out, "module", image->kind == IMAGE_VMLINUX ? NULL : image->name);
	add_json_member_if_set(out, "source", site->source);
	if (site->kind == SITE_RETURN)
		text_add(out, ",\"caller\":");
}

static void prepare_json_labels(struct arena *arena, const struct plan_site *site,
				struct site_snippets *snippets, const char *before_first)
{
	CLEANUP_TEXT struct text text = {0};

	for (size_t i = 0; i < site->values.count; i++) {
		text_add(&text, i ? "," : before_first);
		add_json_string(&text, site->values.items[i].name);
		text_add_char(&text, ':');
		snippets->values[i].label = take_snippet(arena, &text);
	}
}

static void prepare_json(struct event_printer *printer, const struct plan_site *site,
			 struct site_snippets *snippets)
{
	const struct plan_event *event = &printer->plan->events.items[site->event];
	CLEANUP_TEXT struct text text = {0};

	text_printf(&text, "{\"type\":\"%s\",\"event\":",
		    printer->plan->lists_unmatched ? "unmatched" : "event");
	add_json_string(&text, event->name);
	add_json_member_if_set(&text, "group", event->group);
	text_add(&text, ",\"time_ns\":");
	snippets->opening = take_snippet(&printer->arena, &text);
	add_site_members(&text, printer->plan, site);
	snippets->before_caller = take_snippet(&printer->arena, &text);
	prepare_json_labels(&printer->arena, site, snippets, ",\"args\":{");
}

/* Whether the time is that from the site's entry or start, and not one that a start has kept. */
static bool is_duration_of(const struct plan_site *site, const struct plan_value *value)
{
	return format_reads_capture(&value->format) &&
	       expr_contains(site->captures.items[value->format.capture].source,
			     site_is_end(site) ? EXPR_SINCE_START : EXPR_LATENCY);
}

static void prepare_trace_event(struct event_printer *printer, const struct plan_site *site,
				struct site_snippets *snippets)
{
	const struct plan_event *event = &printer->plan->events.items[site->event];
	CLEANUP_TEXT struct text text = {0};

	text_add(&text, "{\"name\":");
	add_json_string(&text, event->name);
	add_json_member_if_set(&text, "cat", event->group ?: "varsnoop");
	snippets->opening = take_snippet(&printer->arena, &text);
	add_site_members(&text, printer->plan, site);
	snippets->before_caller = take_snippet(&printer->arena, &text);
	prepare_json_labels(&printer->arena, site, snippets, "");
	vector_for_each(value, &site->values)
		if (value->is_time && is_duration_of(site, value))
			snippets->latency = value;
}

static __attribute__((noinline)) struct site_snippets *prepare_site(struct event_printer *printer,
								    const struct plan_site *site)
{
	/* The last value of these is only for the tracer. */
	if (printer->plan->view == (site->role == ROLE_ROOT ? CALLS_WITHIN : CALLS_STEP)) {
		struct plan_site *shown = arena_copy(&printer->arena, site, sizeof(*site));

		shown->values.count--;
		site = shown;
	}

	struct site_snippets *snippets = arena_alloc(
		&printer->arena, 1,
		sizeof(*snippets) + (site->values.count + 1) * sizeof(*snippets->values));

	snippets->site = site;
	vector_for_each(capture, &site->captures)
		snippets->shows_tail_call |= expr_contains(capture->source, EXPR_RETURN_VALUE) ||
					     expr_contains(capture->source, EXPR_LATENCY);
	for (size_t i = 0; i < site->values.count; i++) {
		snippets->values[i].value = &site->values.items[i];
		snippets->values[i].add = value_function_for(&site->values.items[i]);
	}
	if (printer->style.format == OUTPUT_JSON)
		prepare_json(printer, site, snippets);
	else if (printer->style.format == OUTPUT_TRACE_EVENT)
		prepare_trace_event(printer, site, snippets);
	else
		prepare_text(printer, site, snippets);
	return snippets;
}

static bool is_task_of(const struct task *task, const struct hit *hit)
{
	return task->tid == hit->tid && task->pid == hit->pid &&
	       memcmp(task->comm, hit->comm, COMM_SIZE) == 0;
}

static void set_task(struct task *task, const struct hit *hit)
{
	*task = (struct task){.cpu = hit->cpu, .pid = hit->pid, .tid = hit->tid};
	memcpy(task->comm, hit->comm, COMM_SIZE);
}

static __attribute__((noinline)) void make_task(struct task_snippet *snippet, enum syntax syntax,
						const struct hit *hit)
{
	set_task(&snippet->task, hit);
	snippet->text.length = 0;
	if (syntax == SYNTAX_JSON)
		snippet->comm_is_escaped = make_json_task(&snippet->text, &snippet->task);
	else
		make_text_task(&snippet->text, &snippet->task);
}

static inline void add_task(struct text *out, struct event_printer *printer, const struct hit *hit,
			    enum syntax syntax)
{
	struct task_snippet *snippet = &printer->tasks[hit->cpu % TASK_CACHE_SIZE];

	if (snippet->task.cpu != hit->cpu || !is_task_of(&snippet->task, hit))
		make_task(snippet, syntax, hit);
	text_add_text(out, &snippet->text);
	if (syntax == SYNTAX_JSON && snippet->comm_is_escaped)
		remarks_flag(&printer->values.remarks, "$comm", FLAG_ESCAPED);
}

/* The seconds, and then the fraction in `digits` digits of `unit_ns` each. */
static inline void add_time(struct text *out, struct event_printer *printer, uint64_t time_ns,
			    uint32_t unit_ns, unsigned digits)
{
	if (time_ns - printer->second_ns >= NS_PER_SECOND)
		make_second(printer, time_ns / NS_PER_SECOND);
	text_add_text(out, &printer->second_text);
	put_fixed_digits(out->data + out->length - digits,
			 (uint32_t)(time_ns - printer->second_ns) / unit_ns, digits);
}

static inline void add_values(struct text *out, struct event_printer *printer,
			      const struct hit *hit, const struct site_snippets *snippets)
{
	for (const struct labelled_value *next = snippets->values; next->value; next++) {
		text_add_text(out, &next->label);
		next->add(out, &printer->values, hit, next->value);
	}
}

static void print_text(struct text *out, struct event_printer *printer, const struct hit *hit,
		       const struct plan_site *site, const struct site_snippets *snippets)
{
	struct address_printer *addresses = &printer->values.addresses;

	add_task(out, printer, hit, SYNTAX_TEXT);
	if (printer->style.wall_clock)
		add_wall_clock(out, &printer->wall_clock, hit->time_ns, 6);
	else
		add_time(out, printer, hit->time_ns, 1000, TEXT_TIME_DIGITS);
	if (site->kind == SITE_RETURN) {
		text_add_text(out, &snippets->before_caller);
		if (hit->caller)
			add_address(out, addresses, hit, hit->caller);
		else
			text_add(out, "[unknown]");
	} else if (site->kind == SITE_WATCH) {
		text_add_text(out, &snippets->before_caller);
		add_writer(out, addresses, hit);
	}
	add_values(out, printer, hit, snippets);
	if (hit->is_at_jump && !snippets->shows_tail_call)
		text_add(out, " (tail_call)");
	if (printer->plan->lists_unmatched) {
		text_add(out, " age=");
		add_duration(out, hit->age_ns, false);
	}
	if (snippets->ending.length)
		text_add_text(out, &snippets->ending);
	text_add_char(out, '\n');
	if (printer->style.kernel_stack)
		add_stack(out, addresses, hit, STACK_KERNEL);
	if (printer->style.user_stack)
		add_stack(out, addresses, hit, STACK_USER);
}

static inline void add_json_site(struct text *out, struct event_printer *printer,
				 const struct hit *hit, const struct plan_site *site,
				 const struct site_snippets *snippets)
{
	text_add_text(out, &snippets->before_caller);
	if (site->kind == SITE_RETURN && hit->caller) {
		text_add_char(out, '"');
		add_address(out, &printer->values.addresses, hit, hit->caller);
		text_add_char(out, '"');
	} else if (site->kind == SITE_RETURN) {
		text_add(out, "null");
	} else if (site->kind == SITE_WATCH) {
		add_writer(out, &printer->values.addresses, hit);
	}
}

/* The members that only some events have, each after a comma. */
static inline void add_json_extras(struct text *out, struct event_printer *printer,
				   const struct hit *hit, const struct site_snippets *snippets)
{
	const struct plan_site *site = snippets->site;
	struct value_printer *values = &printer->values;

	if (site->doubt || site->filter_doubt || hit->is_at_jump)
		remarks_flag_site(&values->remarks, site,
				  hit->is_at_jump && !snippets->shows_tail_call);
	if (printer->plan->lists_unmatched) {
		text_add(out, ",\"age_ns\":");
		add_decimal(out, hit->age_ns);
	}
	if (printer->style.wall_clock) {
		text_add(out, ",\"wall_clock\":\"");
		add_wall_clock(out, &printer->wall_clock, hit->time_ns, 9);
		text_add_char(out, '"');
	}
	if (printer->style.kernel_stack) {
		text_add(out, ",\"stack\":");
		add_stack(out, &values->addresses, hit, STACK_KERNEL);
		remarks_flag(&values->remarks, "$stack", status_flag(hit->kernel_stack.status));
	}
	if (printer->style.user_stack) {
		text_add(out, ",\"user_stack\":");
		add_stack(out, &values->addresses, hit, STACK_USER);
		remarks_flag(&values->remarks, "$user_stack", status_flag(hit->user_stack.status));
	}
	if (has_remarks(&values->remarks))
		add_remarks(out, &values->remarks);
}

static __attribute__((noinline)) void print_json(struct text *out, struct event_printer *printer,
						 const struct hit *hit,
						 const struct plan_site *site,
						 const struct site_snippets *snippets)
{
	text_add_text(out, &snippets->opening);
	if (hit->time_ns >= NS_PER_SECOND)
		add_time(out, printer, hit->time_ns, 1, JSON_TIME_DIGITS);
	else
		add_decimal(out, hit->time_ns);
	add_task(out, printer, hit, SYNTAX_JSON);
	add_json_site(out, printer, hit, site, snippets);
	if (!site->values.count)
		text_add(out, ",\"args\":{");
	add_values(out, printer, hit, snippets);
	text_add_char(out, '}');
	add_json_extras(out, printer, hit, snippets);
	text_add(out, "}\n");
}

/* The comma comes first, so that the document can end after any line. */
static void start_record(struct text *out, struct event_printer *printer)
{
	if (printer->has_records)
		text_add_char(out, ',');
	printer->has_records = true;
}

static void add_name_record(struct text *out, struct event_printer *printer, const struct hit *hit,
			    const char *kind)
{
	start_record(out, printer);
	text_add(out, "{\"ph\":\"M\",\"name\":");
	add_json_string(out, kind);
	text_add(out, ",\"pid\":");
	add_decimal(out, hit->pid);
	text_add(out, ",\"tid\":");
	add_decimal(out, hit->tid);
	text_add(out, ",\"args\":{\"name\":");
	add_quoted(out, SYNTAX_JSON, hit->comm, strnlen(hit->comm, COMM_SIZE));
	text_add(out, "}}\n");
}

/* Every CPU has an idle task of its own, and all have the ID 0, as tasks outside the namespace do.
 */
static bool is_idle(const struct hit *hit)
{
	return !hit->tid && starts_with(hit->comm, "swapper/");
}

static void name_thread(struct text *out, struct event_printer *printer, const struct hit *hit)
{
	struct task *named = &printer->named_threads[hit->tid % NAMED_THREADS];

	if (is_task_of(named, hit))
		return;
	set_task(named, hit);
	if (hit->tid == hit->pid)
		add_name_record(out, printer, hit, "process_name");
	add_name_record(out, printer, hit, "thread_name");
}

static void add_span_end(struct text *out, const struct event_printer *printer, char phase,
			 uint64_t time_ns)
{
	text_printf(out, ",\"ph\":\"%c\",\"id\":", phase);
	add_decimal(out, printer->span_count);
	text_add(out, ",\"ts\":");
	add_microseconds(out, time_ns);
}

/* Viewers show only "args", so all that is not a value goes there too, under "$event". */
static __attribute__((noinline)) void
print_trace_event(struct text *out, struct event_printer *printer, const struct hit *hit,
		  const struct plan_site *site, const struct site_snippets *snippets)
{
	struct hit on_track = *hit;
	uint64_t latency = 0;

	if (is_idle(hit))
		on_track.tid = FIRST_IDLE_TRACK + hit->cpu;
	name_thread(out, printer, &on_track);
	start_record(out, printer);
	text_add_text(out, &snippets->opening);

	const bool is_span = snippets->latency &&
			     read_number(hit, &snippets->latency->format, &latency) &&
			     latency <= hit->time_ns;

	/* Pairs by key would cross on a thread's track, and so would tasks outside the namespace.
	 */
	if (is_span && site_is_end(site) && !site_ends_nearby(site, false)) {
		add_span_end(out, printer, 'b', hit->time_ns - latency);
		add_task(out, printer, &on_track, SYNTAX_JSON);
		text_add(out, "\"args\":{}}\n,");
		text_add_text(out, &snippets->opening);
		add_span_end(out, printer, 'e', hit->time_ns);
		printer->span_count++;
	} else if (is_span && on_track.tid) {
		text_add(out, ",\"ph\":\"X\",\"ts\":");
		add_microseconds(out, hit->time_ns - latency);
		text_add(out, ",\"dur\":");
		add_microseconds(out, latency);
	} else {
		text_add(out, ",\"ph\":\"i\",\"s\":\"t\",\"ts\":");
		add_microseconds(out, hit->time_ns);
	}
	add_task(out, printer, &on_track, SYNTAX_JSON);
	text_add(out, "\"args\":{");
	add_values(out, printer, hit, snippets);
	text_add(out, site->values.count ? ",\"$event\":{" : "\"$event\":{");
	add_json_site(out, printer, hit, site, snippets);
	add_json_extras(out, printer, hit, snippets);
	text_add(out, "}}}\n");
}

static bool shows_written(const struct plan_site *site, const struct plan_format *format)
{
	vector_for_each(child, &format->children) {
		if (shows_written(site, child))
			return true;
	}
	return format_reads_capture(format) &&
	       expr_contains(site->captures.items[format->capture].source, EXPR_WRITTEN);
}

static __attribute__((noinline)) struct site_snippets *raced_snippets(struct event_printer *printer,
								      struct site_snippets *plain)
{
	static const char reason[] = "writers raced";

	if (plain->raced)
		return plain->raced;

	struct plan_site *site = arena_copy(&printer->arena, plain->site, sizeof(*site));

	site->values = (typeof(site->values)){0};
	vector_for_each(value, &plain->site->values) {
		struct plan_value *copy = vector_push(&printer->arena, &site->values, *value);

		copy->doubt = shows_written(site, &value->format) ? reason : value->doubt;
	}
	if (expr_contains(site->filter, EXPR_WRITTEN))
		site->filter_doubt = reason;
	plain->raced = prepare_site(printer, site);
	return plain->raced;
}

void event_printer_print(struct event_printer *printer, const struct hit *hit)
{
	struct site_snippets *snippets = printer->sites[hit->site];
	struct text *out = &printer->sink->buffer;

	if (!snippets)
		snippets = printer->sites[hit->site] =
			prepare_site(printer, &printer->plan->sites.items[hit->site]);
	if (hit->has_raced)
		snippets = raced_snippets(printer, snippets);

	const struct plan_site *site = snippets->site;

	if (printer->values.syntax == SYNTAX_TEXT)
		print_text(out, printer, hit, site, snippets);
	else if (printer->style.format == OUTPUT_JSON)
		print_json(out, printer, hit, site, snippets);
	else
		print_trace_event(out, printer, hit, site, snippets);
	sink_end_record(printer->sink, site->event, !printer->plan->lists_unmatched);
}

void event_printer_mark_overflow(struct event_printer *printer, const struct hit *end)
{
	const char *function = printer->plan->sites.items[end->site].place.symbol;
	struct text *out = &printer->sink->buffer;

	if (printer->style.format == OUTPUT_TRACE_EVENT) {
		start_record(out, printer);
		text_add(out, "{\"name\":\"overflow\",\"ph\":\"i\",\"s\":\"t\",\"ts\":");
		add_microseconds(out, end->time_ns);
		add_task(out, printer, end, SYNTAX_JSON);
		text_printf(out, "\"args\":{\"lost\":%u}}\n", end->overflow);
	} else {
		add_overflow(out, &printer->style, &printer->wall_clock, end, function);
	}
	sink_end_record(printer->sink, 0, 0);
}
