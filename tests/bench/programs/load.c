/*
 * The benchmark's workload: load open|read|call|drop|rename|nap COUNT [flood]
 *
 * Makes COUNT ordinary calls and prints the CPU time they took, in nanoseconds. Unless flooding, it
 * pauses after every hundred, so that the slowest tracer keeps up; a flood also prints
 * the time by the clock. It ends with one call unlike the
 * others, which a filter that rejected them must let through.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum {
	BURST = 100,
	PAUSE_US = 5000,
	NAP_US = 100,
	USUAL_SIZE = 5,
	ODD_SIZE = 77,
	PORT = 41000,
};

static int zeros;
static const char *volatile names[] = {"/no-such-file", "/the-odd-one"};

const char *pick_name(bool is_odd);

__attribute__((noinline)) const char *pick_name(bool is_odd)
{
	return names[is_odd];
}

static bool call_once(bool is_odd)
{
	return pick_name(is_odd)[0] == '/';
}

static bool open_once(bool is_odd)
{
	return open(names[is_odd], O_RDONLY) < 0;
}

static bool read_once(bool is_odd)
{
	char buffer[ODD_SIZE];

	return read(zeros, buffer, is_odd ? ODD_SIZE : USUAL_SIZE) > 0;
}

/* Sends a datagram to its own socket, whose filter takes nothing. */
static bool drop_once(bool is_odd)
{
	static const char payload[ODD_SIZE];
	static int fd;
	const struct sockaddr_in own = {AF_INET, htons(PORT), {htonl(INADDR_LOOPBACK)}, {0}};
	const struct sock_fprog nothing = {1, &(struct sock_filter)BPF_STMT(BPF_RET, 0)};

	if (!fd) {
		fd = socket(AF_INET, SOCK_DGRAM, 0);
		if (bind(fd, (const void *)&own, sizeof(own)) ||
		    connect(fd, (const void *)&own, sizeof(own)) ||
		    setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &nothing, sizeof(nothing)))
			return false;
	}
	return write(fd, payload, is_odd ? ODD_SIZE : USUAL_SIZE) > 0;
}

static bool rename_once(bool is_odd)
{
	return is_odd || prctl(PR_SET_NAME, "load") == 0;
}

static bool nap_once(bool is_odd)
{
	return is_odd || usleep(NAP_US) == 0;
}

static const struct action {
	const char *name;
	bool (*once)(bool is_odd);
} actions[] = {{"open", open_once}, {"read", read_once},     {"call", call_once},
	       {"drop", drop_once}, {"rename", rename_once}, {"nap", nap_once}};

static long long time_ns(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static bool repeat(const struct action *action, long count, bool floods)
{
	const long long began = time_ns(CLOCK_MONOTONIC); /* which also faults its pages in */
	const long long start = time_ns(CLOCK_THREAD_CPUTIME_ID);

	for (long done = 1; done <= count; done++) {
		if (!action->once(false))
			return false;
		if (!floods && done % BURST == 0)
			usleep(PAUSE_US);
	}
	printf("%lld\n", time_ns(CLOCK_THREAD_CPUTIME_ID) - start);
	if (floods)
		printf("elapsed %lld\n", time_ns(CLOCK_MONOTONIC) - began);
	return action->once(true);
}

int main(int argc, char **argv)
{
	zeros = open("/dev/zero", O_RDONLY);
	for (size_t i = 0; argc >= 3 && i < sizeof(actions) / sizeof(actions[0]); i++) {
		if (strcmp(argv[1], actions[i].name) != 0)
			continue;
		if (repeat(&actions[i], strtol(argv[2], NULL, 10), argc > 3))
			return 0;
		fprintf(stderr, "load: a call of '%s' had an unexpected result\n", argv[1]);
		return 1;
	}
	fputs("usage: load open|read|call|drop|rename|nap COUNT [flood]\n", stderr);
	return 2;
}
