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
