/* Tries a piece of resolving again once the debug info that it lacked has been downloaded. */
#pragma once

#include "resolve/context.h"

/* Runs `attempt`, and again after each download of debug info that it turns out to need. */
struct error *resolver_attempt(struct resolver *resolver,
			       struct error *(*attempt)(struct resolver *resolver, void *context),
			       void *context) MUST_CHECK;
