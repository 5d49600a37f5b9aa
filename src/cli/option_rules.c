#include "cli/option_rules.h"

#include "plan/pattern.h"

static const struct {
	enum option_id a, b;
	const char *why;
} conflicts[] = {
	{OPTION_QUIET, OPTION_VERBOSE, "one asks for fewer messages, the other for more"},
	{OPTION_BTF, OPTION_NO_BTF, "one gives BTF, the other turns it off"},
	{OPTION_LINE, OPTION_NO_DWARF, "only DWARF knows source lines"},
	{OPTION_SYSTEM_WIDE, OPTION_PID, "one asks for everyone's events, the other for a few"},
	{OPTION_SYSTEM_WIDE, OPTION_TID, "one asks for everyone's events, the other for a few"},
	{OPTION_UNMATCHED, OPTION_RATE, "starts that were left out could not be listed"},
	{OPTION_UNMATCHED, OPTION_SAMPLE, "starts that were left out could not be listed"},
	{OPTION_UNMATCHED, OPTION_MAX_EVENTS, "there are no events to count; use --duration"},
	{OPTION_PLAN, OPTION_MODULE, "a plan is resolved already"},
	{OPTION_PLAN, OPTION_EXEC, "a plan is resolved already"},
	{OPTION_PLAN, OPTION_SOURCE, "a plan is resolved already"},
	{OPTION_PLAN, OPTION_NO_INLINES, "a plan is resolved already"},
	{OPTION_PLAN, OPTION_MAX_PROBES, "a plan is resolved already"},
	{OPTION_PLAN, OPTION_EXCLUDE, "a plan is resolved already"},
	{OPTION_PLAN, OPTION_CALLEES, "a plan is resolved already"},
	{OPTION_STEP, OPTION_NO_DWARF, "only DWARF knows source lines"},
};

static struct error *check_conflicts(struct options *options, const given_options given)
{
	for (size_t i = 0; i < ARRAY_SIZE(conflicts); i++)
		if (given[conflicts[i].a] && given[conflicts[i].b])
			return error_usage("%s and %s do not go together: %s",
					   option_label(&options->arena, conflicts[i].a),
					   option_label(&options->arena, conflicts[i].b),
					   conflicts[i].why);
	if (given[OPTION_JSON] && options->style.format != OUTPUT_JSON)
		return error_usage("--json and --format %s do not go together: give one",
				   given[OPTION_FORMAT]);
	return NULL;
}

static const char *action_label(struct arena *arena, enum action action)
{
	for (enum option_id id = 0; action != ACTION_TRACE && id < OPTION_COUNT; id++)
		if (option_table[id].selects == action)
			return option_label(arena, id);
	return "tracing";
}

static struct error *not_for_action(struct options *options, const char *what, unsigned actions)
{
	struct arena *arena = &options->arena;
	struct error *error =
		error_usage("%s does not go with %s", what, action_label(arena, options->action));
	string_vector labels = {0};

	for (enum action action = 0; action < ACTIONS; action++)
		if (actions & ACTION_BIT(action))
			vector_push(arena, &labels, action_label(arena, action));
	error_hint(error, "it is for: %s", string_vector_join(arena, &labels, ", ", labels.count));
	if (options->action == ACTION_SAVE_PLAN && actions & ACTION_BIT(ACTION_TRACE))
		error_hint(error, "a plan holds only the specs; give the rest with --plan");
	if (options->action == ACTION_DELETE)
		error_hint(error, "leave out -d: probes go away when varsnoop exits, so there is "
				  "never one to delete first");
	return error;
}

static struct error *check_action(struct options *options, const given_options given)
{
	unsigned action = ACTION_BIT(options->action);
	unsigned tracing = option_table[OPTION_DURATION].actions;
	enum output_format format = options->style.format;

	for (enum option_id id = 0; id < OPTION_COUNT; id++)
		if (given[id] && !(option_table[id].actions & action))
			return not_for_action(options, option_label(&options->arena, id),
					      option_table[id].actions);
	if (action & tracing)
		return NULL;
	if (options->command)
		return not_for_action(options, "a COMMAND", tracing);
	if (format == OUTPUT_FOLDED || format == OUTPUT_TRACE_EVENT)
		return not_for_action(
			options, arena_printf(&options->arena, "--format %s", given[OPTION_FORMAT]),
			tracing);
	if (format == OUTPUT_JSON && options->action == ACTION_DEFINITION)
		return error_hint(error_usage("-D has no JSON form"), "-n --json shows each site");
	return NULL;
}

