#include "cli/option_table.h"

enum {
	/* -n takes all that a trace does, so that it can be added to any command line. */
	TRACING = ACTION_BIT(ACTION_TRACE) | ACTION_BIT(ACTION_DRY_RUN),
	WITH_PLAN = TRACING | ACTION_BIT(ACTION_DEFINITION),
	WITH_SPECS = WITH_PLAN | ACTION_BIT(ACTION_SAVE_PLAN),
	WITH_ROOT = TRACING | ACTION_BIT(ACTION_SAVE_PLAN),
	VARIABLES = ACTION_BIT(ACTION_VARIABLES),
	RESOLVING =
		WITH_SPECS | VARIABLES | ACTION_BIT(ACTION_FUNCTIONS) | ACTION_BIT(ACTION_LINES),
	WITH_DEBUG_INFO = RESOLVING | ACTION_BIT(ACTION_LIST),
	FILTERING = VARIABLES | ACTION_BIT(ACTION_FUNCTIONS) | ACTION_BIT(ACTION_LIST),
	PRINTING = (WITH_DEBUG_INFO | ACTION_BIT(ACTION_CHECK)) & ~ACTION_BIT(ACTION_SAVE_PLAN),
	/* perf probe -d takes the file that the probe was added with. */
	WITH_TARGET = RESOLVING | ACTION_BIT(ACTION_DELETE),
	ANY = ACTION_BIT(ACTIONS) - 1,
};

