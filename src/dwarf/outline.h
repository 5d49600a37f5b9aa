/*
 * An index of a unit's functions, inlined calls, namespaces and classes, made in one walk over its
 * DIEs.
 */
#pragma once

#include "dwarf/unit.h"

#define NO_NODE UINT32_MAX

struct outline_node {
	struct die die;
	const uint8_t *end; /* its descendants are the DIEs between it and this address */
	uint32_t parent;    /* or NO_NODE */
	int tag;
	range_vector ranges; /* of a DW_TAG_subprogram */
	struct copy *copy;   /* once its function's body has been read, if it has code */
};

struct outline {
	VECTOR(struct outline_node) nodes; /* each before its descendants */
};

struct outline *unit_outline(struct dwarf_unit *unit);
/* The name with those of its namespaces and classes, or NULL if it has none. */
const char *die_qualified_name(const struct die *die);
/* The part of a name after its namespaces and classes. */
const char *unqualified(const char *name);
/* With "::" before a name that has no scope. */
const char *fully_qualified(struct arena *arena, const char *name);
/* The namespace, class or function in which the DIE is declared. False if there is none. */
bool die_enclosing_scope(const struct die *die, struct die *scope);
