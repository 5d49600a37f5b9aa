#include "collect/tracer.h"

#include "attach/attach.h"
#include "attach/builds.h"
#include "attach/lacks.h"
#include "attach/layout.h"
#include "attach/link.h"
#include "attach/running.h"
#include "attach/scope.h"
#include "attach/watchpoint.h"
#include "base/clock.h"
#include "base/log.h"
#include "collect/aggregation.h"
#include "collect/module_watch.h"
#include "collect/open_starts.h"
#include "collect/patch_watch.h"
#include "collect/rebuilds.h"
#include "collect/ring.h"
#include "collect/watch.h"

enum {
	/* For the shared maps, the ring, and the programs that follow tasks and name addresses. */
	BASE_DESCRIPTORS = 44
};

struct tracer {
	struct plan *plan;
	struct trace_options options; /* with the defaults filled in */
	struct features features;
	struct router router;
	struct kernel_addresses addresses;
	struct code_source source;
	struct code_needs needs;

	struct maps maps;
	struct follower follower;
	struct probes probes;
	int listing; /* the map that -l reads */

	struct statistics statistics;
	struct watch watch;
	struct rebuilds rebuilds;
	struct patch_watch patches;
	struct file_watch files;
	struct module_watch modules;
	struct decoder decoder;
	struct user_stacks stacks;
	struct ring ring;
	bool has_started, has_stopped;
	uint64_t stopped_ns;
};

static void choose_stack_size(struct trace_options *options, const struct plan *plan)
{
	_Static_assert((int)TRACE_MAX_STACK == (int)ABI_MAX_STACK_COPY, "an item holds any copy");

	uint32_t wanted = options->has_stack_size ? options->stack_size : TRACE_DEFAULT_STACK;

	/* A small buffer must still take several events. */
	if (options->buffer_size && wanted > options->buffer_size / 4)
		wanted = (uint32_t)(options->buffer_size / 4 / ABI_STACK_PAGE * ABI_STACK_PAGE);
	options->stack_size = plan->has_user_stack ? (wanted + ABI_STACK_PAGE - 1) /
							     ABI_STACK_PAGE * ABI_STACK_PAGE
						   : 0;
}

static struct error *complete_options(struct trace_options *options)
{
	uint64_t wanted = options->buffer_size
				  ?: options->stack_size ? TRACE_DEFAULT_STACK_BUFFER
							 : TRACE_DEFAULT_BUFFER;

	if (wanted > TRACE_MAX_BUFFER)
		return error_usage("--buffer can be at most %d bytes", TRACE_MAX_BUFFER);
	if (options->string_max > TRACE_MAX_STRING)
		return error_usage("--string-max can be at most %d", TRACE_MAX_STRING);
	options->buffer_size = (uint64_t)getpagesize();
	while (options->buffer_size < wanted)
		options->buffer_size *= 2;
	if (!options->string_max)
		options->string_max = TRACE_DEFAULT_STRING;
	if (!options->max_starts)
		options->max_starts = TRACE_DEFAULT_STARTS;
	return NULL;
}

/* No privilege would make up for a kernel that has no probes, so that is said first. */
static struct error *check_machine(struct tracer *tracer)
{
	const struct plan *plan = tracer->source.plan;
	const struct feature_state *bpf = features_get(&tracer->features, FEATURE_BPF);

	tracer->router = (struct router){.plan = tracer->plan,
					 .wanted = tracer->options.attach,
					 .features = &tracer->features,
					 .is_strict = true};
	router_init(&tracer->router, &tracer->addresses);
	if (bpf->availability == AVAILABILITY_YES)
		return attach_check(&tracer->router);
	vector_for_each(site, &plan->sites) {
		if (!site_is_user(plan, site) && site_is_in_code(site) &&
		    !tracer->features.settings.kprobe.exists)
			return router_refusal(&tracer->router, site);
	}
	return error_hint(error_new("cannot trace: %s", bpf->cause), "%s", bpf->remedy);
}

static bool watches_program(const struct plan *plan, const struct plan_site *site)
{
	return site->kind == SITE_WATCH && site_is_user(plan, site);
}

