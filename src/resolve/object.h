/* A C object at a site: where it is and, if that is known, its type. */
#pragma once

#include "expr/location.h"
#include "spec/tree.h"
#include "type/type.h"

enum object_kind {
	OBJECT_DATA,
	OBJECT_COMM,
	OBJECT_CGROUP,
	OBJECT_TEXT,      /* a literal */
	OBJECT_KEPT_TEXT, /* of a start; the expression of its location is the EXPR_KEPT */
};

/* How to show an object that has no :TYPE, unless it has been cast. A number gets a gloss. */
struct usual_show {
	const struct type *type;
	struct show show; /* SHOW_ENUM with no family names a folder's descriptor */
};

struct object {
	enum object_kind kind;
	const struct type *type; /* NULL: a 64-bit word of no known type */
	struct location location;
	uint64_t first_bit; /* within the location */
	uint32_t bits;      /* of a bitfield, else 0 */
	enum memory_space space;
	const char *text;
	bool at_entry;      /* the location is the one at the entry of the call, not at the site */
	bool is_raw;        /* +OFF(...) or @SYMBOL: a :TYPE says what is in the memory there */
	bool is_element;    /* of an array, or a part of one that is */
	bool is_result;     /* $retval */
	bool is_time;       /* $latency */
	bool is_constant;   /* a literal, a named constant, or computed from those alone */
	bool is_errno_name; /* such a constant: ENOENT, with no minus */
	bool is_computed;   /* by arithmetic other than a mask */
	bool is_swapped;    /* computed from a big-endian number, in host order */
	const struct object *counted_by; /* of a parameter: the next, if that is a length */
	const struct object *reference;  /* that it was reached through, or NULL */
	const struct usual_show *usual;  /* or NULL */
	const struct expr *length;       /* the (LENGTH) or [COUNT] of its :TYPE, or NULL */
	/*
	 * The object is last in memory of unknown size, where an array of one element is left open.
	 */
	bool may_run_on;
};

struct object object_value(const struct expr *value, const struct type *type);
struct object object_memory(const struct expr *address, const struct type *type);
/* With the type that C gives such a number in decimal. */
struct object object_constant(struct arena *arena, uint64_t number, bool is_negative);
/* A member or element. `bits` is 0 unless it is a bitfield. */
struct object object_part(struct arena *arena, const struct object *whole, uint64_t first_bit,
			  uint32_t bits, const struct type *type);
/* What a pointer points to; NULL is flagged when it is read. */
struct object object_target(struct arena *arena, const struct object *pointer,
			    const struct type *type);

struct object object_member(struct arena *arena, const struct object *whole,
			    const struct member *member);
/* The object where `condition` is not 0, and unavailable elsewhere. */
struct object object_if(struct arena *arena, const struct object *object,
			const struct expr *condition);
/*
 * The object as it is read at the moment that its location holds. An expression that is to be part
 * of that location, such as a condition, is made from this.
 */
struct object object_in_place(const struct object *object);

/* Whether the type is a struct or a union; false for NULL. */
bool has_members(const struct type *type);
/* The stripped type's kind; TYPE_INTEGER where there is no type. */
enum type_kind object_type_kind(const struct object *object);
bool object_is_aggregate(const struct object *object);
/* Whether the array has no length, or stands last with a length of one, as in older C. */
bool object_is_open_ended(const struct object *array);
/* Whether the object is an integer, bool, enum or pointer of at most 64 bits. */
bool object_is_number(const struct object *object);
bool object_is_signed(const struct object *object);
/* Whether the object is declared as __be16, __be32 or __be64. */
bool object_is_big_endian(const struct object *object);
uint32_t object_width(const struct object *object);

/* `count` bits, at most 64, from the start of the object, zero-extended. */
const struct expr *object_bits(struct arena *arena, const struct object *object, uint32_t count);
/* The object's value, extended to 64 bits as its type says. */
const struct expr *object_number(struct arena *arena, const struct object *object);
/* The object's address; NULL if it is not in memory at the site. */
const struct expr *object_address(struct arena *arena, const struct object *object);