static struct error *check_operands(const struct options *options)
{
	bool takes_specs = option_table[OPTION_ADD].actions & ACTION_BIT(options->action);
	size_t count = options->operands.count, inputs = 0;
	const enum call_view view = options->resolver.view;

	if (options->action == ACTION_CHECK && count)
		return error_hint(error_usage("--check takes no spec, but got '%s'",
					      options->operands.items[0].text),
				  "to check a spec, use -n");
	if (options->plan_path && count)
		return error_hint(error_usage("--plan does not go with more specs"),
				  "save all of them in one plan");
	if (view_follows_calls(view) && count)
		return error_hint(error_usage("%s takes no other spec, but got '%s'",
					      view_option(view), options->operands.items[0].text),
				  "put a condition in the quotes of its ROOT; for other events "
				  "inside it, use --within");
	if (view == CALLS_WITHIN && !count && !options->plan_path)
		return error_hint(
			error_usage("--within needs the specs that are to be traced inside it"),
			"--tree shows all that a function calls");
	if (takes_specs && !count && !options->plan_path && !view)
		return error_hint(
			error_hint(error_usage("no spec is given"),
				   "try: varsnoop 'do_sys_openat2%%return filename:string "
				   "$retval' -- cat /etc/passwd"),
			"varsnoop --help shows the usage");
	vector_for_each(operand, &options->operands)
		inputs += operand->is_file && equals(operand->text, "-");
	if (inputs > 1)
		return error_usage("--file - is given twice, but standard input can be read once");
	if (options->command && !options->command[0])
		return error_usage("no COMMAND follows --");
	return NULL;
}

/* Outside a trace, -p only tells which file a program's name means. */
static struct error *check_pid_is_used(struct options *options, const given_options given)
{
	unsigned tracing = option_table[OPTION_DURATION].actions;
	bool may_name_program = given[OPTION_EXEC];

	vector_for_each(operand, &options->operands)
		may_name_program |= operand->is_file || strchr(operand->text, '/') ||
				    strstr(operand->text, ":0x");
	if (!given[OPTION_PID] || may_name_program || ACTION_BIT(options->action) & tracing)
		return NULL;
	return error_hint(not_for_action(options, "-p", tracing),
			  "with -x it also tells which file of that name is meant");
}

/* A longer name would match no task, and the trace would look like a quiet one. */
static struct error *check_comm(const char *glob)
{
	if (!glob || pattern_fits_comm(glob, true))
		return NULL;
	return error_hint(error_usage("--comm: '%s' can match no task", glob),
			  "the kernel keeps only the first %d bytes of a name, so give no more",
			  ABI_COMM_SIZE - 1);
}

static struct error *check_tracing(const struct options *options)
{
	const struct trace_scope *scope = &options->trace.scope;
	enum output_format format = options->style.format;

	if (scope->follow && !scope->pid_count && !scope->tid_count && !options->command)
		return error_usage("--follow needs -p or -t: it follows their children");
	if (scope->pid_count + scope->tid_count > TRACE_MAX_TASKS)
		return error_usage("-p and -t name more than the limit of %d tasks",
				   TRACE_MAX_TASKS);
	if (options->interval_ns && !options_aggregate(options) && !options->unmatched)
		return error_hint(error_usage("--interval needs --count-by, --sum, --stats, --hist "
					      "or --unmatched"),
				  "to stop after a time, use --duration");
	if (format == OUTPUT_TRACE_EVENT && options_aggregate(options))
		return error_hint(
			error_usage("--format trace-event shows events, not the totals of "
				    "--count-by, --sum, --stats or --hist"),
			"use --json for those");
	if (options->style.wall_clock && options_aggregate(options) &&
	    (!options->interval_ns || format == OUTPUT_FOLDED))
		return error_hint(error_usage("--wall-clock has no time to show in these totals"),
				  "text and JSON totals have one for each --interval");
	if (format == OUTPUT_FOLDED &&
	    (options->measures[MEASURE_HISTOGRAM].count || options->measures[MEASURE_STATS].count ||
	     options->measures[MEASURE_SUM].count > 1))
		return error_hint(
			error_usage(
				"--format folded shows counts or one --sum, not --hist or --stats"),
			"use text or --json for those");
	if (options->style.top && !options_aggregate(options))
		return error_hint(
			error_usage("--top needs --count-by, for the rows to choose from"),
			"to stop after some events, use --max-events");
	return NULL;
}

struct error *options_check(struct options *options, const given_options given)
{
	TRY(check_action(options, given));
	TRY(check_conflicts(options, given));
	TRY(check_operands(options));
	TRY(check_pid_is_used(options, given));
	TRY(check_comm(options->trace.scope.comm));
	return check_tracing(options);
}
