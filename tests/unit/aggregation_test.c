#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "cli/argument.h"
#include "hit_support.h"
#include "output/aggregation.h"
#include "plan/aggregation.h"

#define READ_VALUES                                                                                \
	ITEMS(struct plan_value, {.name = "pid", .format = {.kind = FORMAT_SIGNED, .bits = 32}},   \
	      {.name = "latency", .is_time = true, .format.bits = 64},                             \
	      {.name = "name", .format = {.kind = FORMAT_STRING, .capture = 1}})

/* Two copies of one function, and another function with no values. */
static const struct plan plan = {
	.images = ITEMS(struct plan_image, {.name = "vmlinux"}),
	.events = ITEMS(struct plan_event, {.name = "read"}, {.name = "write"}),
	.sites = ITEMS(struct plan_site, {.place.symbol = "a", .values = READ_VALUES},
		       {.place.symbol = "b", .values = READ_VALUES},
		       {.event = 1, .place.symbol = "write"}),
};

static const char cat[COMM_SIZE] = "cat", shell[COMM_SIZE] = "a;b\tc";
static const struct datum named[] = {NUMBER_DATUM(7), TEXT_DATUM("x")};
static const struct datum faulted[] = {NUMBER_DATUM(7), {.status = DATUM_FAULT}};
static const uint64_t stack[] = {FAKE_TEXT + 1, FAKE_TEXT + 0x105};
static const uint64_t twin_stack[] = {FAKE_TEXT + 1, FAKE_TEXT + 0x109};
static const uint64_t small[HISTOGRAM_BUCKETS] = {[62] = 1, [64] = 2};
static const uint64_t large[HISTOGRAM_BUCKETS] = {[64] = 2, [75] = 1};
static const uint64_t extreme[HISTOGRAM_BUCKETS] = {[0] = 1, [128] = 1};

/* The hits of one key, with all its buckets. */
struct test_row {
	struct hit key;
	uint64_t count;
	const uint64_t *buckets;
	uint64_t unread;
};

static const struct test_row rows[] = {
	{{.site = 2, .comm = cat, .pid = 9}, .count = 2, .buckets = extreme},
	{{.comm = shell, .data = faulted, .kernel_stack.status = DATUM_FAULT}, 3, small, 0},
	{{.comm = cat,
	  .pid = 9,
	  .data = named,
	  .kernel_stack = {.frames = stack, .count = 2, .status = DATUM_OK}},
	 3,
	 small,
	 0},
	{{.site = 1,
	  .comm = cat,
	  .pid = 9,
	  .data = named,
	  .kernel_stack = {.frames = twin_stack, .count = 2, .status = DATUM_OK}},
	 8,
	 large,
	 5},
};

/* Makes `copy`, whose sites have captures for the values to read. */
static struct error *aggregate(const struct plan *of, const char *count_by, const char *hist,
			       enum output_format format, struct plan *copy)
{
	static struct capture captures[] = {{.kind = CAPTURE_NUMBER}, {.kind = CAPTURE_STRING}};
	string_vector names = {0};

	captures[0].source = captures[1].source = expr_unavailable();
	*copy = *of;
	copy->sites.items = arena_copy(&copy->arena, of->sites.items,
				       of->sites.count * sizeof(*of->sites.items));
	vector_for_each(site, &copy->sites) {
		site->captures.items = captures;
		site->captures.count = ARRAY_SIZE(captures);
	}
	if (count_by)
		TRY(argument_names(&copy->arena, count_by, &names));
	return plan_aggregate(copy, &(struct aggregation_request){
					    .count_by = &names,
					    .measures[MEASURE_HISTOGRAM] = {.items = &hist,
									    .count = hist != NULL},
					    .by_stack = format == OUTPUT_FOLDED && !count_by});
}

static void add_row(struct aggregation_printer *printer, const struct test_row *row)
{
	aggregation_printer_add(printer, &(struct aggregation_row){.key = row->key,
								   .count = row->count,
								   .bucket = UNREAD_BUCKET,
								   .in_bucket = row->unread});
	for (uint32_t i = 0; row->buckets && i < HISTOGRAM_BUCKETS; i++)
		aggregation_printer_add(printer,
					&(struct aggregation_row){.key = row->key,
								  .bucket = i,
								  .in_bucket = row->buckets[i]});
}

