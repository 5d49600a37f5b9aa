/* Shows arrays, structs and variants, part by part. */
#pragma once

#include "output/leaf.h"

static inline bool has_parts(const struct plan_format *format)
{
	return format->kind == FORMAT_ARRAY || format->kind == FORMAT_STRUCT ||
	       format->kind == FORMAT_SEQUENCE || format->kind == FORMAT_STRINGS ||
	       format->kind == FORMAT_COUNTED || format->kind == FORMAT_VARIANT;
}

/* Gives the flags of the part and of all within it. */
unsigned add_part(const struct value_writer *writer, const struct part *part);
