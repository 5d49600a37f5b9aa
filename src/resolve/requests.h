/* Turns what users of perf and its kin type into plain specs, where it has one meaning. */
#pragma once

#include "resolve/context.h"

/* Appends the requests to `settled`. One that names something as it stands is never changed. */
struct error *requests_settle(struct resolver *resolver, const struct request *requests,
			      size_t count, request_vector *settled) MUST_CHECK;
/* Puts the request's file and line before the message. */
struct error *request_blame(const struct request *request, struct error *error);
/* Whether its point does, even if that cannot be probed. The user is told nothing. */
bool request_names_something(struct resolver *resolver, const struct request *request);
