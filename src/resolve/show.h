/* From an object and its :TYPE to what is captured and how it is shown. */
#pragma once

#include "resolve/scope.h"

/* Makes the plan_value of one object at one site, adding to the site's captures. */
struct shower {
	struct scope *scope;
	struct plan_site *site;
	size_t formats; /* in this value so far */
	size_t strings; /* captures of text that the members of this value have taken */
};

/* `out->name` is left alone. */
struct error *show_value(struct scope *scope, struct plan_site *site, const struct value *value,
			 struct object object, struct plan_value *out) MUST_CHECK;

/* A format of `kind` for the whole of a new capture; FORMAT_UNAVAILABLE if it has no source. */
struct plan_format show_capture(struct shower *shower, enum format_kind kind, uint32_t bits,
				struct capture capture);
/* The kind and width in which a number shows by its type; false if the object is no number. */
bool show_number_format(const struct object *object, struct plan_format *out);
/* The same for a :TYPE that is a number; false if it is not. */
bool show_explicit_format(const struct show *show, const struct object *object,
			  struct plan_format *out);
/* The number that such a :TYPE reads from the object, zero-extended from `bits`. */
struct error *show_explicit_number(struct scope *scope, const struct show *show,
				   const struct object *object, uint32_t bits,
				   const struct expr **out) MUST_CHECK;
/* Where the bytes are that hex, ipv6 and TYPE[N] read: the object's own, or those it points to. */
struct error *show_address(struct scope *scope, const struct object *object,
			   const struct expr **out) MUST_CHECK;
/* The same for the bytes of a string. */
struct error *show_text_address(struct scope *scope, const struct object *object,
				const struct expr **out) MUST_CHECK;

/* show_text.c. Whether the object is text when there is no :TYPE. */
bool is_text_by_default(const struct object *object);
bool is_text_show(enum show_kind kind);
/* The capture for a :TYPE of text, or for SHOW_DEFAULT on an object that is text. */
struct error *text_capture(struct scope *scope, const struct show *show, struct object object,
			   struct capture *out) MUST_CHECK;
/* The (LENGTH) of a :TYPE. */
struct error *show_length(struct scope *scope, const struct show *show, const struct expr **out)
	MUST_CHECK;

/* show_aggregate.c. With a :TYPE of u, s or x, every number in it shows that way. */
struct error *show_aggregate(struct shower *shower, const struct show *show,
			     const struct object *object, struct plan_format *out) MUST_CHECK;

/* filter.c: the condition of the scope's spec. */
struct error *resolve_filter(struct scope *scope, const string_vector *value_names,
			     const struct expr **out) MUST_CHECK;
