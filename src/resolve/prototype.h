/* A site's function type, and whether the calling convention can be trusted with it. */
#pragma once

#include "resolve/scope.h"

struct error *scope_load_prototype(struct scope *scope) MUST_CHECK;
/*
 * The prototype in BTF, if it is certainly that of the site's symbol and the kernel can find it by
 * that name; `doubt` may say why not.
 */
struct error *site_btf_prototype(struct resolver *resolver, const struct site *site,
				 const struct type **out, const char **doubt) MUST_CHECK;
/* The object of $retval. */
struct error *scope_result(struct scope *scope, struct object *out) MUST_CHECK;
/* Gives a layout with no parameters if they are not where the calling convention would put them. */
struct error *site_lay_out_call(const struct site *site, const struct type *prototype,
				struct arena *arena, struct call_layout *layout) MUST_CHECK;
