/* Values that are text: strings, names and paths of files, and the addresses of sockets. */
#pragma once

#include "resolve/scope.h"

/* Whether the object is text when there is no :TYPE. */
bool is_text_by_default(const struct object *object);
bool is_endpoint_show(enum show_kind kind);
bool is_text_show(enum show_kind kind);
/* The capture for a :TYPE of text, or for SHOW_DEFAULT on an object that is text. */
struct error *text_capture(struct scope *scope, const struct show *show, struct object object,
			   struct capture *out) MUST_CHECK;
