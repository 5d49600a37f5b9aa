/* What the arguments of a system call are, without DWARF, and how they are best shown. */
#pragma once

#include "resolve/scope.h"

/* The parameters of a call such as "sys_read", from the kernel's list of events; else NULL. */
struct error *scope_declared_parameters(struct scope *scope, const char *call,
					const member_vector **out) MUST_CHECK;
/* What a parameter means beyond its type, or NULL. */
const struct usual_show *syscall_usual_show(struct arena *arena, const char *call, const char *name,
					    const struct type *type);
