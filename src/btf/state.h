/* The state of an open BTF image, which the files of this folder share. */
#pragma once

#include <bpf/btf.h>

#include "base/table.h"
#include "type/type.h"

enum name_space {
	NAMES_FUNCTION,
	NAMES_VARIABLE,
	NAMES_STRUCT,
	NAMES_UNION,
	NAMES_ENUM, /* those without a name too, as "" */
	NAMES_TYPEDEF,
	NAMES_ENUMERATOR, /* with the ID of their enum */
	NAME_SPACES
};

struct name_entry {
	const char *name;
	uint32_t id;
	uint32_t next; /* in an indexed list, the distance to the next of this name, or 0 */
};

struct name_list {
	VECTOR(struct name_entry) entries;
	struct table first; /* a name's first entry, once the list is indexed */
	uint32_t scans;
};

struct btf_info {
	struct arena arena;
	const char *name;
	const char *loss; /* see btf_info_loss() */
	struct btf *btf;
	struct btf_info *base;
	const char *text; /* the string section if there is no base; quicker than libbpf's call */
	uint32_t text_size;
	uint32_t first_id;      /* lower IDs are the base's */
	struct table converted; /* from IDs to types */
	bool has_names, has_enumerators;
	struct name_list names[NAME_SPACES];
};
