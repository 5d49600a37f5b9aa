/*
 * The kernel counts by site and by raw bytes, but people count by event and by what they see: two
 * inlined copies, or two stacks that fold to the same names, are one row. So each key is first
 * written out in the format that will be printed, and that text identifies its row.
 */
#include "output/aggregation.h"

#include <inttypes.h>

#include "base/table.h"
#include "output/digits.h"
#include "output/event.h"
#include "output/histogram.h"
#include "output/value.h"
#include "output/wall_clock.h"

enum {
	MAX_COLUMN_WIDTH = 48 /* a longer cell pushes the rest of its own row to the right */
};

/* In a text key, it ends each cell; the lines of any stacks follow the last. Values escape it. */
#define CELL_END "\t"

struct row {
	uint32_t event;
	const char *key;
	const char *mark; /* in text, what is uncertain besides the key; may be empty */
	uint64_t count, unread;
	uint64_t *buckets; /* under --hist */
	bool is_time;
};

struct aggregation_printer {
	const struct plan *plan;
	struct output_style style;
	struct sink *sink;
	struct value_printer values;
	struct wall_clock wall_clock;
	struct text scratch;
	bool has_printed;

	struct arena arena; /* for the rest, until it is printed */
	struct table index; /* from the event's number and the key */
	VECTOR(struct row *) rows;
};

struct aggregation_printer *aggregation_printer_create(const struct plan *plan,
						       const struct output_style *style,
						       struct symbolizer *symbolizer,
						       struct sink *sink)
{
	struct aggregation_printer *printer = xcalloc(1, sizeof(*printer));

	*printer = (struct aggregation_printer){.plan = plan, .style = *style, .sink = sink};
	value_printer_init(&printer->values, style, symbolizer);
	printer->values.color = false; /* it would count in the width of a column */
	return printer;
}

void aggregation_printer_destroy(struct aggregation_printer *printer)
{
	if (!printer)
		return;
	value_printer_deinit(&printer->values);
	text_deinit(&printer->scratch);
	arena_deinit(&printer->arena);
	free(printer);
}

static bool is_stack(const struct aggregation_key *key)
{
	return key->kind == KEY_STACK || key->kind == KEY_USER_STACK;
}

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

