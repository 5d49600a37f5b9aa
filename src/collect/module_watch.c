#include "collect/module_watch.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "attach/builds.h"
#include "base/log.h"
#include "kernel/extensions.h"

static const struct plan_image *image_of(const struct module_watch *watch,
					 const struct watched_module *module)
{
	return &watch->plan->images.items[module->image];
}

static uint64_t read_inode(const struct plan_image *image)
{
	char path[PATH_MAX];
	struct stat status;

	snprintf(path, sizeof(path), "/sys/module/%s/initstate", image->name);
	return stat(path, &status) ? 0 : status.st_ino;
}

static bool is_live(const struct plan_image *image)
{
	char path[PATH_MAX], state = 0;

	snprintf(path, sizeof(path), "/sys/module/%s/initstate", image->name);

	CLEANUP_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd >= 0 && read(fd, &state, 1) == 1 && state == 'l';
}

static bool lacks_module(const struct module_watch *watch, const struct plan_site *site)
{
	vector_for_each(module, &watch->modules) {
		if (!module->inode && site_needs_image(site, module->image))
			return true;
	}
	return false;
}

static void set_aside(struct module_watch *watch)
{
	vector_for_each(site, &watch->plan->sites) {
		if (lacks_module(watch, site))
			probes_set_aside(watch->statistics->probes,
					 (uint32_t)(site - watch->plan->sites.items));
	}
}

void module_watch_init(struct module_watch *watch)
{
	vector_for_each(image, &watch->plan->images) {
		if (image->kind == IMAGE_MODULE)
			vector_push(&watch->arena, &watch->modules,
				    (struct watched_module){
					    .image = (uint32_t)(image - watch->plan->images.items),
					    .inode = read_inode(image)});
	}
	set_aside(watch);
}

static bool is_held_by_link(const struct module_watch *watch, const struct watched_module *module)
{
	for (size_t i = 0; i < watch->plan->sites.count; i++) {
		const struct site_state *state = &watch->statistics->probes->sites[i];

		if (state->status == SITE_LIVE && state->type->holds_module &&
		    watch->plan->sites.items[i].image == module->image)
			return true;
	}
	return false;
}

/* The events that need the module may have hits that nothing counts. */
static void doubt_events(const struct module_watch *watch, const struct watched_module *module,
			 bool only_of_others)
{
	vector_for_each(site, &watch->plan->sites) {
		if (site_needs_image(site, module->image) &&
		    !(only_of_others && site->image == module->image))
			watch->statistics->events[site->event].was_silenced = true;
	}
}

void module_watch_start(struct module_watch *watch)
{
	string_vector names = {0};
	bool may_come = false;

	vector_for_each(module, &watch->modules) {
		vector_push(&watch->arena, &names, image_of(watch, module)->name);
		may_come |= !is_held_by_link(watch, module);
	}
	if (may_come)
		gate_open(&watch->gate, watch->statistics->maps, &names);
	vector_for_each(module, &watch->modules) {
		if (!module->inode)
			log_note("the module %s is not loaded; waiting for it%s",
				 image_of(watch, module)->name,
				 watch->gate.can_hold ? ""
				 : !has_extension(NULL, EXTENSION_LOOP)
					 ? ". Before Linux 5.18 its load cannot be held back, so "
					   "its first hits will be missed"
					 : ". Without the BPF LSM its load cannot be held "
					   "back, so its first hits will be missed");
	}
}

void module_watch_deinit(struct module_watch *watch)
{
	gate_close(&watch->gate);
	arena_deinit(&watch->arena);
	memset(&watch->modules, 0, sizeof(watch->modules));
}

static bool keep_holding(void *context)
{
	struct module_watch *watch = context;

	if (watch->gate.held)
		gate_keep(&watch->gate, watch->arriving);
	return false;
}

static void leave(struct module_watch *watch, struct watched_module *module)
{
	log_note("the module %s was unloaded; its probes come back when it does",
		 image_of(watch, module)->name);
	module->inode = 0;
	module->awaits_init = false;
	set_aside(watch);
	doubt_events(watch, module, true);
}

static struct error *attach_module(struct module_watch *watch, const struct watched_module *module)
{
	struct probes *probes = watch->statistics->probes;

	TRY(builds_check_module(watch->addresses->kernel, image_of(watch, module)));
	vector_for_each(site, &watch->plan->sites) {
		if (site_needs_image(site, module->image) && !lacks_module(watch, site))
			probes_recall(probes, (uint32_t)(site - watch->plan->sites.items));
	}
	return watch->attach(watch->context, &(struct progress){.verb = "attached",
								.interrupted = keep_holding,
								.context = watch});
}

