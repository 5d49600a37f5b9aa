/* Messages for the user, on standard error. Each is one line, with controls escaped. */
#pragma once

#include "base/text.h"

enum log_level {
	LOG_QUIET, /* -q: warnings only */
	LOG_NORMAL,
	LOG_VERBOSE, /* -v */
};

void log_set_level(enum log_level level);
bool log_enabled(enum log_level level);

/* Something may be missing from the results. Shown even with -q. */
void log_warning(const char *format, ...) PRINTF_LIKE(1, 2);
void log_note(const char *format, ...) PRINTF_LIKE(1, 2);
void log_verbose(const char *format, ...) PRINTF_LIKE(1, 2);
/* Whether standard error has room for a message within the time. */
bool log_has_room(int timeout_ms);
/* Throws away all later messages if standard error has no room for one within the time. */
void log_silence_if_stalled(int timeout_ms);
/* Writes finished lines as they are, at any level. */
void log_write(const struct text *lines);
