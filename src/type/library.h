/*
 * The strings, sequences, smart pointers, optionals and interfaces of libstdc++, libc++, Rust and
 * Go. Each is known by its name, and counts only if its members are those of a known layout.
 */
#pragma once

#include "type/type.h"

enum library_kind {
	LIBRARY_NONE,
	LIBRARY_TEXT,
	LIBRARY_SEQUENCE,
	LIBRARY_POINTER,
	LIBRARY_OPTIONAL,
	LIBRARY_INTERFACE, /* Go's; `extent` points to its table of methods, or if it is `any` to
			      its type */
};

/* How a text or a sequence tells its length. */
enum library_extent {
	EXTENT_COUNT, /* `extent` is the number of elements */
	EXTENT_END,   /* `extent` points past the last */
	EXTENT_FIXED, /* `fixed_count` */
	/*
	 * EXTENT_COUNT if the first byte is odd. Else that byte is twice the length, and the text
	 * follows it.
	 */
	EXTENT_SHORT_FORM,
};

struct library_type {
	enum library_kind kind;
	const struct type *element;
	struct member data;   /* the pointer; of an optional, the value */
	struct member extent; /* of an optional, whether it has a value */
	enum library_extent extent_kind;
	uint64_t fixed_count;
	uint64_t header; /* bytes between where `data` points and the element */
	bool is_owner;   /* it frees the elements when it is destroyed */
};

/* LIBRARY_NONE for any other type, and for NULL. */
struct library_type library_type_of(const struct type *type);
/*
 * Clang only declares std::string, since the library has its code. If the declaration names one of
 * the two ABIs that fix its layout, this makes it a definition with no members.
 */
void library_define_string(struct type *declaration, const char *full_name);

static inline bool library_has_elements(const struct library_type *library)
{
	return library->kind == LIBRARY_TEXT || library->kind == LIBRARY_SEQUENCE;
}