/* In JSON `expected` has ' for ". */
static void check_rows(const struct plan *of, const struct test_row *added, size_t count,
		       enum output_format format, const char *count_by, const char *hist,
		       const char *expected)
{
	const struct output_style style = {.format = format};
	CLEANUP_PLAN struct plan copy;
	struct sink sink;

	assert_null(aggregate(of, count_by, hist, format, &copy));
	sink_init(&sink, -1, "nowhere", plan.events.count);
	struct aggregation_printer *printer =
		aggregation_printer_create(&copy, &style, fake_symbolizer, &sink);

	for (size_t i = 0; i < count; i++)
		add_row(printer, &added[i]);
	aggregation_printer_print(printer, 0, true);
	aggregation_printer_print(printer, 0, true); /* which has nothing left to print */
	for (size_t i = 0; format == OUTPUT_JSON && i < sink.buffer.length; i++)
		if (sink.buffer.data[i] == '"')
			sink.buffer.data[i] = '\'';
	assert_string_equal(text_string(&sink.buffer), expected);
	aggregation_printer_destroy(printer);
	sink_deinit(&sink);
}

/* Of the rows from `first` on. */
static void check(enum output_format format, const char *count_by, const char *hist, size_t first,
		  const char *expected)
{
	check_rows(&plan, rows + first, ARRAY_SIZE(rows) - first, format, count_by, hist, expected);
}

static void test_a_cut_stack_has_a_marked_row_of_its_own(void **state)
{
	const struct test_row pair[] = {
		{{.kernel_stack = {.frames = stack, .count = 1, .status = DATUM_OK}}, .count = 2},
		{{.kernel_stack = {.frames = stack, .count = 1, .status = DATUM_CUT}}, .count = 1},
	};

	(void)state;
	check_rows(&plan, pair, 2, OUTPUT_TEXT, "stack", NULL,
		   "read:\n      hits\n         2\n => f0+0x1/0x100\n         1\n => "
		   "f0+0x1/0x100\n => ...\n");
	check_rows(&plan, pair, 2, OUTPUT_FOLDED, "stack", NULL,
		   "read;f0 2\nread;[truncated];f0 1\n");
	check_rows(&plan, pair + 1, 1, OUTPUT_JSON, "stack", NULL,
		   "{'type':'count','event':'read','key':{'stack':['f0+0x1/0x100']},"
		   "'flags':{'stack':['truncated']},'count':1}\n");
}

static void test_uncertain_hits_have_marked_rows_of_their_own(void **state)
{
	const struct plan doubtful = {
		.images = plan.images,
		.events = plan.events,
		.sites = ITEMS(
			struct plan_site, {.values = READ_VALUES},
			{.filter_doubt = "a clone", .values = READ_VALUES},
			{.values = ITEMS(struct plan_value,
					 {.name = "pid", .doubt = "a clone", .format.bits = 32})}),
	};
	const struct test_row three[] = {
		{{.site = 0, .data = named}, .count = 3},
		{{.site = 1, .data = named}, .count = 2},
		{{.site = 2, .data = named},
		 .count = 1,
		 .buckets = (const uint64_t[HISTOGRAM_BUCKETS]){[HISTOGRAM_ZERO] = 1}},
	};

	(void)state;
	check_rows(&doubtful, three, 3, OUTPUT_TEXT, "pid", NULL,
		   "read:\n      hits  pid\n         3  7\n         2  7 (uncertain filter)\n"
		   "         1  7(uncertain)\n");
	check_rows(&doubtful, three, 3, OUTPUT_FOLDED, "pid", NULL,
		   "read;7 3\nread;[uncertain filter];7 2\nread;7(uncertain) 1\n");
	check_rows(&doubtful, three + 1, 2, OUTPUT_JSON, "pid", NULL,
		   "{'type':'count','event':'read','key':{'pid':7},'flags':{'$filter':['uncertain']"
		   "},'count':2}\n"
		   "{'type':'count','event':'read','key':{'pid':7},'flags':{'pid':['uncertain']},'"
		   "count':1}\n");
	check_rows(
		&doubtful, three + 2, 1, OUTPUT_JSON, NULL, "pid",
		"{'type':'hist','event':'read','name':'pid','key':{},'flags':{'pid':['uncertain']},"
		"'buckets':[{'min':0,'max':0,'count':1}],'unread':0,'count':1}\n");
}

static void test_a_fine_bucket_is_near_each_of_its_numbers(void **state)
{
	uint32_t last = 0;

	(void)state;
	for (wide_number number = 0; number <= UINT64_MAX; number += number / 97 + 1) {
		const uint32_t bucket = bucket_of(MEASURE_STATS, number);
		const wide_number error = fine_bucket_middle(bucket) - number;

		assert_true(bucket >= last && bucket < UNREAD_BUCKET);
		assert_true(32 * error <= number && -32 * error <= number);
		assert_true(fine_bucket_middle(bucket_of(MEASURE_STATS, -number)) ==
			    -(number + error));
		last = bucket;
	}
}

