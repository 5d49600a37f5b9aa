/* vmlinux, a module or a program, with whatever we have of its symbols, DWARF and BTF. */
#pragma once

#include "btf/btf.h"
#include "dwarf/debug_info.h"
#include "dwarf/unwind.h"
#include "kernel/refusal.h"
#include "plan/plan.h"
#include "resolve/context.h"

struct image {
	uint32_t id; /* in the resolver; EXPR_ADDRESS holds it until a plan is made */
	enum image_kind kind;
	const char *asked_as;               /* the -x or -m PATH that led to it, or NULL */
	const char *name, *path, *build_id; /* as in a plan_image */
	bool is_live;                       /* part of the running kernel */
	bool is_awaited;                    /* a module for that kernel, which is not loaded */
	bool is_go;
	struct debug_search search;
	struct binary *binary;        /* or NULL */
	struct debug_info *debug;     /* or NULL */
	struct symbol_table *symbols; /* the binary's; without one, all of kallsyms */
	bool hides_addresses;         /* those of `symbols` are all 0 */
	struct refusal_rules *rules;  /* NULL for a program */
	struct unwind_table *unwind;  /* of a program, once an inlined return has needed it */
	struct btf_info *btf;         /* use image_btf() */
	uint32_t pthread_size;        /* in its glibc, or 0 */
	bool btf_was_sought, borrows_btf, has_pthread_size;
};

/* These functions open each image once, and give the same one after that. */
struct error *image_vmlinux(struct resolver *resolver, struct image **out) MUST_CHECK;
/* Opens a module by its name or its path. */
struct error *image_module(struct resolver *resolver, const char *name, struct image **out)
	MUST_CHECK;
struct error *image_program(struct resolver *resolver, const char *name, struct image **out)
	MUST_CHECK;
struct error *image_of_target(struct resolver *resolver, struct target target, struct image **out)
	MUST_CHECK;
struct error *image_download_dwarf(struct resolver *resolver, struct image *image) MUST_CHECK;
/* Adds to the error how to get the image's DWARF, and has the attempt made again if we can. */
struct error *resolver_wants_dwarf(struct resolver *resolver, struct image *image,
				   struct error *error);
bool image_is_open(struct resolver *resolver, const char *module);
/* Whether the resolver's vmlinux is the one that a module was built for. */
bool image_knows_its_kernel(const struct resolver *resolver, const struct image *module);
void image_close(struct image *image);

/* The image's BTF. `*out` is NULL if it has none, or with --no-btf. */
struct error *image_btf(struct resolver *resolver, struct image *image, struct btf_info **out)
	MUST_CHECK;

/* Whether a symbol of `image->symbols` belongs to the image. */
bool image_owns(const struct image *image, const struct symbol *symbol);
/* Appends the image's symbols with exactly this name. */
void image_find_symbols(struct image *image, const char *name, struct arena *arena,
			symbol_vector *found);
/* Whether no other symbol has the name, in the image or in the running kernel that it is in. */
bool image_name_is_unique(struct resolver *resolver, struct image *image, const char *name);
/* Appends, once each, the images of the loaded modules that these symbols of kallsyms are in. */
typedef VECTOR(struct image *) image_vector;
struct error *image_add_modules(struct resolver *resolver, const symbol_vector *symbols,
				image_vector *images) MUST_CHECK;
/* Appends the images of the loaded modules with a symbol that `glob` matches; with NULL, all. */
struct error *image_loaded_modules(struct resolver *resolver, const char *glob,
				   image_vector *images) MUST_CHECK;
