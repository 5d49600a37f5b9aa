/* The sites through which 32-bit programs make a system call. */
#pragma once

#include "resolve/finder.h"

/* Adds the 32-bit entries to the 64-bit ones that the finder has for sys_NAME. */
struct error *add_compat_sites(struct finder *finder) MUST_CHECK;
