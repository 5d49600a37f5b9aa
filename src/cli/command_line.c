/* Reads the options in order, since -m and -x hold for what follows them. */
#include "cli/command_line.h"

#include <getopt.h>
#include <sys/stat.h>

#include "base/suggest.h"
#include "cli/argument.h"
#include "cli/option_rules.h"
#include "plan/call_tree.h"
#include "spec/point.h"

enum {
	GOT_OPERAND = 1,     /* from getopt_long() */
	GOT_LONG_BASE = 256, /* plus the option's ID */
};

struct option_parser {
	struct options *options;
	given_options given;
	enum option_id selector; /* the option that chose the action */
	bool target_is_unused;
	pid_vector pids, tids;
	cpu_vector cpus;
};

/* Options of perf probe that mean nothing here, and what to do instead. */
static const struct {
	const char *name, *advice;
} perf_only_options[] = {
	{"cache", "to resolve once and trace later, use --save-plan and --plan"},
	{"bootconfig", "-D prints kprobe_events lines only"},
	{"target-ns", "with -p PID, -x means the file in that process's mount namespace"},
	{"demangle", "names are always demangled, and mangled ones are taken too"},
	{"no-demangle", "names are always demangled, and mangled ones are taken too"},
	{"demangle-kernel", "kernel symbols are shown as the kernel has them"},
};

static struct operand take_operand(struct option_parser *parser, struct operand operand)
{
	operand.target = parser->options->target;
	parser->target_is_unused = false;
	return operand;
}

static void add_operand(struct option_parser *parser, struct operand operand)
{
	vector_push(&parser->options->arena, &parser->options->operands,
		    take_operand(parser, operand));
}

static struct error *set_root(struct option_parser *parser, enum call_view view, const char *text)
{
	struct options *options = parser->options;

	if (options->resolver.view && options->resolver.view != view)
		return error_usage("it does not go with %s: give one at a time",
				   view_option(options->resolver.view));
	options->resolver.view = view;
	options->root = take_operand(parser, (struct operand){.text = text});
	return NULL;
}

static struct error *unused_target(const struct options *options)
{
	const char *option = options->target.kind == TARGET_USER ? "-x" : "-m";

	return error_hint(error_usage("no spec follows %s %s", option, options->target.name),
			  "%s holds for the specs after it, so put it before them", option);
}

static struct error *set_target(struct option_parser *parser, enum target_kind kind,
				const char *name)
{
	if (parser->target_is_unused)
		return unused_target(parser->options);
	parser->options->target = (struct target){kind, name};
	parser->target_is_unused = true;
	return NULL;
}

/* Records an option that takes no argument. */
static void set_flag(struct options *options, enum option_id id)
{
	bool *const flags[OPTION_COUNT] = {
		[OPTION_EXTERNS] = &options->externs,
		[OPTION_RANGE] = &options->ranges,
		[OPTION_NO_DWARF] = &options->resolver.no_dwarf,
		[OPTION_NO_BTF] = &options->resolver.no_btf,
		[OPTION_NO_INLINES] = &options->resolver.no_inlines,
		[OPTION_FOLLOW] = &options->trace.scope.follow,
		[OPTION_SYSTEM_WIDE] = &options->trace.scope.system_wide,
		[OPTION_STACK] = &options->style.kernel_stack,
		[OPTION_USER_STACK] = &options->style.user_stack,
		[OPTION_WALL_CLOCK] = &options->style.wall_clock,
		[OPTION_UNMATCHED] = &options->unmatched,
		[OPTION_QUIET] = &options->quiet,
		[OPTION_VERBOSE] = &options->verbose,
	};

	if (flags[id])
		*flags[id] = true;
}

/* Where an argument goes that is kept as it is; NULL for the others. */
static const char **place_of_string(struct options *options, enum option_id id)
{
	const char **const places[OPTION_COUNT] = {
		[OPTION_FILTER] = &options->filter,
		[OPTION_SAVE_PLAN] = &options->saved_plan_path,
		[OPTION_PLAN] = &options->plan_path,
		[OPTION_VMLINUX] = &options->resolver.vmlinux,
		[OPTION_SOURCE] = &options->resolver.source_directory,
		[OPTION_SYMFS] = &options->resolver.symfs,
		[OPTION_BTF] = &options->resolver.btf,
		[OPTION_COMM] = &options->trace.scope.comm,
		[OPTION_CGROUP] = &options->trace.scope.cgroup,
		[OPTION_OUTPUT] = &options->output_path,
	};

	return places[id];
}

