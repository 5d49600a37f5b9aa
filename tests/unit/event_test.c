#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <jansson.h>

#include "base/clock.h"
#include "hit_support.h"
#include "output/event.h"
#include "output/summary.h"
#include "output/wall_clock.h"

enum {
	RETURN_SITE,
	MODULE_SITE,
	LATENCY_SITE,
};

static const struct plan plan = {
	.images = ITEMS(struct plan_image, {.kind = IMAGE_VMLINUX, .name = "vmlinux"},
			{.kind = IMAGE_MODULE, .name = "dummy"}),
	.events = ITEMS(struct plan_event, {.name = "getname__return"}, {.name = "xmit"}),
	.sites = ITEMS(struct plan_site,
		       {.place.symbol = "getname",
			.kind = SITE_RETURN,
			.values = ITEMS(struct plan_value,
					{.name = "name", .format.kind = FORMAT_STRING})},
		       {.event = 1,
			.image = 1,
			.place = {.symbol = "xmit", .offset = 18},
			.source = "d.c:7"},
		       {.place.symbol = "getname",
			.kind = SITE_RETURN,
			.captures = ITEMS(struct capture,
					  {.source = &(const struct expr){.kind = EXPR_LATENCY}}),
			.values = ITEMS(struct plan_value,
					{.name = "latency", .is_time = true, .format.bits = 64})}),
};

static const char cat[COMM_SIZE] = "cat";
static const struct datum passwd = TEXT_DATUM("/etc/passwd");
static const struct hit open_hit = {
	.cpu = 1,
	.pid = 161,
	.tid = 162,
	.time_ns = 179337740123,
	.comm = cat,
	.caller = FAKE_TEXT + 0x17b,
	.data = &passwd,
};

static const struct plan doubtful = {
	.images = ITEMS(struct plan_image, {.kind = IMAGE_VMLINUX, .name = "vmlinux"}),
	.events = ITEMS(struct plan_event, {.name = "f"}),
	.sites = ITEMS(struct plan_site,
		       {.place.symbol = "f",
			.doubt = "shared",
			.filter_doubt = "a clone",
			.unseen = "split",
			.values = ITEMS(struct plan_value, {.name = "name",
							    .doubt = "a clone",
							    .format.kind = FORMAT_STRING})},
		       {.place.symbol = "f",
			.values = ITEMS(struct plan_value, {.name = "name",
							    .may_be_pointer = true,
							    .format.kind = FORMAT_STRING})}),
};

static const char *print_of(const struct plan *of, struct text *out, struct output_style style,
			    const struct hit *hits, size_t count)
{
	struct sink sink;

	sink_init(&sink, -1, "nowhere", of->events.count);
	struct event_printer *printer = event_printer_create(of, &style, fake_symbolizer, &sink);

	for (size_t i = 0; i < count; i++)
		event_printer_print(printer, &hits[i]);
	event_printer_finish(printer);
	event_printer_destroy(printer);
	out->length = 0;
	text_add(out, text_string(&sink.buffer));
	sink_deinit(&sink);
	return text_string(out);
}

static const char *print(struct text *out, struct output_style style, const struct hit *hits,
			 size_t count)
{
	return print_of(&plan, out, style, hits, count);
}

static void test_text_lines(void **state)
{
	static const char hostile[COMM_SIZE] = "é\n\033";
	CLEANUP_TEXT struct text out = {0};
	struct hit hits[] = {open_hit, open_hit, open_hit, open_hit};

	(void)state;
	hits[1].caller = 0;
	hits[1].comm = hostile;
	hits[2].site = MODULE_SITE;
	hits[2].cpu = 129;
	hits[2].time_ns = 1234567000000999;
	hits[3].tid = 4194303;
	hits[3].time_ns = 1000;
	assert_string_equal(
		print(&out, (struct output_style){0}, hits, 4),
		"             cat-162     [001]   179.337740: getname__return: "
		"(f1+0x7b/0x100 <- getname) name=\"/etc/passwd\"\n"
		"         é\\n\\x1b-162     [001]   179.337740: getname__return: "
		"([unknown] <- getname) name=\"/etc/passwd\"\n"
		"             cat-162     [129] 1234567.000000: xmit: (xmit+0x12 [dummy])\n"
		"             cat-4194303 [001]     0.000001: getname__return: "
		"(f1+0x7b/0x100 <- getname) name=\"/etc/passwd\"\n");
	assert_non_null(strstr(print(&out, (struct output_style){.color = true}, hits, 1),
			       " \033[36mname\033[0m=\"/etc/passwd\"\n"));
}

