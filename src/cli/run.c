#include "cli/run.h"

#include <fcntl.h>

#include "base/log.h"
#include "cli/browse.h"
#include "cli/check.h"
#include "cli/command_line.h"
#include "cli/destination.h"
#include "cli/list.h"
#include "cli/option_table.h"
#include "cli/show_plan.h"
#include "cli/signals.h"
#include "cli/trace.h"
#include "kernel/extensions.h"

/*
 * Opens a stand-in for each closed standard descriptor. Otherwise the next file that we open would
 * take its number, and get what is meant for the user. The stand-in cannot be written to, and a
 * command finds the descriptor closed, as it was.
 */
static void fill_closed_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", O_RDONLY | O_CLOEXEC);
}

static void explain_delete(void)
{
	CLEANUP_TEXT struct text text = {0};

	text_add(&text, "varsnoop: there is nothing to delete: probes go away when varsnoop exits, "
			"even if it is killed\n"
			"  varsnoop -l shows the PID of each that is running\n"
			"  for probes that other tools left in tracefs, use perf probe -d\n");
	log_write(&text);
}

static struct error *run_without_tracing(const struct options *options)
{
	CLEANUP_TEXT struct text out = {0};

	signals_ignore_write_failures();
	switch (options->action) {
	case ACTION_DRY_RUN:
		TRY(action_dry_run(options, &out));
		break;
	case ACTION_DEFINITION:
		TRY(action_definition(options, &out));
		break;
	case ACTION_FUNCTIONS:
		TRY(action_functions(options, &out));
		break;
	case ACTION_LINES:
		TRY(action_lines(options, &out));
		break;
	case ACTION_VARIABLES:
		TRY(action_variables(options, &out));
		break;
	case ACTION_LIST:
		TRY(action_list(options, &out));
		break;
	case ACTION_VERSION:
		text_add(&out, "varsnoop " VARSNOOP_VERSION "\n");
		break;
	case ACTION_HELP:
		add_help(&out);
		break;
	case ACTION_SAVE_PLAN:
		return action_save_plan(options);
	case ACTION_CHECK:
		return action_check(options);
	case ACTION_DELETE:
		explain_delete();
		return NULL;
	case ACTION_TRACE:
	case ACTIONS:
		abort();
	}
	return destination_write(options, &out);
}

int varsnoop_run(int argc, char **argv)
{
	__attribute__((cleanup(options_deinit))) struct options options = {0};

	fill_closed_descriptors();
	struct error *error = options_parse(argc, argv, &options) ?: extensions_check_switches();

	if (error)
		return error_report(error);
	log_set_level(options.quiet ? LOG_QUIET : options.verbose ? LOG_VERBOSE : LOG_NORMAL);
	if (options.action == ACTION_TRACE)
		return action_trace(&options);
	return error_report(run_without_tracing(&options));
}
