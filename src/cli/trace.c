/*
 * The life of a trace. All that can fail comes before the -o file is emptied and the command is
 * let go, and all that the user waits for comes before detaching, which can be slow.
 */
#include "cli/trace.h"

#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <sys/prctl.h>

#include "base/clock.h"
#include "base/log.h"
#include "cli/command.h"
#include "cli/command_steps.h"
#include "cli/new_builds.h"
#include "cli/report.h"
#include "cli/signals.h"
#include "cli/targets.h"
#include "flow/forks.h"

#define NEVER UINT64_MAX

/* What a reader is allowed once a signal has asked us to stop. */
enum {
	STALL_MS = 1000,      /* taking nothing; then it is given up on */
	HASTY_STALL_MS = 100, /* taking nothing, after a second signal */
	BACKLOG_MS = 3000,    /* holding us up in all; then it gets no more events */
};

enum {
	LARGEST_IN_HEAP = 8 << 20
};

struct trace {
	const struct options *options;
	struct command command;
	struct targets targets;
	struct planning planning;
	struct destination destination;
	struct tracer *tracer;
	struct report report;
	uint64_t deadline_ns, next_interval_ns;
	uint64_t waited_before_signal_ns;
	bool has_stopped, stopped_by_command;
};

static bool wants_stop(void *context)
{
	(void)context;
	return signals_want_stop();
}

static bool wants_haste(void *context)
{
	(void)context;
	return signals_want_haste();
}

/* Call this function once the command is forked, which would inherit some of the settings. */
static void tune_heap(void)
{
	/* The kernel would round the heap up to huge pages, bit by bit. */
	prctl(PR_SET_THP_DISABLE, 1UL, 0UL, 0UL, 0UL);
	/* What reading the BTF frees then holds the symbols, in place of megabytes of new pages. */
	mallopt(M_MMAP_THRESHOLD, LARGEST_IN_HEAP);
}

static struct error *prepare(struct trace *trace)
{
	const struct options *options = trace->options;
	struct planning *planning = &trace->planning;
	bool data_on_stdout = !options->output_path && options->style.format != OUTPUT_TEXT;

	if (options->command)
		TRY(command_hold(&trace->command, options->command, data_on_stdout));
	tune_heap();
	signals_ignore_write_failures();
	TRY(targets_init(&trace->targets, &options->trace.scope));
	TRY(planning_init(planning, options));
	planning->trace.scope.command = trace->command.pid;
	planning->trace.scope.command_is_alone = trace->command.pid &&
						 plan_has_uprobes(&planning->plan) &&
						 program_stays_one_process(trace->command.path);
	TRY(tracer_create(&planning->plan, planning->kernel, &planning->trace, &trace->tracer));
	TRY(destination_open(&trace->destination, options));
	signals_catch_stops();
	return tracer_attach(trace->tracer, wants_stop, NULL);
}

static void stop(struct trace *trace)
{
	if (trace->has_stopped)
		return;
	trace->has_stopped = true;
	/* Under 2>&1 a stalled reader would hold up the last warning of loss, too. */
	if (signals_want_stop())
		log_silence_if_stalled(STALL_MS);
	tracer_stop(trace->tracer);
	command_terminate(&trace->command);
}

/* Ctrl-C ends the command too, so look for the signal after that and let it count first. */
static void stop_if_due(struct trace *trace)
{
	if (trace->has_stopped)
		return;
	bool command_ended = command_has_ended(&trace->command);

	if (signals_want_stop() || trace->report.sink.failure || tracer_is_finished(trace->tracer))
		stop(trace);
	else
		trace->stopped_by_command = command_ended;
	if (command_ended || clock_now_ns() >= trace->deadline_ns ||
	    targets_have_ended(&trace->targets))
		stop(trace);
}

/* The old build names the hits that are still to be printed, so the writer waits for those too. */
static void let_writers_go(struct trace *trace, bool prints)
{
	struct file_watch *files = tracer_files(trace->tracer);

	file_watch_check(files);
	if (prints && file_watch_held_path(files))
		report_hits(&trace->report);
	while (file_watch_held_path(files)) {
		symbolizer_let_go(trace->report.symbolizer, file_watch_held_path(files));
		file_watch_release(files);
	}
}

static void follow_files(struct trace *trace)
{
	const char *path;
	uint32_t image;

	let_writers_go(trace, true);
	while (!trace->has_stopped &&
	       file_watch_take_renewed(tracer_files(trace->tracer), &image, &path))
		follow_new_build(&trace->planning, trace->options, trace->tracer, image, path);
}

