/* The sites of points given by number: 0xADDRESS, _text+N and PATH:OFFSET. */
#pragma once

#include "resolve/finder.h"

/* Whether the point is `_text+N` or `_stext+N`, which stands for an address. */
bool point_is_text_offset(const struct point *point);
struct error *find_address_sites(struct finder *finder) MUST_CHECK;
