/* Refuses, before anything is attached, the sites that the kernel would or that would do harm. */
#pragma once

#include "resolve/finder.h"

/* Keeps those of the finder's sites that can be probed, and fails if there are none. */
struct error *check_sites(struct finder *finder) MUST_CHECK;
/*
 * Why the site cannot be probed, or NULL; `cause` then says it in a word or two. The site may move
 * to an instruction that gives the same events.
 */
struct error *check_site(struct resolver *resolver, struct site *site, const char **cause)
	MUST_CHECK;
