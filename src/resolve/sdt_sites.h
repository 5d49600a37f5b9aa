/* The sites of sdt_PROVIDER:NAME. */
#pragma once

#include "resolve/finder.h"

struct error *find_sdt_sites(struct finder *finder) MUST_CHECK;
