/* The steps that all formats are made of: captures, numbers, and the addresses that :TYPEs read. */
#pragma once

#include "resolve/scope.h"

/* Makes the plan_value of one object at one site, adding to the site's captures. */
struct formatter {
	struct scope *scope;
	struct plan_site *site;
	size_t formats;       /* in this value so far */
	size_t strings;       /* captures of text that the members of this value have taken */
	size_t first_capture; /* of this value */
	bool is_raw; /* library types and references are shown as the structs and pointers that they
			are */
};

/* A format of `kind` for the whole of a new capture; FORMAT_UNAVAILABLE if it has no source. */
struct plan_format show_capture(struct formatter *formatter, enum format_kind kind, uint32_t bits,
				struct capture capture);
/* The kind and width in which a number shows by its type; false if the object is no number. */
bool show_number_format(const struct object *object, struct plan_format *out);
/* The kind and width that a numeric :TYPE gives the object; false for any other :TYPE. */
bool show_explicit_format(const struct show *show, const struct object *object,
			  struct plan_format *out);
/* The number that a numeric :TYPE reads from the object, zero-extended. Completes the format. */
struct error *show_explicit_number(struct scope *scope, const struct show *show,
				   const struct object *object, struct plan_format *format,
				   const struct expr **out) MUST_CHECK;
/* Where the bytes are that hex, ipv6 and TYPE[N] read: the object's own, or those it points to. */
struct error *show_address(struct scope *scope, const struct object *object,
			   const struct expr **out) MUST_CHECK;
/* Where the bytes of a string are: the object's own, or those it points to. */
struct error *show_text_address(struct scope *scope, const struct object *object,
				const struct expr **out) MUST_CHECK;
/*
 * The length, or unavailable if it may be an error's result. A word of no known type may hold an
 * int of -1 as 0xffffffff, and only one that `is_long` is sure not to.
 */
const struct expr *show_safe_length(struct arena *arena, const struct expr *length, bool is_long);
/* `count` numbers in memory, one every `stride` bits, each shown as `element`. */
struct plan_format show_sequence(struct formatter *formatter, const struct object *memory,
				 const struct expr *count, uint32_t stride,
				 struct plan_format element);
