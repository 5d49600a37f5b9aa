#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/file.h"
#include "output/sink.h"

enum {
	RECORDS = 500
};

static bool give_up(void *context, uint64_t stalled_ns)
{
	(void)context;
	(void)stalled_ns;
	return false;
}

/* Each is two lines, and they alternate between two events. */
static void add_records(struct sink *sink, int size)
{
	for (uint32_t i = 0; i < RECORDS; i++) {
		text_printf(&sink->buffer, "%*s\n => f\n", size - 7, "x");
		sink_end_record(sink, i % 2, 1);
	}
	sink_flush(sink);
}

static void check_stalled_reader(int size)
{
	CLEANUP_TEXT struct text got = {0};
	struct sink sink;
	int ends[2];

	assert_int_equal(pipe(ends), 0);
	sink_init(&sink, ends[1], "a pipe", 2);
	sink.keep_waiting = give_up;
	add_records(&sink, size);
	close(ends[1]);
	assert_null(file_read_fd(ends[0], "a pipe", SIZE_MAX, &got));
	close(ends[0]);
	size_t written = got.length / (size_t)size;

	assert_int_equal(got.length % (size_t)size, 0);
	assert_in_range(written, 1, RECORDS - 1);
	assert_int_equal(sink.unwritten[0], RECORDS / 2 - (written + 1) / 2);
	assert_int_equal(sink.unwritten[1], RECORDS / 2 - written / 2);
	assert_int_equal(sink.failure, ETIMEDOUT);
	assert_null(output_error(sink.failure, sink.name));
	sink_deinit(&sink);
}

static void test_stalled_reader_gets_whole_records(void **state)
{
	(void)state;
	check_stalled_reader(333);
	check_stalled_reader(4100);
	check_stalled_reader(25001);
}

static void test_closed_pipe_is_no_error(void **state)
{
	struct sink sink;
	int ends[2];

	(void)state;
	signal(SIGPIPE, SIG_IGN);
	assert_int_equal(pipe(ends), 0);
	close(ends[0]);
	sink_init(&sink, ends[1], "a pipe", 2);
	add_records(&sink, 50);
	assert_int_equal(sink.failure, EPIPE);
	assert_null(output_error(sink.failure, sink.name));
	assert_int_equal(sink.unwritten[0] + sink.unwritten[1], RECORDS);
	sink_deinit(&sink);
	close(ends[1]);
}

static void test_full_disk(void **state)
{
	CLEANUP_CLOSE int fd = open("/dev/full", O_WRONLY);
	struct sink sink;

	(void)state;
	sink_init(&sink, fd, "out.txt", 2);
	add_records(&sink, 1000);
	CLEANUP_ERROR struct error *error = output_error(sink.failure, sink.name);

	assert_string_equal(error->message, "cannot write to out.txt: No space left on device");
	assert_int_equal(sink.unwritten[0] + sink.unwritten[1], RECORDS);
	assert_true(sink.buffer.capacity < 4 * SINK_FLUSH_SIZE);
	sink_deinit(&sink);
}

/* Writes a document of four records, in flushes of `batch`, to a file with room for `room` bytes.
 */
static void write_document(size_t room, uint32_t batch, struct text *got, uint64_t *unwritten)
{
	CLEANUP_CLOSE int fd = memfd_create("document", 0);
	struct rlimit before;
	struct sink sink;

	getrlimit(RLIMIT_FSIZE, &before);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){room, before.rlim_max});
	sink_init(&sink, fd, "document", 1);
	text_add(&sink.buffer, "[\n");
	sink_end_opening(&sink, "]}\n");
	for (uint32_t i = 1; i <= 4; i++) {
		text_printf(&sink.buffer, "%u\n f\n", i);
		sink_end_record(&sink, 0, 1);
		if (i % batch == 0)
			sink_flush(&sink);
	}
	text_add(&sink.buffer, "]}\n");
	sink_flush(&sink);
	setrlimit(RLIMIT_FSIZE, &before);
	*unwritten = sink.unwritten[0];
	sink_deinit(&sink);
	lseek(fd, 0, SEEK_SET);
	assert_null(file_read_fd(fd, "document", SIZE_MAX, got));
}

static void test_full_file_ends_after_a_whole_record(void **state)
{
	static const char records[] = "1\n f\n2\n f\n3\n f\n4\n f\n";

	(void)state;
	signal(SIGXFSZ, SIG_IGN);
	for (uint32_t batch = 1; batch <= 5; batch++) {
		for (size_t room = 1; room <= 25; room++) {
			CLEANUP_TEXT struct text got = {0}, expected = {0};
			int fitting = room < 5 ? 0 : (int)(room - 5) / 5;
			uint64_t unwritten;

			write_document(room, batch, &got, &unwritten);
			if (room >= 5)
				text_printf(&expected, "[\n%.*s]}\n", 5 * fitting, records);
			assert_string_equal(text_string(&got), text_string(&expected));
			assert_int_equal(unwritten, 4 - fitting);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_stalled_reader_gets_whole_records),
		cmocka_unit_test(test_closed_pipe_is_no_error),
		cmocka_unit_test(test_full_disk),
		cmocka_unit_test(test_full_file_ends_after_a_whole_record),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
