#include "trace/linker.h"

#include <errno.h>

#include "trace/hooks.h"

/* The kernel's own, which can reach user space. */
#define ENOTSUPP 524

struct target {
	uint32_t site;
	uint64_t cookie;
	const struct plan_image *image;
	const struct plan_place *place;
	uint64_t semaphore;
	bool is_return;
	uint32_t round; /* how many earlier targets have the same function */
};

static const struct plan_site *site_at(const struct linker *linker, uint32_t index)
{
	return &linker->source->plan->sites.items[index];
}

static bool goes_on(struct linker *linker)
{
	if (!linker->has_given_up)
		linker->has_given_up =
			!progress_step(linker->progress, linker->done, linker->total);
	return !linker->has_given_up;
}

/* Takes the outcome of linking these targets. */
static void record(struct linker *linker, const struct load *load, const struct target *targets,
		   size_t count, int link)
{
	struct probes *probes = linker->probes;
	struct holder holder = {.fd = link,
				.kind = load->kind,
				.is_user = load->is_user,
				.is_companion = load->is_companion};

	for (size_t i = 0; i < count; i++) {
		if (link < 0)
			linker->failures[targets[i].site] = -link;
		else
			vector_push(&probes->arena, &holder.sites, targets[i].site);
	}
	if (link >= 0 && load->counts_runs)
		holder.kprobe = kprobe_find(&probes->kernel_counts, link);
	if (link >= 0)
		vector_push(&probes->arena, &probes->links, holder);
	if (!load->is_companion)
		linker->done += count;
}

static bool is_unique_in_kernel(struct kernel *kernel, const char *name)
{
	struct symbol_table *table;
	CLEANUP_ERROR struct error *error = kernel_symbols(kernel, &table);

	return !error && symbol_table_count(table, name) == 1;
}

static bool find_address(const struct linker *linker, const struct target *target,
			 uint64_t *address)
{
	CLEANUP_ERROR struct error *error =
		images_address(linker->source->images, site_at(linker, target->site)->image,
			       target->place->anchor, address);

	*address += target->place->anchor_offset;
	return !error;
}

/* Some kernels refuse every MODULE:SYMBOL, so a refusal of that form proves nothing. */
static int link_in_module(const struct linker *linker, int program, const struct target *target,
			  struct pmu_probe probe)
{
	CLEANUP_ARENA struct arena arena = {0};
	const char *anchor = target->place->anchor;

	probe.name = arena_printf(&arena, "%s:%s", target->image->name, anchor);

	int link = hook_pmu(program, &probe, target->cookie);

	if (link != -ENOENT && link != -EADDRNOTAVAIL && link != -EINVAL)
		return link;
	probe.name = is_unique_in_kernel(linker->source->images->kernel, anchor) ? anchor : NULL;
	if (!probe.name && !find_address(linker, target, &probe.offset))
		return link;
	return hook_pmu(program, &probe, target->cookie);
}

static int link_pmu(const struct linker *linker, int program, const struct target *target)
{
	struct pmu_probe probe = {.pmu = &linker->settings->kprobe,
				  .name = target->place->anchor,
				  .offset = target->place->anchor_offset,
				  .is_return = target->is_return};

	if (target->image->kind == IMAGE_USER) {
		probe.pmu = &linker->settings->uprobe;
		probe.name = target->image->path;
		probe.semaphore = target->semaphore;
		probe.pid = linker->probes->uprobe_pid;
		if (probe.semaphore && (!probe.pmu->has_semaphores || probe.semaphore > UINT32_MAX))
			return -EOPNOTSUPP;
	} else if (probe.offset > UINT32_MAX) {
		return -EINVAL; /* The kernel would cut it short, and probe some other place. */
	}
	if (target->image->kind == IMAGE_MODULE)
		return link_in_module(linker, program, target, probe);
	return hook_pmu(program, &probe, target->cookie);
}

static int link_multi(const struct linker *linker, int program, const struct target *targets,
		      size_t count)
{
	CLEANUP_ARENA struct arena arena = {0};
	uint64_t *cookies = arena_alloc(&arena, count, sizeof(*cookies));
	uint64_t *places = arena_alloc(&arena, count, sizeof(*places));
	uint64_t *semaphores = arena_alloc(&arena, count, sizeof(*semaphores));
	const char **names = arena_alloc(&arena, count, sizeof(*names));
	struct kernel *kernel = linker->source->images->kernel;
	bool is_user = targets->image->kind == IMAGE_USER;
	/* For names the kernel searches all of its symbols, so addresses are better if we have
	 * them. */
	bool has_addresses =
		is_user || (kernel_has_read_symbols(kernel) && !kernel_hides_addresses(kernel));

	for (size_t i = 0; i < count; i++) {
		cookies[i] = targets[i].cookie;
		names[i] = targets[i].place->symbol;
		semaphores[i] = targets[i].semaphore;
		if (is_user)
			places[i] = targets[i].place->anchor_offset;
		else if (has_addresses)
			has_addresses = find_address(linker, &targets[i], &places[i]);
	}
	return hook_multi(program,
			  &(struct multi_probe){.count = (uint32_t)count,
						.cookies = cookies,
						.names = has_addresses ? NULL : names,
						.places = places,
						.semaphores = semaphores,
						.path = is_user ? targets->image->path : NULL,
						.is_return = targets->is_return,
						.pid = is_user ? linker->probes->uprobe_pid : 0});
}

/* One place that the kernel refuses fails the whole link, so halve until it stands alone. */
static void link_or_halve(struct linker *linker, const struct load *load, int program,
			  const struct target *targets, size_t count)
{
	if (!goes_on(linker))
		return;

	int link = link_multi(linker, program, targets, count);

	if (link >= 0 || count == 1 || link == -EMFILE) {
		record(linker, load, targets, count, link);
		return;
	}
	link_or_halve(linker, load, program, targets, count / 2);
	link_or_halve(linker, load, program, targets + count / 2, count - count / 2);
}

