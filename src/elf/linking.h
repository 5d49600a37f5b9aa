/* What a program asks of the dynamic loader: libraries, and addresses for its GOT. */
#pragma once

#include "elf/binary.h"

/* A word of the GOT, and what the loader puts there. */
struct got_slot {
	uint64_t address;
	const char *name; /* of the symbol whose address it gets; or NULL for `target` */
	uint64_t target;  /* in the same file */
	bool is_ifunc;    /* `target` is the resolver that picks the address */
};

typedef VECTOR(struct got_slot) got_slot_vector;

void linking_slots(const struct binary *binary, struct arena *arena, got_slot_vector *slots);
/* The GOT's word that the PLT's stub at the address jumps through, or 0. */
uint64_t linking_slot_of_stub(struct binary *binary, uint64_t address);
/* The symbol that a stub of the PLT or a word of the GOT stands for, or NULL. */
const char *linking_import_at(struct binary *binary, uint64_t address);
/* Appends the libraries that it names, and the folders that it gives for them, "$ORIGIN" and all.
 */
void linking_needs(const struct binary *binary, struct arena *arena, string_vector *libraries,
		   string_vector *folders);
/* False if its symbol table shows that LLVM has not merged its files into one at link time. */
bool linking_may_have_merged_units(struct binary *binary);
