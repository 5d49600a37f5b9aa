#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "collect/record.h"

static struct capture captures[] = {{.kind = CAPTURE_NUMBER}, {.kind = CAPTURE_STRING}};
static struct plan_site site = {.captures = {captures, ARRAY_SIZE(captures), 0}};
static struct plan_image image = {.kind = IMAGE_VMLINUX};
static const struct plan plan = {
	.images = {&image, 1, 0}, .sites = {&site, 1, 0}, .has_kernel_stack = true};
static struct decoder decoder;

static void add_item(struct text *record, struct item item, const void *bytes)
{
	text_add_bytes(record, &item, sizeof(item));
	text_add_bytes(record, bytes, item.length);
}

static struct text make_record(uint32_t site_index, uint8_t status, struct item stack)
{
	static const uint64_t words[] = {11, 22, 33};
	struct record_header header = {.site = site_index, .pid = 7};
	struct text record = {0};

	memset(header.comm, 'x', sizeof(header.comm));
	text_add_bytes(&record, &header, sizeof(header));
	text_add_bytes(&record, words, sizeof(*words));
	text_add_bytes(&record, &status, 1);
	add_item(&record, (struct item){3, STATUS_CUT, 0}, "abc");
	add_item(&record, stack, words);
	return record;
}

static const struct item good_stack = {24, STATUS_OK, 1};

static bool decodes(uint32_t site_index, uint8_t status, struct item stack)
{
	CLEANUP_TEXT struct text record = make_record(site_index, status, stack);

	return record_decode(&decoder, record.data, record.length);
}

static void a_record_gives_its_parts(void **state)
{
	CLEANUP_TEXT struct text record = make_record(0, STATUS_OK, good_stack);
	const struct hit *hit = record_decode(&decoder, record.data, record.length);

	(void)state;
	assert_non_null(hit);
	assert_int_equal(hit->pid, 7);
	assert_int_equal(strlen(hit->comm), COMM_SIZE - 1);
	assert_int_equal(hit->data[0].bytes[0], 11);
	assert_int_equal(hit->data[1].status, DATUM_CUT);
	assert_memory_equal(hit->data[1].bytes, "abc", 3);
	assert_int_equal(hit->kernel_stack.count, 2);
	assert_int_equal(hit->kernel_stack.frames[0], 22);
}

static void a_record_of_any_other_length_is_refused(void **state)
{
	CLEANUP_TEXT struct text record = make_record(0, STATUS_OK, good_stack);
	size_t whole = record.length;

	(void)state;
	text_add_char(&record, 0);
	for (size_t length = 1; length <= record.length; length++) {
		CLEANUP_FREE char *exact = memcpy(xcalloc(length, 1), record.data, length);

		assert_int_equal(record_decode(&decoder, exact, length) != NULL, length == whole);
	}
}

static void items_that_do_not_fit_the_plan_are_refused(void **state)
{
	(void)state;
	assert_true(decodes(0, STATUS_FAULT, good_stack));
	assert_false(decodes(1, STATUS_OK, good_stack));
	assert_false(decodes(0, STATUS_CUT, good_stack));
	assert_false(decodes(0, STATUS_OK, (struct item){8, STATUS_FAULT, 0}));
	assert_false(decodes(0, STATUSES, good_stack));
	assert_false(decodes(0, STATUS_OK, (struct item){20, STATUS_OK, 0}));
	assert_false(decodes(0, STATUS_OK, (struct item){24, STATUS_OK, 4}));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_record_gives_its_parts),
		cmocka_unit_test(a_record_of_any_other_length_is_refused),
		cmocka_unit_test(items_that_do_not_fit_the_plan_are_refused),
	};

	decoder_init(&decoder, &plan);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
