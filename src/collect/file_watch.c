#include "collect/file_watch.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/signalfd.h>

#include "base/log.h"
#include "base/path.h"
#include "elf/program.h"

/* The usual signal, SIGIO, would end the tracer. */
#define LEASE_SIGNAL SIGURG

void file_watch_init(struct file_watch *watch)
{
	sigset_t signals;

	watch->events = watch->notices = watch->signals = -1;
	if (!plan_has_uprobes(watch->plan))
		return;
	sigemptyset(&signals);
	sigaddset(&signals, LEASE_SIGNAL);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	watch->signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	watch->notices = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	watch->events = epoll_create1(EPOLL_CLOEXEC);
	epoll_ctl(watch->events, EPOLL_CTL_ADD, watch->signals,
		  &(struct epoll_event){.events = EPOLLIN});
	epoll_ctl(watch->events, EPOLL_CTL_ADD, watch->notices,
		  &(struct epoll_event){.events = EPOLLIN});
}

void file_watch_deinit(struct file_watch *watch)
{
	vector_for_each(file, &watch->files)
		cleanup_close(&file->fd);
	cleanup_close(&watch->events);
	cleanup_close(&watch->notices);
	cleanup_close(&watch->signals);
	arena_deinit(&watch->arena);
}

/* False if there is no such file, or if it is being written. */
static bool open_file(struct file_watch *watch, struct watched_file *file, const char *path)
{
	cleanup_close(&file->fd);
	file->path = path;
	file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (file->fd < 0)
		return false;
	fcntl(file->fd, F_SETSIG, LEASE_SIGNAL);
	file->has_lease = fcntl(file->fd, F_SETLEASE, F_RDLCK) == 0;

	bool has_writer = !file->has_lease && errno == EAGAIN;

	fstat(file->fd, &file->status);
	inotify_add_watch(watch->notices, path, IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB);
	return !has_writer;
}

/* NULL if the name means no one file now. */
static const char *find_program(struct arena *arena, const char *name)
{
	struct program_file found;
	CLEANUP_ERROR struct error *error =
		program_find(arena, &(struct program_query){.name = name}, &found);

	return error ? NULL : found.path;
}

static void watch_folder_of(struct file_watch *watch, const char *path)
{
	inotify_add_watch(watch->notices, dirname(arena_strdup(&watch->arena, path)),
			  IN_MOVED_TO | IN_CREATE);
}

/* Any part of the path may be a link, as "current" is in /srv/current/bin/server. */
static void watch_name(struct file_watch *watch, struct watched_file *file, const char *name)
{
	const char *found = name ? find_program(&watch->arena, name) : NULL;

	if (!found || !equals(found, file->name))
		return;
	vector_for_each(other, &watch->files) {
		if (same_text(other->asked_as, name))
			other->asked_as = NULL;
	}
	file->asked_as = name;
	for (const char *end = name; *end;) {
		end = strchrnul(end + 1, '/');

		const char *part = arena_strndup(&watch->arena, name, (size_t)(end - name));
		struct stat status;

		if (!lstat(part, &status) && S_ISLNK(status.st_mode))
			watch_folder_of(watch, part);
	}
}

static void add_image(struct file_watch *watch, uint32_t index)
{
	const struct plan_image *image = &watch->plan->images.items[index];

	vector_for_each(file, &watch->files) {
		if (equals(file->name, image->name) &&
		    (file->has_own_name || equals(file->path, image->path))) {
			file->image = index;
			return;
		}
	}

	struct watched_file *file = vector_push(
		&watch->arena, &watch->files,
		(struct watched_file){.name = image->name,
				      .image = index,
				      .fd = -1,
				      .has_own_name = path_same_file(image->name, image->path)});

	open_file(watch, file, image->path);
	if (!file->has_lease)
		log_verbose("no lease on %s, so its probes are removed only after it is written to",
			    file->name);
	if (file->has_own_name) {
		watch_folder_of(watch, file->name);
		watch_name(watch, file, image->asked_as);
	}
}

void file_watch_add_new(struct file_watch *watch)
{
	for (; watch->known_images < watch->plan->images.count; watch->known_images++) {
		if (watch->plan->images.items[watch->known_images].kind == IMAGE_USER &&
		    plan_has_uprobes(watch->plan))
			add_image(watch, (uint32_t)watch->known_images);
	}
}

static bool is_in_file(const struct file_watch *watch, uint32_t image,
		       const struct watched_file *file)
{
	return equals(watch->plan->images.items[image].name, file->name);
}

static bool jumps_to_file(const struct file_watch *watch, const struct plan_site *site,
			  const struct watched_file *file)
{
	vector_for_each(breakpoint, &site->breakpoints) {
		if (breakpoint->image != site->image && is_in_file(watch, breakpoint->image, file))
			return true;
	}
	return false;
}

/* A link serves all of an image's sites, so they go together. */
static void retire_image(struct file_watch *watch, uint32_t image)
{
	for (uint32_t site = 0; site < watch->plan->sites.count; site++) {
		if (watch->plan->sites.items[site].image == image &&
		    watch->probes->sites[site].status == SITE_LIVE)
			probes_retire(watch->probes, site);
	}
}

