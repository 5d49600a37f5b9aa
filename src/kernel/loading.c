#include "kernel/loading.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <limits.h>
#include <sys/resource.h>

#include "base/log.h"

/* The handlers serve every load, since removing one leaves libbpf 1.1 with a freed pointer. */
static const struct adjustment *pending;
static bool was_reached, is_prepared;
static struct rlimit first_limit;

static int before_load(struct bpf_program *program, struct bpf_prog_load_opts *options,
		       long cookie __attribute__((unused)))
{
	const struct adjustment *adjustment = pending;

	if (!adjustment || (adjustment->program && program != adjustment->program))
		return -ENOEXEC;
	was_reached = true;
	if (adjustment->target) {
		options->attach_prog_fd = 0;
		options->attach_btf_id = adjustment->target;
	}
	return adjustment->edit ? adjustment->edit(adjustment->context, program, options) : 0;
}

PRINTF_LIKE(2, 0)
static int log_library_message(enum libbpf_print_level level, const char *format, va_list arguments)
{
	CLEANUP_TEXT struct text message = {0};
	char *rest;

	if (level != LIBBPF_WARN || !log_enabled(LOG_VERBOSE))
		return 0;
	text_vprintf(&message, format, arguments);
	text_string(&message);
	for (char *line = strtok_r(message.data, "\n", &rest); line;
	     line = strtok_r(NULL, "\n", &rest))
		log_verbose("%s", line);
	return 0;
}

/* libbpf does so too, but only for a user who can lift the limit altogether, and for good. */
static void raise_limit(void)
{
	getrlimit(RLIMIT_MEMLOCK, &first_limit);
	if (setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY}))
		setrlimit(RLIMIT_MEMLOCK,
			  &(struct rlimit){first_limit.rlim_max, first_limit.rlim_max});
}

bool loading_is_limited(void)
{
	struct rlimit limit;

	return !getrlimit(RLIMIT_MEMLOCK, &limit) && limit.rlim_cur != RLIM_INFINITY;
}

void loading_restore_limit(void)
{
	if (is_prepared)
		setrlimit(RLIMIT_MEMLOCK, &first_limit);
}

void loading_prepare(void)
{
	LIBBPF_OPTS(libbpf_prog_handler_opts, options, .prog_prepare_load_fn = before_load);

	if (is_prepared)
		return;
	is_prepared = true;
	raise_limit();
	libbpf_set_print(log_library_message);
	libbpf_register_prog_handler("adjusted_kprobe", BPF_PROG_TYPE_KPROBE, 0, &options);
	libbpf_register_prog_handler("adjusted_raw_tp+", BPF_PROG_TYPE_RAW_TRACEPOINT, 0, &options);
	libbpf_register_prog_handler("adjusted_perf_event", BPF_PROG_TYPE_PERF_EVENT, 0, &options);
	libbpf_register_prog_handler("adjusted_tracing", BPF_PROG_TYPE_TRACING, 0, &options);
}

int loading_run(struct bpf_object_skeleton *skeleton, const struct adjustment *adjustment)
{
	/* For a program that is to trace another, libbpf has no need of the kernel's BTF. */
	if (adjustment->target)
		bpf_program__set_attach_target(adjustment->program, INT_MAX, NULL);
	pending = adjustment;
	was_reached = false;

	int number = -bpf_object__load_skeleton(skeleton);

	pending = NULL;
	return !number && !was_reached ? ENOEXEC : number;
}