static void add_key_part(struct text *out, struct aggregation_printer *printer,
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
	} else if (is_stack(key)) {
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

static void add_text_key(struct text *out, struct aggregation_printer *printer,
			 const struct hit *hit)
{
	vector_for_each(key, &printer->plan->aggregation->keys) {
		if (!is_stack(key)) {
			add_key_part(out, printer, key, hit);
			text_add(out, CELL_END);
		}
	}
	vector_for_each(key, &printer->plan->aggregation->keys)
		if (is_stack(key))
			add_key_part(out, printer, key, hit);
}

static const struct plan_site *site_of(const struct aggregation_printer *printer,
				       const struct hit *hit)
{
	return &printer->plan->sites.items[hit->site];
}

/* The value of --hist, if it is uncertain at the hit's site; else NULL. */
static const char *doubted_histogram(const struct aggregation_printer *printer,
				     const struct hit *hit)
{
	const char *name = printer->plan->aggregation->histogram;
	const struct plan_value *value = name ? site_value(site_of(printer, hit), name) : NULL;

	return value && value->doubt ? name : NULL;
}

static bool is_key(const struct aggregation_printer *printer, const char *name)
{
	vector_for_each(key, &printer->plan->aggregation->keys)
		if (key->kind == KEY_VALUE && equals(key->name, name))
			return true;
	return false;
}

static void add_json_key(struct text *out, struct aggregation_printer *printer,
			 const struct hit *hit)
{
	const char *doubted = doubted_histogram(printer, hit);

	text_add(out, ",\"key\":{");
	vector_for_each(key, &printer->plan->aggregation->keys) {
		if (key != printer->plan->aggregation->keys.items)
			text_add_char(out, ',');
		add_json_string(out, key->name);
		text_add_char(out, ':');
		add_key_part(out, printer, key, hit);
	}
	text_add_char(out, '}');
	if (doubted && !is_key(printer, doubted))
		remarks_flag(&printer->values.remarks, doubted, FLAG_UNCERTAIN);
	remarks_flag_site(&printer->values.remarks, site_of(printer, hit), false);
	add_remarks(out, &printer->values.remarks);
}

/* From the root: the event if the stacks would not tell it, the other keys, user, kernel. */
static void add_folded_key(struct text *out, struct aggregation_printer *printer,
			   const struct hit *hit)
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
		if (!is_stack(key)) {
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

/* Appends a zero byte and the row's mark, which keeps sure hits and uncertain ones apart. */
static void add_mark(struct text *out, const struct aggregation_printer *printer,
		     const struct hit *hit)
{
	const char *of_site = site_mark(site_of(printer, hit));

	text_add_char(out, '\0');
	if (doubted_histogram(printer, hit))
		text_add(out, " (uncertain)");
	if (of_site)
		text_printf(out, " (%s)", of_site);
}

static struct row *find_row(struct aggregation_printer *printer, const struct hit *hit)
{
	uint32_t event = printer->plan->sites.items[hit->site].event;
	struct text *key = &printer->scratch;

	key->length = 0;
	text_add_bytes(key, &event, sizeof(event));
	if (printer->style.format == OUTPUT_JSON)
		add_json_key(key, printer, hit);
	else if (printer->style.format == OUTPUT_FOLDED)
		add_folded_key(key, printer, hit);
	else
		add_text_key(key, printer, hit);
	add_mark(key, printer, hit);
	void **slot = table_slot(&printer->arena, &printer->index, key->data, key->length);

	if (!*slot) {
		const char *shown = text_string(key) + sizeof(event);

		*slot = arena_new(&printer->arena, struct row, .event = event,
				  .key = arena_strdup(&printer->arena, shown),
				  .mark = arena_strdup(&printer->arena, shown + strlen(shown) + 1));
		vector_push(&printer->arena, &printer->rows, *slot);
	}
	return *slot;
}

void aggregation_printer_add(struct aggregation_printer *printer,
			     const struct aggregation_row *added)
{
	const char *histogram = printer->plan->aggregation->histogram;

	if (!added->count)
		return;
	struct row *row = find_row(printer, &added->key);

	row->count += added->count;
	if (!histogram)
		return;
	const struct plan_value *value =
		site_value(&printer->plan->sites.items[added->key.site], histogram);

	row->is_time |= value && (value->is_time || value->format.kind == FORMAT_DURATION);
	row->unread += added->unread;
	if (!row->buckets)
		row->buckets = arena_alloc(&printer->arena, HISTOGRAM_BUCKETS, sizeof(uint64_t));
	for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++)
		row->buckets[i] += added->buckets[i];
}

/* By event, and then the largest count first. */
static int compare_rows(const void *left, const void *right)
{
	const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;

	return COMPARE(a->event, b->event) ?: COMPARE(b->count, a->count) ?: strverscmp(a->key, b->key);
}

static void print_json_row(struct aggregation_printer *printer, const struct row *row,
			   uint64_t time_ns)
{
	struct text *out = &printer->sink->buffer;

	text_printf(out, "{\"type\":\"%s\",\"event\":", row->buckets ? "hist" : "count");
	add_json_string(out, printer->plan->events.items[row->event].name);
	add_json_member_if_set(out, "name", printer->plan->aggregation->histogram);
	text_add(out, row->key);
	if (row->buckets) {
		text_add(out, ",\"buckets\":");
		add_json_buckets(out, row->buckets);
		text_printf(out, ",\"unread\":%" PRIu64, row->unread);
	}
	text_printf(out, ",\"count\":%" PRIu64, row->count);
	if (time_ns)
		text_printf(out, ",\"time_ns\":%" PRIu64, time_ns);
	if (time_ns && printer->style.wall_clock) {
		text_add(out, ",\"wall_clock\":\"");
		add_wall_clock(out, &printer->wall_clock, time_ns, 9);
		text_add_char(out, '"');
	}
	text_add(out, "}\n");
}

/* Starts a paragraph of text. */
static void add_gap(struct aggregation_printer *printer)
{
	if (printer->has_printed)
		text_add_char(&printer->sink->buffer, '\n');
	printer->has_printed = true;
}

static void add_title(struct aggregation_printer *printer, uint32_t event)
{
	struct text *out = &printer->sink->buffer;

	add_gap(printer);
	add_color(out, &printer->style, COLOR_EVENT);
	add_name(out, printer->plan->events.items[event].name);
	add_color(out, &printer->style, COLOR_END);
	text_add_char(out, ':');
}

static void print_chart(struct aggregation_printer *printer, const struct row *row)
{
	struct text *out = &printer->sink->buffer;
	const char *cell = row->key;

	add_title(printer, row->event);
	text_add_char(out, ' ');
	add_name(out, printer->plan->aggregation->histogram);
	text_printf(out, ", %" PRIu64 " hit%s", row->count, plural(row->count));
	vector_for_each(key, &printer->plan->aggregation->keys) {
		if (is_stack(key))
			continue;
		size_t length = strcspn(cell, CELL_END);

		text_add(out, cell == row->key ? " with " : " ");
		add_name(out, key->name);
		text_printf(out, "=%.*s", (int)length, cell);
		cell += length + 1;
	}
	text_printf(out, "%s\n%s", row->mark, cell);
	add_bar_chart(out, row->buckets, row->is_time);
	if (row->unread)
		text_printf(out, "  %" PRIu64 " could not be read\n", row->unread);
}

/* `widths` has one for each key. */
static void widen_columns(size_t *widths, const char *cells)
{
	for (const char *end; (end = strstr(cells, CELL_END)); cells = end + 1, widths++) {
		size_t columns = count_columns(cells, (size_t)(end - cells));

		*widths = LARGER(*widths, SMALLER(columns, MAX_COLUMN_WIDTH));
	}
}

/* Gives what follows the cells. */
static const char *add_cells(struct text *out, const size_t *widths, const char *cells)
{
	size_t padding = 0;

	for (const char *end; (end = strstr(cells, CELL_END)); cells = end + 1, widths++) {
		size_t length = (size_t)(end - cells), columns = count_columns(cells, length);

		text_printf(out, "  %*s%.*s", (int)padding, "", (int)length, cells);
		padding = *widths - SMALLER(*widths, columns);
	}
	return cells;
}

static void print_table(struct aggregation_printer *printer, struct row *const *rows, size_t count)
{
	struct text *out = &printer->sink->buffer, *heading = &printer->scratch;
	size_t *widths = arena_alloc(&printer->arena, printer->plan->aggregation->keys.count,
				     sizeof(*widths));

	heading->length = 0;
	vector_for_each(key, &printer->plan->aggregation->keys) {
		if (!is_stack(key)) {
			add_name(heading, key->name);
			text_add(heading, CELL_END);
		}
	}
	widen_columns(widths, text_string(heading));
	for (size_t i = 0; i < count; i++)
		widen_columns(widths, rows[i]->key);
	add_title(printer, rows[0]->event);
	text_add_char(out, '\n');
	add_color(out, &printer->style, COLOR_NAME);
	text_printf(out, "%10s", "hits");
	add_cells(out, widths, heading->data);
	add_color(out, &printer->style, COLOR_END);
	text_add_char(out, '\n');
	for (size_t i = 0; i < count; i++) {
		text_printf(out, "%10" PRIu64, rows[i]->count);
		const char *stacks = add_cells(out, widths, rows[i]->key);

		text_printf(out, "%s\n%s", rows[i]->mark, stacks);
		sink_end_record(printer->sink, rows[i]->event, rows[i]->count);
	}
}

static void print_tables(struct aggregation_printer *printer)
{
	struct row *const *rows = printer->rows.items;

	for (size_t first = 0, end = 0; first < printer->rows.count; first = end) {
		while (end < printer->rows.count && rows[end]->event == rows[first]->event)
			end++;
		print_table(printer, rows + first, end - first);
	}
}

static void print_rows(struct aggregation_printer *printer, uint64_t time_ns)
{
	vector_for_each(row, &printer->rows) {
		if (printer->style.format == OUTPUT_JSON)
			print_json_row(printer, *row, time_ns);
		else if (printer->style.format == OUTPUT_FOLDED)
			text_printf(&printer->sink->buffer, "%s %" PRIu64 "\n", (*row)->key,
				    (*row)->count);
		else
			print_chart(printer, *row);
		sink_end_record(printer->sink, (*row)->event, (*row)->count);
	}
}

void aggregation_printer_print(struct aggregation_printer *printer, uint64_t time_ns)
{
	bool is_text = printer->style.format == OUTPUT_TEXT;
	struct text *out = &printer->sink->buffer;

	if (is_text && time_ns) {
		add_gap(printer);
		text_add(out, "--- ");
		add_wall_clock(out, &printer->wall_clock, time_ns, 3);
		text_add_char(out, '\n');
		printer->has_printed = printer->rows.count == 0;
	}
	vector_sort(&printer->rows, compare_rows);
	if (is_text && !printer->plan->aggregation->histogram)
		print_tables(printer);
	else
		print_rows(printer, time_ns);
	arena_deinit(&printer->arena);
	printer->index = (struct table){0};
	memset(&printer->rows, 0, sizeof(printer->rows));
}
