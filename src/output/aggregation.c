/*
 * The kernel counts by site and by raw bytes, but people count by event and by what they see: two
 * inlined copies, or two stacks that fold to the same names, are one row. So each key is first
 * written out in the format that will be printed, and that text identifies its row.
 */
#include "output/aggregation.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/table.h"
#include "output/datum.h"
#include "output/histogram.h"
#include "output/row_key.h"
#include "output/totals.h"
#include "output/wall_clock.h"

enum {
	MAX_COLUMN_WIDTH = 48, /* a longer cell pushes the rest of its own row to the right */
	STATS_COLUMNS = 7,
	MAX_STACK_ROWS = 65536, /* the kernel does not limit those that the tracer unwinds */
};

#define CLEAR_SCREEN "\033[H\033[2J"

struct row {
	uint32_t event;
	const char *key, *mark; /* as add_row_key() gives them */
	uint64_t count;
	wide_number weight; /* by which it is sorted: its first --sum, or else its count */
	struct measured measured[];
};

struct aggregation_printer {
	const struct plan *plan;
	const struct plan_aggregation *aggregation;
	struct output_style style;
	struct sink *sink;
	struct key_printer keys;
	struct wall_clock wall_clock;
	struct text scratch;
	bool has_printed, was_full;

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

	*printer = (struct aggregation_printer){.plan = plan,
						.aggregation = plan->aggregation,
						.style = *style,
						.sink = sink,
						.keys = {.plan = plan, .format = style->format}};
	value_printer_init(&printer->keys.values, style, symbolizer);
	printer->keys.values.color = false; /* it would count in the width of a column */
	return printer;
}

void aggregation_printer_destroy(struct aggregation_printer *printer)
{
	if (!printer)
		return;
	value_printer_deinit(&printer->keys.values);
	text_deinit(&printer->scratch);
	arena_deinit(&printer->arena);
	free(printer);
}

static size_t count_measures(const struct aggregation_printer *printer, enum measure_kind kind)
{
	size_t count = 0;

	vector_for_each(measure, &printer->aggregation->measures)
		count += measure->kind == kind;
	return count;
}

/* NULL for a new row past the `most`. */
static struct row *find_row(struct aggregation_printer *printer, const struct hit *hit, size_t most)
{
	const struct plan_site *site = &printer->plan->sites.items[hit->site];
	const size_t measures = printer->aggregation->measures.count;
	struct text *key = &printer->scratch;

	key->length = 0;
	text_add_bytes(key, &site->event, sizeof(site->event));
	add_row_key(key, &printer->keys, hit);

	if (printer->rows.count >= most && !table_get(&printer->index, key->data, key->length))
		return NULL;

	void **slot = table_slot(&printer->arena, &printer->index, key->data, key->length);
	struct row *row = *slot;

	if (!row) {
		const char *shown = text_string(key) + sizeof(site->event);

		row = *slot = arena_alloc(&printer->arena, 1,
					  sizeof(*row) + measures * sizeof(*row->measured));
		row->event = site->event;
		row->key = arena_strdup(&printer->arena, shown);
		row->mark = arena_strdup(&printer->arena, shown + strlen(shown) + 1);
		vector_push(&printer->arena, &printer->rows, row);
	}
	for (size_t i = 0; i < measures; i++) {
		const struct plan_value *value =
			site_value(site, printer->aggregation->measures.items[i].name);

		row->measured[i].is_time |=
			value && (value->is_time || value->format.kind == FORMAT_DURATION);
		row->measured[i].is_signed |= value && format_is_signed(&value->format);
	}
	return row;
}

static void add_to_bucket(struct aggregation_printer *printer, struct measured *measured,
			  uint32_t bucket, uint64_t count)
{
	vector_push(&printer->arena, &measured->buckets, (struct bucket_count){bucket, count});
}

void aggregation_printer_add(struct aggregation_printer *printer,
			     const struct aggregation_row *added)
{
	const size_t measures = printer->aggregation->measures.count;

	if (!added->count && !added->in_bucket)
		return;

	struct row *row = find_row(printer, &added->key,
				   printer->plan->has_user_stack ? MAX_STACK_ROWS : SIZE_MAX);

	if (!row) {
		if (!printer->was_full)
			log_warning("dropping hits with no room among %d stacks: count by less, or "
				    "use --interval",
				    MAX_STACK_ROWS);
		printer->was_full = true;
		printer->sink->unwritten[printer->plan->sites.items[added->key.site].event] +=
			added->count;
		return;
	}
	row->count += added->count;
	for (size_t i = 0; added->totals && i < measures; i++)
		total_add(&row->measured[i].total, &added->totals[i]);
	if (added->in_bucket && added->measure < measures)
		add_to_bucket(printer, &row->measured[added->measure], added->bucket,
			      added->in_bucket);
}

