/*
 * Every signal that would kill us is a request to stop, so that the output is finished and COMMAND
 * is told. Such a signal also ends any wait with EINTR.
 */
#pragma once

#include <sys/types.h>

#include "base/common.h"

/* Makes a closed pipe or a file size limit an error from write(), rather than a death. */
void signals_ignore_write_failures(void);
void signals_catch_stops(void);
/* Names the process that gets SIGTERM if we crash; 0 for none. */
void signals_set_dependent(pid_t pid);
bool signals_want_stop(void);
/* The signal that stopped us, if it is not one of those that people stop a program with; else 0. */
int signals_unusual_stop(void);
/* Whether the user has asked a second time, and so will wait for nothing. */
bool signals_want_haste(void);
