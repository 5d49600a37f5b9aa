/*
 * The input is a byte of options, then a record or a key for the kept plan, which has every kind
 * of capture and format. What decodes is printed too.
 */
#include <jansson.h>

#include "output/value.h"
#include "plan/plan_file.h"
#include "tests/fuzz/fuzz.h"
#include "trace/record.h"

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

		add_value(&out, &printer, hit, value);
		for (size_t i = 0; i < out.length; i++)
			require((uint8_t)out.data[i] >= ' ', "a value holds no control character");
		json_auto_t *json = json_loadb(
			out.data, out.length,
			JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);

		require(json || format != OUTPUT_JSON, "a value is valid JSON");
	}
	value_printer_deinit(&printer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const keys[] = {"file", "all", "n"};
	static struct decoder decoder;
	static struct plan plan;

	if (!size)
		return 0;
	if (!plan.sites.count)
		require(succeeds(plan_load("tests/fixtures/plans/version-1.plan", &plan)),
			"the kept plan loads");
	const uint8_t flags = data[0];
	const struct sum_request sums = {
		.by_comm = flags & 4,
		.by_pid = flags & 4,
		.by_caller = flags & 8,
		.key_values = keys,
		.key_value_count = ARRAY_SIZE(keys),
		.histogram_value = flags & 16 ? "latency" : NULL,
	};
	const struct trace_options options = {
		.kernel_stack = flags & 1,
		.user_stack = flags & 2,
		.sums = &sums,
	};
	uint32_t bucket = 0;
	struct hit hit;

	decoder.plan = &plan;
	decoder.options = &options;
	if (flags & 32 ? record_decode_key(&decoder, flags >> 6, data + 1, size - 1, &hit, &bucket)
		       : record_decode(&decoder, data + 1, size - 1, &hit)) {
		require(bucket <= HISTOGRAM_BUCKETS, "a bucket is in the histogram");
		print_values(&plan, &hit, OUTPUT_TEXT);
		print_values(&plan, &hit, OUTPUT_JSON);
	}
	return 0;
}