static const char *const attach_names[] = {
	[ATTACH_AUTO] = "auto",
	[ATTACH_PMU] = "pmu",
	[ATTACH_FENTRY] = "fentry",
	[ATTACH_MULTI] = "multi",
	[ATTACH_EXITS] = "exits",
	[ATTACH_URETPROBE] = "uretprobe",
	NULL,
};
static const char *const format_names[] = {
	[OUTPUT_TEXT] = "text",
	[OUTPUT_JSON] = "json",
	[OUTPUT_FOLDED] = "folded",
	[OUTPUT_TRACE_EVENT] = "trace-event",
	NULL,
};
static const char *const color_names[] = {
	[COLOR_AUTO] = "auto",
	[COLOR_ALWAYS] = "always",
	[COLOR_NEVER] = "never",
	NULL,
};

/* The options that widen or narrow what a glob or a root's callees stand for. */
static struct error *parse_choice_of_sites(struct option_parser *parser, enum option_id id,
					   const char *text)
{
	struct options *options = parser->options;
	uint64_t number;

	if (id == OPTION_MAX_PROBES) {
		TRY(argument_number(text, 1, PLAN_MAX_SITES, &number));
		options->resolver.max_probes = (uint32_t)number;
		options->has_max_probes = true;
	} else if (id == OPTION_DEPTH) {
		TRY(argument_number(text, 1, CALL_TREE_MAX_DEPTH, &number));
		options->depth = (uint32_t)number;
	} else if (id == OPTION_EXCLUDE) {
		vector_push(&options->arena, &options->resolver.excluded, text);
	} else {
		vector_push(&options->arena, &options->callees,
			    take_operand(parser, (struct operand){.text = text}));
	}
	return NULL;
}

