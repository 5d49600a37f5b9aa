#include "cli/signals.h"

#include <signal.h>

#include "base/clock.h"

/* timeout(1) signals both us and our group, and sudo passes Ctrl-C on: those are one request. */
#define ECHO_NS (20 * NS_PER_MILLISECOND)

static volatile sig_atomic_t wants_stop, wants_haste;

static void note_stop(int number)
{
	static uint64_t first_ns;

	(void)number;
	/* NOLINTNEXTLINE(bugprone-signal-handler): clock_gettime() is safe in a handler. */
	uint64_t now = clock_now_ns();

	if (!wants_stop)
		first_ns = now;
	else if (now - first_ns > ECHO_NS)
		wants_haste = true;
	wants_stop = true;
}

void signals_ignore_write_failures(void)
{
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

/* A shell starts background jobs with SIGINT ignored, yet scripts stop them with it. */
void signals_catch_stops(void)
{
	struct sigaction action = {.sa_handler = note_stop}, hangup;

	sigemptyset(&action.sa_mask);
	sigaddset(&action.sa_mask, SIGINT);
	sigaddset(&action.sa_mask, SIGTERM);
	sigaddset(&action.sa_mask, SIGHUP);
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGHUP, NULL, &hangup);
	if (hangup.sa_handler != SIG_IGN) /* nohup */
		sigaction(SIGHUP, &action, NULL);
	sigprocmask(SIG_UNBLOCK, &action.sa_mask, NULL);
}

bool signals_want_stop(void)
{
	return wants_stop;
}

bool signals_want_haste(void)
{
	return wants_haste;
}
