/* The functions, inlined calls, namespaces and classes of a unit, from one walk through libdw. */
#pragma once

#include "dwarf/unit.h"

#define NO_NODE UINT32_MAX

struct node {
	Dwarf_Die entry;
	const void *end; /* the entries before this address are its descendants */
	uint32_t parent; /* or NO_NODE */
	int tag;
	range_vector ranges; /* of a DW_TAG_subprogram */
	struct copy *copy;   /* once its function's body has been read, if it has code */
};

struct outline {
	VECTOR(struct node) nodes; /* each before its descendants */
};

struct outline *unit_outline(struct unit *unit);
/* The name with those of its namespaces and classes, or NULL if it has none. */
const char *entry_qualified_name(struct debug_info *info, Dwarf_Die *entry);
/* The part of a name after its namespaces and classes. */
const char *unqualified(const char *name);