/* clang-format off */
const struct option_entry option_table[OPTION_COUNT] = {
	[OPTION_ADD] = {'a', "add", "SPEC", WITH_SPECS,
		.help = "trace SPEC; the same as a bare SPEC", .may_repeat = true,
		.heading = "Actions"},
	[OPTION_FILE] = {0, "file", "FILE", WITH_SPECS,
		.help = "read specs, one a line; - is standard input", .may_repeat = true},
	[OPTION_DRY_RUN] = {'n', "dry-run", NULL, ANY, .selects = ACTION_DRY_RUN,
		.help = "resolve and check only; show each site and value"},
	[OPTION_DEFINITION] = {'D', "definition", "[SPEC]", ANY, .selects = ACTION_DEFINITION,
		.help = "print kprobe_events or uprobe_events lines", .may_repeat = true},
	[OPTION_FUNCS] = {'F', "funcs", "[GLOB]", ANY, .selects = ACTION_FUNCTIONS,
		.help = "list functions that can be probed", .may_repeat = true},
	[OPTION_LINE] = {'L', "line", "RANGE", ANY, .selects = ACTION_LINES,
		.help = "show the lines of FUNC[:FROM[-TO]] or SRC:FROM-TO", .may_repeat = true},
	[OPTION_VARS] = {'V', "vars", "POINT", ANY, .selects = ACTION_VARIABLES,
		.help = "show the variables at POINT", .may_repeat = true},
	[OPTION_EXTERNS] = {0, "externs", NULL, VARIABLES,
		.help = "with -V: globals too"},
	[OPTION_RANGE] = {0, "range", NULL, VARIABLES,
		.help = "with -V: where each variable has a location"},
	[OPTION_FILTER] = {0, "filter", "FILTER", FILTERING,
		.help = "with -F, -V or -l: globs under ! & | ( )"},
	[OPTION_LIST] = {'l', "list", "[GLOB]", ANY, .selects = ACTION_LIST,
		.help = "list the probes that are attached now", .may_repeat = true},
	[OPTION_CHECK] = {0, "check", NULL, ANY, .selects = ACTION_CHECK,
		.help = "say what this machine and user allow"},
	[OPTION_SAVE_PLAN] = {0, "save-plan", "FILE", ANY, .selects = ACTION_SAVE_PLAN,
		.help = "resolve the specs into a plan file"},
	[OPTION_PLAN] = {0, "plan", "FILE", WITH_PLAN,
		.help = "trace a plan file; needs no debug info"},
	[OPTION_DEL] = {'d', "del", "[EVENT]", ANY, .selects = ACTION_DELETE,
		.help = "explain why there is nothing to delete", .may_repeat = true},
	[OPTION_FORCE] = {'f', "force", NULL, ANY,
		.help = "no effect; taken as in perf probe"},
	[OPTION_HELP] = {'h', "help", NULL, ANY, .selects = ACTION_HELP,
		.help = "show this"},
	[OPTION_VERSION] = {0, "version", NULL, ANY, .selects = ACTION_VERSION,
		.help = "show the version"},

	[OPTION_VMLINUX] = {'k', "vmlinux", "FILE", WITH_DEBUG_INFO | ACTION_BIT(ACTION_CHECK),
		.help = "the kernel's debug info", .heading = "Resolving"},
	[OPTION_MODULE] = {'m', "module", "NAME|PATH", WITH_TARGET,
		.help = "the specs after it are in this module", .may_repeat = true},
	[OPTION_EXEC] = {'x', "exec", "PATH|LIBRARY", WITH_TARGET,
		.help = "the specs after it are in this program or library", .may_repeat = true},
	[OPTION_SOURCE] = {'s', "source", "DIR", RESOLVING,
		.help = "the source tree, for -L and for patterns"},
	[OPTION_SYMFS] = {0, "symfs", "DIR", WITH_DEBUG_INFO | ACTION_BIT(ACTION_CHECK),
		.help = "look for debug files under DIR"},
	[OPTION_BTF] = {0, "btf", "FILE", RESOLVING,
		.help = "take the kernel's BTF from FILE"},
	[OPTION_NO_DWARF] = {0, "no-dwarf", NULL, WITH_DEBUG_INFO,
		.help = "do not use DWARF"},
	[OPTION_NO_BTF] = {0, "no-btf", NULL, RESOLVING,
		.help = "do not use BTF"},
	[OPTION_NO_INLINES] = {0, "no-inlines", NULL, RESOLVING,
		.help = "leave out inlined copies"},
	[OPTION_MAX_PROBES] = {0, "max-probes", "N", RESOLVING,
		.help = "most sites for one spec (1024)"},
	[OPTION_EXCLUDE] = {0, "exclude", "GLOB", WITH_SPECS,
		.help = "leave these functions out of globs and callees", .may_repeat = true},

	[OPTION_PID] = {'p', "pid", "PID,...", RESOLVING,
		.help = "these processes, with all their threads", .may_repeat = true,
		.heading = "Whose events (default: everyone's but varsnoop's; with COMMAND, its own)"},
	[OPTION_TID] = {'t', "tid", "TID,...", TRACING,
		.help = "these threads", .may_repeat = true},
	[OPTION_FOLLOW] = {0, "follow", NULL, TRACING,
		.help = "with -p or -t: their new children too"},
	[OPTION_UID] = {'u', "uid", "USER", TRACING,
		.help = "this user, by name or number"},
	[OPTION_COMM] = {0, "comm", "GLOB", TRACING,
		.help = "tasks with this name"},
	[OPTION_CGROUP] = {'G', "cgroup", "CGROUP", TRACING,
		.help = "this cgroup and those under it"},
	[OPTION_CPU] = {'C', "cpu", "CPULIST", TRACING,
		.help = "these CPUs, as in 0,2-3", .may_repeat = true},
	[OPTION_SYSTEM_WIDE] = {0, "system-wide", NULL, TRACING,
		.help = "everyone, for as long as COMMAND runs"},

	[OPTION_DURATION] = {0, "duration", "TIME", TRACING,
		.help = "stop after TIME, as in 10s or 500ms", .heading = "Stopping and cost"},
	[OPTION_MAX_EVENTS] = {0, "max-events", "N", TRACING,
		.help = "stop after N events"},
	[OPTION_ATTACH] = {0, "attach", "HOW", TRACING,
		.help = "auto, pmu, fentry, multi, exits or uretprobe"},
	[OPTION_BUFFER] = {0, "buffer", "SIZE", TRACING,
		.help = "size of the ring buffer (8M; 64M with user stacks)"},
	[OPTION_STRING_MAX] = {0, "string-max", "N", TRACING,
		.help = "cut strings after N bytes (4096; at most 32768)"},
	[OPTION_STACK_SIZE] = {0, "stack-size", "SIZE", TRACING,
		.help = "how much of a user stack to unwind (32K; at most 60K)"},
	[OPTION_RATE] = {0, "rate", "N", TRACING,
		.help = "at most N events a second from each probe"},
	[OPTION_SAMPLE] = {0, "sample", "N", TRACING,
		.help = "keep one event in N"},
	[OPTION_MAX_OVERHEAD] = {0, "max-overhead", "PERCENT", TRACING,
		.help = "past this much of a CPU, detach the costliest probe"},

	[OPTION_OUTPUT] = {'o', "output", "FILE", PRINTING,
		.help = "write to FILE", .heading = "Output"},
	[OPTION_FORMAT] = {0, "format", "FORMAT", PRINTING,
		.help = "text, json, folded or trace-event"},
	[OPTION_JSON] = {0, "json", NULL, PRINTING,
		.help = "the same as --format json"},
	[OPTION_STACK] = {'g', "stack", NULL, TRACING,
		.help = "show the kernel stack"},
	[OPTION_USER_STACK] = {0, "user-stack", NULL, TRACING,
		.help = "show the user stack"},
	[OPTION_WALL_CLOCK] = {0, "wall-clock", NULL, TRACING,
		.help = "show the time of day"},
	[OPTION_COLOR] = {0, "color", "WHEN", ANY,
		.help = "auto, always or never", .may_repeat = true},
	[OPTION_QUIET] = {'q', "quiet", NULL, ANY,
		.help = "only warnings and errors on standard error"},
	[OPTION_VERBOSE] = {'v', "verbose", NULL, ANY,
		.help = "say what is being done"},

	[OPTION_COUNT_BY] = {0, "count-by", "KEY,...", TRACING,
		.help = "count by expressions, comm, caller, site or stack", .may_repeat = true,
		.heading = "Summing up, in the kernel"},
	[OPTION_SUM] = {0, "sum", "KEY,...", TRACING,
		.help = "add up values", .may_repeat = true},
	[OPTION_STATS] = {0, "stats", "KEY,...", TRACING,
		.help = "their sum, extremes, mean and percentiles", .may_repeat = true},
	[OPTION_HIST] = {0, "hist", "KEY,...", TRACING,
		.help = "a histogram of each, in powers of two", .may_repeat = true},
	[OPTION_TOP] = {0, "top", "N", TRACING,
		.help = "only the N largest rows, by --sum or count"},
	[OPTION_INTERVAL] = {0, "interval", "TIME", TRACING,
		.help = "print the totals and start afresh every TIME"},

	[OPTION_UNMATCHED] = {0, "unmatched", NULL, TRACING,
		.help = "show the starts that never ended", .heading = "Pairs"},
	[OPTION_MAX_STARTS] = {0, "max-starts", "N", TRACING,
		.help = "room for N open starts (262144)"},

	[OPTION_WHY] = {0, "why", "ROOT", WITH_ROOT,
		.help = "for each call that fails, where its error began",
		.heading = "Inside a call (ROOT is FUNC, or 'FUNC%return if CONDITION')"},
	[OPTION_STEP] = {0, "step", "ROOT", WITH_ROOT,
		.help = "each line that it runs, and the variables that change"},
	[OPTION_TREE] = {0, "tree", "ROOT", WITH_ROOT,
		.help = "what it calls, with parameters, results and times"},
	[OPTION_WITHIN] = {0, "within", "ROOT", WITH_ROOT,
		.help = "the specs' events, only inside its calls"},
	[OPTION_DEPTH] = {0, "depth", "N", WITH_ROOT,
		.help = "with --tree: only N levels of callees"},
	[OPTION_CALLEES] = {0, "callees", "GLOB", WITH_ROOT,
		.help = "with --tree or --why: these, and no search", .may_repeat = true},
};
/* clang-format on */