/* The sites of other files, whose tail calls lead into this one, are of no use without it. */
static void retire_visitors(struct file_watch *watch, const struct watched_file *file)
{
	for (uint32_t i = 0; i < watch->plan->sites.count; i++) {
		const struct plan_site *site = &watch->plan->sites.items[i];

		if (watch->probes->sites[i].status == SITE_LIVE &&
		    jumps_to_file(watch, site, file)) {
			retire_image(watch, site->image);
			vector_push(&watch->arena, &watch->orphans, site->image);
		}
	}
}

static bool has_other_contents(const struct watched_file *file)
{
	struct stat now;

	return fstat(file->fd, &now) == 0 &&
	       (now.st_size != file->status.st_size ||
		memcmp(&now.st_mtim, &file->status.st_mtim, sizeof(now.st_mtim)) != 0);
}

static bool has_lost_its_name(const struct watched_file *file)
{
	struct stat named;

	return file->has_own_name &&
	       (stat(file->name, &named) || named.st_ino != file->status.st_ino ||
		named.st_dev != file->status.st_dev);
}

static void check_file(struct file_watch *watch, struct watched_file *file)
{
	file->holds_writer = file->has_lease && fcntl(file->fd, F_GETLEASE) != F_RDLCK;
	if (file->holds_writer || (!file->has_lease && has_other_contents(file))) {
		retire_image(watch, file->image);
		if (!has_other_contents(file))
			log_warning("%s is about to be overwritten, so its probes were removed",
				    file->name);
		else
			log_warning("%s was overwritten before its probes could be removed, and a "
				    "program that started since may misbehave; %s",
				    file->name,
				    file->has_lease
					    ? "varsnoop was stopped for longer than a writer waits"
					    : "with CAP_LEASE the writer would have waited");
	} else if (has_lost_its_name(file)) {
		log_warning(
			"%s was %s; its probes stay only in the processes that run the old file",
			file->name, access(file->name, F_OK) ? "removed" : "replaced");
	} else {
		return;
	}
	retire_visitors(watch, file);
	file->is_stale = watch->has_changed = true;
}

/* A link that is turned back finds its old file still traced. */
static void check_name(struct file_watch *watch, struct watched_file *file)
{
	CLEANUP_ARENA struct arena scratch = {0};
	const char *name = file->asked_as, *found = find_program(&scratch, name);

	if (!found || equals(found, file->successor ?: file->name))
		return;
	log_warning("%s now leads to %s; the probes in %s stay", name, found, file->name);
	watch->has_changed = true;
	vector_for_each(other, &watch->files) {
		if (other->has_own_name && equals(other->name, found)) {
			file->asked_as = other->successor = NULL;
			other->asked_as = name;
			return;
		}
	}
	file->successor = arena_strdup(&watch->arena, found);
	file->is_succession_due = true;
}

void file_watch_check(struct file_watch *watch)
{
	char discarded[4096];
	bool has_notice = false;

	if (watch->events < 0)
		return;
	while (read(watch->notices, discarded, sizeof(discarded)) > 0 ||
	       read(watch->signals, discarded, sizeof(discarded)) > 0)
		has_notice = true;
	vector_for_each(file, &watch->files) {
		if (file->asked_as && has_notice)
			check_name(watch, file);
		if (!file->is_stale && file->fd >= 0)
			check_file(watch, file);
	}
}

static struct watched_file *first_held(const struct file_watch *watch)
{
	vector_for_each(file, &watch->files) {
		if (file->holds_writer)
			return file;
	}
	return NULL;
}

const char *file_watch_held_path(const struct file_watch *watch)
{
	return first_held(watch) ? first_held(watch)->path : NULL;
}

void file_watch_release(struct file_watch *watch)
{
	struct watched_file *file = first_held(watch);

	fcntl(file->fd, F_SETLEASE, F_UNLCK);
	file->holds_writer = file->has_lease = false;
}

static bool has_sites(const struct file_watch *watch, uint32_t image)
{
	vector_for_each(site, &watch->plan->sites) {
		if (site->image == image)
			return true;
	}
	return false;
}

bool file_watch_take_renewed(struct file_watch *watch, uint32_t *image, const char **path)
{
	bool is_settled = true;

	vector_for_each(file, &watch->files) {
		if (file->is_succession_due) {
			*image = file->image;
			*path = file->successor;
			file->is_succession_due = false;
			return true;
		}
		if (!file->is_stale)
			continue;
		if (file->holds_writer ||
		    !open_file(watch, file, file->has_own_name ? file->name : file->path)) {
			is_settled &= file->fd < 0;
			continue;
		}
		file->is_stale = false;
		*image = file->image;
		*path = file->name;
		if (file->has_own_name && has_sites(watch, *image))
			return true;
	}
	if (!is_settled || !watch->orphans.count)
		return false;
	*image = watch->orphans.items[--watch->orphans.count];
	*path = watch->plan->images.items[*image].name;
	return true;
}
