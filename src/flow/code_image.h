/* The code of a program or of the running kernel, as the search for a function's exits needs it. */
#pragma once

#include "dwarf/unwind.h"
#include "elf/symbols.h"
#include "plan/plan.h"

/* A function, or a part of one that lies apart. */
struct extent {
	uint64_t start, end;
	const char *name;      /* of its symbol, or NULL */
	bool has_hidden_edges; /* an exception, a panic or a patch may lead into its middle */
	bool may_end_in_pool;  /* of constants, some of which nothing refers to */
};

typedef VECTOR(struct extent) extent_vector;

struct code_address {
	struct code_image *image;
	uint64_t address;
};

struct code_image {
	/* The extent that holds the address; false if none is known. */
	bool (*extent_at)(struct code_image *image, uint64_t address, struct extent *out);
	/* The bytes as they are without any probe, or NULL. They last as long as the image. */
	const uint8_t *(*bytes)(struct code_image *image, uint64_t address, size_t size);
	/* Appends the extents that may be the rarely run parts of a function. */
	void (*cold_parts)(struct code_image *image, const struct extent *function,
			   struct arena *arena, extent_vector *parts);
	enum frame_state (*frame_at)(struct code_image *image, uint64_t address);
	/* Whether a probe there is safe, as far as can be told without trying. */
	bool (*can_probe)(struct code_image *image, uint64_t address);
	/* Sets the breakpoint's `image` and `place`. */
	void (*locate)(struct code_image *image, uint64_t address, struct plan_breakpoint *out);

	/* The members below are for programs. The kernel leaves them zero. */
	bool is_program;
	/* Where the GOT's word at `slot` should lead. `image` is NULL if that is not known. */
	struct code_address (*import)(struct code_image *image, uint64_t slot);
	/* Whether the address is in a PLT. If so, `*out` is that section. */
	bool (*stubs_at)(struct code_image *image, uint64_t address, struct extent *out);
	/* A pointer as the file has it. One in the GOT may lead to the lazy resolver. */
	uint64_t (*pointer_at)(struct code_image *image, uint64_t address);
};

static inline bool extent_holds(const struct extent *extent, uint64_t address)
{
	return address - extent->start < extent->end - extent->start;
}

static inline bool extent_is_cold(const struct extent *extent)
{
	return extent->name && name_is_cold(extent->name);
}

/* Whether `name` is that of a cold part of `function`, such as "f.cold" or "f.cold.2". */
bool names_cold_part(const char *name, const char *function);
/* The extent's name as people know it, in `arena`; NULL if it has none. */
const char *extent_name(struct arena *arena, const struct extent *extent);
/* "f+0x12", or "0x401012" if the extent has no name. */
const char *extent_describe(struct arena *arena, const struct extent *extent, uint64_t address);