static void test_tables(void **state)
{
	(void)state;
	check(OUTPUT_TEXT, "comm,name", NULL, 0,
	      "read:\n"
	      "      hits  comm      name\n"
	      "        11  cat       \"x\"\n"
	      "         3  a;b\\x09c  (fault)\n"
	      "\n"
	      "write:\n"
	      "      hits  comm  name\n"
	      "         2  cat   (unavailable)\n");
	check(OUTPUT_TEXT, "stack,site", NULL, 2,
	      "read:\n"
	      "      hits  site\n"
	      "         8  b+0x0\n => f0+0x1/0x100\n => f1+0x9/0x100\n"
	      "         3  a+0x0\n => f0+0x1/0x100\n => f1+0x5/0x100\n");
}

static void test_json_counts(void **state)
{
	(void)state;
	check(OUTPUT_JSON, "name,$name", NULL, 1,
	      "{'type':'count','event':'read','key':{'name':'x'},'count':11}\n"
	      "{'type':'count','event':'read','key':{'name':null},'flags':{'name':['fault']},"
	      "'count':3}\n");
	check(OUTPUT_JSON, "pid,$pid,caller", NULL, 2,
	      "{'type':'count','event':'read','key':{'pid':7,'$pid':9,'caller':null},'count':11}"
	      "\n");
	check(OUTPUT_JSON, "$pid", NULL, 2,
	      "{'type':'count','event':'read','key':{'pid':9},'count':11}\n");
}

static void test_folded_stacks(void **state)
{
	(void)state;
	check(OUTPUT_FOLDED, NULL, NULL, 0, "read;f1;f0 11\nread;[unknown] 3\nwrite 2\n");
	check(OUTPUT_FOLDED, "stack,comm", NULL, 1,
	      "read;cat;f1;f0 11\nread;a\\x3bb\\x09c;[unknown] 3\n");
}

static void test_histograms(void **state)
{
	(void)state;
	check(OUTPUT_TEXT, "comm", "$latency", 2,
	      "read: latency, 11 hits with comm=cat\n"
	      "    -3ns .. -2ns    1 |##########                              |\n"
	      "    -1ns .. -1ns    0 |                                        |\n"
	      "     0ns .. 0ns     4 |########################################|\n"
	      "         ..\n"
	      "  1.02us .. 2.05us  1 |##########                              |\n"
	      "  5 could not be read\n");
	check(OUTPUT_JSON, NULL, "pid", 0,
	      "{'type':'hist','event':'read','name':'pid','key':{},'buckets':["
	      "{'min':-3,'max':-2,'count':2},{'min':0,'max':0,'count':6},"
	      "{'min':1024,'max':2047,'count':1}],'unread':5,'count':14}\n"
	      "{'type':'hist','event':'write','name':'pid','key':{},'buckets':["
	      "{'min':-9223372036854775808,'max':-9223372036854775808,'count':1},"
	      "{'min':9223372036854775808,'max':18446744073709551615,'count':1}],"
	      "'unread':0,'count':2}\n");
}

static void check_refused(const char *count_by, const char *hist, const char *words)
{
	CLEANUP_PLAN struct plan copy;
	CLEANUP_TEXT struct text text = {0};
	CLEANUP_ERROR struct error *error = aggregate(&plan, count_by, hist, OUTPUT_TEXT, &copy);

	assert_non_null(error);
	assert_int_equal(error->kind, ERROR_USAGE);
	error_render(error, &text);
	assert_non_null(strstr(text_string(&text), words));
}

static void test_bad_names(void **state)
{
	(void)state;
	check_refused("nmae", NULL, "did you mean 'name'?");
	check_refused("$stak", NULL, "did you mean 'stack'?");
	check_refused("size", NULL, "values here: latency name pid");
	check_refused(NULL, "comm", "no probe has a value named 'comm'");
	check_refused(NULL, "name", "'name' of read is not an integer");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_fine_bucket_is_near_each_of_its_numbers),
		cmocka_unit_test(test_tables),
		cmocka_unit_test(test_json_counts),
		cmocka_unit_test(test_folded_stacks),
		cmocka_unit_test(test_histograms),
		cmocka_unit_test(test_bad_names),
		cmocka_unit_test(test_a_cut_stack_has_a_marked_row_of_its_own),
		cmocka_unit_test(test_uncertain_hits_have_marked_rows_of_their_own),
	};

	return cmocka_run_group_tests(tests, fake_symbolizer_set_up, fake_symbolizer_tear_down);
}
