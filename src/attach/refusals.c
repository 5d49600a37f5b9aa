#include "attach/refusals.h"

#include <errno.h>

#include "kernel/extensions.h"

static const char *user_causes(int failure)
{
	switch (failure) {
	case ENOTSUPP:
	case EOPNOTSUPP:
	case ENOEXEC:
		return "uprobes cannot step that instruction, or take its semaphore";
	case ENOENT:
		return "the file is no longer there";
	case ESRCH:
		return "the process has ended";
	case EIO:
		return "its file system does not take uprobes";
	case EINVAL:
		return "the offset is outside the file, or another probe there has a different "
		       "semaphore";
	default:
		return NULL;
	}
}

static const char *kernel_causes(const struct plan_site *site, const struct attach_type *type,
				 int failure)
{
	switch (failure) {
	case EILSEQ:
		return "it is not on an instruction boundary";
	case EADDRNOTAVAIL:
		return "several symbols have its name";
	case EBUSY:
		return "another tool, such as a live patch, holds the function";
	case ENOENT:
	case ESRCH:
		if (type->feature != FEATURE_KPROBE_PMU)
			return "the function is notrace or inlined, or its module is not loaded";
		return "there is no such symbol: the function is inlined, or its module is not "
		       "loaded";
	case EINVAL:
	case ENOTSUPP:
		if (type->feature != FEATURE_KPROBE_PMU)
			return "the function is notrace or init text, or a link cannot take it";
		if (site_starts_function(site))
			return "the function is blacklisted or notrace, or is init text and so out "
			       "of .text";
		return "the function is blacklisted, notrace or init text, or the instruction is a "
		       "jump label, a static call or a BUG";
	default:
		return NULL;
	}
}

static const char *tracepoint_causes(int failure)
{
	if (failure == ENOENT)
		return "BPF cannot attach to it, or its module is not loaded";
	return failure == EINVAL ? "it has fewer parameters than the spec reads" : NULL;
}

static const char *watchpoint_causes(int failure)
{
	switch (failure) {
	case ENOSPC:
		return "the CPU's watchpoints are used up: it has four, for all tracers and "
		       "debuggers";
	case EINVAL:
		return "the debug exception itself uses that memory";
	case ENOENT:
	case EOPNOTSUPP:
		return "this machine has no hardware watchpoints";
	case ESRCH:
		return "the process has ended";
	case EAGAIN:
		return "the process keeps starting threads while they are given the watchpoint";
	default:
		return NULL;
	}
}

const char *refusal_causes(const struct plan_site *site, const struct attach_type *type,
			   int failure)
{
	const char *causes = type->is_user                   ? user_causes(failure)
			     : site->kind == SITE_TRACEPOINT ? tracepoint_causes(failure)
			     : site->kind == SITE_WATCH      ? watchpoint_causes(failure)
							     : kernel_causes(site, type, failure);

	if (causes)
		return causes;
	switch (failure) {
	case EPERM:
	case EACCES:
		return "lockdown, kernel.perf_event_paranoid or the lack of CAP_SYS_ADMIN forbids "
		       "it";
	case EMFILE:
	case ENFILE:
		return "there are too many open files (see ulimit -n)";
	case E2BIG:
		return "it has too many programs on it already";
	case ENOMEM:
		return "the kernel is out of memory";
	default:
		return "the cause is not known; another --attach may work";
	}
}

struct error *refusal_error(const struct plan *plan, const struct plan_site *site,
			    const struct attach_type *type, int failure)
{
	CLEANUP_ARENA struct arena arena = {0};
	struct error *error =
		error_new("the kernel refuses to probe %s: %s", site_label(&arena, plan, site),
			  refusal_causes(site, type, failure));

	if (failure == EILSEQ)
		error_hint(error, "with debug info, -L shows the lines that take a probe");
	else if (failure == EINVAL && !type->is_user && site_is_in_code(site))
		error_hint(error, "try its caller, or a function that it calls");
	return error_hint(error, "attaching by %s gave: %s", attach_method_name(type->method),
			  failure == ENOTSUPP ? "Not supported" : strerror(failure));
}