/* 0 for targets that can share a link. */
static int compare_links(const struct target *a, const struct target *b)
{
	if (a->is_return != b->is_return)
		return COMPARE(a->is_return, b->is_return);
	if (a->image->kind == IMAGE_USER)
		return COMPARE(a->image, b->image);
	return COMPARE(a->round, b->round);
}

static int compare_targets(const void *first, const void *second)
{
	const struct target *a = first, *b = second;
	int order = compare_links(a, b);

	return order ? order : COMPARE(a->site, b->site);
}

/* A kprobe_multi link has one cookie for a function, so its second site goes in a second link. */
static void link_in_groups(struct linker *linker, const struct load *load, int program,
			   struct target *targets, size_t count)
{
	CLEANUP_ARENA struct arena arena = {0};
	struct table latest[2] = {0};

	for (size_t i = 0; i < count && !load->is_user; i++) {
		const struct plan_place *place = targets[i].place;
		void **slot = table_slot_string(
			&arena, &latest[targets[i].is_return],
			arena_printf(&arena, "%s:%s+%llu", targets[i].image->name, place->anchor,
				     (unsigned long long)place->anchor_offset));

		targets[i].round = *slot ? ((const struct target *)*slot)->round + 1 : 0;
		*slot = &targets[i];
	}
	qsort(targets, count, sizeof(*targets), compare_targets);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && compare_links(&targets[first], &targets[end]) == 0)
			end++;
		link_or_halve(linker, load, program, targets + first, end - first);
	}
}

void linker_link(struct linker *linker, const struct load *load, int program)
{
	CLEANUP_FREE struct target *targets = xcalloc(load->code->jobs.count, sizeof(*targets));
	size_t count = 0;

	vector_for_each(job, &load->code->jobs) {
		const struct plan_site *site = site_at(linker, job->site);

		if (!linker->failures[job->site])
			targets[count++] = (struct target){
				.site = job->site,
				.cookie = (uint64_t)(job - load->code->jobs.items) + 1,
				.image = &linker->source->plan->images.items[site->image],
				.place = load->is_companion ? site_entry(site) : &site->place,
				.semaphore = load->is_companion ? 0 : site->semaphore,
				.is_return = job->is_return,
			};
	}
	if (load->kind == ATTACH_MULTI) {
		link_in_groups(linker, load, program, targets, count);
		return;
	}
	for (size_t i = 0; i < count && goes_on(linker); i++)
		record(linker, load, &targets[i], 1,
		       load->kind == ATTACH_PMU ? link_pmu(linker, program, &targets[i])
						: hook_trampoline(program));
}

static const char *user_causes(int failure)
{
	switch (failure) {
	case ENOTSUPP:
	case EOPNOTSUPP:
	case ENOEXEC:
		return "uprobes cannot step that instruction, or take its semaphore";
	case ENOENT:
		return "the file is no longer there";
	case ESRCH:
		return "the process has ended";
	case EIO:
		return "its file system does not take uprobes";
	case EINVAL:
		return "the offset is outside the file, or another probe there has a different "
		       "semaphore";
	default:
		return NULL;
	}
}

static const char *kernel_causes(const struct plan_site *site, enum attach_kind kind, int failure)
{
	switch (failure) {
	case EILSEQ:
		return "it is not on an instruction boundary";
	case EADDRNOTAVAIL:
		return "several symbols have its name";
	case EBUSY:
		return "another tool, such as a live patch, holds the function";
	case ENOENT:
	case ESRCH:
		if (kind != ATTACH_PMU)
			return "the function is notrace or inlined, or its module is not loaded";
		return "there is no such symbol: the function is inlined, or its module is not "
		       "loaded";
	case EINVAL:
	case ENOTSUPP:
		if (kind != ATTACH_PMU)
			return "the function is notrace or init text, or a link cannot take it";
		if (site->is_entry)
			return "the function is blacklisted or notrace, or is init text and so out "
			       "of "
			       ".text";
		return "the function is blacklisted, notrace or init text, or the instruction is a "
		       "jump label, a static call or a BUG";
	default:
		return NULL;
	}
}

const char *linker_causes(const struct plan *plan, const struct plan_site *site,
			  enum attach_kind kind, int failure)
{
	const char *causes = site_is_user(plan, site) ? user_causes(failure)
						      : kernel_causes(site, kind, failure);

	if (causes)
		return causes;
	switch (failure) {
	case EPERM:
	case EACCES:
		return "lockdown, kernel.perf_event_paranoid or the lack of CAP_SYS_ADMIN forbids "
		       "it";
	case EMFILE:
	case ENFILE:
		return "there are too many open files (see ulimit -n)";
	case E2BIG:
		return "it has too many programs on it already";
	case ENOMEM:
		return "the kernel is out of memory";
	default:
		return "the cause is not known; another --attach may work";
	}
}

struct error *linker_refusal(const struct plan *plan, const struct plan_site *site,
			     enum attach_kind kind, int failure)
{
	CLEANUP_ARENA struct arena arena = {0};
	struct error *error =
		error_new("the kernel refuses to probe %s: %s", site_label(&arena, plan, site),
			  linker_causes(plan, site, kind, failure));

	if (failure == EILSEQ)
		error_hint(error, "with debug info, -L shows the lines that take a probe");
	else if (failure == EINVAL && !site_is_user(plan, site))
		error_hint(error, "try its caller, or a function that it calls");
	return error_hint(error, "attaching by %s gave: %s", attach_kind_name(kind),
			  failure == ENOTSUPP ? "Not supported" : strerror(failure));
}