/* Each process has its own copy of a program's variable. */
static struct error *choose_watched_process(struct tracer *tracer)
{
	const struct trace_scope *scope = &tracer->options.scope;

	vector_for_each(site, &tracer->plan->sites) {
		if (site->kind == SITE_WATCH && site_watch_index(tracer->plan, site) >= ABI_WATCHES)
			return error_new("the CPU's watchpoints are used up: it has four");
		if (!watches_program(tracer->plan, site))
			continue;
		if (scope->pid_count > 1 || (!scope->pid_count && !scope->command))
			return error_hint(
				error_usage("each process has its own %s", site->place.symbol),
				"name one, with -p PID or as COMMAND");
		tracer->probes.watched_pid = scope->pid_count ? scope->pids[0] : scope->command;
	}
	if (tracer->probes.watched_pid && (!scope->pid_count || scope->follow))
		log_note("only process %d is watched: a child has its own variables",
			 tracer->probes.watched_pid);
	return NULL;
}

static bool has_end_in_other_process(const struct plan *plan)
{
	vector_for_each(site, &plan->sites) {
		if (site_has_uprobes(plan, site) && site_is_end(site) &&
		    !site_ends_nearby(site, true))
			return true;
	}
	return false;
}

static struct error *prepare(struct tracer *tracer)
{
	const struct plan *plan = tracer->source.plan;
	struct kernel *kernel = tracer->addresses.kernel;
	const struct trace_options *options = &tracer->options;
	struct settings *settings = &tracer->maps.settings;
	int most_frames = tracer->features.settings.perf_event_max_stack;

	if (view_has_callees(plan->view) && !options->string_max)
		tracer->options.string_max = TRACE_DEFAULT_CALL_STRING;
	tracer->ring.max_events =
		plan->holds_events || plan->sites.items->is_shown ? options->max_events : 0;
	tracer->source.kept_string_max = options->string_max ?: TRACE_DEFAULT_KEPT_STRING;
	tracer->source.key_words = plan_key_words(plan);
	tracer->source.kept_count = plan_kept_count(plan);
	choose_stack_size(&tracer->options, plan);
	TRY(complete_options(&tracer->options));
	tracer->source.string_max = options->string_max;
	tracer->source.comm = options->scope.comm;
	tracer->source.has_limits = options->rate || options->sample || options->max_events;
	TRY(probes_reserve_descriptors(BASE_DESCRIPTORS + plan->images.count));
	file_watch_add_new(&tracer->files);
	TRY(builds_check(plan, kernel));
	TRY(choose_watched_process(tracer));
	TRY(check_machine(tracer));
	TRY(patch_watch_init(&tracer->patches, plan, &tracer->addresses));
	TRY(steps_measure(&tracer->source, &tracer->needs));
	TRY(layout_offsets(&plan->layout, kernel, &tracer->needs, &tracer->router.traits,
			   &settings->offsets));
	TRY(lacks_settle(plan, options, &tracer->addresses, &tracer->needs, settings));
	layout_find_page_cache(&tracer->addresses, settings);
	layout_find_interrupts(&tracer->addresses, plan, settings);
	if (needs_text(&tracer->needs, CAPTURE_CGROUP))
		TRY(layout_find_cgroup_root(&tracer->addresses.memory, settings));
	settings->stack_limit = most_frames >= 0 ? (uint32_t)SMALLER(most_frames, ABI_STACK_FRAMES)
						 : ABI_STACK_FRAMES;
	TRY(scope_settings_init(settings, &options->scope));
	if (plan_has_uprobes(plan) && !has_end_in_other_process(plan))
		scope_narrow_uprobes(&settings->scope, &options->scope);
	tracer->probes.uprobe_pid = (pid_t)settings->scope.uprobe_pid;
	return NULL;
}

