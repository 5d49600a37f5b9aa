/* The USDT probes that a binary declares in .note.stapsdt. */
#pragma once

#include "elf/binary.h"

/* Addresses are link-time ones. A probe that was inlined or unrolled has a note for each site. */
struct sdt_note {
	const char *provider, *name;
	uint64_t address;
	uint64_t semaphore;      /* 0 if it has none */
	string_vector arguments; /* each as sdt_argument_parse() takes it */
};

typedef VECTOR(struct sdt_note) sdt_note_vector;

enum sdt_shadow {
	SHADOW_NEVER,
	SHADOW_AT_START,
	SHADOW_ALWAYS, /* the first is never protected, as with larger pages than lld has padded it
			  for */
};

/*
 * Whether the kernel may raise the note's semaphore in the wrong place. It uses the first writable
 * mapping of the semaphore's page of the file. lld lets two segments share a page, and until a
 * starting program has protected the first, that mapping is the wrong one.
 */
enum sdt_shadow sdt_semaphore_shadow(const struct binary *binary, const struct sdt_note *note);

/* Appends the notes in the file's order. */
struct error *sdt_read_notes(struct arena *arena, struct binary *binary, sdt_note_vector *notes)
	MUST_CHECK;
