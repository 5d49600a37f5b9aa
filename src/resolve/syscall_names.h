/* The functions that the name sys_NAME stands for. */
#pragma once

#include "base/vector.h"

#define SYSCALL_NAME_PREFIX "sys_"

/* The function that has the source of `call`, as in "sys_read" or "compat_sys_ioctl". */
const char *syscall_body_name(struct arena *arena, const char *call);
/* If `name` is sys_NAME, appends the names of that call's entry and then of its body. */
void add_syscall_names(struct arena *arena, const char *name, string_vector *names);
