/*
 * Runs a plan: create, attach, start; then wait and drain in turn; then stop, drain, read the
 * counts, detach, destroy. Notes, warnings (loss, a module that left, --max-overhead) and the
 * progress of slow steps go to the log. Nothing outlives the process, so it may exit at any point.
 */
#pragma once

#include <poll.h>

#include "attach/probes.h"
#include "collect/file_watch.h"
#include "collect/user_stacks.h"
#include "kernel/kernel.h"
#include "plan/plan.h"

struct tracer;

/*
 * Checks the machine, the build IDs and the options; attaches nothing. `plan`, `kernel` and all
 * that `options` points to must outlive the tracer.
 */
struct error *tracer_create(struct plan *plan, struct kernel *kernel,
			    const struct trace_options *options, struct tracer **out) MUST_CHECK;
/* Detaches whatever is left, silently. Takes NULL. */
void tracer_destroy(struct tracer *tracer);

/*
 * Loads the programs and attaches every site, or fails by cause. Refused sites that came from a
 * glob are skipped with a note. Nothing counts as a hit yet. `interrupted` may be NULL; giving up
 * is no error.
 */
struct error *tracer_attach(struct tracer *tracer, interruption_check *interrupted, void *context)
	MUST_CHECK;
/*
 * While it runs: attaches the user sites that the plan has gained, from `first` on. After an error
 * they may be in part attached.
 */
struct error *tracer_attach_more(struct tracer *tracer, size_t first) MUST_CHECK;
/* Whether it watches variables of the command, which has yet to load them. */
bool tracer_awaits_command(const struct tracer *tracer);
/* For those: fails until the command has loaded them all. They can then be attached. */
struct error *tracer_locate_watches(struct tracer *tracer) MUST_CHECK;
struct error *tracer_attach_watches(struct tracer *tracer) MUST_CHECK;
/* The watch on the files of its programs. The caller checks it, and its `events` wake the tracer.
 */
struct file_watch *tracer_files(struct tracer *tracer);
/* Whether the site is attached now. */
bool tracer_has_site(const struct tracer *tracer, uint32_t site);
/* The sites that are attached, or will be when their module or the command is there. */
size_t tracer_site_count(const struct tracer *tracer);
/* From here on hits count. Let the command exec after it. */
void tracer_start(struct tracer *tracer);

/*
 * Sleeps until there is much to drain, one of the caller's `fds` is ready (see their `revents`), a
 * signal handler has run, or a tick or `timeout_ms` (-1: no limit) has passed. A tick is 0.08 s, or
 * if it `may_doze` a second while all is so quiet that any hit wakes it. It does not sleep if the
 * last drain left hits behind. Drain and flush the output after each return.
 */
void tracer_wait(struct tracer *tracer, struct pollfd *fds, size_t count, int timeout_ms,
		 bool may_doze);

/* Call it before the first drain. */
void tracer_set_stack_client(struct tracer *tracer, const struct stack_client *client);
/*
 * Hands over a batch of hits, small enough that a flood cannot starve the caller; after
 * tracer_stop(), all that are left. It also does the periodic checks, so call it under an
 * aggregation too.
 */
void tracer_drain(struct tracer *tracer, hit_handler *handler, void *context);
/* Only those checks: loss, overhead and modules. For a handler that has to wait. */
void tracer_check_if_due(struct tracer *tracer);
/* Whether nothing more can come: --max-events is reached, or every site is detached for good. */
bool tracer_is_finished(const struct tracer *tracer);
/* From its return no hit counts and none is in flight. Quick: the probes stay attached. */
void tracer_stop(struct tracer *tracer);

/*
 * Fills in one for each of the plan's events. Exact after tracer_stop() and the last drain;
 * `recorded` is then the hits that the handler took, or that are aggregated.
 */
void tracer_counts(struct tracer *tracer, struct event_counts *counts);

/* Hands over what was aggregated since the last call, so that each hit is in exactly one call. */
struct error *tracer_read_aggregation(struct tracer *tracer, row_handler *handler, void *context)
	MUST_CHECK;

/* Hands over the starts of pairs that have not ended, oldest first. */
void tracer_list_unmatched(struct tracer *tracer, hit_handler *handler, void *context);

/*
 * Can take a tenth of a second for each PMU site, so print the results first.
 * The tracer can then be attached and started again, and counts afresh.
 */
void tracer_detach(struct tracer *tracer, interruption_check *interrupted, void *context);

/* A kernel_namer (see symbolize/symbolizer.h) whose context is an attached or detached tracer. */
bool tracer_name_address(void *tracer, uint64_t address, char *name, size_t size);
