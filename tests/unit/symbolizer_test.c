#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "file_support.h"
#include "symbolize/history.h"
#include "symbolize/symbolizer.h"

static void add(struct history *history, enum process_event_kind kind, uint32_t pid,
		uint64_t time_ns, uint32_t parent)
{
	history_add(history,
		    &(struct process_event){
			    .kind = kind, .pid = pid, .parent = parent, .time_ns = time_ns});
}

static void add_map(struct history *history, uint32_t pid, uint64_t time_ns, const char *path)
{
	history_add(history, &(struct process_event){.kind = PROCESS_MAP,
						     .pid = pid,
						     .time_ns = time_ns,
						     .start = 0x1000,
						     .end = 0x2000,
						     .path = path});
}

static const char *mapped(const struct history *history, uint32_t pid, uint64_t time_ns)
{
	struct mapping mapping;
	enum history_answer answer = history_find(history, pid, time_ns, 0x1800, &mapping);

	if (answer != HISTORY_FOUND)
		return answer == HISTORY_UNMAPPED ? "unmapped" : "incomplete";
	return mapping.file ? mapping.file->path : "anonymous";
}

static void a_pid_means_what_it_did_at_the_time(void **state)
{
	struct history history = {0};

	(void)state;
	/* As from two CPUs: out of order. */
	add_map(&history, 2, 40, "/child");
	add(&history, PROCESS_EXIT, 2, 50, 1);
	add(&history, PROCESS_FORK, 2, 60, 1);
	add_map(&history, 1, 10, "/parent");
	add(&history, PROCESS_FORK, 2, 20, 1);
	add_map(&history, 1, 22, NULL);
	add(&history, PROCESS_EXEC, 2, 30, 0);
	assert_string_equal(mapped(&history, 2, 25), "/parent");
	assert_string_equal(mapped(&history, 2, 35), "unmapped");
	assert_string_equal(mapped(&history, 2, 45), "/child");
	assert_string_equal(mapped(&history, 2, 65), "anonymous");
	assert_string_equal(mapped(&history, 3, 65), "incomplete");
	/* What PID 2 has mapped now says nothing of whoever had it before. */
	assert_string_equal(mapped(&history, 2, 15), "unmapped");
	history_deinit(&history);
}

static void nothing_from_before_a_loss_is_trusted_after_it(void **state)
{
	struct history history = {0};

	(void)state;
	add_map(&history, 1, 10, "/old");
	history_add(&history, &(struct process_event){
				      .kind = PROCESS_EVENTS_LOST, .since_ns = 20, .time_ns = 30});
	assert_string_equal(mapped(&history, 1, 15), "/old");
	assert_string_equal(mapped(&history, 1, 25), "unmapped");
	assert_string_equal(mapped(&history, 1, 35), "incomplete");
	add_map(&history, 1, history_present_time(&history, 1), "/new");
	assert_string_equal(mapped(&history, 1, 35), "/new");
	history_deinit(&history);
}

static void long_dead_processes_are_dropped(void **state)
{
	const uint32_t count = 100000;
	struct history history = {0};

	(void)state;
	add_map(&history, 1, 0, "/daemon");
	for (uint32_t pid = 2; pid <= count; pid++) {
		add_map(&history, pid, pid * NS_PER_MILLISECOND, "/job");
		add(&history, PROCESS_EXIT, pid, pid * NS_PER_MILLISECOND + 1, 1);
	}
	assert_in_range(history.change_count, 1, count / 2);
	assert_string_equal(mapped(&history, 1, 0), "/daemon");
	assert_string_equal(mapped(&history, count - 1000, 0), "/job");
	history_deinit(&history);
}

/* A kernel with one module function, from 0x1000 to 0x1040. */
static bool name_like_the_kernel(void *context, uint64_t address, char *name, size_t size)
{
	++*(int *)context;
	if (address - 0x1000 < 0x40)
		snprintf(name, size, "f.isra.0+0x%" PRIx64 "/0x40 [one]", address - 0x1000);
	else
		snprintf(name, size, "0x%" PRIx64, address);
	return true;
}