/* A reader such as a pager may take as long as it likes, unless a signal has asked us to go. */
static bool keep_waiting(void *context, uint64_t stalled_ns)
{
	struct trace *trace = context;
	uint64_t waited_ns = trace->report.sink.waited_ns;

	stop_if_due(trace);
	if (!signals_want_stop()) {
		/* Under 2>&1 a warning would wait for the same reader. */
		if (log_has_room(0)) {
			let_writers_go(trace, false);
			tracer_check_if_due(trace->tracer);
		}
		trace->waited_before_signal_ns = waited_ns;
		return true;
	}
	uint64_t since_signal_ns = waited_ns - trace->waited_before_signal_ns;
	uint64_t limit_ms = signals_want_haste() ? HASTY_STALL_MS : STALL_MS;

	if (signals_want_haste() || since_signal_ns > BACKLOG_MS * NS_PER_MILLISECOND)
		trace->report.drops_the_rest = true;
	return SMALLER(stalled_ns, since_signal_ns) < limit_ms * NS_PER_MILLISECOND;
}

static void announce(size_t site_count)
{
	CLEANUP_TEXT struct text line = {0};

	text_printf(&line, "Tracing %zu site%s. Ctrl-C to stop.\n", site_count, plural(site_count));
	if (log_enabled(LOG_NORMAL))
		log_write(&line);
}

static struct error *start(struct trace *trace)
{
	const struct options *options = trace->options;

	report_init(&trace->report, options, &trace->planning, trace->tracer, &trace->destination);
	trace->report.sink.keep_waiting = keep_waiting;
	trace->report.sink.context = trace;
	tracer_start(trace->tracer);
	uint64_t now = clock_now_ns();

	trace->deadline_ns = options->duration_ns ? now + options->duration_ns : NEVER;
	trace->next_interval_ns = options->interval_ns ? now + options->interval_ns : NEVER;
	announce(tracer_site_count(trace->tracer));
	if (tracer_awaits_command(trace->tracer))
		return command_release_to_watch(&trace->command, trace->tracer);
	command_release(&trace->command);
	return NULL;
}

static int milliseconds_until(uint64_t time_ns)
{
	uint64_t now = clock_now_ns();

	if (time_ns == NEVER)
		return -1;
	return time_ns <= now ? 0 : (int)SMALLER((time_ns - now) / NS_PER_MILLISECOND + 1, INT_MAX);
}

static void wait_for_work(struct trace *trace)
{
	struct sink *sink = &trace->report.sink;
	/* Asked for nothing, the output still tells when its reader has gone. */
	struct pollfd fds[] = {
		{.fd = sink->can_stall ? sink->fd : -1},
		{.fd = trace->command.pid ? trace->command.pidfd : -1, .events = POLLIN},
		{.fd = trace->targets.pidfd, .events = POLLIN},
		{.fd = tracer_files(trace->tracer)->events, .events = POLLIN},
	};
	/* Threads that end and programs that are mapped send no wake-up, so they are looked for. */
	bool may_doze = !trace->report.watches_processes && !trace->options->trace.scope.tid_count;
	int timeout_ms = milliseconds_until(SMALLER(trace->deadline_ns, trace->next_interval_ns));

	tracer_wait(trace->tracer, fds, ARRAY_SIZE(fds), timeout_ms, may_doze);
	if (fds[0].revents && !sink->failure)
		sink->failure = EPIPE;
}

static struct error *print_aggregation_if_due(struct trace *trace)
{
	uint64_t now = clock_now_ns(), interval = trace->options->interval_ns;

	if (now < trace->next_interval_ns || now >= trace->deadline_ns || trace->has_stopped)
		return NULL;
	trace->next_interval_ns += ((now - trace->next_interval_ns) / interval + 1) * interval;
	return report_totals(&trace->report, false);
}

static struct error *collect(struct trace *trace)
{
	while (!trace->has_stopped) {
		wait_for_work(trace);
		stop_if_due(trace);
		follow_files(trace);
		report_hits(&trace->report);
		TRY(print_aggregation_if_due(trace));
	}
	return NULL;
}

/* The last hits can show that --max-events or the reader had ended the trace before the command. */
static int exit_status(const struct trace *trace)
{
	bool is_commands = trace->stopped_by_command && !trace->report.sink.failure &&
			   !tracer_is_finished(trace->tracer);

	return is_commands ? trace->command.status : 0;
}

static struct error *run(struct trace *trace, int *status)
{
	TRY(prepare(trace));
	if (signals_want_stop()) {
		log_note("stopped before tracing began");
		return NULL;
	}
	TRY(destination_claim(&trace->destination));
	struct error *error = start(trace) ?: collect(trace);

	stop(trace);
	error = error_first(error, report_finish(&trace->report));
	*status = exit_status(trace);
	return error_first(error, command_exec_error(&trace->command));
}

int action_trace(const struct options *options)
{
	int status = 0;
	struct trace trace = {.options = options, .targets.pidfd = -1};
	struct error *error = run(&trace, &status);

	error = error_first(error, destination_close(&trace.destination));
	if (error)
		status = error_report(error);
	else if (signals_unusual_stop())
		status = STATUS_SIGNALED + signals_unusual_stop();
	if (trace.tracer)
		tracer_detach(trace.tracer, wants_haste, NULL);
	command_deinit(&trace.command);
	report_deinit(&trace.report);
	tracer_destroy(trace.tracer);
	planning_deinit(&trace.planning);
	targets_deinit(&trace.targets);
	return status;
}