static void test_json_lines(void **state)
{
	static const char bad[COMM_SIZE] = "\xff";
	CLEANUP_TEXT struct text out = {0};
	struct hit hits[] = {open_hit, open_hit, open_hit};

	(void)state;
	hits[0].comm = bad;
	hits[0].caller = 0;
	hits[0].data = &(struct datum){.status = DATUM_FAULT};
	hits[2].site = MODULE_SITE;
	hits[2].time_ns = 5;
	assert_string_equal(
		print(&out, (struct output_style){.format = OUTPUT_JSON}, hits, 3),
		"{\"type\":\"event\",\"event\":\"getname__return\",\"time_ns\":179337740123,"
		"\"cpu\":1,\"pid\":161,\"tid\":162,\"comm\":\"\\\\xff\",\"site\":\"getname+0x0\","
		"\"caller\":null,\"args\":{\"name\":null},"
		"\"flags\":{\"$comm\":[\"escaped\"],\"name\":[\"fault\"]}}\n"
		"{\"type\":\"event\",\"event\":\"getname__return\",\"time_ns\":179337740123,"
		"\"cpu\":1,\"pid\":161,\"tid\":162,\"comm\":\"cat\",\"site\":\"getname+0x0\","
		"\"caller\":\"f1+0x7b/0x100\",\"args\":{\"name\":\"/etc/passwd\"}}\n"
		"{\"type\":\"event\",\"event\":\"xmit\",\"time_ns\":5,\"cpu\":1,\"pid\":161,"
		"\"tid\":162,\"comm\":\"cat\",\"site\":\"xmit+0x12\",\"module\":\"dummy\","
		"\"source\":\"d.c:7\",\"args\":{}}\n");
}

/* More callers than the cache has places, twice over. */
static void test_callers_do_not_mix(void **state)
{
	CLEANUP_TEXT struct text out = {0};
	CLEANUP_TEXT struct text name = {0};
	static struct hit hits[600];

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(hits); i++) {
		hits[i] = open_hit;
		hits[i].caller = FAKE_TEXT + i % 300 * 0x100;
	}
	const char *line = print(&out, (struct output_style){0}, hits, ARRAY_SIZE(hits));

	for (size_t i = 0; i < ARRAY_SIZE(hits); i++, line = strchr(line, '\n') + 1) {
		name.length = 0;
		text_printf(&name, "(f%zu+0x0/", i % 300);
		assert_memory_equal(strchr(line, '('), name.data, name.length);
	}
}

static void test_stacks(void **state)
{
	CLEANUP_TEXT struct text out = {0};
	struct output_style style = {.kernel_stack = true, .user_stack = true};
	struct hit hit = open_hit;

	(void)state;
	hit.kernel_stack =
		(struct call_stack){.frames = (uint64_t[]){FAKE_TEXT + 1, FAKE_TEXT + 0x105},
				    .count = 2,
				    .status = DATUM_CUT};
	hit.user_stack.status = DATUM_FAULT;
	assert_string_equal(strchr(print(&out, style, &hit, 1), '\n'),
			    "\n => f0+0x1/0x100\n => f1+0x5/0x100\n => ...\n => (no user stack)\n");
	style.format = OUTPUT_JSON;
	assert_string_equal(
		strstr(print(&out, style, &hit, 1), "\"stack\""),
		"\"stack\":[\"f0+0x1/0x100\",\"f1+0x5/0x100\"],\"user_stack\":null,"
		"\"flags\":{\"$stack\":[\"truncated\"],\"$user_stack\":[\"fault\"]}}\n");
	style.format = OUTPUT_TRACE_EVENT;
	assert_non_null(
		strstr(print(&out, style, &hit, 1), "\"flags\":{\"$stack\":[\"truncated\"],"));
}

