#include "resolve/context.h"

PRINTF_LIKE(3, 0)
static void add_notice(struct resolver *resolver, bool is_warning, const char *format,
		       va_list arguments)
{
	CLEANUP_TEXT struct text text = {0};

	text_vprintf(&text, format, arguments);
	vector_for_each(notice, &resolver->notices)
		if (equals(notice->text, text_string(&text)))
			return;
	vector_push(
		&resolver->arena, &resolver->notices,
		(struct notice){arena_strdup(&resolver->arena, text_string(&text)), is_warning});
}

void resolver_note(struct resolver *resolver, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add_notice(resolver, false, format, arguments);
	va_end(arguments);
}

void resolver_warn(struct resolver *resolver, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add_notice(resolver, true, format, arguments);
	va_end(arguments);
}
