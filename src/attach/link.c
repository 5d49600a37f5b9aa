#include "attach/link.h"

#include <errno.h>
#include <inttypes.h>

#include "base/log.h"

struct program_linking {
	struct linking *linking;
	const struct load *load;
	int program, wide_program;
};

/* Targets with one `share` can be in the same link. */
struct sorted_target {
	uint32_t share, order;
	struct link_target target;
};

static void record(const struct program_linking *of, const struct link_request *request, int fd)
{
	const struct link_target *targets = request->targets;
	const size_t count = request->count;
	struct probes *probes = of->linking->probes;
	const struct settings *settings = &of->load->settings;
	struct attachment link = {.fd = fd,
				  .type = of->load->type,
				  .is_entry_probe = settings->is_entry_probe,
				  .skips.is_known = true};

	for (size_t i = 0; i < count; i++) {
		if (fd < 0)
			probes->sites[targets[i].site].failure = -fd;
		else
			vector_push(&probes->arena, &link.sites, targets[i].site);
	}
	if (fd >= 0 && link.type->is_user && request->uprobe_pid) {
		link.narrow = *request;
		link.narrow.program = of->wide_program;
		link.narrow.targets = arena_copy(&probes->arena, targets, count * sizeof(*targets));
	}
	if (fd >= 0 && settings->counts_runs && link.type->feature == FEATURE_KPROBE_PMU)
		link.kprobe = kprobe_find(&probes->kernel_counts, fd);
	if (fd >= 0)
		vector_push(&probes->arena, &probes->links, link);
}

static void link_watchpoint(const struct program_linking *of, struct link_request request)
{
	const struct linking *linking = of->linking;
	struct link_set links = {0};

	request.watched = &linking->control->watched[of->load->settings.watch_index];
	request.watched_size = of->load->settings.watch_size;
	request.watched_pid =
		request.targets->image->kind == IMAGE_USER ? linking->probes->watched_pid : 0;

	const int failure = of->load->type->link_several(&request, &links);

	vector_for_each(fd, &links.fds) {
		if (failure)
			close(*fd);
		else
			record(of, &request, *fd);
	}
	if (failure)
		record(of, &request, failure);
	arena_deinit(&links.arena);
}

/* One place that the kernel refuses fails the whole link, so halve until it stands alone. */
static void link_or_halve(const struct program_linking *of, const struct link_target *targets,
			  size_t count)
{
	struct linking *linking = of->linking;

	if (linking->has_given_up ||
	    !progress_step(linking->progress, linking->done, linking->total)) {
		linking->has_given_up = true;
		return;
	}

	const struct link_request request = {
		.program = of->program,
		.is_return = of->load->settings.is_return && !of->load->settings.has_breakpoints,
		.is_session = of->load->entry_sites != NULL,
		.targets = targets,
		.count = count,
		.addresses = linking->addresses,
		.settings = linking->settings,
		.uprobe_pid = linking->probes->uprobe_pid,
	};

	if (of->load->type->link_several) {
		link_watchpoint(of, request);
		return;
	}

	int fd = of->load->type->link(&request);

	if (fd >= 0 || count == 1 || fd == -EMFILE) {
		record(of, &request, fd);
		if (!of->load->settings.is_entry_probe || of->load->settings.has_breakpoints)
			linking->done += count;
		return;
	}
	log_verbose("a link to %zu places from %s on is refused (%s); halving it", count,
		    targets->place->symbol, strerror(-fd));
	link_or_halve(of, targets, count / 2);
	link_or_halve(of, targets + count / 2, count - count / 2);
}

static int compare_targets(const void *first, const void *second)
{
	const struct sorted_target *a = first, *b = second;

	return COMPARE(a->share, b->share) ?: COMPARE(a->order, b->order);
}

/*
 * A uprobe_multi link is for one file. A kprobe_multi link has one cookie for a function, so the
 * function's second site goes in a second link.
 */
static uint32_t share_of(const struct program_linking *of, struct arena *arena, struct table *seen,
			 const struct link_target *target, uint32_t order)
{
	if (!of->load->type->takes_many)
		return order;
	if (of->load->type->is_user)
		return (uint32_t)(target->image - of->linking->plan->images.items);

	const char *key = arena_printf(arena, "%s:%s+%" PRIu64, target->image->name,
				       target->place->anchor, target->place->anchor_offset);
	void **count = table_slot_string(arena, seen, key);

	*count = *count ?: arena_alloc(arena, 1, sizeof(uint32_t));
	return (*(uint32_t *)*count)++;
}

void link_program(struct linking *linking, const struct load *load,
		  const struct loaded_program *program)
{
	const struct program_linking of = {linking, load, program->fd,
					   program->wide_fd < 0 ? program->fd : program->wide_fd};
	const bool is_entry_probe = load->settings.is_entry_probe;
	const bool is_wide = load->type->is_user && !linking->probes->uprobe_pid;
	CLEANUP_ARENA struct arena arena = {0};
	struct sorted_target *sorted = arena_alloc(&arena, load->site_count, sizeof(*sorted));
	struct link_target *targets = arena_alloc(&arena, load->site_count, sizeof(*targets));
	struct table seen = {0};
	size_t count = 0;

	for (size_t i = 0; i < load->site_count; i++) {
		const struct plan_site *site = &linking->plan->sites.items[load->sites[i].site];
		const struct plan_breakpoint *at = load->sites[i].at;
		const struct link_target target = {
			.site = load->sites[i].site,
			.cookie = program->cookies[i] | (is_wide ? COOKIE_IS_WIDE : 0),
			.image = &linking->plan->images.items[at ? at->image : site->image],
			.place = at               ? &at->place
				 : is_entry_probe ? site_function_start(site)
						  : &site->place,
			.semaphore = is_entry_probe ? 0 : site->semaphore,
		};

		if (!linking->probes->sites[target.site].failure)
			sorted[count++] = (struct sorted_target){
				share_of(&of, &arena, &seen, &target, (uint32_t)i), (uint32_t)i,
				target};
	}
	qsort(sorted, count, sizeof(*sorted), compare_targets);
	for (size_t first = 0, end = 0; first < count; first = end) {
		for (; end < count && sorted[end].share == sorted[first].share; end++)
			targets[end] = sorted[end].target;
		link_or_halve(&of, targets + first, end - first);
	}
}

size_t links_widen(struct probes *probes, void (*switch_over)(void *context), void *context)
{
	CLEANUP_FREE int *old = xcalloc(probes->links.count + 1, sizeof(*old));
	size_t replaced = 0, failures = 0;

	probes->uprobe_pid = 0;
	vector_for_each(link, &probes->links) {
		struct link_target *targets = (struct link_target *)link->narrow.targets;

		if (link->fd < 0 || !link->narrow.uprobe_pid)
			continue;
		link->narrow.uprobe_pid = 0;
		for (size_t i = 0; i < link->narrow.count; i++)
			targets[i].cookie |= COOKIE_IS_WIDE;
		old[replaced++] = link->fd;
		link->fd = link->type->link(&link->narrow);
		failures += link->fd < 0;
	}
	switch_over(context);
	while (replaced)
		close(old[--replaced]);
	return failures;
}
