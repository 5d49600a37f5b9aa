#include "base/log.h"

#include <poll.h>
#include <stdio.h>

static enum log_level current_level = LOG_NORMAL;
static bool is_silenced;

void log_set_level(enum log_level level)
{
	current_level = level;
}

bool log_enabled(enum log_level level)
{
	return level <= current_level;
}

bool log_has_room(int timeout_ms)
{
	return poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, timeout_ms) > 0;
}

void log_silence_if_stalled(int timeout_ms)
{
	if (!log_has_room(timeout_ms))
		is_silenced = true;
}

void log_write(const struct text *lines)
{
	if (lines->length && !is_silenced)
		fwrite(lines->data, 1, lines->length, stderr);
}

PRINTF_LIKE(3, 0)
static void log_line(enum log_level level, const char *label, const char *format, va_list arguments)
{
	CLEANUP_TEXT struct text message = {0};
	CLEANUP_TEXT struct text line = {0};

	if (!log_enabled(level))
		return;
	text_vprintf(&message, format, arguments);
	text_printf(&line, "varsnoop: %s", label);
	text_add_printable(&line, message.data, message.length);
	text_add_char(&line, '\n');
	log_write(&line);
}

void log_warning(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	log_line(LOG_QUIET, "warning: ", format, arguments);
	va_end(arguments);
}

void log_note(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	log_line(LOG_NORMAL, "note: ", format, arguments);
	va_end(arguments);
}

void log_verbose(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	log_line(LOG_VERBOSE, "", format, arguments);
	va_end(arguments);
}
