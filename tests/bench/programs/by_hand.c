/* by_hand OBJECT PROGRAM FUNCTION: attaches it, and prints what it captures until SIGINT. */
#include <bpf/libbpf.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "by_hand.h"

enum {
	DRAIN_EVERY_US = 50000
};

static volatile sig_atomic_t is_stopped;

static void stop(int signal_number)
{
	is_stopped = signal_number;
}

static int print_record(void *context, void *data, size_t size)
{
	const struct name_record *record = data;

	if (size > offsetof(struct name_record, name))
		fprintf(context, "%s\n", record->name);
	else
		fprintf(context, "count=%llu\n", ((const struct count_record *)data)->count);
	return 0;
}

static struct ring_buffer *attach(const char *path, const char *name, const char *function)
{
	struct bpf_object *object = bpf_object__open(path);
	struct bpf_program *program =
		object ? bpf_object__find_program_by_name(object, name) : NULL;
	struct bpf_program *other;

	if (!program)
		return NULL;
	bpf_object__for_each_program(other, object)
		bpf_program__set_autoload(other, other == program);

	bool is_trampoline = bpf_program__type(program) == BPF_PROG_TYPE_TRACING;

	if (is_trampoline && bpf_program__set_attach_target(program, 0, function) != 0)
		return NULL;
	if (bpf_object__load(object) != 0)
		return NULL;
	if (!(is_trampoline ? bpf_program__attach(program)
			    : bpf_program__attach_kprobe(program, true, function)))
		return NULL;
	return ring_buffer__new(bpf_object__find_map_fd_by_name(object, "ring"), print_record,
				stdout, NULL);
}

int main(int argc, char **argv)
{
	if (argc != 4) {
		fputs("usage: by_hand OBJECT PROGRAM FUNCTION\n", stderr);
		return 2;
	}
	struct ring_buffer *ring = attach(argv[1], argv[2], argv[3]);
	if (!ring) {
		perror("by_hand: cannot attach");
		return 1;
	}
	signal(SIGINT, stop);
	fputs("Attached\n", stderr);
	while (!is_stopped) {
		usleep(DRAIN_EVERY_US);
		ring_buffer__consume(ring);
	}
	return 0;
}