struct error *tracer_create(struct plan *plan, struct kernel *kernel,
			    const struct trace_options *options, struct tracer **out)
{
	struct tracer *tracer = xcalloc(1, sizeof(*tracer));

	tracer->plan = plan;
	tracer->options = *options;
	tracer->listing = -1;
	tracer->addresses.kernel = kernel;
	tracer->source = (struct code_source){.plan = plan, .addresses = &tracer->addresses};
	tracer->probes.sites =
		arena_alloc(&tracer->probes.arena, plan_site_room(plan), sizeof(struct site_state));
	tracer->probes.site_count = plan_site_room(plan);
	tracer->files = (struct file_watch){.plan = plan, .probes = &tracer->probes};
	file_watch_init(&tracer->files);
	tracer->statistics = (struct statistics){.plan = plan,
						 .maps = &tracer->maps,
						 .probes = &tracer->probes,
						 .traits = &tracer->router.traits};
	tracer->watch =
		(struct watch){.statistics = &tracer->statistics, .options = &tracer->options};
	decoder_init(&tracer->decoder, plan);
	tracer->stacks = (struct user_stacks){.statistics = &tracer->statistics,
					      .decoder = &tracer->decoder};
	tracer->ring = (struct ring){.statistics = &tracer->statistics,
				     .decoder = &tracer->decoder,
				     .stacks = &tracer->stacks};
	features_init(&tracer->features, kernel);
	maps_init(&tracer->maps);
	statistics_init(&tracer->statistics);

	struct error *error = prepare(tracer);

	if (error)
		tracer_destroy(tracer);
	*out = error ? NULL : tracer;
	return error;
}

void tracer_destroy(struct tracer *tracer)
{
	if (!tracer)
		return;
	cleanup_close(&tracer->listing);
	rebuilds_deinit(&tracer->rebuilds);
	module_watch_deinit(&tracer->modules);
	patch_watch_deinit(&tracer->patches);
	probes_deinit(&tracer->probes);
	file_watch_deinit(&tracer->files);
	follower_deinit(&tracer->follower);
	ring_close(&tracer->ring);
	user_stacks_deinit(&tracer->stacks);
	decoder_deinit(&tracer->decoder);
	statistics_deinit(&tracer->statistics);
	maps_deinit(&tracer->maps);
	router_deinit(&tracer->router);
	kernel_addresses_deinit(&tracer->addresses);
	free(tracer);
}

/* Tells -l which probes there are now. */
static void publish(struct tracer *tracer)
{
	cleanup_close(&tracer->listing);
	tracer->listing = running_probes_publish(tracer->source.plan, &tracer->probes);
}

bool tracer_awaits_command(const struct tracer *tracer)
{
	return tracer->probes.watched_pid &&
	       tracer->probes.watched_pid == tracer->options.scope.command;
}

static struct error *locate_watch(struct tracer *tracer, const struct plan_site *site)
{
	struct watched *watched =
		&tracer->maps.control->watched[site_watch_index(tracer->plan, site)];

	tracer->decoder.sites[site - tracer->plan->sites.items].watched = watched;
	return watchpoint_locate(tracer->plan, site, &tracer->addresses, tracer->probes.watched_pid,
				 watched);
}

static struct error *attach_waiting(struct tracer *tracer, struct progress *progress)
{
	for (size_t i = 0; i < tracer->plan->sites.count; i++) {
		const struct plan_site *site = &tracer->plan->sites.items[i];

		if (site->kind == SITE_WATCH && tracer->probes.sites[i].status == SITE_WAITING)
			TRY(locate_watch(tracer, site));
	}
	return attach_sites(&tracer->source, &tracer->router, &tracer->maps, progress,
			    &tracer->probes);
}

/* A site that the kernel refuses now is only skipped, so its hits are not known. */
static struct error *attach_for_module(void *context, struct progress *progress)
{
	struct tracer *tracer = context;
	struct error *error = attach_waiting(tracer, progress);

	for (size_t i = 0; i < tracer->plan->sites.count; i++) {
		const struct plan_site *site = &tracer->plan->sites.items[i];
		struct site_state *state = &tracer->probes.sites[i];

		if (state->status == SITE_WAITING)
			state->status = SITE_SKIPPED;
		if (state->status == SITE_SKIPPED && !site->from_glob)
			tracer->statistics.events[site->event].was_silenced = true;
	}
	return error;
}

struct error *tracer_locate_watches(struct tracer *tracer)
{
	vector_for_each(site, &tracer->plan->sites) {
		if (watches_program(tracer->plan, site))
			TRY(locate_watch(tracer, site));
	}
	return NULL;
}

