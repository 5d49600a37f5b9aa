#include "resolve/doubt.h"

#include "resolve/scope.h"

void scope_doubt(struct scope *scope, enum doubt_kind kind, const char *format, ...)
{
	CLEANUP_TEXT struct text text = {0};
	va_list arguments;

	va_start(arguments, format);
	text_vprintf(&text, format, arguments);
	va_end(arguments);
	const char *reason = arena_strdup(scope->arena, text_string(&text));

	scope->open_doubt = scope->open_doubt ?: reason;
	scope->doubts.reasons[kind] = scope->doubts.reasons[kind] ?: reason;
}

const char *scope_take_doubt(struct scope *scope)
{
	const char *reason = scope->open_doubt;

	scope->open_doubt = NULL;
	scope->reads_raw_caller_memory = scope->guesses_text = false;
	return reason;
}

void doubt_tally_add(struct doubt_tally *statistics, const struct doubts *site)
{
	for (size_t kind = 0; kind < DOUBT_KINDS; kind++)
		if (site->reasons[kind] && !statistics->sites[kind]++)
			statistics->first.reasons[kind] = site->reasons[kind];
}

void doubt_tally_report(const struct doubt_tally *statistics, struct resolver *resolver)
{
	for (size_t kind = 0; kind < DOUBT_COMPAT; kind++) {
		const char *reason = statistics->first.reasons[kind];
		size_t others = statistics->sites[kind] - 1;

		if (!reason)
			continue;
		/* The kernel's own tracer, for which -D writes, has no marks. */
		const char *what =
			resolver->options.only_defines ? "uncertain" : "marked uncertain";

		if (others)
			resolver_warn(resolver, "%s (%s there and at %zu more site%s)", reason,
				      what, others, plural(others));
		else
			resolver_warn(resolver, "%s (%s)", reason, what);
	}
}
