/* Says where code and data are in terms that hold on every boot and in every process. */
#pragma once

#include "resolve/image.h"

/* "_text" or "_stext" of vmlinux, or NULL. */
const struct symbol *anchor_of_vmlinux(struct image *vmlinux);

struct error *anchor_place(struct resolver *resolver, struct image *image,
			   const struct symbol *symbol, uint64_t offset, struct plan_place *out)
	MUST_CHECK;
/*
 * The run-time address of a symbol; of a per-CPU one, its offset in each CPU's area; of a variable
 * that a library exports, that of the copy in use.
 */
const struct expr *anchor_symbol(struct resolver *resolver, struct image *image,
				 const struct symbol *symbol);
/* The run-time address for an address in the image's binary. */
const struct expr *anchor_address(struct resolver *resolver, struct image *image, uint64_t address);
