/* Values that are text: strings, the names of dentries and files, and paths. */
#pragma once

#include "resolve/scope.h"

/* Whether the object is text when there is no :TYPE. */
bool is_text_by_default(const struct object *object);
bool is_text_show(enum show_kind kind);
/* The capture for a :TYPE of text, or for SHOW_DEFAULT on an object that is text. */
struct error *text_capture(struct scope *scope, const struct show *show, struct object object,
			   struct capture *out) MUST_CHECK;
/* The (LENGTH) of a :TYPE. */
struct error *show_length(struct scope *scope, const struct show *show, const struct expr **out)
	MUST_CHECK;
