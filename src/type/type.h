/*
 * One model of C types, filled from DWARF or BTF. A type belongs to whatever read it. The members
 * of a struct are read on first use, so a walk costs only the types that it passes through.
 */
#pragma once

#include "base/error.h"
#include "base/vector.h"

enum type_kind {
	TYPE_VOID,
	TYPE_INTEGER,
	TYPE_BOOL,
	TYPE_FLOAT,
	TYPE_ENUM,
	TYPE_POINTER, /* C++ references too */
	TYPE_ARRAY,
	TYPE_STRUCT,
	TYPE_UNION,
	TYPE_FUNCTION,
	TYPE_TYPEDEF,
	TYPE_CONST,   /* other qualifiers are dropped */
	TYPE_UNKNOWN, /* nothing that we can show: only its size is known, if that */
};

struct member {
	const char *name; /* NULL for an anonymous struct or union, a base class, or a parameter */
	const struct type *type;
	uint64_t first_bit; /* from the start of the struct, little-endian */
	uint32_t bits;      /* of a bitfield, else 0 */
	uint32_t alignment; /* where the source asked for one, else 0 */
	bool is_base;
	/* Of a virtual base: how far before the vtable's first function its offset is kept. */
	uint16_t vtable_slot;
};

typedef VECTOR(struct member) member_vector;
typedef VECTOR(const struct type *) type_vector;

struct enumerator {
	const char *name;
	uint64_t value; /* sign-extended if the type `is_signed` */
};

/* One of the forms that a Rust enum can take. */
struct variant {
	struct member payload;
	uint64_t value;  /* of the discriminant, zero-extended */
	bool is_default; /* it has every value that no other has */
};

struct variant_part {
	struct member discriminant; /* with no type if there is only one variant */
	VECTOR(struct variant) variants;
};

/* What only the structs of other languages than C have. */
struct class_details {
	/* With its namespaces; GO_STRING or GO_SLICE for those kinds. */
	const char *full_name;
	const struct type *argument; /* its first template argument that is a type, or NULL */
	bool has_bases, has_variant_part;
	member_vector virtual_bases; /* these are not among the members */
	struct variant_part choice; /* with no variants unless it is a Rust enum that can be read */
};

#define GO_STRING "go string"
#define GO_SLICE "go slice"

struct type {
	enum type_kind kind;
	uint32_t alignment; /* where the source asked for one, else 0 */
	const char *name;   /* without "struct"; NULL if it has none */
	uint64_t size;      /* in bytes; use type_size(), which sees through typedefs and arrays */
	bool is_signed;
	bool is_char;        /* char, signed char, unsigned char */
	bool is_declaration; /* a struct, union or enum whose definition is elsewhere */
	bool is_variadic;
	bool is_reference;           /* a pointer that is a C++ reference */
	bool is_always_valid;        /* a pointer that is a Rust reference or Box */
	bool is_passed_by_reference; /* a C++ class that calls pass through a hidden pointer */
	/*
	 * What a pointer, array, typedef or const is of, or a function returns; NULL only for other
	 * kinds.
	 */
	const struct type *target;
	uint64_t count; /* elements of an array; 0 if open-ended */
	VECTOR(struct enumerator) enumerators;

	/* A struct's members or a function's parameters. Use type_members(). */
	member_vector members;
	struct class_details *details; /* filled with the members; use type_details() */
	/* Fills `members` of this very type; NULL once done. It may use the two fields below. */
	struct error *(*read_members)(struct type *type);
	void *reader;
	uint64_t reader_key;
};

/* A type that nests deeper than this counts as TYPE_UNKNOWN. Only corrupt input does. */
enum {
	TYPE_MAX_DEPTH = 64
};

/* The members that one walk may visit. Corrupt types can branch without end. */
enum {
	TYPE_MAX_VISITS = 1 << 20
};

extern const struct type type_void, type_unknown;

/* The type without its typedefs and const. */
const struct type *type_strip(const struct type *type);
uint64_t type_size(const struct type *type);
bool type_is_const(const struct type *type);
/* Whether one of the typedefs that the type goes through has this name. */
bool type_has_typedef(const struct type *type, const char *name);
/*
 * The members of a struct or union, or the parameters of a function, after stripping. Other types
 * and mere declarations have none.
 */
struct error *type_members(const struct type *type, const member_vector **out) MUST_CHECK;
/* Finds a member by name, also within anonymous ones. `out->type` is NULL if there is none. */
struct error *type_find_member(const struct type *type, const char *name, struct member *out)
	MUST_CHECK;
/* The same, but not in base classes. */
struct error *type_find_own_member(const struct type *type, const char *name, struct member *out)
	MUST_CHECK;
/* Empty for a type that has none, or whose members cannot be read. */
const struct class_details *type_details(const struct type *type);
/* The offset of a member, through dots; with "" the type's size. */
struct error *type_offset_of(const struct type *type, const char *path, uint32_t *offset,
			     bool *is_found) MUST_CHECK;
/* Whether the enum has an enumerator whose name starts so. */
bool type_has_prefix(const struct type *enumeration, const char *prefix);
/* The names that type_find_member() would find. */
struct error *type_member_names(struct arena *arena, const struct type *type, string_vector *names)
	MUST_CHECK;
/* Appends the members that type_find_member() can find, with offsets from the start of `type`. */
struct error *type_named_members(struct arena *arena, const struct type *type,
				 member_vector *members) MUST_CHECK;

const struct type *type_pointer_to(struct arena *arena, const struct type *target);
const struct type *type_const_of(struct arena *arena, const struct type *target);
