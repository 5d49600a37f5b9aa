#include "cli/signals.h"

#include <signal.h>

#include "base/clock.h"

/* timeout(1) signals both us and our group, and sudo passes Ctrl-C on: those are one request. */
#define ECHO_NS (20 * NS_PER_MILLISECOND)

static volatile sig_atomic_t wants_stop, wants_haste, unusual_stop, dependent;

static bool is_usual_stop(int number)
{
	return number == SIGINT || number == SIGQUIT || number == SIGTERM || number == SIGHUP;
}

/* Whether the kernel or abort() raises the signal for a fault, after which nothing can go on. */
static bool is_fault(int number)
{
	return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
	       number == SIGTRAP || number == SIGSYS || number == SIGABRT;
}

/* Whether the signal ends a program that has set nothing for it, and can be caught. */
static bool is_fatal(int number)
{
	static const int others[] = {SIGKILL, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU,
				     SIGCONT, SIGCHLD, SIGURG,  SIGWINCH};

	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (number == others[i])
			return false;
	return true;
}

/* The signal is blocked in its handler, and so strikes again as soon as that returns. */
static void crash(int number)
{
	if (dependent)
		kill(dependent, SIGTERM);
	signal(number, SIG_DFL);
	raise(number);
}

static void note_stop(int number, siginfo_t *details, void *context)
{
	static uint64_t first_ns;

	(void)context;
	if (is_fault(number) && (details->si_code > 0 || details->si_pid == getpid())) {
		crash(number);
		return;
	}
	if (!wants_stop && !is_usual_stop(number))
		unusual_stop = number;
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

/*
 * What we were started with ignored stays so, as SIGHUP under nohup. But a shell starts background
 * jobs with SIGINT and SIGQUIT ignored, and scripts stop them with those all the same.
 */
void signals_catch_stops(void)
{
	struct sigaction action = {.sa_sigaction = note_stop, .sa_flags = SA_SIGINFO}, before;
	sigset_t usual;

	sigfillset(&action.sa_mask);
	sigemptyset(&usual);
	for (int number = 1; number <= SIGRTMAX; number++) {
		if (!is_fatal(number) || sigaction(number, NULL, &before) != 0)
			continue;
		if (before.sa_handler == SIG_DFL || (is_usual_stop(number) && number != SIGHUP))
			sigaction(number, &action, NULL);
		if (is_usual_stop(number))
			sigaddset(&usual, number);
	}
	sigprocmask(SIG_UNBLOCK, &usual, NULL);
}

void signals_set_dependent(pid_t pid)
{
	dependent = pid;
}

int signals_unusual_stop(void)
{
	return unusual_stop;
}

bool signals_want_stop(void)
{
	return wants_stop;
}

bool signals_want_haste(void)
{
	return wants_haste;
}