/* Older kernels find a module's tracepoints only when it is live. */
static bool defer_tracepoints(struct module_watch *watch, const struct watched_module *module)
{
	struct probes *probes = watch->statistics->probes;
	bool has_any = false;

	for (uint32_t i = 0; i < watch->plan->sites.count; i++) {
		const struct plan_site *site = &watch->plan->sites.items[i];

		if (site->kind != SITE_TRACEPOINT || site->image != module->image ||
		    probes->sites[i].status != SITE_SKIPPED)
			continue;
		probes_set_aside(probes, i);
		watch->statistics->events[site->event].was_silenced = true;
		has_any = true;
	}
	return has_any;
}

/* Until its init function runs, the file that has its build ID may be still to come. */
static bool arrive(struct module_watch *watch, struct watched_module *module, uint64_t inode)
{
	const struct plan_image *image = image_of(watch, module);
	const bool was_live = is_live(image);

	kernel_addresses_forget_modules(watch->addresses);
	if (!was_live && image->build_id && !kernel_build_id(watch->addresses->kernel, image->name))
		return false;
	module->inode = inode;

	CLEANUP_ERROR struct error *error = attach_module(watch, module);

	module->awaits_init = !error && !was_live && defer_tracepoints(watch, module);
	if (error) {
		log_warning("the module %s is not traced: %s", image->name, error->message);
		doubt_events(watch, module, false);
	} else if (module->awaits_init) {
		log_warning(
			"this kernel takes the tracepoints of %s only after its init function, so "
			"an unknown number of hits is missed",
			image->name);
	} else {
		log_note("the module %s is loaded, and its probes are in", image->name);
	}
	return true;
}

static void report_late(struct module_watch *watch, const struct watched_module *module)
{
	log_warning("the module %s ran before its probes were in, so an unknown number of hits is "
		    "missed",
		    image_of(watch, module)->name);
	doubt_events(watch, module, false);
}

static bool check_module(struct module_watch *watch, size_t index, bool is_thorough)
{
	struct watched_module *module = &watch->modules.items[index];
	const bool is_held = gate_is_holding(&watch->gate, index);
	const uint32_t loads = gate_loads(&watch->gate, index);

	if (!is_thorough && !is_held && loads == module->loads && !module->awaits_init)
		return false;
	if (loads - module->loads > module->is_covered)
		report_late(watch, module);
	module->is_covered &= loads == module->loads;
	module->loads = loads;

	const uint64_t inode = read_inode(image_of(watch, module));
	const bool has_changed = inode != module->inode;
	bool has_arrived = false;

	watch->arriving = index;
	if (is_held && has_changed)
		gate_keep(&watch->gate, index);
	if (has_changed && module->inode)
		leave(watch, module);
	if (has_changed && inode)
		has_arrived = arrive(watch, module, inode);
	else if (module->awaits_init && is_live(image_of(watch, module)))
		return arrive(watch, module, inode);
	if (has_arrived)
		module->is_covered = gate_is_coming(&watch->gate, index) &&
				     gate_loads(&watch->gate, index) == loads;
	if (is_held)
		gate_release(&watch->gate, index);
	if (has_arrived && !watch->gate.skeleton)
		report_late(watch, module);
	return has_changed;
}

void module_watch_stop(struct module_watch *watch)
{
	for (size_t i = 0; i < watch->modules.count; i++) {
		const struct watched_module *module = &watch->modules.items[i];
		const uint64_t inode = read_inode(image_of(watch, module));

		if (watch->gate.skeleton
			    ? gate_loads(&watch->gate, i) - module->loads > module->is_covered
			    : inode && inode != module->inode)
			report_late(watch, module);
	}
	gate_close(&watch->gate);
}

bool module_watch_check(struct module_watch *watch, bool is_thorough)
{
	struct probes *probes = watch->statistics->probes;
	bool has_changed = false;

	probes->defers_closing = true;
	for (size_t i = 0; i < watch->modules.count; i++)
		has_changed |= check_module(watch, i, is_thorough);
	probes->defers_closing = false;
	while (probes->unclosed.count &&
	       gate_close_link(&watch->gate, probes->unclosed.items[probes->unclosed.count - 1]))
		probes->unclosed.count--;
	return has_changed;
}
