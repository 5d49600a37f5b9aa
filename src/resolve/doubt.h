/*
 * Values that can be read, but may not be what the spec means. They are marked in each event, and
 * standard error gets one line for each kind of cause, however many sites have it.
 */
#pragma once

#include "resolve/context.h"

enum doubt_kind {
	DOUBT_CLONE_RESULT,
	DOUBT_LOCAL_RESULT,
	DOUBT_PACKED_RESULT,
	DOUBT_CLONE_ARGUMENT,
	DOUBT_NO_PARAMETER,
	DOUBT_OTHER_PARAMETER,
	DOUBT_UNUSED_ARGUMENT,
	DOUBT_OVERWRITTEN,
	DOUBT_STORE_ORDER,
	DOUBT_LATER_VALUE,
	DOUBT_NAMESAKE,
	DOUBT_THREAD_TWIN,
	DOUBT_THREAD_FLAG,
	DOUBT_ENTRY_TARGET,
	DOUBT_UNCOPIED,
	DOUBT_SAVED_REGISTERS,
	DOUBT_INLINED_REGISTER,
	DOUBT_LIBRARY_COPY,
	DOUBT_UNTYPED_SYMBOL,
	DOUBT_COMPAT,
	DOUBT_FREED_PACKET,
	DOUBT_FREED_ELEMENTS,
	DOUBT_AT_START,
	DOUBT_KINDS,
};

/* The first reason of each kind at one site, or NULL. */
struct doubts {
	const char *reasons[DOUBT_KINDS];
};

/* The doubts of all of a spec's sites, by kind. A zeroed one is empty. */
struct doubt_statistics {
	struct doubts first;
	size_t sites[DOUBT_KINDS];
};

void doubt_statistics_add(struct doubt_statistics *statistics, const struct doubts *site);
void doubt_statistics_report(const struct doubt_statistics *statistics, struct resolver *resolver);