static struct error *parse_argument(struct option_parser *parser, enum option_id id,
				    const char *text)
{
	struct options *options = parser->options;
	struct trace_options *trace = &options->trace;
	uint64_t number;
	unsigned choice;

	switch (id) {
	case OPTION_MAX_PROBES:
	case OPTION_EXCLUDE:
	case OPTION_DEPTH:
	case OPTION_CALLEES:
		return parse_choice_of_sites(parser, id, text);
	case OPTION_WHY:
		return set_root(parser, CALLS_WHY, text);
	case OPTION_STEP:
		return set_root(parser, CALLS_STEP, text);
	case OPTION_TREE:
		return set_root(parser, CALLS_TREE, text);
	case OPTION_WITHIN:
		return set_root(parser, CALLS_WITHIN, text);
	case OPTION_STRING_MAX:
		TRY(argument_size(text, 1, TRACE_MAX_STRING, &number));
		trace->string_max = (uint32_t)number;
		return NULL;
	case OPTION_STACK_SIZE:
		TRY(argument_size(text, 0, TRACE_MAX_STACK, &number));
		trace->stack_size = (uint32_t)number;
		trace->has_stack_size = true;
		return NULL;
	case OPTION_PID:
		return argument_pids(&options->arena, text, &parser->pids);
	case OPTION_TID:
		return argument_pids(&options->arena, text, &parser->tids);
	case OPTION_CPU:
		return argument_cpus(&options->arena, text, &parser->cpus);
	case OPTION_UID:
		trace->scope.has_uid = true;
		return argument_user(text, &trace->scope.uid);
	case OPTION_DURATION:
		return argument_duration(text, &options->duration_ns);
	case OPTION_INTERVAL:
		return argument_duration(text, &options->interval_ns);
	case OPTION_MAX_EVENTS:
		return argument_number(text, 1, INT64_MAX, &trace->max_events);
	case OPTION_RATE:
		return argument_number(text, 1, INT32_MAX, &trace->rate);
	case OPTION_SAMPLE:
		return argument_number(text, 1, INT32_MAX, &trace->sample);
	case OPTION_BUFFER:
		return argument_size(text, TRACE_MIN_BUFFER, TRACE_MAX_BUFFER, &trace->buffer_size);
	case OPTION_MAX_OVERHEAD:
		return argument_percent(text, &trace->max_overhead);
	case OPTION_COUNT_BY:
		return argument_names(&options->arena, text, &options->count_by);
	case OPTION_SUM:
		return argument_names(&options->arena, text, &options->measures[MEASURE_SUM]);
	case OPTION_STATS:
		return argument_names(&options->arena, text, &options->measures[MEASURE_STATS]);
	case OPTION_HIST:
		return argument_names(&options->arena, text, &options->measures[MEASURE_HISTOGRAM]);
	case OPTION_TOP:
		return argument_number(text, 1, INT32_MAX, &options->style.top);
	case OPTION_MAX_STARTS:
		return argument_number(text, 2, TRACE_MAX_STARTS, &trace->max_starts);
	case OPTION_ATTACH:
		TRY(argument_choice(text, attach_names, &choice));
		trace->attach = (enum attach_method)choice;
		return NULL;
	case OPTION_FORMAT:
		TRY(argument_choice(text, format_names, &choice));
		options->style.format = (enum output_format)choice;
		return NULL;
	case OPTION_COLOR:
		TRY(argument_choice(text, color_names, &choice));
		options->color = (enum color_choice)choice;
		return NULL;
	case OPTION_ADD:
	case OPTION_FILE:
	case OPTION_DRY_RUN:
	case OPTION_DEFINITION:
	case OPTION_FUNCS:
	case OPTION_LINE:
	case OPTION_VARS:
	case OPTION_EXTERNS:
	case OPTION_RANGE:
	case OPTION_FILTER:
	case OPTION_LIST:
	case OPTION_CHECK:
	case OPTION_SAVE_PLAN:
	case OPTION_PLAN:
	case OPTION_DEL:
	case OPTION_FORCE:
	case OPTION_HELP:
	case OPTION_VERSION:
	case OPTION_VMLINUX:
	case OPTION_MODULE:
	case OPTION_EXEC:
	case OPTION_SOURCE:
	case OPTION_SYMFS:
	case OPTION_BTF:
	case OPTION_NO_DWARF:
	case OPTION_NO_BTF:
	case OPTION_NO_INLINES:
	case OPTION_FOLLOW:
	case OPTION_COMM:
	case OPTION_CGROUP:
	case OPTION_SYSTEM_WIDE:
	case OPTION_OUTPUT:
	case OPTION_JSON:
	case OPTION_STACK:
	case OPTION_USER_STACK:
	case OPTION_WALL_CLOCK:
	case OPTION_QUIET:
	case OPTION_VERBOSE:
	case OPTION_UNMATCHED:
	case OPTION_COUNT:
		break; /* these take no argument, or take_option() keeps it as it is */
	}
	abort();
}

static struct error *select_action(struct option_parser *parser, enum option_id id)
{
	struct options *options = parser->options;
	enum action action = option_table[id].selects;

	if (action == ACTION_TRACE || action == options->action)
		return NULL;
	if (options->action != ACTION_TRACE && action != ACTION_HELP && action != ACTION_VERSION)
		return error_usage("%s and %s are different actions: give one at a time",
				   option_label(&options->arena, parser->selector),
				   option_label(&options->arena, id));
	options->action = action;
	parser->selector = id;
	return NULL;
}

static struct error *take_option(struct option_parser *parser, enum option_id id,
				 const char *argument)
{
	const struct option_entry *entry = &option_table[id];
	struct options *options = parser->options;
	const char *label = option_label(&options->arena, id), *earlier = parser->given[id];
	const char **place = place_of_string(options, id);

	TRY(select_action(parser, id));
	if (argument && !*argument)
		return error_usage("%s needs %s, but its argument is empty", label,
				   entry->argument);
	if (argument && earlier && !entry->may_repeat && !equals(earlier, argument))
		return error_usage("%s is given twice, as '%s' and '%s': it takes only one", label,
				   earlier, argument);
	parser->given[id] = argument ?: "";
	if (!argument)
		set_flag(options, id);
	else if (place)
		*place = argument;
	else if (id == OPTION_MODULE || id == OPTION_EXEC)
		return set_target(parser, id == OPTION_EXEC ? TARGET_USER : TARGET_MODULE,
				  argument);
	else if (id == OPTION_ADD || id == OPTION_FILE || entry->selects != ACTION_TRACE)
		add_operand(parser,
			    (struct operand){.text = argument, .is_file = id == OPTION_FILE});
	else
		return error_prefix(parse_argument(parser, id, argument), "%s", label);
	return NULL;
}

