/* One search for one file: the places are offered in turn, and the best file so far is kept. */
#pragma once

#include "base/table.h"
#include "elf/search.h"

struct hunt {
	const struct debug_search *search;
	const char *what;     /* for messages */
	const char *build_id; /* NULL takes any file, whose own then holds for the rest */
	bool has_checksum;    /* a debuglink's, for want of a build ID */
	uint32_t checksum;

	struct arena arena;
	string_vector roots;
	struct table seen;           /* files, by device and inode */
	struct binary *full, *plain; /* the first with DWARF, and the first without */
};

void hunt_init(struct hunt *hunt, const struct debug_search *search, const char *what,
	       const char *build_id);
void hunt_deinit(struct hunt *hunt);
#define CLEANUP_HUNT __attribute__((cleanup(hunt_deinit)))

/* Whether a readable file is there, which this search has not met under any name. */
bool hunt_is_new_file(struct hunt *hunt, const char *path);
/* Keeps a file from being found, under any of its names. */
void hunt_exclude(struct hunt *hunt, const char *path);
/* A place with no file is no error. All but hunt_file() do nothing once `full` is found. */
struct error *hunt_file(struct hunt *hunt, const char *path) MUST_CHECK;
/* An absolute path, under each root. */
struct error *hunt_rooted(struct hunt *hunt, const char *format, ...) PRINTF_LIKE(2, 3) MUST_CHECK;
struct error *hunt_by_build_id(struct hunt *hunt) MUST_CHECK;
struct error *hunt_download(struct hunt *hunt) MUST_CHECK;

/* Hands over the file with DWARF, else the one without, else NULL. */
struct binary *hunt_take(struct hunt *hunt);