struct error *tracer_attach_watches(struct tracer *tracer)
{
	for (uint32_t i = 0; i < tracer->plan->sites.count; i++) {
		if (watches_program(tracer->plan, &tracer->plan->sites.items[i]))
			probes_recall(&tracer->probes, i);
	}
	tracer->probes.has_started = false;

	struct error *error = attach_waiting(tracer, &(struct progress){.verb = "attached"});

	tracer->probes.has_started = true;
	publish(tracer);
	return error;
}

struct error *tracer_attach(struct tracer *tracer, interruption_check *interrupted, void *context)
{
	struct progress progress = {
		.verb = "attached", .interrupted = interrupted, .context = context};

	/* Only fentry is likely to want it again, and the ring is about to add to our size. */
	if (!tracer->router.has_few_functions)
		kernel_close_btf(tracer->addresses.kernel);
	if (!tracer->maps.control) {
		TRY(maps_create(&tracer->maps, &tracer->source, &tracer->options, &tracer->needs));
		TRY(ring_open(&tracer->ring));
	}
	TRY(follower_start(&tracer->follower, &tracer->options.scope, &tracer->maps));
	tracer->modules = (struct module_watch){.plan = tracer->plan,
						.statistics = &tracer->statistics,
						.addresses = &tracer->addresses,
						.attach = attach_for_module,
						.context = tracer};
	module_watch_init(&tracer->modules);
	for (uint32_t i = 0; tracer_awaits_command(tracer) && i < tracer->plan->sites.count; i++) {
		if (watches_program(tracer->plan, &tracer->plan->sites.items[i]))
			probes_set_aside(&tracer->probes, i);
	}
	TRY(attach_waiting(tracer, &progress));
	module_watch_start(&tracer->modules);
	kernel_close_btf(tracer->addresses.kernel);
	publish(tracer);
	return NULL;
}

static bool fits_maps(const struct code_needs *needs, const struct code_needs *had)
{
	return needs->contents_size <= had->contents_size && needs->fixed_size <= had->fixed_size &&
	       needs->item_room <= had->item_room && needs->entry_values <= had->entry_values &&
	       !(needs->task_fields & ~had->task_fields) &&
	       !((needs->texts & ~had->texts) >> CAPTURE_PATH);
}

static struct error *attach_more(struct tracer *tracer, size_t first)
{
	struct code_needs needs;

	TRY(steps_measure(&tracer->source, &needs));
	needs.entry_values += tracer->maps.settings.has_caller_cell;
	if (!fits_maps(&needs, &tracer->needs))
		return error_new("its values need more room than the first build's");
	file_watch_add_new(&tracer->files);
	router_add_user_sites(&tracer->router, first);
	return attach_sites(&tracer->source, &tracer->router, &tracer->maps,
			    &(struct progress){.verb = "attached"}, &tracer->probes);
}

struct error *tracer_attach_more(struct tracer *tracer, size_t first)
{
	decoder_add_sites(&tracer->decoder);

	struct error *error = attach_more(tracer, first);

	for (size_t i = first; i < tracer->plan->sites.count; i++) {
		if (tracer->probes.sites[i].status == SITE_WAITING)
			tracer->probes.sites[i] = (struct site_state){.status = SITE_SKIPPED};
	}
	publish(tracer);
	return error;
}

struct file_watch *tracer_files(struct tracer *tracer)
{
	return &tracer->files;
}

bool tracer_has_site(const struct tracer *tracer, uint32_t site)
{
	return tracer->probes.sites[site].status == SITE_LIVE;
}

size_t tracer_site_count(const struct tracer *tracer)
{
	return tracer->probes.live_count + tracer->probes.absent_count;
}

void tracer_start(struct tracer *tracer)
{
	if (tracer->router.traits.rebuilds_lose_returns)
		rebuilds_start(&tracer->rebuilds, tracer->source.plan, &tracer->probes);
	statistics_start(&tracer->statistics);
	watch_start(&tracer->watch);
	tracer->has_started = tracer->probes.has_started = true;
	tracer->has_stopped = false;
	tracer->ring.recorded = tracer->maps.control->admitted = 0;
	__atomic_store_n(&tracer->maps.control->is_running, true, __ATOMIC_SEQ_CST);
}

