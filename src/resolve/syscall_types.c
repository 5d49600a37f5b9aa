#include "resolve/syscall_types.h"

#include <fnmatch.h>

#include "resolve/trace_events.h"
#include "resolve/types.h"
#include "spec/cast.h"

/* The calls and the parameters are extended globs. */
static const struct {
	const char *calls, *parameters;
	enum show_kind kind;
	const char *family;
} usual_shows[] = {
	{"sys_*", "*dfd", SHOW_ENUM, NULL},
	{"sys_@(open|openat|open_by_handle_at)", "flags", SHOW_FLAGS, "O_"},
	{"sys_@(mmap|mprotect|pkey_mprotect)", "prot", SHOW_FLAGS, "PROT_"},
	{"sys_mmap", "flags", SHOW_FLAGS, "MAP_"},
	{"sys_@(madvise|process_madvise)", "behavior", SHOW_ENUM, "MADV_"},
	{"sys_@(clone|unshare)", "*_flags", SHOW_FLAGS, "CLONE_"},
	{"sys_mount", "flags", SHOW_FLAGS, "MS_"},
	{"sys_*", "sig", SHOW_ENUM, "SIG"},
	{"sys_socket?(pair)", "family", SHOW_ENUM, "AF_"},
	{"sys_socket?(pair)", "type", SHOW_FLAGS, "SOCK_"},
	{"sys_@(sendto|recvfrom|sendmsg|recvmsg|sendmmsg|recvmmsg)", "flags", SHOW_FLAGS, "MSG_"},
	{"sys_shutdown", "how", SHOW_ENUM, "SHUT_"},
	{"sys_lseek", "whence", SHOW_ENUM, "SEEK_"},
	{"sys_renameat2", "flags", SHOW_FLAGS, "RENAME_"},
	{"sys_fallocate", "mode", SHOW_FLAGS, "FALLOC_FL_"},
	{"sys_inotify_add_watch", "mask", SHOW_FLAGS, "IN_"},
	{"sys_epoll_ctl", "op", SHOW_ENUM, "EPOLL_CTL_"},
	{"sys_@(getrlimit|setrlimit|prlimit64)", "resource", SHOW_ENUM, "RLIMIT_"},
	{"sys_*", "which_clock", SHOW_ENUM, "CLOCK_"},
	{"sys_mount", "@(dev_name|dir_name|type)", SHOW_STRING, NULL},
	{"sys_?(old)umount", "name", SHOW_STRING, NULL},
	{"sys_execve?(at)", "argv", SHOW_STRING, NULL},
	{"sys_@(connect|bind|sendto)", "@(uservaddr|umyaddr|addr)", SHOW_SOCKADDR, NULL},
};

const struct usual_show *syscall_usual_show(struct arena *arena, const char *call, const char *name,
					    const struct type *type)
{
	for (size_t i = 0; call && name && type && i < ARRAY_SIZE(usual_shows); i++) {
		if (fnmatch(usual_shows[i].parameters, name, FNM_EXTMATCH) == 0 &&
		    fnmatch(usual_shows[i].calls, call, FNM_EXTMATCH) == 0)
			return arena_new(arena, struct usual_show, .type = type,
					 .show = {.kind = usual_shows[i].kind,
						  .family = usual_shows[i].family,
						  .is_open = equals(name, "argv")});
	}
	return NULL;
}

/* In some builds __user has become an attribute. */
static const char *without_attributes(struct arena *arena, const char *type)
{
	const char *start = strstr(type, "__attribute__"),
		   *end = start ? strstr(start, "))") : NULL;

	return end ? without_attributes(arena, arena_printf(arena, "%.*s%s", (int)(start - type),
							    type, end + strspn(end, ")")))
		   : type;
}

/* A type that is not known leaves a pointer to void, or a plain word. */
static const struct type *type_of(struct scope *scope, const char *text)
{
	struct parser parser = {.arena = scope->arena,
				.text = without_attributes(scope->arena, text)};
	const struct type *type = NULL;
	struct c_type parsed = {0};
	CLEANUP_ERROR struct error *error = parse_c_type(&parser, &parsed);

	if (!error)
		error = scope_cast_type(scope, &parsed, &type);
	if (!error)
		return type;
	return strchr(text, '*') ? type_pointer_to(scope->arena, &type_void) : NULL;
}

struct error *scope_declared_parameters(struct scope *scope, const char *call,
					const member_vector **out)
{
	declared_parameter_vector declared = {0};
	const struct trace_events *events;

	*out = NULL;
	TRY(resolver_trace_events(scope->resolver, &events));
	/* A weak entry stands in for a call that this kernel was built without. */
	if (!trace_events_parameters(scope->resolver, events, call, &declared) &&
	    (!events->calls.count || table_get_string(&events->metadata, call) ||
	     !scope->site->symbol->is_weak || scope->site->compat))
		return NULL;

	member_vector *members = arena_alloc(scope->arena, 1, sizeof(*members));

	vector_for_each(parameter, &declared)
		vector_push(scope->arena, members,
			    (struct member){.name = parameter->name,
					    .type = type_of(scope, parameter->type)});
	*out = members;
	return NULL;
}