static bool read_integer(const struct hit *hit, const struct plan_value *value, wide_number *out)
{
	const struct plan_format *format = value ? &value->format : NULL;
	uint64_t bits;

	if (!format || !format_is_integer(format) || !read_number(hit, format, &bits))
		return false;
	if (format->kind == FORMAT_BIG_ENDIAN)
		bits = __builtin_bswap64(bits) >> (64 - format->bits);
	*out = bits;
	if (format_is_signed(format) && bits >> (format->bits - 1))
		*out -= (wide_number)1 << format->bits;
	return true;
}

void aggregation_printer_add_hit(struct aggregation_printer *printer, const struct hit *hit)
{
	const struct plan_site *site = &printer->plan->sites.items[hit->site];
	struct row *row = find_row(printer, hit, SIZE_MAX);

	row->count++;
	for (size_t i = 0; i < printer->aggregation->measures.count; i++) {
		const struct plan_measure *measure = &printer->aggregation->measures.items[i];
		wide_number number = 0;
		const bool is_read = read_integer(hit, site_value(site, measure->name), &number);

		total_add(&row->measured[i].total,
			  &(struct total){is_read, !is_read, number, number, number});
		if (measure->kind != MEASURE_SUM)
			add_to_bucket(printer, &row->measured[i],
				      is_read ? bucket_of(measure->kind, number) : UNREAD_BUCKET,
				      1);
	}
}

/* By event, and then the largest first. */
static int compare_rows(const void *left, const void *right)
{
	const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;

	return COMPARE(a->event, b->event) ?: COMPARE(b->weight, a->weight) ?: strverscmp(a->key, b->key);
}

/* Open starts are counted in the summary whether or not they are listed. */
static void end_row(struct aggregation_printer *printer, const struct row *row)
{
	sink_end_record(printer->sink, row->event, printer->plan->lists_unmatched ? 0 : row->count);
}

/* Adds the flag "overflow" for the measures of one kind, or for just `only`, to the row's mark. */
static void add_json_mark(struct aggregation_printer *printer, const struct row *row,
			  enum measure_kind kind, const struct plan_measure *only)
{
	static const char opening[] = ",\"flags\":{";
	struct text *out = &printer->sink->buffer;
	const char *rest = row->mark;
	bool is_open = false;

	for (size_t i = 0; kind != MEASURE_HISTOGRAM && i < printer->aggregation->measures.count;
	     i++) {
		const struct plan_measure *measure = &printer->aggregation->measures.items[i];

		if (measure->kind != kind || (only && measure != only) ||
		    !measured_overflows(&row->measured[i]))
			continue;
		text_add(out, is_open ? "," : opening);
		is_open = true;
		add_json_string(out, arena_printf(&printer->arena, "sum.%s", measure->name));
		text_add(out, ":[\"overflow\"]");
	}
	if (is_open) {
		text_add(out, starts_with(rest, opening) ? "," : "}");
		rest += starts_with(rest, opening) ? strlen(opening) : 0;
	}
	text_add(out, rest);
}

static void add_json_sums(struct aggregation_printer *printer, const struct row *row,
			  bool of_unread)
{
	struct text *out = &printer->sink->buffer;
	bool is_open = false;

	for (size_t i = 0; i < count_measures(printer, MEASURE_SUM); i++) {
		const struct total *total = &row->measured[i].total;

		if (of_unread && !total->unread)
			continue;
		text_add(out, is_open ? "," : of_unread ? ",\"unread\":{" : ",\"sum\":{");
		is_open = true;
		add_json_string(out, printer->aggregation->measures.items[i].name);
		text_add_char(out, ':');
		add_wide_number(out, of_unread ? total->unread : total->sum, false);
	}
	text_add(out, is_open ? "}" : "");
}

