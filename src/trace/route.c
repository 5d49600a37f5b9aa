#include "trace/route.h"

#include "arch/registers.h"
#include "kernel/refusal.h"
#include "trace/job.h"

enum {
	/* Each function under fentry is a load of its own, so only this many go that way by choice.
	 */
	FEW_FUNCTIONS = 8,
	/* The PMU takes a tenth of a second to detach each. Past this many, modules are held
	 * instead. */
	FEW_IN_MODULES = 256,
	/* A pool of return slots is enough with this many, and one for each task. */
	AMPLE_SLOTS = 512,
	WAYS = 3,
};

struct obstacle {
	const char *cause, *remedy;
};

const char *attach_kind_name(enum attach_kind kind)
{
	static const char *const names[] = {"auto", "pmu", "fentry", "multi"};

	return names[kind];
}

#define BIT(number) (1U << (number))

/* What a site reads from its context. A plan file may not say so itself. */
struct demands {
	uint32_t at_entry, at_return; /* sets of registers, by DWARF's numbers */
	uint64_t argument_words;
};

enum {
	AX = BIT(0),
	DX = BIT(1),
	CX = BIT(2),
	SI = BIT(4),
	DI = BIT(5),
	BP = BIT(6),
	SP = BIT(7),
	R8 = BIT(8),
	R9 = BIT(9),
	GENERAL_REGISTERS = BIT(REGISTER_INSTRUCTION_POINTER) - 1,
	/* The function graph tracer saves only what its own calls could spoil and the code needs.
	 */
	GRAPH_ENTRY_REGISTERS = AX | DX | CX | SI | DI | BP | SP | R8 | R9,
	GRAPH_RETURN_REGISTERS = AX | DX | BP,
};

static void add_demands(struct demands *demands, const struct expr *expr, bool is_at_entry)
{
	const struct expr *operands[EXPR_OPERANDS];

	if (!expr)
		return;
	if (expr->kind == EXPR_REGISTER)
		*(is_at_entry ? &demands->at_entry : &demands->at_return) |=
			BIT(SMALLER(expr->number, REGISTER_INSTRUCTION_POINTER));
	if (expr->kind == EXPR_ARGUMENT)
		demands->argument_words = LARGER(demands->argument_words, expr->number + 1);
	expr_operands(expr, operands);
	for (size_t i = 0; i < EXPR_OPERANDS; i++)
		add_demands(demands, operands[i], is_at_entry || expr->kind == EXPR_AT_ENTRY);
}

static struct demands demands_of(const struct plan_site *site)
{
	struct demands demands = {0};

	vector_for_each(capture, &site->captures) {
		add_demands(&demands, capture->source, !site->is_return);
		add_demands(&demands, capture->length, !site->is_return);
	}
	add_demands(&demands, site->filter, !site->is_return);
	return demands;
}

static const char *register_obstacle(const struct router *router, const struct plan_site *site,
				     enum attach_kind kind)
{
	struct demands demands = demands_of(site);
	const uint32_t *shared = table_get_string(&router->return_registers, site->place.symbol);

	/* One return hook spoils registers before the next sees them, so all must be of one type.
	 */
	if (shared && site->is_return && router->wanted == ATTACH_AUTO)
		demands.at_return = *shared;

	uint32_t registers = demands.at_entry | demands.at_return;

	if (kind == ATTACH_FENTRY && (registers || demands.argument_words > site->argument_words))
		return "fentry has the arguments, but no registers";
	if (registers & ~GENERAL_REGISTERS)
		return "kprobe_multi has only the general registers";
	if (router->traits.has_graph_probes && (demands.at_entry & ~GRAPH_ENTRY_REGISTERS ||
						demands.at_return & ~GRAPH_RETURN_REGISTERS))
		return "on this kernel kprobe_multi has only the registers ax, cx, dx, si, di, r8, "
		       "r9, "
		       "bp and sp at an entry, and ax, dx and bp at a return";
	return NULL;
}

static const char *link_obstacle(const struct router *router, const struct plan_site *site,
				 enum attach_kind kind)
{
	const char *known = kind == ATTACH_FENTRY ? site->no_fentry : site->no_multi;

