#include "resolve/syscall_names.h"

#include "arch/syscalls.h"

#define SYSCALL_BODY_PREFIX "__do_"

const char *syscall_body_name(struct arena *arena, const char *call)
{
	return arena_printf(arena, SYSCALL_BODY_PREFIX "%s", call);
}

void add_syscall_names(struct arena *arena, const char *name, string_vector *names)
{
	if (!starts_with(name, SYSCALL_NAME_PREFIX))
		return;
	const char *entry = arena_printf(arena, "%s%s", arch->syscalls->prefix,
					 syscall_entry_name(name + strlen(SYSCALL_NAME_PREFIX)));

	vector_push(arena, names, entry);
	vector_push(arena, names, syscall_body_name(arena, strstr(entry, SYSCALL_NAME_PREFIX)));
}
