/* One search for one debug file: paths are tried in turn, and the best file so far is kept. */
#pragma once

#include "base/table.h"
#include "elf/search.h"

struct file_search {
	const struct debug_search *options;
	const char *what;     /* for messages */
	const char *build_id; /* if NULL, the first file that is found supplies it */
	bool has_checksum;    /* a debuglink's checksum stands in for a missing build ID */
	uint32_t checksum;
	/* If set, it can accept a file that has no such build ID. */
	bool (*also_accepts)(struct file_search *search, struct binary *file);

	struct arena arena;
	string_vector roots;
	struct table seen;                         /* files, by device and inode */
	struct binary *with_dwarf, *without_dwarf; /* the first match of each kind */
};

void file_search_init(struct file_search *search, const struct debug_search *options,
		      const char *what, const char *build_id);
void file_search_deinit(struct file_search *search);
#define CLEANUP_FILE_SEARCH __attribute__((cleanup(file_search_deinit)))

/* Whether a readable file is there, which this search has not met under any name. */
bool file_search_is_new_file(struct file_search *search, const char *path);
/* Keeps a file from being found, under any of its names. */
void file_search_exclude(struct file_search *search, const char *path);
/*
 * Tries one path. A path with no file is no error. The three functions after this one do nothing
 * once `with_dwarf` is set.
 */
struct error *file_search_try(struct file_search *search, const char *path) MUST_CHECK;
/* Tries an absolute path under each root. */
struct error *file_search_try_rooted(struct file_search *search, const char *format, ...)
	PRINTF_LIKE(2, 3) MUST_CHECK;
struct error *file_search_by_build_id(struct file_search *search) MUST_CHECK;
struct error *file_search_download(struct file_search *search) MUST_CHECK;

/* Hands over the file with DWARF, else the one without, else NULL. */
struct binary *file_search_take(struct file_search *search);
