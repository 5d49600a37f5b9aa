#include "resolve/doubt.h"

void doubt_statistics_add(struct doubt_statistics *statistics, const struct doubts *site)
{
	for (size_t kind = 0; kind < DOUBT_KINDS; kind++)
		if (site->reasons[kind] && !statistics->sites[kind]++)
			statistics->first.reasons[kind] = site->reasons[kind];
}

void doubt_statistics_report(const struct doubt_statistics *statistics, struct resolver *resolver)
{
	for (size_t kind = 0; kind < DOUBT_KINDS; kind++) {
		const char *reason = statistics->first.reasons[kind];
		size_t others = statistics->sites[kind] - 1;

		/* DOUBT_COMPAT gets no line, since most machines never run a 32-bit program. */
		if (!reason || kind == DOUBT_COMPAT)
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
