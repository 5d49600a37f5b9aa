/* Error numbers by name, with the ones that the kernel keeps to itself. */
#pragma once

#include "base/common.h"

/* Results from -MAX_ERRNO to -1, and pointers with those values, are errors. */
enum {
	MAX_ERRNO = 4095
};

/* "ENOENT" for 2; NULL for a number that has no name. */
const char *errno_name(int number);
/* 2 for "ENOENT"; 0 for an unknown name. */
int errno_number(const char *name);