static void the_kernel_is_asked_once_for_each_address(void **state)
{
	struct kernel *kernel = kernel_create();
	struct symbolizer *symbolizer =
		symbolizer_create(kernel, &(struct symbolizer_options){.no_dwarf = true});
	int questions = 0;

	(void)state;
	symbolizer_set_kernel_namer(symbolizer, name_like_the_kernel, &questions);
	for (int round = 0; round < 2; round++) {
		const struct address_name *name =
			symbolizer_kernel(symbolizer, 0x1005, ADDRESS_NAME_ONLY);

		assert_string_equal(name->text, "f.isra.0+0x5/0x40 [one]");
		assert_string_equal(name->function, "f.isra.0");
		assert_string_equal(name->image, "one");
		assert_string_equal(symbolizer_kernel(symbolizer, 0x1040, ADDRESS_RETURN)->text,
				    "f.isra.0+0x40/0x40 [one]");
		assert_string_equal(
			symbolizer_kernel(symbolizer, 0x1040, ADDRESS_INSTRUCTION)->text, "0x1040");
	}
	assert_int_equal(questions, 3);
	assert_false(kernel_has_read_symbols(kernel));
	symbolizer_destroy(symbolizer);
	kernel_destroy(kernel);
}

static bool name_as_told(void *answer, uint64_t address, char *name, size_t size)
{
	(void)address;
	snprintf(name, size, "%s", *(const char **)answer);
	return true;
}

static void only_names_in_vmlinux_outlast_a_poll(void **state)
{
	static const char *const answers[] = {
		"init+0x0/0x40 [one]", "init+0x0/0x40 [two]", "init+0x0/0x40 [two]", "0x1000",
		"bpf_prog_1+0x0/0x8",  "bpf_prog_2+0x0/0x8",  "in_vmlinux+0x0/0x8",
	};
	struct kernel *kernel = kernel_create();
	struct symbolizer *symbolizer =
		symbolizer_create(kernel, &(struct symbolizer_options){.no_dwarf = true});
	const char *answer;

	(void)state;
	symbolizer_set_kernel_namer(symbolizer, name_as_told, &answer);
	for (size_t i = 0; i <= ARRAY_SIZE(answers); i++) {
		answer = i < ARRAY_SIZE(answers) ? answers[i] : "not_asked+0x0/0x8";
		symbolizer_poll(symbolizer);
		assert_string_equal(symbolizer_kernel(symbolizer, 0x1000, ADDRESS_NAME_ONLY)->text,
				    answers[SMALLER(i, ARRAY_SIZE(answers) - 1)]);
	}
	symbolizer_destroy(symbolizer);
	kernel_destroy(kernel);
}

static const uint32_t line_of_call = __LINE__ + 9;

static __attribute__((noinline)) uint64_t return_address(void)
{
	return (uint64_t)__builtin_return_address(0);
}

static inline __attribute__((always_inline)) uint64_t inlined_caller(void)
{
	return return_address();
}

static void a_live_process_has_names_and_lines(void **state)
{
	struct symbolizer *symbolizer = symbolizer_create(NULL, &(struct symbolizer_options){0});
	const uint32_t pid = (uint32_t)getpid();
	const struct address_name *name =
		symbolizer_user(symbolizer, pid, clock_now_ns(), inlined_caller(), ADDRESS_RETURN);

	(void)state;
	assert_string_equal(name->function, __func__);
	assert_string_equal(name->image, "symbolizer_test");
	assert_int_equal(name->frames.count, 2);
	assert_string_equal(name->frames.items[0].function, "inlined_caller");
	assert_int_equal(name->frames.items[0].line, line_of_call);
	name = symbolizer_user(symbolizer, pid, 0, (uint64_t)getenv, ADDRESS_NAME_ONLY);
	assert_true(starts_with(name->text, "getenv+0x0/0x") &&
		    ends_with(name->text, " [libc.so.6]"));
	assert_string_equal(symbolizer_user(symbolizer, pid, 0, 16, ADDRESS_RETURN)->text, "0x10");
	symbolizer_destroy(symbolizer);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_pid_means_what_it_did_at_the_time),
		cmocka_unit_test(nothing_from_before_a_loss_is_trusted_after_it),
		cmocka_unit_test(long_dead_processes_are_dropped),
		cmocka_unit_test(the_kernel_is_asked_once_for_each_address),
		cmocka_unit_test(only_names_in_vmlinux_outlast_a_poll),
		cmocka_unit_test(a_live_process_has_names_and_lines),
	};

	return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
