/*
 * expressions pmu|fentry|multi SEED SITES VALUES together|alone
 *
 * Traces a child's failing calls to mmap with a plan of random expressions and filters, and
 * compares every hit with what plain C makes of the same trees. With "alone" the sites are traced
 * one after the other. With "together" the tracer is also detached, and attached for a second
 * round.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/log.h"
#include "collect/tracer.h"
#include "model.h"
#include "output/expr_text.h"

#define FUNCTION "ksys_mmap_pgoff"

enum {
	CALLS = 48,
	DEPTH = 3,
	MAX_SITES = 64,
};

struct trial {
	struct plan plan;
	size_t capture_count;
	struct call calls[CALLS];
	size_t next_call[MAX_SITES];
	size_t hits, values, failures, differences;
};

static void add_site(struct trial *trial, struct generator *generator, uint32_t index)
{
	struct plan *plan = &trial->plan;
	struct plan_site site = {.event = (uint32_t)plan->events.count,
				 .place = {.symbol = FUNCTION, .anchor = FUNCTION},
				 .kind = index % 2 ? SITE_RETURN : SITE_ENTRY,
				 .argument_words = 6};

	generator->is_return = site.kind == SITE_RETURN;
	memset(generator->recent, 0, sizeof(generator->recent));
	if (index >= 2)
		site.filter = random_filter(generator);
	while (site.captures.count < trial->capture_count) {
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
	struct generator generator = {.arena = &plan->arena, .state = seed + first};

	*plan = (struct plan){0};
	model_init(&generator);
	vector_push(&plan->arena, &plan->specs, FUNCTION);
	vector_push(&plan->arena, &plan->images, (struct plan_image){.name = "vmlinux"});
	for (uint32_t i = 0; i < sites; i++)
		add_site(trial, &generator, first + i);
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

/* The child makes the calls for each byte that it reads, and then sends that back. */
static pid_t start_child(const struct trial *trial, int *gate)
{
	int ends[2];
	char byte;

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
		exit(1);

	pid_t child = fork();

	if (child) {
		close(ends[0]);
		*gate = ends[1];
		return child;
	}
	close(ends[1]);
	while (read(ends[0], &byte, 1) == 1) {
		for (const struct call *call = trial->calls; call < trial->calls + CALLS; call++)
			syscall(SYS_mmap, call->arguments[0], call->arguments[1],
				call->arguments[2], 0L, -1L, 0L);
		if (write(ends[0], &byte, 1) != 1)
			_exit(1);
	}
	_exit(0);
}

static struct error *run_round(struct trial *trial, struct tracer *tracer, int gate)
{
	char byte = 0;

	memset(trial->next_call, 0, sizeof(trial->next_call));
	TRY(tracer_attach(tracer, NULL, NULL));
	tracer_start(tracer);
	if (write(gate, &byte, 1) != 1 || read(gate, &byte, 1) != 1)
		return error_new("the child has gone");
	tracer_stop(tracer);
	tracer_drain(tracer, compare, trial);
	for (uint32_t site = 0; site < trial->plan.sites.count; site++) {
		if (next_expected(trial, site))
			report(trial, trial->plan.sites.items[site].filter, "a hit too few");
	}
	tracer_detach(tracer, NULL, NULL);
	return NULL;
}

static struct error *run(struct trial *trial, struct kernel *kernel, enum attach_method attach,
			 size_t rounds)
{
	int gate;
	pid_t child = start_child(trial, &gate);
	struct trace_options options = {.attach = attach,
					.scope = {.pids = &child, .pid_count = 1}};
	struct tracer *tracer;

	TRY(tracer_create(&trial->plan, kernel, &options, &tracer));
	for (size_t i = 0; i < rounds; i++)
		TRY(run_round(trial, tracer, gate));
	close(gate);
	waitpid(child, NULL, 0);
	tracer_destroy(tracer);
	arena_deinit(&trial->plan.arena);
	return NULL;
}

int main(int count, char **arguments)
{
	static struct trial trial;
	enum attach_method attach = ATTACH_MULTI;

	if (count != 6)
		return error_report(error_usage(
			"usage: expressions pmu|fentry|multi SEED SITES VALUES together|alone"));
	while (attach != ATTACH_AUTO && !equals(arguments[1], attach_method_name(attach)))
		attach--;

	uint32_t sites = (uint32_t)SMALLER(strtoull(arguments[3], NULL, 0), MAX_SITES);
	bool is_alone = equals(arguments[5], "alone");
	uint32_t at_once = is_alone ? 1 : sites;
	struct kernel *kernel = kernel_create();
	int status = 0;

	log_set_level(getenv("VERBOSE") ? LOG_VERBOSE : LOG_NORMAL);
	trial.capture_count = SMALLER(strtoull(arguments[4], NULL, 0), PLAN_MAX_CAPTURES);
	for (uint32_t first = 0; first < sites && !status; first += at_once) {
		prepare(&trial, strtoull(arguments[2], NULL, 0), first, at_once);
		status = error_report(run(&trial, kernel, attach, is_alone ? 1 : 2));
	}
	kernel_destroy(kernel);
	printf("{\"type\":\"trial\",\"hits\":%zu,\"values\":%zu,", trial.hits, trial.values);
	printf("\"failures\":%zu,\"differences\":%zu}\n", trial.failures, trial.differences);
	return status || trial.differences;
}