static void test_doubts(void **state)
{
	static const char flags[] = "\"flags\":{\"name\":[\"uncertain\"],\"$site\":[\"uncertain\"],"
				    "\"$filter\":[\"uncertain\"]}";
	const struct event_counts counts = {.hits = 1, .filtered = 1, .missed_is_known = true};
	CLEANUP_TEXT struct text out = {0};

	(void)state;
	assert_string_equal(
		strstr(print_of(&doubtful, &out, (struct output_style){0}, &open_hit, 1), "name="),
		"name=\"/etc/passwd\"(uncertain) (uncertain site and filter)\n");
	assert_non_null(strstr(print_of(&doubtful, &out,
					(struct output_style){.format = OUTPUT_JSON}, &open_hit, 1),
			       flags));
	assert_non_null(
		strstr(print_of(&doubtful, &out,
				(struct output_style){.format = OUTPUT_TRACE_EVENT}, &open_hit, 1),
		       flags));
	out.length = 0;
	add_json_summary(&out, &doubtful, &counts);
	add_text_summary(&out, &doubtful, &counts);
	assert_non_null(strstr(text_string(&out),
			       "\"missed\":null,\"flags\":{\"filtered\":[\"uncertain\"]}}"));
	assert_non_null(strstr(out.data, " missed=unknown (uncertain filter)\n"));
}

static void test_untyped_text_is_marked_if_it_looks_like_an_address(void **state)
{
	static const struct {
		struct datum text;
		bool is_marked;
	} rows[] = {
		{TEXT_DATUM("\x20\x40\x11\x03\x81\x88\xff\xff"), true},
		{TEXT_DATUM("\x04\x20\x55\x55\x55\x55"), true},
		{TEXT_DATUM("\x20\xa0\x40"), true},
		{TEXT_DATUM("/etc/passwd"), false},
		{TEXT_DATUM("é\tb\n"), false},
		{TEXT_DATUM("caf\xe9 au lait"), false},
		{TEXT_DATUM(""), false},
	};
	CLEANUP_TEXT struct text out = {0};
	struct hit hit = open_hit;

	(void)state;
	hit.site = 1;
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		hit.data = &rows[i].text;
		print_of(&doubtful, &out, (struct output_style){0}, &hit, 1);
		assert_int_equal(ends_with(out.data, "(uncertain)\n"), rows[i].is_marked);
	}
}

static void test_idle_tasks_have_a_track_each(void **state)
{
	static const char idle[][COMM_SIZE] = {"swapper/0", "swapper/1"};
	const struct datum latency = NUMBER_DATUM(1000);
	CLEANUP_TEXT struct text out = {0};
	const struct hit hits[] = {
		{.site = LATENCY_SITE, .time_ns = 5000, .comm = idle[0], .data = &latency},
		{.site = LATENCY_SITE,
		 .time_ns = 5500,
		 .comm = idle[1],
		 .data = &latency,
		 .cpu = 1},
		{.site = LATENCY_SITE, .time_ns = 6000, .comm = cat, .data = &latency},
	};

	(void)state;
	print(&out, (struct output_style){.format = OUTPUT_TRACE_EVENT}, hits, ARRAY_SIZE(hits));
	assert_non_null(strstr(out.data, "\"dur\":1.000,\"cpu\":0,\"pid\":0,\"tid\":4194304,"));
	assert_non_null(strstr(out.data, "\"dur\":1.000,\"cpu\":1,\"pid\":0,\"tid\":4194305,"));
	assert_non_null(strstr(out.data, "\"tid\":4194305,\"args\":{\"name\":\"swapper/1\"}"));
	assert_non_null(
		strstr(out.data, "\"s\":\"t\",\"ts\":6.000,\"cpu\":0,\"pid\":0,\"tid\":0,"));
}

