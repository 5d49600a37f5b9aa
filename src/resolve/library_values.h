/* What C++ references, library types and Rust enums hold, as objects. */
#pragma once

#include "resolve/scope.h"
#include "type/library.h"

/*
 * What a C++ reference refers to; also a Rust reference or Box, if that is text, a sequence or an
 * enum. Any other object is given back as it is.
 */
struct object scope_referent(struct scope *scope, const struct object *object);

/* A plain pointer to the first element of a text, a sequence or a smart pointer. */
struct object library_pointer(struct scope *scope, const struct object *object,
			      const struct library_type *library);
/* The number of elements of a text or a sequence. */
const struct expr *library_length(struct arena *arena, const struct object *object,
				  const struct library_type *library);
/* The element of a text or a sequence; unavailable past its end. */
struct object library_element(struct scope *scope, const struct object *object,
			      const struct library_type *library, const struct expr *index);

#define NO_VALUE_WORD "nullopt"

/*
 * The variants of a Rust enum; other types have none, but for an optional. Its two have no names:
 * the one with a value, and then the one without.
 */
struct variant_part variants_of(struct arena *arena, const struct type *type);
/* NULL if there is none of that name. */
const struct variant *variant_named(const struct variant_part *part, const char *name);
struct error *no_such_variant(struct scope *scope, const struct object *object,
			      const struct variant_part *part, const char *name) MUST_CHECK;
/* The object's discriminant, of at most 64 bits. */
struct member variant_discriminant(const struct variant_part *part);
/* Gives 1 if the object is of that variant, else 0. */
const struct expr *variant_test(struct arena *arena, const struct object *object,
				const struct variant_part *part, const struct variant *variant);
/* What the variant holds; unavailable while the object is of another. */
struct object variant_payload(struct arena *arena, const struct object *object,
			      const struct variant_part *part, const struct variant *variant);
