/* One search for one file: the places are offered in turn, and the best file so far is kept. */
#pragma once

#include "base/table.h"
#include "elf/search.h"

struct file_search {
	const struct debug_search *options;
	const char *what;     /* for messages */
	const char *build_id; /* NULL takes any file, whose own then holds for the rest */
	bool has_checksum;    /* a debuglink's, for want of a build ID */
	uint32_t checksum;

	struct arena arena;
	string_vector roots;
	struct table seen;                         /* files, by device and inode */
	struct binary *with_dwarf, *without_dwarf; /* the first with DWARF, and the first without */
};

void file_search_init(struct file_search *search, const struct debug_search *options,
		      const char *what, const char *build_id);
void file_search_deinit(struct file_search *search);
#define CLEANUP_FILE_SEARCH __attribute__((cleanup(file_search_deinit)))

/* Whether a readable file is there, which this search has not met under any name. */
bool file_search_is_new_file(struct file_search *search, const char *path);
/* Keeps a file from being found, under any of its names. */
void file_search_exclude(struct file_search *search, const char *path);
/* A place with no file is no error. All but file_search_try() do nothing once `with_dwarf` is
 * found. */
struct error *file_search_try(struct file_search *search, const char *path) MUST_CHECK;
/* An absolute path, under each root. */
struct error *file_search_try_rooted(struct file_search *search, const char *format, ...)
	PRINTF_LIKE(2, 3) MUST_CHECK;
struct error *file_search_by_build_id(struct file_search *search) MUST_CHECK;
struct error *file_search_download(struct file_search *search) MUST_CHECK;

/* Hands over the file with DWARF, else the one without, else NULL. */
struct binary *file_search_take(struct file_search *search);