static void test_trace_event(void **state)
{
	const struct output_style style = {.format = OUTPUT_TRACE_EVENT};
	CLEANUP_TEXT struct text out = {0};
	struct hit hits[] = {open_hit, open_hit, open_hit};

	(void)state;
	assert_string_equal(print(&out, style, hits, 0),
			    "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n]}\n");
	hits[0].site = hits[1].site = LATENCY_SITE;
	hits[0].data = &(struct datum)NUMBER_DATUM(40023);
	hits[1].data = &(struct datum){.status = DATUM_UNAVAILABLE};
	hits[2].site = MODULE_SITE;
	json_t *document = json_loads(print(&out, style, hits, 3), JSON_REJECT_DUPLICATES, NULL);

	assert_int_equal(json_array_size(json_object_get(document, "traceEvents")), 4);
	json_decref(document);
	assert_non_null(strstr(out.data, "\"thread_name\",\"pid\":161,\"tid\":162,"
					 "\"args\":{\"name\":\"cat\"}}\n"));
	assert_non_null(strstr(out.data, "\"ph\":\"X\",\"ts\":179337700.100,\"dur\":40.023,"));
	assert_non_null(strstr(strstr(out.data, "\"ph\":\"i\",\"s\":\"t\",\"ts\":179337740.123,"),
			       "\"latency\":null"));
}

static void test_wall_clock(void **state)
{
	CLEANUP_TEXT struct text out = {0};
	struct wall_clock clock = {0};
	struct timespec before, after;
	struct tm shown = {0};

	(void)state;
	setenv("TZ", "<-0330>3:30", 1);
	tzset();
	clock_gettime(CLOCK_REALTIME, &before);
	add_wall_clock(&out, &clock, clock_now_ns() + 3600 * NS_PER_SECOND, 6);
	clock_gettime(CLOCK_REALTIME, &after);
	const char *fraction = strptime(text_string(&out), "%FT%T.", &shown);

	assert_non_null(fraction);
	assert_string_equal(fraction + 6, "-03:30");
	assert_in_range(mktime(&shown) - 3600, before.tv_sec - 1, after.tv_sec + 1);
}

static void test_summary(void **state)
{
	const struct event_counts counts[] = {{90, 70, 0, 19, 1, 0, .missed_is_known = false},
					      {.missed_is_known = true}};
	CLEANUP_TEXT struct text out = {0};

	(void)state;
	add_json_summary(&out, &plan, counts);
	add_text_summary(&out, &plan, counts);
	assert_string_equal(
		text_string(&out),
		"{\"type\":\"summary\",\"events\":[{\"event\":\"getname__return\",\"hits\":90,"
		"\"filtered\":70,\"limited\":0,\"recorded\":19,\"dropped\":1,\"missed\":null},"
		"{\"event\":\"xmit\",\"hits\":0,\"filtered\":0,\"limited\":0,\"recorded\":0,"
		"\"dropped\":0,\"missed\":0}]}\n"
		"Summary:\n"
		"  getname__return hits=90 filtered=70 limited=0 recorded=19 dropped=1 "
		"missed=unknown\n"
		"  xmit hits=0 filtered=0 limited=0 recorded=0 dropped=0 missed=0\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_text_lines),
		cmocka_unit_test(test_json_lines),
		cmocka_unit_test(test_callers_do_not_mix),
		cmocka_unit_test(test_stacks),
		cmocka_unit_test(test_doubts),
		cmocka_unit_test(test_untyped_text_is_marked_if_it_looks_like_an_address),
		cmocka_unit_test(test_idle_tasks_have_a_track_each),
		cmocka_unit_test(test_trace_event),
		cmocka_unit_test(test_wall_clock),
		cmocka_unit_test(test_summary),
	};

	return cmocka_run_group_tests(tests, fake_symbolizer_set_up, fake_symbolizer_tear_down);
}
