/* libdebuginfod brings libcurl and thirty more libraries with it, so it is loaded only for use. */
#include "elf/download.h"

#include <dlfcn.h>
#include <errno.h>

#include "base/clock.h"
#include "base/log.h"
#include "elf/loader.h"

#define LIBRARY "libdebuginfod.so.1"

struct client;
typedef int progress_function(struct client *client, long done, long total);

static struct {
	struct client *(*begin)(void);
	void (*set_progress)(struct client *client, progress_function *progress);
	int (*find)(struct client *client, const char *build_id, int length, char **path);
	void (*end)(struct client *client);
} library;

/*
 * The transfer in progress. It is global because the oldest versions of the library pass the
 * callback no pointer of ours.
 */
static struct {
	const char *what;
	uint64_t reported_ns; /* 0 until the first report */
} transfer;

static bool load_library(void)
{
	void *handle = loader_open(LIBRARY, RTLD_NOW);

	if (!handle)
		return false;
	library.begin = loader_symbol(handle, "debuginfod_begin", NULL);
	library.set_progress = loader_symbol(handle, "debuginfod_set_progressfn", NULL);
	library.find = loader_symbol(handle, "debuginfod_find_debuginfo", NULL);
	library.end = loader_symbol(handle, "debuginfod_end", NULL);
	return library.begin && library.set_progress && library.find && library.end;
}

static int report_progress(struct client *client __attribute__((unused)), long done, long total)
{
	const double megabyte = 1e6;
	uint64_t now = clock_now_ns();

	if (transfer.reported_ns && now - transfer.reported_ns < NS_PER_SECOND)
		return 0;
	if (!transfer.reported_ns)
		log_note("downloading the debug info of %s with debuginfod", transfer.what);
	else if (total > 0)
		log_note("downloaded %.1f of %.1f MB", (double)done / megabyte,
			 (double)total / megabyte);
	else
		log_note("downloaded %.1f MB", (double)done / megabyte);
	transfer.reported_ns = now;
	return 0;
}

bool download_is_configured(void)
{
	const char *servers = getenv("DEBUGINFOD_URLS");

	return servers && servers[strspn(servers, " ")];
}

const char *download_debug_file(struct arena *arena, const char *build_id, const char *what)
{
	struct client *client = load_library() ? library.begin() : NULL;
	CLEANUP_FREE char *path = NULL;

	if (!client) {
		log_warning("cannot download the debug info of %s: that takes " LIBRARY
			    ", which is missing, or which a static varsnoop cannot load; "
			    "'debuginfod-find debuginfo %s' fetches it",
			    what, build_id);
		return NULL;
	}
	transfer.what = what;
	transfer.reported_ns = 0;
	library.set_progress(client, report_progress);
	int fd = library.find(client, build_id, 0, &path);

	library.end(client);
	if (fd >= 0) {
		close(fd);
		return arena_strdup(arena, path);
	}
	if (fd == -ENOENT)
		log_note("no server in DEBUGINFOD_URLS has the debug info of %s (build ID %s)",
			 what, build_id);
	else
		log_warning("cannot download the debug info of %s from DEBUGINFOD_URLS: %s", what,
			    strerror(-fd));
	return NULL;
}