	if (known)
		return known;
	if (!site->is_entry || !site->place.symbol || site->place.offset)
		return "a link attaches only to a function's entry or return";
	if (refusal_may_be_blacklisted(site->place.symbol))
		return "the function may be blacklisted, which only the PMU checks";
	return register_obstacle(router, site, kind);
}

static void note_return_registers(struct router *router, const struct plan_site *site)
{
	uint32_t registers = demands_of(site).at_return;

	if (!registers || !site->place.symbol)
		return;

	void **slot =
		table_slot_string(&router->arena, &router->return_registers, site->place.symbol);

	*slot = *slot ?: arena_alloc(&router->arena, 1, sizeof(registers));
	*(uint32_t *)*slot |= registers;
}

static enum feature feature_of(enum attach_kind kind, bool is_user)
{
	if (kind == ATTACH_FENTRY)
		return FEATURE_FENTRY;
	if (kind == ATTACH_MULTI)
		return is_user ? FEATURE_UPROBE_MULTI : FEATURE_KPROBE_MULTI;
	return is_user ? FEATURE_UPROBE_PMU : FEATURE_KPROBE_PMU;
}

static struct obstacle find_obstacle(const struct router *router, const struct plan_site *site,
				     enum attach_kind kind)
{
	bool is_user = site_is_user(router->plan, site);
	const char *cause = NULL;

	if (is_user && kind == ATTACH_FENTRY)
		cause = "fentry is only for kernel functions";
	else if (!is_user && kind != ATTACH_PMU)
		cause = link_obstacle(router, site, kind);
	if (cause || !router->features)
		return (struct obstacle){cause, "leave out --attach"};

	const struct feature_state *state =
		features_get(router->features, feature_of(kind, is_user));

	/* A probe on an entry would attach, and never fire. */
	if (!is_user && (site->is_entry || site->frame) && router->is_strict &&
	    router->features->settings.ftrace_enabled == 0)
		return (struct obstacle){"kernel.ftrace_enabled is 0",
					 "sysctl kernel.ftrace_enabled=1"};
	if (state->availability == AVAILABILITY_MISSING ||
	    (state->availability == AVAILABILITY_DENIED &&
	     (router->is_strict ||
	      features_get(router->features, FEATURE_BPF)->availability == AVAILABILITY_YES)))
		return (struct obstacle){state->cause, state->remedy};
	return (struct obstacle){0};
}

void router_init(struct router *router, const struct plan *plan, enum attach_kind wanted,
		 struct features *features, struct images *images, bool is_strict)
{
	struct traits *traits = &router->traits;
	size_t functions = 0, returns = 0, in_modules = 0;

	*router = (struct router){
		.plan = plan, .wanted = wanted, .features = features, .is_strict = is_strict};
	vector_for_each(site, &plan->sites) {
		if (site_is_user(plan, site))
			continue;
		functions += site->is_entry;
		in_modules += site->is_entry && !site->is_return &&
			      plan->images.items[site->image].kind == IMAGE_MODULE;
		note_return_registers(router, site);
	}
	if (features && functions)
		traits_read(traits, images);
	vector_for_each(site, &plan->sites)
		returns += site->is_return && !site_is_user(plan, site) &&
			   !link_obstacle(router, site, ATTACH_MULTI);
	router->has_few_in_modules = in_modules <= FEW_IN_MODULES;
	router->has_few_functions = functions <= FEW_FUNCTIONS;
	/* The functions of a kprobe_multi link share two slots for each CPU and function. */
	router->has_ample_slots =
		2 * traits->cpu_count * returns >= LARGER(traits->task_count, AMPLE_SLOTS);
}

void router_deinit(struct router *router)
{
	arena_deinit(&router->arena);
}

/* Whether the kernel would pass over calls merely because other tasks are in the function too. */
static bool loses_calls(const struct router *router, const struct plan_site *site,
			enum attach_kind kind)
{
	if (site_is_user(router->plan, site))
		return false;
	if (kind == ATTACH_FENTRY)
		return router->traits.is_preemptible;
	if (kind == ATTACH_MULTI && (router->traits.has_graph_probes || router->has_ample_slots))
		return false;
	return site->is_return;
}