/* Whether a bare word is the path of a binary, and so cannot be a spec, a glob or a source file. */
static bool is_binary_path(const struct options *options, const char *word)
{
	struct stat status;

	if (!strchr(word, '/') || is_source_name(word) || options->action == ACTION_LIST ||
	    options->action == ACTION_DELETE)
		return false;
	if (starts_with(word, "/") || starts_with(word, "./") || starts_with(word, "../"))
		return !strpbrk(word, ":;") || stat(word, &status) == 0;
	/* The names of Go functions have slashes too. */
	return options->target.kind != TARGET_USER && stat(word, &status) == 0 &&
	       S_ISREG(status.st_mode);
}

/* As in perf probe, a path needs no option before it. */
static struct error *take_word(struct option_parser *parser, const char *word)
{
	if (!is_binary_path(parser->options, word)) {
		add_operand(parser, (struct operand){.text = word, .is_bare = true});
		return NULL;
	}
	const char *file = basename(word);

	if (starts_with(file, "vmlinux"))
		return take_option(parser, OPTION_VMLINUX, word);
	bool is_module = ends_with(file, ".ko") || strstr(file, ".ko.");

	return take_option(parser, is_module ? OPTION_MODULE : OPTION_EXEC, word);
}

/* OPTION_COUNT if `got` is neither an option's letter nor its number. */
static enum option_id option_of(int got)
{
	enum option_id id = 0;

	if (got >= GOT_LONG_BASE)
		return (enum option_id)(got - GOT_LONG_BASE);
	while (id < OPTION_COUNT && (!got || option_table[id].letter != got))
		id++;
	return id;
}

static struct error *unknown_long_option(struct arena *arena, const char *word)
{
	const char *name = arena_strndup(arena, word + 2, strcspn(word + 2, "="));
	struct suggestion suggestion = {.wanted = name};
	string_vector longer = {0};

	for (size_t i = 0; i < ARRAY_SIZE(perf_only_options); i++)
		if (equals(name, perf_only_options[i].name))
			return error_hint(
				error_usage("varsnoop has no --%s, as perf probe does", name), "%s",
				perf_only_options[i].advice);
	for (size_t id = 0; id < OPTION_COUNT; id++) {
		suggestion_offer(&suggestion, option_table[id].name);
		if (starts_with(option_table[id].name, name))
			vector_push(arena, &longer, option_table[id].name);
	}
	if (*name && longer.count > 1)
		return error_usage("--%s is ambiguous: it could be --%s", name,
				   string_vector_join(arena, &longer, ", --", longer.count));
	struct error *error = error_usage("unknown option --%s", name);

	if (suggestion.best)
		return error_hint(error, "did you mean --%s?", suggestion.best);
	return error_hint(error, "varsnoop --help lists the options");
}

/* `word` is the argument that getopt_long() refused, or was in the middle of. */
static struct error *refused_option(struct arena *arena, int got, const char *word)
{
	enum option_id id = option_of(optopt);

	if (id != OPTION_COUNT && got == ':')
		return error_usage("%s needs an argument: %s", option_label(arena, id),
				   option_table[id].argument);
	if (id != OPTION_COUNT)
		return error_usage("--%s takes no argument", option_table[id].name);
	if (starts_with(word, "--"))
		return unknown_long_option(arena, word);
	return error_hint(error_usage("unknown option -%c", optopt),
			  "varsnoop --help lists the options; a COMMAND and its own go after --");
}

