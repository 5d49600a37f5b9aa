/* Where data goes: standard output or the -o file, which stays as it was until it is claimed. */
#pragma once

#include "cli/options.h"

struct destination {
	int fd;
	const char *path; /* NULL for standard output */
	const char *name; /* for messages */
	bool is_unclaimed_new_file;
};

/* The caller closes the destination even after an error. */
struct error *destination_open(struct destination *destination, const struct options *options)
	MUST_CHECK;
/* Empties the file. */
struct error *destination_claim(struct destination *destination) MUST_CHECK;
/* Removes a file that was made but never claimed. Some file systems report a failed write here. */
struct error *destination_close(struct destination *destination) MUST_CHECK;

/* Opens, claims, writes and closes, for the actions that have their whole answer at hand. */
struct error *destination_write(const struct options *options, const struct text *text) MUST_CHECK;
/* The style for text that will be written to the destination. */
struct output_style destination_style(const struct options *options);
