/* Types and prototypes from BTF. Types live as long as the btf_info that gave them. */
#pragma once

#include "type/type.h"

struct btf_info;

/* `path` is raw BTF or an ELF file with it. `base` is vmlinux's for a module, else NULL. */
struct error *btf_info_open(const char *path, struct btf_info *base, struct btf_info **out)
	MUST_CHECK;
/* As btf_info_open(), from the contents of a .BTF section. `name` is for errors. */
struct error *btf_info_parse(const char *name, const void *data, size_t size, struct btf_info *base,
			     struct btf_info **out) MUST_CHECK;
void btf_info_close(struct btf_info *info);
/*
 * If only the start of the BTF could be read, a sentence that says why and what to do; else NULL.
 */
const char *btf_info_loss(const struct btf_info *info);

/*
 * The prototype of a function in this image, not in its base; NULL if there is none. `count` is how
 * many functions BTF lists under the name, which need not be all that have it.
 */
const struct type *btf_info_function(struct btf_info *info, const char *name, size_t *count);
/* The ID of the first function of that name in this image, or 0. */
uint32_t btf_info_function_id(struct btf_info *info, const char *name);
/* The type of a variable in this image, or NULL. */
const struct type *btf_info_variable(struct btf_info *info, const char *name);

/*
 * btf_info_type() and btf_info_enumerator() look in the image, then in its base. `kind` is
 * TYPE_STRUCT, TYPE_UNION, TYPE_ENUM or TYPE_TYPEDEF; only a definition is found, else `*out` is
 * NULL. Definitions of one name that differ are an error.
 */
struct error *btf_info_type(struct btf_info *info, enum type_kind kind, const char *name,
			    const struct type **out) MUST_CHECK;
/* `*out` is NULL if there is none. Enumerators of one name with different values are an error. */
struct error *btf_info_enumerator(struct btf_info *info, const char *name,
				  const struct enumerator **out, bool *is_signed) MUST_CHECK;
/* As type_offset_of(), in the one struct of that name. */
bool btf_info_offset(struct btf_info *info, const char *name, const char *member, uint32_t *offset);
/* Appends the enums, of the image and of its base, that have an enumerator with that prefix. */
void btf_info_enums(struct btf_info *info, const char *prefix, struct arena *arena,
		    type_vector *found);