void tracer_wait(struct tracer *tracer, struct pollfd *fds, size_t count, int timeout_ms,
		 bool may_doze)
{
	bool counts_to_limit = plan_adds_up_in_kernel(tracer->plan) && tracer->options.max_events;

	ring_wait(&tracer->ring, fds, count, timeout_ms, may_doze && !counts_to_limit);
}

static void check(struct tracer *tracer)
{
	size_t live_count = tracer->probes.live_count;

	rebuilds_check(&tracer->rebuilds);
	patch_watch_check(&tracer->patches);
	statistics_update(&tracer->statistics);
	watch_check(&tracer->watch, tracer->has_stopped);
	follower_check(&tracer->follower, &tracer->options.scope, &tracer->maps);
	if (tracer->probes.live_count != live_count)
		publish(tracer);
}

static bool is_running(const struct tracer *tracer)
{
	return tracer->has_started && !tracer->has_stopped;
}

static void count_wide_uprobes(void *control)
{
	__atomic_store_n(&((struct control *)control)->is_wide, true, __ATOMIC_SEQ_CST);
}

/* The kernel cannot hand a process's uprobes on, to a child or to another of its threads. */
static void widen_if_outgrown(struct tracer *tracer)
{
	struct control *control = tracer->maps.control;
	pid_t pid = tracer->probes.uprobe_pid;

	/* The flag stays for the next check, in case the process only seems to end. */
	if (!pid || !__atomic_load_n(&control->is_outgrown, __ATOMIC_SEQ_CST) ||
	    process_is_ending(pid))
		return;
	__atomic_store_n(&control->is_outgrown, false, __ATOMIC_SEQ_CST);

	size_t failures = links_widen(&tracer->probes, count_wide_uprobes, control);

	log_warning("process %d has %s, so its probes now go in every process; %s", pid,
		    tracer->maps.settings.scope.command
			    ? "started another, or lost its first thread"
			    : "lost its first thread",
		    failures ? "some of them could not, and are gone"
			     : "hits of the last moment may have been missed");
}

void tracer_check_if_due(struct tracer *tracer)
{
	if (!is_running(tracer))
		return;

	const bool is_due = clock_now_ns() - tracer->watch.checked_ns >= NS_PER_SECOND;

	widen_if_outgrown(tracer);
	if (module_watch_check(&tracer->modules, is_due))
		publish(tracer);
	if (is_due)
		check(tracer);
}

void tracer_set_stack_client(struct tracer *tracer, const struct stack_client *client)
{
	tracer->stacks.client = *client;
}

void tracer_drain(struct tracer *tracer, hit_handler *handler, void *context)
{
	struct stack_relay relay = {
		.stacks = &tracer->stacks, .take_hit = handler, .context = context};

	if (tracer->plan->has_user_stack) {
		handler = user_stacks_relay_hit;
		context = &relay;
	}
	ring_drain(&tracer->ring, tracer->has_stopped, handler, context);
	if (tracer->has_stopped && (tracer->plan->holds_events || tracer->plan->view == CALLS_STEP))
		ring_take_open_calls(&tracer->ring, handler, context);
	tracer_check_if_due(tracer);
}

bool tracer_is_finished(const struct tracer *tracer)
{
	uint64_t most = tracer->options.max_events;
	uint64_t taken =
		plan_adds_up_in_kernel(tracer->plan)
			? __atomic_load_n(&tracer->maps.control->admitted, __ATOMIC_RELAXED)
			: tracer->ring.recorded;

	return (tracer_site_count(tracer) == 0 && !tracer->files.has_changed) ||
	       (most && taken >= most) || tracer->watch.has_lost_root;
}

/* The counters are not read again, so the probes that still fire add nothing. */
void tracer_stop(struct tracer *tracer)
{
	if (!is_running(tracer))
		return;
	module_watch_stop(&tracer->modules);
	tracer->has_stopped = true;
	__atomic_store_n(&tracer->maps.control->is_running, false, __ATOMIC_SEQ_CST);
	maps_wait_for_hits(&tracer->maps);
	tracer->stopped_ns = clock_now_ns();
	statistics_stop(&tracer->statistics);
	statistics_await_jumps(&tracer->statistics);
	check(tracer);
}

