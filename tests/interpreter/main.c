/*
 * interpreter pmu|fentry|multi SEED SITES [alone]
 *
 * Traces a child's failing calls to mmap with a plan of random expressions and filters, and
 * compares every hit with what plain C makes of the same trees. With "alone" the sites are
 * traced one after the other, so that each has a program specialised for it.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "model.h"
#include "trace/tracer.h"

#define FUNCTION "ksys_mmap_pgoff"

enum {
	CALLS = 48,
	CAPTURES = 60,
	DEPTH = 3,
	MAX_SITES = 64,
};

struct trial {
	struct plan plan;
	struct call calls[CALLS];
	size_t next_call[MAX_SITES];
	size_t hits, values, failures, differences;
};

static void add_site(struct plan *plan, struct generator *generator, uint32_t index)
{
	struct plan_site site = {.event = (uint32_t)plan->events.count,
				 .place = {.symbol = FUNCTION, .anchor = FUNCTION},
				 .is_entry = true,
				 .is_return = index % 2,
				 .argument_words = 6};

	generator->is_return = site.is_return;
	memset(generator->recent, 0, sizeof(generator->recent));
	if (index >= 2)
		site.filter = random_filter(generator);
	while (site.captures.count < CAPTURES) {
		const struct expr *source = random_expression(generator, DEPTH);

		if (expr_within_limits(source))
			vector_push(&plan->arena, &site.captures,
				    (struct capture){.source = source});
	}
	vector_push(&plan->arena, &plan->events, (struct plan_event){.name = FUNCTION});
	vector_push(&plan->arena, &plan->sites, site);
}

static void prepare(struct trial *trial, uint64_t seed, uint32_t first, uint32_t sites)
{
	struct plan *plan = &trial->plan;
	struct generator generator = {
		.arena = &plan->arena, .state = seed + first, .is_plain = sites == 1};

	*plan = (struct plan){0};
	memset(trial->next_call, 0, sizeof(trial->next_call));
	model_init(&generator);
	vector_push(&plan->arena, &plan->specs, FUNCTION);
	vector_push(&plan->arena, &plan->images, (struct plan_image){.name = "vmlinux"});
	for (uint32_t i = 0; i < sites; i++)
		add_site(plan, &generator, first + i);
	for (size_t i = 0; i < CALLS; i++) {
		for (size_t j = 0; j < MODEL_ARGUMENTS; j++)
			trial->calls[i].arguments[j] = random_number(&generator);
		trial->calls[i].result = -(uint64_t)EBADF;
	}
}

/* The next call that the site's filter lets through, or NULL. */
static const struct call *next_expected(struct trial *trial, uint32_t site)
{
	const struct expr *filter = trial->plan.sites.items[site].filter;

	while (trial->next_call[site] < CALLS) {
		const struct call *call = &trial->calls[trial->next_call[site]++];

		if (!filter || evaluate(filter, call).value)
			return call;
	}
	return NULL;
}

static void report(struct trial *trial, const struct expr *expr, const char *difference)
{
	CLEANUP_TEXT struct text text = {0};

	if (expr)
		expr_describe(expr, &text);
	if (trial->differences++ < 10)
		printf("%s: %s\n", difference, text_string(&text));
}

static bool compare(void *context, const struct hit *hit)
{
	struct trial *trial = context;
	const struct plan_site *site = &trial->plan.sites.items[hit->site];
	const struct call *call = next_expected(trial, hit->site);

	trial->hits++;
	if (!call)
		report(trial, site->filter, "a hit too many");
	for (size_t i = 0; call && i < site->captures.count; i++) {
		const struct expr *source = site->captures.items[i].source;
		struct outcome wanted = evaluate(source, call),
			       got = {.status = hit->data[i].status};

		memcpy(&got.value, hit->data[i].bytes, hit->data[i].length);
		trial->values++;
		trial->failures += wanted.status != DATUM_OK;
		if (got.status != wanted.status || got.value != wanted.value)
			report(trial, source,
			       arena_printf(&trial->plan.arena,
					    "%#" PRIx64 " (status %d) for %#" PRIx64 " (status %d)",
					    got.value, got.status, wanted.value, wanted.status));
	}
	return true;
}

/* The child makes the calls once the pipe is closed. */
static pid_t start_child(const struct trial *trial, int *gate)
{
	int ends[2];
	char byte;

	if (pipe(ends))
		exit(1);

	pid_t child = fork();

	if (child) {
		close(ends[0]);
		*gate = ends[1];
		return child;
	}
	close(ends[1]);
	if (read(ends[0], &byte, 1))
		_exit(1);
	for (const struct call *call = trial->calls; call < trial->calls + CALLS; call++)
		syscall(SYS_mmap, call->arguments[0], call->arguments[1], call->arguments[2], 0L,
			-1L, 0L);
	_exit(0);
}

static struct error *run(struct trial *trial, struct kernel *kernel, enum attach_kind attach)
{
	int gate;
	pid_t child = start_child(trial, &gate);
	struct trace_options options = {.attach = attach,
					.scope = {.pids = &child, .pid_count = 1}};
	struct tracer *tracer;

	TRY(tracer_create(&trial->plan, kernel, &options, &tracer));
	TRY(tracer_attach(tracer, NULL, NULL));
	tracer_start(tracer);
	close(gate);
	waitpid(child, NULL, 0);
	tracer_stop(tracer);
	tracer_drain(tracer, compare, trial);
	for (uint32_t site = 0; site < trial->plan.sites.count; site++) {
		if (next_expected(trial, site))
			report(trial, trial->plan.sites.items[site].filter, "a hit too few");
	}
	tracer_destroy(tracer);
	arena_deinit(&trial->plan.arena);
	return NULL;
}

int main(int count, char **arguments)
{
	static struct trial trial;
	enum attach_kind attach = ATTACH_MULTI;

	if (count != 4 && count != 5)
		return error_report(
			error_usage("usage: interpreter pmu|fentry|multi SEED SITES [alone]"));
	while (attach != ATTACH_AUTO && !equals(arguments[1], attach_kind_name(attach)))
		attach--;

	uint32_t sites = (uint32_t)SMALLER(strtoull(arguments[3], NULL, 0), MAX_SITES);
	uint32_t at_once = count == 5 ? 1 : sites;
	struct kernel *kernel = kernel_create();
	int status = 0;

	for (uint32_t first = 0; first < sites && !status; first += at_once) {
		prepare(&trial, strtoull(arguments[2], NULL, 0), first, at_once);
		status = error_report(run(&trial, kernel, attach));
	}
	kernel_destroy(kernel);
	printf("{\"type\":\"trial\",\"hits\":%zu,\"values\":%zu,", trial.hits, trial.values);
	printf("\"failures\":%zu,\"differences\":%zu}\n", trial.failures, trial.differences);
	return status || trial.differences;
}
