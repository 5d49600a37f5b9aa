/* SIGINT, SIGTERM and SIGHUP as requests to stop. They also end any wait with EINTR. */
#pragma once

#include "base/common.h"

/* Makes a closed pipe or a file size limit an error from write(), rather than a death. */
void signals_ignore_write_failures(void);
void signals_catch_stops(void);
bool signals_want_stop(void);
/* Whether the user has asked a second time, and so will wait for nothing. */
bool signals_want_haste(void);