/* What has passed in the kernel and was not handed over belongs to a call that did not pass. */
static void count_in_calls(const struct tracer *tracer, const struct event_statistics *event,
			   struct event_counts *counts)
{
	const struct counters *counters = &event->counters;

	counts->hits =
		counters->filtered + counters->limited + counters->passed + event->unfinished;
	counts->limited += event->past_limit;
	counts->dropped = counters->dropped + event->refused;
	if (event->role == ROLE_CALLEE)
		counts->dropped = tracer->ring.overflow + counters->crowded;
	if (event == tracer->statistics.events)
		counts->dropped += tracer->maps.control->unopened_roots;
	if (!tracer->maps.settings.roots.reports)
		counts->recorded = counters->passed - counters->dropped;

	const uint64_t explained = counts->limited + counts->recorded + counts->dropped;

	counts->hits = LARGER(counts->hits, explained);
	counts->filtered = counts->hits - explained;
}

void tracer_counts(struct tracer *tracer, struct event_counts *counts)
{
	if (is_running(tracer))
		statistics_update(&tracer->statistics);
	for (size_t i = 0; i < tracer->source.plan->events.count; i++) {
		const struct event_statistics *event = &tracer->statistics.events[i];
		const struct counters *counters = &event->counters;
		/* In the end, all that passed and was not recorded is lost, wherever it was. */
		uint64_t recorded = event->recorded + event->paired;
		uint64_t passed = LARGER(counters->passed, recorded);

		counts[i] = (struct event_counts){
			.hits = counters->filtered + counters->limited + passed,
			.filtered = counters->filtered,
			.limited = counters->limited,
			.recorded = recorded,
			.dropped = is_running(tracer) ? counters->dropped : passed - recorded,
			.replaced = counters->replaced,
			.no_room = counters->no_room,
			.no_start = counters->no_start,
			.no_key = counters->no_key,
			.missed = event->missed,
			.missed_is_known = event->missed_is_known && !event->was_silenced &&
					   (event->missed || !event->has_doubt) &&
					   !tracer->patches.misses_calls[i],
		};
		if (tracer->plan->holds_events || event->role != ROLE_INNER || event->past_limit)
			count_in_calls(tracer, event, &counts[i]);
	}
	open_starts_count(&tracer->statistics, counts);
}

void tracer_list_unmatched(struct tracer *tracer, hit_handler *handler, void *context)
{
	const uint64_t now_ns = tracer->has_stopped ? tracer->stopped_ns : clock_now_ns();
	struct stack_relay relay = {
		.stacks = &tracer->stacks, .take_hit = handler, .context = context};

	/* The ring holds the stacks of the latest starts. */
	if (!tracer->plan->view)
		ring_drain(&tracer->ring, true, handler, context);
	open_starts_list(&tracer->statistics, &tracer->decoder, now_ns, user_stacks_relay_hit,
			 &relay);
}

struct error *tracer_read_aggregation(struct tracer *tracer, row_handler *handler, void *context)
{
	if (!tracer->has_started || !plan_adds_up_in_kernel(tracer->source.plan))
		return NULL;
	return aggregation_take(&tracer->statistics, &tracer->decoder, user_stacks_relay_row,
				&(struct stack_relay){.stacks = &tracer->stacks,
						      .take_row = handler,
						      .context = context});
}

void tracer_detach(struct tracer *tracer, interruption_check *interrupted, void *context)
{
	struct progress progress = {
		.verb = "detached", .interrupted = interrupted, .context = context};

	tracer_stop(tracer);
	follower_deinit(&tracer->follower);
	module_watch_deinit(&tracer->modules);
	rebuilds_deinit(&tracer->rebuilds);
	probes_close(&tracer->probes, &progress);
}

bool tracer_name_address(void *tracer, uint64_t address, char *name, size_t size)
{
	return symbol_lookup_name(&((struct tracer *)tracer)->addresses.lookup, address, name,
				  size);
}
