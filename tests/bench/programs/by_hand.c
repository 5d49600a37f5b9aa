/* by_hand OBJECT pmu|fentry: attaches that program and prints the names it captures until SIGINT.
 */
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

static int print_name(void *context, void *data, size_t size)
{
	const struct name_record *record = data;

	if (size > offsetof(struct name_record, name))
		fprintf(context, "%s\n", record->name);
	return 0;
}

static struct ring_buffer *attach(const char *path, const char *name)
{
	struct bpf_object *object = bpf_object__open(path);

	if (!object || bpf_object__load(object) != 0)
		return NULL;
	struct bpf_program *program = bpf_object__find_program_by_name(object, name);
	if (!program || !bpf_program__attach(program))
		return NULL;
	return ring_buffer__new(bpf_object__find_map_fd_by_name(object, "ring"), print_name, stdout,
				NULL);
}

int main(int argc, char **argv)
{
	if (argc != 3) {
		fputs("usage: by_hand OBJECT pmu|fentry\n", stderr);
		return 2;
	}
	struct ring_buffer *ring = attach(argv[1], argv[2]);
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
