#include "attach/probes.h"

#include <bpf/libbpf.h>
#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/log.h"
#include "kernel/bpf_links.h"
#include "kernel/extensions.h"

enum {
	FEW_PROBES = 8 /* too few to need a count, however slow the machine */
};

bool progress_step(struct progress *progress, size_t done, size_t total)
{
	uint64_t now = clock_now_ns();

	if (total > FEW_PROBES && progress->next_report_ns && now >= progress->next_report_ns &&
	    done && done < total)
		log_note("%s %zu of %zu probes...", progress->verb, done, total);
	if (now >= progress->next_report_ns)
		progress->next_report_ns = now + NS_PER_SECOND;
	return !progress->interrupted || !progress->interrupted(progress->context);
}

static void close_attachment(struct attachment *attachment)
{
	cleanup_close(&attachment->fd);
	attachment->fd = -1;
}

static void close_all(attachment_vector *attachments)
{
	vector_for_each(attachment, attachments)
		close_attachment(attachment);
}

static bool serves_only_retired(const struct probes *probes, const struct attachment *link,
				uint32_t site)
{
	bool serves_it = false;

	vector_for_each(served, &link->sites) {
		if (probes->sites[*served].status == SITE_LIVE)
			return false;
		serves_it |= *served == site;
	}
	return serves_it;
}

bool attachment_read_misses(struct probes *probes, struct attachment *attachment, bool is_link)
{
	const enum miss_counts kind = attachment->type->misses;

	if (kind == MISSES_NOWHERE)
		return false;
	if (kind == MISSES_AMONG_TRAPS || (is_link && kind == MISSES_IN_PROGRAM))
		return true;
	/* Such a kernel skips only kprobes, whose firings tell, and a tracepoint counts for itself.
	 */
	if (!is_link && !has_extension(NULL, EXTENSION_MISS_COUNTS))
		return !attachment->type->is_trampoline;
	if (attachment->fd >= 0 && !is_link)
		attachment->counts_misses =
			program_read_misses(attachment->fd, &attachment->misses);
	else if (attachment->fd >= 0)
		attachment->counts_misses = link_read_misses(attachment->fd, &attachment->misses) ||
					    kprobe_misses(&probes->kernel_counts,
							  &attachment->kprobe, &attachment->misses);
	attachment->has_uncounted_loss |= attachment->kprobe.has_doubt;
	return attachment->counts_misses;
}

static void close_unused(struct probes *probes, attachment_vector *attachments, uint32_t site)
{
	vector_for_each(attachment, attachments) {
		if (attachment->fd < 0 || !serves_only_retired(probes, attachment, site))
			continue;
		attachment_read_misses(probes, attachment, attachments == &probes->links);
		if (attachment->kprobe.address)
			attachment->skips.is_known &= kprobe_firings(
				&probes->kernel_counts, &attachment->kprobe,
				(size_t)libbpf_num_possible_cpus(), &attachment->last_firings);
		if (probes->defers_closing && attachments == &probes->links)
			vector_push(&probes->arena, &probes->unclosed, attachment->fd);
		else
			close(attachment->fd);
		attachment->fd = -1;
	}
}

void probes_retire(struct probes *probes, uint32_t site)
{
	struct site_state *state = &probes->sites[site];

	probes->live_count -= state->status == SITE_LIVE;
	probes->absent_count -= state->status == SITE_ABSENT;
	if (state->status == SITE_LIVE || state->status == SITE_ABSENT)
		state->status = SITE_RETIRED;
	close_unused(probes, &probes->links, site);
	close_unused(probes, &probes->programs, site);
}

void probes_set_aside(struct probes *probes, uint32_t site)
{
	if (probes->sites[site].status == SITE_RETIRED)
		return;
	probes_retire(probes, site);
	probes->sites[site].status = SITE_ABSENT;
	probes->absent_count++;
}

void probes_recall(struct probes *probes, uint32_t site)
{
	struct site_state *state = &probes->sites[site];

	if (state->status != SITE_ABSENT)
		return;
	state->status = SITE_WAITING;
	state->tried = 0;
	probes->absent_count--;
}

void probes_take_back(struct probes *probes, size_t links, size_t programs)
{
	while (probes->links.count > links)
		close_attachment(&probes->links.items[--probes->links.count]);
	while (probes->programs.count > programs)
		close_attachment(&probes->programs.items[--probes->programs.count]);
}

/*
 * The kernel removes a probe when its last descriptor is closed, and even exit waits for that. So a
 * child keeps the links until ours are gone, and it does the waiting.
 */
static void close_in_background(attachment_vector *links)
{
	int gate[2];

	if (pipe2(gate, O_CLOEXEC))
		return;
	if (fork() == 0) {
		char byte;

		close(gate[1]);
		for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
			if (fd != gate[0])
				close(fd);
		}
		_exit(read(gate[0], &byte, 1) < 0);
	}
	close_all(links);
	close(gate[0]);
	close(gate[1]);
}

void probes_close(struct probes *probes, struct progress *progress)
{
	size_t total = probes->links.count;

	for (size_t done = 0; done < total; done++) {
		if (!progress_step(progress, done, total)) {
			close_in_background(&probes->links);
			break;
		}
		close_attachment(&probes->links.items[total - 1 - done]);
	}
	close_all(&probes->programs);
	probes->links.count = probes->programs.count = probes->live_count = probes->absent_count =
		0;
	probes->has_started = false;
	memset(probes->sites, 0, probes->site_count * sizeof(*probes->sites));
}

void probes_deinit(struct probes *probes)
{
	vector_for_each(link, &probes->unclosed)
		close(*link);
	close_all(&probes->links);
	close_all(&probes->programs);
	arena_deinit(&probes->arena);
}

static size_t count_open_descriptors(void)
{
	DIR *folder = opendir("/proc/self/fd");
	size_t count = 0;

	if (!folder)
		return STDERR_FILENO + 1;
	while (readdir(folder))
		count++;
	closedir(folder);
	return count;
}

struct error *probes_reserve_descriptors(size_t count)
{
	size_t needed = count_open_descriptors() + count;
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) || needed <= limit.rlim_cur)
		return NULL;
	limit.rlim_cur = limit.rlim_max;
	if (needed <= limit.rlim_max && setrlimit(RLIMIT_NOFILE, &limit) == 0)
		return NULL;
	return error_hint(error_new("these probes need %zu file descriptors, but the limit on open "
				    "files is %llu",
				    needed, (unsigned long long)limit.rlim_max),
			  "raise it with 'ulimit -n %zu', or trace fewer sites", needed);
}