static const char usage[] =
	"Usage: varsnoop [OPTION]... SPEC... [-- COMMAND [ARG]...]\n"
	"Print the arguments, variables and results of kernel and user functions as they run.\n"
	"\n"
	"  SPEC  = [EVENT=]POINT [VALUE]... [if CONDITION], as for perf probe; or a\n"
	"          kprobe_events line. Put it in single quotes.\n"
	"  POINT = FUNC, FUNC%return, FUNC+OFFSET, FUNC:LINE, FUNC:*, SRC:LINE or a glob;\n"
	"          sys_NAME, a tracepoint as SYSTEM:NAME, or a variable as @NAME%write\n"
	"  VALUE = [NAME=]FETCH[:TYPE], as in count, file->f_flags:x32, $retval, $latency,\n"
	"          $arg2:string, file:path, sk:sock, how->flags:flags(O_), +0(%di):u64 or\n"
	"          (count - $retval); or $params, $vars\n"
	"  Among the values, key(EXPR,...) starts a pair and after(EVENT,EXPR,...) ends it.\n"
	"  The end has $start.NAME, and $latency since the start.\n";

static const char examples[] =
	"\n"
	"Examples:\n"
	"  The names that a command opens:\n"
	"    varsnoop 'do_sys_openat2%return filename:string $retval' -- cat /etc/passwd\n"
	"  Slow reads, with the file:\n"
	"    varsnoop 'vfs_read%return file:path $retval if $latency > 10ms'\n"
	"  Where an error begins:\n"
	"    varsnoop --why sys_mount -- mount -t tmpfs -o size=banana none /mnt\n"
	"  Read times for each program:\n"
	"    varsnoop 'vfs_read%return $latency' --hist latency --count-by comm\n"
	"  Bytes read by each program:\n"
	"    varsnoop 'vfs_read%return $retval if $retval > 0' --sum retval --count-by comm\n"
	"  A library call:\n"
	"    varsnoop -x libc 'getenv%return $retval:string' -- date\n"
	"  What there is to probe:\n"
	"    varsnoop -F 'tcp_*connect*'; varsnoop -V vfs_read\n"
	"\n"
	"Exit status: 0; 1 if something cannot be resolved, attached or written; 2 for bad\n"
	"usage or syntax; with COMMAND, its status.\n";

const char *option_label(struct arena *arena, enum option_id id)
{
	const struct option_entry *entry = &option_table[id];

	return entry->letter ? arena_printf(arena, "-%c", entry->letter)
			     : arena_printf(arena, "--%s", entry->name);
}

void add_help(struct text *out)
{
	const int help_column = 29;

	text_add(out, usage);
	for (const struct option_entry *entry = option_table; entry < option_table + OPTION_COUNT;
	     entry++) {
		if (entry->heading)
			text_printf(out, "\n%s:\n", entry->heading);
		size_t start = out->length;

		if (entry->letter)
			text_printf(out, "  -%c, ", entry->letter);
		else
			text_add(out, "      ");
		text_printf(out, "--%s %s", entry->name, entry->argument ?: "");
		text_printf(out, "%*s %s\n", help_column - 1 - (int)(out->length - start), "",
			    entry->help);
	}
	text_add(out, examples);
}