/* With no `measure`, the line of the count and the sums. */
static void print_json_line(struct aggregation_printer *printer, struct row *row,
			    const struct plan_measure *measure, uint64_t time_ns)
{
	static const char *const types[] = {
		[MEASURE_SUM] = "count", [MEASURE_STATS] = "stats", [MEASURE_HISTOGRAM] = "hist"};
	const enum measure_kind kind = measure ? measure->kind : MEASURE_SUM;
	struct measured *measured =
		measure ? &row->measured[measure - printer->aggregation->measures.items] : NULL;
	struct text *out = &printer->sink->buffer;
	uint64_t buckets[HISTOGRAM_BUCKETS];

	text_printf(out, "{\"type\":\"%s\",\"event\":", types[kind]);
	add_json_string(out, printer->plan->events.items[row->event].name);
	add_json_member_if_set(out, "name", measure ? measure->name : NULL);
	text_add(out, row->key);
	add_json_mark(printer, row, kind, measure);
	if (measure && kind == MEASURE_HISTOGRAM) {
		const uint64_t unread = measured_histogram(measured, buckets);

		text_add(out, ",\"buckets\":");
		add_json_buckets(out, buckets);
		text_printf(out, ",\"unread\":%" PRIu64, unread);
	}
	if (measure && kind == MEASURE_STATS)
		add_json_stats(out, measured);
	else
		text_printf(out, ",\"count\":%" PRIu64, row->count);
	if (!measure) {
		add_json_sums(printer, row, false);
		add_json_sums(printer, row, true);
	}
	if (time_ns)
		text_printf(out, ",\"time_ns\":%" PRIu64, time_ns);
	if (time_ns && printer->style.wall_clock) {
		text_add(out, ",\"wall_clock\":\"");
		add_wall_clock(out, &printer->wall_clock, time_ns, 9);
		text_add_char(out, '"');
	}
	text_add(out, "}\n");
}

