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
	uint32_t offset;
	struct signature signature;
};

typedef VECTOR(struct named_signature) named_signature_vector;
typedef VECTOR(struct pointer_slot) pointer_slot_vector;

/* False if the image has no such function. */
bool btf_info_signature(struct btf_info *info, const char *name, struct signature *out);
/* Appends all the image's functions and slots, without those of its base. */
void btf_info_signatures(struct btf_info *info, struct arena *arena,
			 named_signature_vector *functions, pointer_slot_vector *slots);
