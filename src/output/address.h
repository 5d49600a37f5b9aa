/* Shows code addresses: callers, `symbol` values and stacks. */
#pragma once

#include "output/escape.h"
#include "plan/hit.h"
#include "symbolize/symbolizer.h"

enum {
	ADDRESS_CACHE_BITS = 8
};

/* Set the first two fields and zero the rest. */
struct address_printer {
	struct symbolizer *symbolizer;
	enum syntax syntax;
	struct cached_address {
		uint64_t address, era;
		bool will_last;
		struct text escaped;
	} kernel_cache[1 << ADDRESS_CACHE_BITS];
};

void address_printer_deinit(struct address_printer *printer);

static inline struct cached_address *address_cache_slot(struct address_printer *printer,
							uint64_t address)
{
	const uint64_t golden_ratio = 0x9e3779b97f4a7c15;

	return &printer->kernel_cache[address * golden_ratio >> (64 - ADDRESS_CACHE_BITS)];
}

/* add_address() for an address whose name is not in the cache, or may have changed. */
void add_address_afresh(struct text *out, struct address_printer *printer, const struct hit *hit,
			uint64_t address);

/* "f+0x4/0x90", escaped but not quoted. `hit` says in which process a user address lies. */
static inline void add_address(struct text *out, struct address_printer *printer,
			       const struct hit *hit, uint64_t address)
{
	const struct cached_address *cached = address_cache_slot(printer, address);

	if (cached->address == address && cached->will_last)
		text_add_text(out, &cached->escaped);
	else
		add_address_afresh(out, printer, hit, address);
}

enum stack_kind {
	STACK_KERNEL,
	STACK_USER,
};

/* In text a line a frame, innermost first; in JSON an array of the same strings. */
void add_stack(struct text *out, struct address_printer *printer, const struct hit *hit,
	       enum stack_kind kind);
/* The bare function names, outermost first, each followed by ";". */
void add_folded_stack(struct text *out, struct address_printer *printer, const struct hit *hit,
		      enum stack_kind kind);
/* Any text as one such frame. */
void add_folded_frame(struct text *out, const char *name, size_t length);
/*
 * The code that wrote at a watchpoint: in text "f+0x12/0x80 at FILE:LINE", and in JSON the members
 * "site", "module" and "source".
 */
void add_writer(struct text *out, struct address_printer *printer, const struct hit *hit);
