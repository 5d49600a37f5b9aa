/*
 * Watches the files that hold uprobes. A uprobe keeps a copy of its instruction, which it would run
 * in whatever is written over the file, so a read lease holds a writer back until the probes are
 * gone. A file that is renamed into place is harmless, but has no probes, nor has one that a
 * symbolic link is turned to.
 */
#pragma once

#include <sys/stat.h>

#include "attach/probes.h"

struct watched_file {
	const char *name, *path;
	const char *asked_as;   /* an -x that leads to it, perhaps by symbolic links; or NULL */
	const char *successor;  /* the file that `asked_as` has come to mean, or NULL */
	bool is_succession_due; /* `successor` has not been looked at */
	uint32_t image;         /* the newest of the plan's with that name */
	int fd;                 /* -1 if there is no file now */
	struct stat status;     /* when it was opened */
	bool has_lease;
	bool has_own_name; /* `name` led to it when the trace began */
	bool is_stale;     /* the file has changed, and the next build has not been looked at */
	bool holds_writer; /* who waits for the lease */
};

/* Set the first two members and call file_watch_init(). */
struct file_watch {
	const struct plan *plan;
	struct probes *probes;

	int events; /* readable when there may be something to check; -1 if nothing is watched */
	int notices, signals;
	struct arena arena;
	VECTOR(struct watched_file) files;
	size_t known_images;
	VECTOR(uint32_t) orphans; /* images whose sites were retired for a library's sake */
	bool has_changed;         /* some file has, at some time */
};

void file_watch_init(struct file_watch *watch);
void file_watch_deinit(struct file_watch *watch);
/* Before their sites are attached: watches the images that the plan has gained. */
void file_watch_add_new(struct file_watch *watch);
/* Retires the sites in files that are about to change, and says what has happened. */
void file_watch_check(struct file_watch *watch);
/* The path of a file whose writer is waiting, or NULL. */
const char *file_watch_held_path(const struct file_watch *watch);
/* Lets the writer of that file go on. */
void file_watch_release(struct file_watch *watch);
/* Takes an image whose sites should be made again, and the file to make them for. */
bool file_watch_take_renewed(struct file_watch *watch, uint32_t *image, const char **path);
