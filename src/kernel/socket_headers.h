/* libc's headers, for the constants of the user ABI that the kernel's leave out. */
#pragma once

#include <sys/socket.h>