static void print_json_row(struct aggregation_printer *printer, struct row *row, uint64_t time_ns)
{
	if (!printer->aggregation->measures.count || count_measures(printer, MEASURE_SUM))
		print_json_line(printer, row, NULL, time_ns);
	vector_for_each(measure, &printer->aggregation->measures) {
		if (measure->kind != MEASURE_SUM)
			print_json_line(printer, row, measure, time_ns);
	}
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

static void print_chart(struct aggregation_printer *printer, const struct row *row, size_t measure)
{
	struct text *out = &printer->sink->buffer;
	const char *cell = row->key;
	uint64_t buckets[HISTOGRAM_BUCKETS];
	const uint64_t unread = measured_histogram(&row->measured[measure], buckets);

	add_title(printer, row->event);
	text_add_char(out, ' ');
	add_name(out, printer->aggregation->measures.items[measure].name);
	text_printf(out, ", %" PRIu64 " hit%s", row->count, plural(row->count));
	vector_for_each(key, &printer->aggregation->keys) {
		if (key_is_stack(key))
			continue;
		size_t length = strcspn(cell, CELL_END);

		text_add(out, cell == row->key ? " with " : " ");
		add_name(out, key->name);
		text_printf(out, "=%.*s", (int)length, cell);
		cell += length + 1;
	}
	text_printf(out, "%s\n%s", row->mark, cell);
	add_bar_chart(out, buckets, row->measured[measure].is_time);
	if (unread)
		text_printf(out, "  %" PRIu64 " could not be read\n", unread);
}

/* `widths` has one for each cell. */
static void widen_columns(size_t *widths, const char *cells)
{
	for (const char *end; (end = strstr(cells, CELL_END)); cells = end + 1, widths++) {
		size_t columns = count_columns(cells, (size_t)(end - cells));

		*widths = LARGER(*widths, SMALLER(columns, MAX_COLUMN_WIDTH));
	}
}

/* The first cells are `numbers`, which stand to the right. Gives what follows the cells. */
static const char *add_cells(struct text *out, const size_t *widths, size_t numbers,
			     const char *cells)
{
	size_t padding = 0, index = 0;

	for (const char *end; (end = strstr(cells, CELL_END)); cells = end + 1, index++) {
		const size_t length = (size_t)(end - cells), columns = count_columns(cells, length);
		const size_t spare = widths[index] - SMALLER(widths[index], columns);

		text_printf(out, "  %*s%.*s", (int)(index < numbers ? spare : padding), "",
			    (int)length, cells);
		padding = index < numbers ? 0 : spare;
	}
	return cells;
}

/* The cells of the row's totals and of its key; with no row, their headings. */
static const char *line_of(struct aggregation_printer *printer, struct row *row)
{
	struct text *line = &printer->scratch;

	line->length = 0;
	for (size_t i = 0; i < printer->aggregation->measures.count; i++) {
		const struct plan_measure *measure = &printer->aggregation->measures.items[i];

		if (measure->kind == MEASURE_STATS && row) {
			add_stats_cells(line, &row->measured[i]);
		} else if (measure->kind == MEASURE_STATS) {
			add_stats_headings(line, measure->name);
		} else if (measure->kind == MEASURE_SUM && row) {
			add_sum_cell(line, &row->measured[i]);
		} else if (measure->kind == MEASURE_SUM) {
			text_add(line, "sum(");
			add_name(line, measure->name);
			text_add(line, ")" CELL_END);
		}
	}
	vector_for_each(key, &printer->aggregation->keys) {
		if (!row && !key_is_stack(key)) {
			add_name(line, key->name);
			text_add(line, CELL_END);
		}
	}
	text_add(line, row ? row->key : "");
	return text_string(line);
}

static void print_table(struct aggregation_printer *printer, struct row *const *rows, size_t count)
{
	struct text *out = &printer->sink->buffer;
	const size_t numbers = count_measures(printer, MEASURE_SUM) +
			       STATS_COLUMNS * count_measures(printer, MEASURE_STATS);
	size_t *widths = arena_alloc(&printer->arena, numbers + printer->aggregation->keys.count,
				     sizeof(*widths));

	widen_columns(widths, line_of(printer, NULL));
	for (size_t i = 0; i < count; i++)
		widen_columns(widths, line_of(printer, rows[i]));
	add_title(printer, rows[0]->event);
	text_add_char(out, '\n');
	add_color(out, &printer->style, COLOR_NAME);
	text_printf(out, "%10s", "hits");
	add_cells(out, widths, numbers, line_of(printer, NULL));
	add_color(out, &printer->style, COLOR_END);
	text_add_char(out, '\n');
	for (size_t i = 0; i < count; i++) {
		text_printf(out, "%10" PRIu64, rows[i]->count);

		const char *stacks = add_cells(out, widths, numbers, line_of(printer, rows[i]));

		text_printf(out, "%s\n%s", rows[i]->mark, stacks);
		end_row(printer, rows[i]);
	}
}

static void print_text(struct aggregation_printer *printer, struct row *const *rows, size_t count)
{
	const size_t measures = printer->aggregation->measures.count;
	const size_t first_chart = measures - count_measures(printer, MEASURE_HISTOGRAM);
	const bool has_table = first_chart || !measures;

	if (has_table)
		print_table(printer, rows, count);
	for (size_t i = 0; first_chart < measures && i < count; i++) {
		for (size_t measure = first_chart; measure < measures; measure++)
			print_chart(printer, rows[i], measure);
		sink_end_record(printer->sink, rows[i]->event,
				has_table || printer->plan->lists_unmatched ? 0 : rows[i]->count);
	}
}

/* The rows of one event. */
static void print_rows(struct aggregation_printer *printer, struct row *const *rows, size_t count,
		       uint64_t time_ns)
{
	const size_t shown = printer->style.top ? SMALLER(count, printer->style.top) : count;
	struct text *out = &printer->sink->buffer;

	if (printer->style.format == OUTPUT_TEXT) {
		print_text(printer, rows, shown);
		if (shown < count)
			text_printf(out, "  and %zu more\n", count - shown);
		return;
	}
	for (size_t i = 0; i < shown; i++) {
		if (printer->style.format == OUTPUT_JSON) {
			print_json_row(printer, rows[i], time_ns);
		} else {
			text_printf(out, "%s ", rows[i]->key);
			add_wide_number(out, rows[i]->weight, false);
			text_add_char(out, '\n');
		}
		end_row(printer, rows[i]);
	}
}

void add_interval_heading(struct text *out, struct wall_clock *clock, uint64_t time_ns)
{
	text_add(out, "--- ");
	add_wall_clock(out, clock, time_ns, 3);
	text_add_char(out, '\n');
}

void aggregation_printer_print(struct aggregation_printer *printer, uint64_t time_ns, bool is_last)
{
	struct row *const *rows = printer->rows.items;

	if (printer->style.format == OUTPUT_TEXT && time_ns) {
		/* The last interval is a short one, so the whole one before it stays. */
		if (printer->style.redraws && !is_last)
			text_add(&printer->sink->buffer, CLEAR_SCREEN);
		else
			add_gap(printer);
		add_interval_heading(&printer->sink->buffer, &printer->wall_clock, time_ns);
		printer->has_printed = printer->rows.count == 0;
	}
	vector_for_each(row, &printer->rows)
		(*row)->weight = count_measures(printer, MEASURE_SUM)
					 ? (*row)->measured[0].total.sum
					 : (*row)->count;
	vector_sort(&printer->rows, compare_rows);
	for (size_t first = 0, end = 0; first < printer->rows.count; first = end) {
		while (end < printer->rows.count && rows[end]->event == rows[first]->event)
			end++;
		print_rows(printer, rows + first, end - first, time_ns);
	}
	arena_deinit(&printer->arena);
	printer->index = (struct table){0};
	memset(&printer->rows, 0, sizeof(printer->rows));
}
