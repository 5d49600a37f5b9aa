/* Prototypes in brief, by which to guess the functions that a pointer may lead to. */
#pragma once

#include "btf/btf.h"

enum {
	SIGNATURE_STRUCTS = 4
};

struct signature {
	uint64_t hash; /* the same for prototypes of the same types, in any module */
	/* Hashes of the names of the structs that its parameters, then its result, point to; or 0.
	 */
	uint32_t structs[SIGNATURE_STRUCTS], result_struct;
	bool can_fail; /* its result can be an error number */
};

struct named_signature {
	const char *name;
	struct signature signature;
};

/* A member of some struct that points to a function. */
struct pointer_slot {
	uint32_t holder, offset; /* the first is a hash of the struct's name */
	struct signature signature;
};

/* A member of one struct that points to another, both by the hashes of their names. */
struct struct_link {
	uint32_t from, to;
};

typedef VECTOR(struct pointer_slot) pointer_slot_vector;

struct signature_lists {
	VECTOR(struct named_signature) functions;
	pointer_slot_vector slots;
	VECTOR(struct struct_link) links;
};

/* False if the image has no such function. */
bool btf_info_signature(struct btf_info *info, const char *name, struct signature *out);
/* Appends all that the image has, without its base. */
void btf_info_signatures(struct btf_info *info, struct arena *arena, struct signature_lists *out);