/* A link keeps a module from being unloaded, and the PMU does not. */
static const enum attach_kind *cheapest_first(const struct router *router,
					      const struct plan_site *site)
{
	static const enum attach_kind few[WAYS] = {ATTACH_FENTRY, ATTACH_PMU, ATTACH_MULTI};
	static const enum attach_kind many[WAYS] = {ATTACH_MULTI, ATTACH_PMU, ATTACH_FENTRY};
	static const enum attach_kind in_module[WAYS] = {ATTACH_PMU, ATTACH_MULTI, ATTACH_FENTRY};
	enum image_kind image = router->plan->images.items[site->image].kind;

	if (image == IMAGE_MODULE && !site->is_return && router->has_few_in_modules)
		return in_module;
	return image == IMAGE_USER || !router->has_few_functions ? many : few;
}

static bool can_try(const struct router *router, const struct plan_site *site,
		    enum attach_kind kind, unsigned tried)
{
	return (router->wanted == ATTACH_AUTO || router->wanted == kind) && !(tried & BIT(kind)) &&
	       !find_obstacle(router, site, kind).cause;
}

enum attach_kind router_next(const struct router *router, const struct plan_site *site,
			     unsigned tried)
{
	/* Slots run out only with many calls at once, but one preempted task can stop fentry. */
	static const enum attach_kind least_lossy[WAYS] = {ATTACH_PMU, ATTACH_MULTI, ATTACH_FENTRY};
	const enum attach_kind *kinds = cheapest_first(router, site);

	for (size_t i = 0; i < WAYS; i++) {
		if (!loses_calls(router, site, kinds[i]) && can_try(router, site, kinds[i], tried))
			return kinds[i];
	}
	for (size_t i = 0; i < WAYS; i++) {
		if (can_try(router, site, least_lossy[i], tried))
			return least_lossy[i];
	}
	return ATTACH_AUTO;
}

/* The way to speak of when there is none: the PMU can take every site. */
static enum attach_kind last_resort(const struct router *router)
{
	return router->wanted == ATTACH_AUTO ? ATTACH_PMU : router->wanted;
}

const char *router_obstacle(const struct router *router, const struct plan_site *site)
{
	return find_obstacle(router, site, last_resort(router)).cause;
}

struct error *router_refusal(const struct router *router, const struct plan_site *site)
{
	CLEANUP_ARENA struct arena arena = {0};
	struct obstacle obstacle = find_obstacle(router, site, last_resort(router));
	const char *label = site_label(&arena, router->plan, site);
	struct error *error;

	if (router->wanted != ATTACH_AUTO) {
		error = error_new("cannot attach %s with --attach %s: %s", label,
				  attach_kind_name(router->wanted), obstacle.cause);
		return error_hint(error, "%s", obstacle.remedy);
	}
	error = error_hint(error_new("cannot attach %s: %s", label, obstacle.cause), "%s",
			   obstacle.remedy);

	const char *fentry = find_obstacle(router, site, ATTACH_FENTRY).cause;

	if (fentry && fentry != obstacle.cause && !site_is_user(router->plan, site))
		error_hint(error, "a link cannot stand in: %s", fentry);
	return error;
}

struct error *route_sites(const struct plan *plan, enum attach_kind wanted, struct kernel *kernel,
			  enum attach_kind *kinds)
{
	struct namer namer = {0};
	struct images images = {.plan = plan, .kernel = kernel, .namer = &namer};
	struct features features;
	__attribute__((cleanup(router_deinit))) struct router router = {0};

	if (kernel)
		features_init(&features);
	router_init(&router, plan, wanted, kernel ? &features : NULL, &images, false);
	images_deinit(&images);
	namer_deinit(&namer);
	for (size_t i = 0; i < plan->sites.count; i++) {
		const struct plan_site *site = &plan->sites.items[i];

		kinds[i] = router_next(&router, site, 0);
		if (kinds[i] != ATTACH_AUTO)
			continue;
		if (wanted != ATTACH_AUTO && !site->from_glob)
			return router_refusal(&router, site);
		kinds[i] = last_resort(&router);
	}
	return NULL;
}