/* Refuses a long option with one dash, or "-duration" would be -d with the argument "uration". */
static struct error *check_dashes(const char *word)
{
	for (size_t id = 0; word[0] == '-' && id < OPTION_COUNT; id++)
		if (equals(word + 1, option_table[id].name))
			return error_hint(error_usage("unknown option %s", word),
					  "did you mean -%s?", word);
	return NULL;
}

/* The "-" keeps the order, and the ":" keeps getopt_long() silent. */
static void describe_options(struct text *letters, struct option *long_options)
{
	text_add(letters, "-:");
	for (int id = 0; id < OPTION_COUNT; id++) {
		const struct option_entry *entry = &option_table[id];
		int has_arg = !entry->argument            ? no_argument
			      : entry->argument[0] == '[' ? optional_argument
							  : required_argument;

		long_options[id] = (struct option){entry->name, has_arg, NULL, GOT_LONG_BASE + id};
		if (entry->letter)
			text_printf(letters, "%c%.*s", entry->letter, has_arg, "::");
	}
}

static bool needs_nothing_more(const struct options *options)
{
	return options->action == ACTION_HELP || options->action == ACTION_VERSION;
}

static struct error *read_arguments(struct option_parser *parser, int argc, char **argv)
{
	struct option long_options[OPTION_COUNT + 1] = {0};
	CLEANUP_TEXT struct text letters = {0};

	describe_options(&letters, long_options);
	optind = 0;
	while (!needs_nothing_more(parser->options) && LARGER(optind, 1) < argc) {
		const char *word = argv[LARGER(optind, 1)];

		TRY(check_dashes(word));
		int got = getopt_long(argc, argv, text_string(&letters), long_options, NULL);

		if (got == -1) {
			parser->options->command = argv + optind;
			break;
		}
		if (got == GOT_OPERAND)
			TRY(take_word(parser, optarg));
		else if (got == '?' || got == ':')
			return refused_option(&parser->options->arena, got, word);
		else
			TRY(take_option(parser, option_of(got), optarg));
	}
	return NULL;
}

/* As in perf, "-L main -x ./app" is fine: only specs must follow their target. */
static struct error *settle_last_target(struct option_parser *parser)
{
	struct options *options = parser->options;
	bool takes_specs = option_table[OPTION_ADD].actions & ACTION_BIT(options->action);

	if (parser->target_is_unused && options->resolver.view)
		return unused_target(options);
	if (!parser->target_is_unused || !options->operands.count)
		return NULL;
	vector_for_each(operand, &options->operands) {
		if (takes_specs || operand->target.kind != TARGET_KERNEL)
			return unused_target(options);
		operand->target = options->target;
	}
	return NULL;
}

static void finish(const struct option_parser *parser)
{
	struct options *options = parser->options;
	struct trace_scope *scope = &options->trace.scope;

	scope->pids = options->resolver.pids = parser->pids.items;
	scope->pid_count = options->resolver.pid_count = parser->pids.count;
	scope->tids = parser->tids.items;
	scope->tid_count = parser->tids.count;
	scope->cpus = parser->cpus.items;
	scope->cpu_count = parser->cpus.count;
	if (!scope->pid_count) {
		options->resolver.pids = scope->tids;
		options->resolver.pid_count = scope->tid_count;
	}
	if (parser->given[OPTION_JSON] && !parser->given[OPTION_FORMAT])
		options->style.format = OUTPUT_JSON;
	if (options->output_path &&
	    (equals(options->output_path, "-") || equals(options->output_path, "/dev/stdout")))
		options->output_path = NULL;
	options->resolver.will_trace = options->action == ACTION_TRACE;
	options->resolver.will_save = options->action == ACTION_SAVE_PLAN;
	options->resolver.only_defines = options->action == ACTION_DEFINITION;
}

struct error *options_parse(int argc, char **argv, struct options *options)
{
	struct option_parser parser = {.options = options};

	options->resolver.max_probes = DEFAULT_MAX_PROBES;
	TRY(read_arguments(&parser, argc, argv));
	if (needs_nothing_more(options)) {
		options->output_path = NULL;
		return NULL;
	}
	finish(&parser);
	TRY(options_check(options, parser.given));
	return options->action == ACTION_DELETE ? NULL : settle_last_target(&parser);
}
