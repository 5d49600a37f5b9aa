/* The site of @NAME%write: the memory that is watched. */
#pragma once

#include "resolve/finder.h"

struct error *find_watch_site(struct finder *finder) MUST_CHECK;
