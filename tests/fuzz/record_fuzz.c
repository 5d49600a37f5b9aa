/*
 * The input is a byte of options, then a record or a key for the kept plan, which has every kind
 * of capture and format. What decodes is printed too.
 */
#include <jansson.h>

#include "collect/record.h"
#include "output/value.h"
#include "plan/aggregation.h"
#include "plan/plan_file.h"
#include "tests/fuzz/fuzz.h"

/* Naming addresses needs a kernel, so these two stand in for the symbolizer. */
static const struct address_name any_name = {.text = "f+0x0/0x1", .length = 9};

uint64_t symbolizer_era(const struct symbolizer *symbolizer)
{
	(void)symbolizer;
	return 0;
}

const struct address_name *symbolizer_kernel(struct symbolizer *symbolizer, uint64_t address,
					     enum address_use use)
{
	(void)symbolizer, (void)address, (void)use;
	return &any_name;
}

const struct address_name *symbolizer_user(struct symbolizer *symbolizer, uint32_t pid,
					   uint64_t time_ns, uint64_t address, enum address_use use)
{
	(void)pid, (void)time_ns;
	return symbolizer_kernel(symbolizer, address, use);
}

static void print_values(const struct plan *plan, const struct hit *hit, enum output_format format)
{
	struct value_printer printer;

	value_printer_init(&printer, &(struct output_style){.format = format}, NULL);
	vector_for_each(value, &plan->sites.items[hit->site].values) {
		CLEANUP_TEXT struct text out = {0};
		CLEANUP_TEXT struct text again = {0};

		add_value(&out, &printer, hit, value);
		value_function_for(value)(&again, &printer, hit, value);
		require(equals(text_string(&out), text_string(&again)),
			"a value's own function shows the same");
		for (size_t i = 0; i < out.length; i++)
			require((uint8_t)out.data[i] >= ' ', "a value holds no control character");
		json_auto_t *json = json_loadb(
			out.data, out.length,
			JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);

		require(json || format != OUTPUT_JSON, "a value is valid JSON");
	}
	value_printer_deinit(&printer);
}

enum {
	KERNEL_STACK = 1,
	USER_STACK = 2,
	BY_TASK = 4,
	BY_CALLER = 8,
	HISTOGRAM = 16,
	IS_KEY = 32,
	PLAN_FORMS = 64,
};

static void make_plan(struct plan *plan, uint8_t flags)
{
	const char *names[6] = {"file", "all", "n"};
	string_vector keys = {.items = names, .count = 3};

	require(succeeds(plan_load("tests/fixtures/plans/version-1.plan", plan)),
		"the kept plan loads");
	plan->has_kernel_stack = flags & KERNEL_STACK;
	plan->has_user_stack = flags & USER_STACK;
	if (flags & BY_TASK) {
		names[keys.count++] = "$comm";
		names[keys.count++] = "$pid";
	}
	if (flags & BY_CALLER)
		names[keys.count++] = "$caller";
	if (flags & IS_KEY)
		require(succeeds(plan_aggregate(
				plan,
				&(struct aggregation_request){
					.count_by = &keys,
					.measures[MEASURE_HISTOGRAM] =
						{.items = (const char *[]){"latency"},
						 .count = (flags & HISTOGRAM) != 0}})),
			"the kept plan has those values");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct decoder decoders[PLAN_FORMS];
	static struct plan plans[PLAN_FORMS];

	if (!size)
		return 0;

	const uint8_t flags = data[0] % PLAN_FORMS;
	struct plan *plan = &plans[flags];
	struct decoder *decoder = &decoders[flags];
	const struct hit *hit = NULL;
	struct hit key;

	if (!plan->sites.count) {
		make_plan(plan, flags);
		decoder_init(decoder, plan);
	}
	if (flags == USER_STACK && record_decode_stack(decoder, data + 1, size - 1, &key))
		require(key.stack_copy.length < size, "a stack's copy lies in its record");
	if (!(flags & IS_KEY))
		hit = record_decode(decoder, data + 1, size - 1);
	else if (record_decode_key(decoder, data[0] / PLAN_FORMS, data + 1, size - 1, &key))
		hit = &key;
	if (hit) {
		print_values(plan, hit, OUTPUT_TEXT);
		print_values(plan, hit, OUTPUT_JSON);
	}
	return 0;
}
