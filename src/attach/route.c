#include "attach/route.h"

#include "arch/architecture.h"
#include "flow/kernel_sites.h"
#include "plan/callees.h"

enum {
	/* Each function under fentry is a load of its own, so only this many get it by choice. */
	FEW_FUNCTIONS = 8,
	/* The PMU takes a tenth of a second to detach each. Past this many, modules are held. */
	FEW_IN_MODULES = 256,
	/* For the same reason, only this many functions get a kprobe on each of their exits. */
	FEW_BY_EXITS = 256,
	/* A pool of return slots is enough with this many, and one for each task. */
	AMPLE_SLOTS = 512,
};

struct obstacle {
	const char *cause, *remedy;
};

/* The return sites of one function. */
struct returns {
	size_t count;
	uint32_t registers; /* that they read */
};

/* Counts of a plan's kernel sites. */
struct census {
	size_t functions;
	size_t named, named_with_work; /* of those, the ones that no glob gave */
	size_t module_entries, absent_sites;
	bool *is_absent; /* for each image: it is a module that is not loaded */
	size_t pooled_returns;
	struct table recalling_lines; /* the names of functions whose bodies read entry values */
	struct table returns;         /* for a function's name, a struct returns */
};

static const struct attach_type *const for_few[] = {&fentry_type, &kprobe_pmu_type,
						    &kprobe_multi_type, &kprobe_exits_type, NULL};
static const struct attach_type *const for_many[] = {&kprobe_multi_type, &kprobe_pmu_type,
						     &fentry_type, &kprobe_exits_type, NULL};
static const struct attach_type *const for_uretprobes[] = {&uretprobe_multi_type,
							   &uretprobe_pmu_type, NULL};
static const struct attach_type *const for_programs[] = {&uprobe_multi_type, &uprobe_pmu_type,
							 NULL};
static const struct attach_type *const for_tracepoints[] = {&tracepoint_type, NULL};
static const struct attach_type *const for_watches[] = {&watchpoint_type, NULL};
/*
 * The PMU holds no module. It also loses the least: slots run out only with many calls at once, but
 * one preempted task can stop fentry.
 */
static const struct attach_type *const pmu_first[] = {&kprobe_pmu_type, &kprobe_multi_type,
						      &fentry_type, NULL};

static size_t index_of(const struct attach_type *type)
{
	size_t index = 0;

	while (attach_types[index] != type)
		index++;
	return index;
}

type_set type_set_of(const struct attach_type *type)
{
	return 1U << index_of(type);
}

/* Two methods are only for some returns, and some sites have one way. Those leave it open. */
static enum attach_method wanted_for(const struct router *router, const struct plan_site *site)
{
	bool is_return = site->kind == SITE_RETURN && !site->is_inlined;
	bool is_user = site_is_user(router->plan, site);

	if (!site_is_in_code(site) || (site_leaves_copy(site) && !is_user))
		return ATTACH_AUTO;
	if (router->wanted == ATTACH_EXITS && (!is_return || is_user))
		return ATTACH_AUTO;
	if (router->wanted == ATTACH_URETPROBE && (!is_return || !is_user))
		return ATTACH_AUTO;
	return router->wanted;
}

static void add_demands(struct demands *demands, const struct expr *expr, bool is_at_entry)
{
	const struct expr *operands[EXPR_OPERANDS];

	if (!expr)
		return;
	if (expr->kind == EXPR_REGISTER)
		*(is_at_entry ? &demands->at_entry : &demands->at_return) |=
			UINT64_C(1) << SMALLER(expr->number, arch->registers->instruction_pointer);
	if (expr->kind == EXPR_ARGUMENT)
		demands->argument_words = LARGER(demands->argument_words, expr->number + 1);
	expr_operands(expr, operands);
	for (size_t i = 0; i < EXPR_OPERANDS; i++)
		add_demands(demands, operands[i], is_at_entry || expr->kind == EXPR_AT_ENTRY);
}

static struct demands demands_of(const struct plan_site *site)
{
	bool is_at_entry = site->kind != SITE_RETURN;
	struct demands demands = {0};

	vector_for_each(capture, &site->captures) {
		add_demands(&demands, capture->source, is_at_entry);
		add_demands(&demands, capture->length, is_at_entry);
	}
	add_demands(&demands, site->filter, is_at_entry);
	for (size_t i = 0; site_key_word(site, i); i++)
		add_demands(&demands, site_key_word(site, i), is_at_entry);
	return demands;
}

static bool has_work(const struct plan_site *site)
{
	return site->filter || site->captures.count || site_key_word(site, 0);
}

static void count_site(struct router *router, const struct plan_site *site, struct census *census)
{
	census->functions++;
	census->named += !site->from_glob;
	census->named_with_work += !site->from_glob && has_work(site);
	census->module_entries +=
		site->kind == SITE_ENTRY && plan_module(router->plan, site->image);
	if (site->kind != SITE_RETURN || !site->place.symbol || site->role == ROLE_CALLEE)
		return;

	void **slot = table_slot_string(&router->arena, &census->returns, site->place.symbol);

	struct returns *returns = *slot = *slot ?: arena_alloc(&router->arena, 1, sizeof(*returns));

	returns->count++;
	returns->registers |= demands_of(site).at_return;
}

/*
 * Beside many others, the few sites that were named, or that read values, keep a cheap hook. A root
 * goes with its callees, so that one which it ends in is seen to return first.
 */
static const struct attach_type *const *
order_for(const struct router *router, const struct plan_site *site, const struct census *census)
{
	enum image_kind image = router->plan->images.items[site->image].kind;
	bool stands_out = !site->from_glob && !view_has_callees(router->plan->view) &&
			  (census->named <= FEW_FUNCTIONS ||
			   (has_work(site) && census->named_with_work <= FEW_FUNCTIONS));

	if (site->kind == SITE_TRACEPOINT)
		return for_tracepoints;
	if (site->kind == SITE_WATCH)
		return for_watches;
	if (image == IMAGE_USER)
		return router->wanted == ATTACH_URETPROBE && site->kind == SITE_RETURN &&
				       !site->is_inlined
			       ? for_uretprobes
			       : for_programs;
	if (image == IMAGE_MODULE && site->kind != SITE_RETURN &&
	    census->module_entries <= FEW_IN_MODULES)
		return pmu_first;
	return router->has_few_functions || stands_out ? for_few : for_many;
}

/* A module that is being loaded takes no fentry, and its code cannot be read before. */
static void keep_to_kprobes(const struct router *router, const struct census *census,
			    struct route *route)
{
	route->obstacles[index_of(&fentry_type)] = route->obstacles[index_of(&kprobe_exits_type)] =
		"its module is not loaded yet";
	if (router->wanted == ATTACH_AUTO && census->absent_sites <= FEW_IN_MODULES)
		route->obstacles[index_of(&kprobe_multi_type)] =
			"it would keep its module from unloading";
}

/* A callee that a multi link refuses is then left out, and marked in the calls. */
static void keep_to_multi(const struct router *router, struct route *route)
{
	if (router->wanted != ATTACH_AUTO || !router->features ||
	    features_get(router->features, FEATURE_KPROBE_MULTI)->availability != AVAILABILITY_YES)
		return;

	const char *cause =
		route->obstacles[index_of(&kprobe_multi_type)] ?: "kprobe_multi does not take it";

	for (size_t i = 0; i < ATTACH_TYPES; i++) {
		if (attach_types[i] != &kprobe_multi_type)
			route->obstacles[i] = cause;
	}
}

static void find_obstacles(struct router *router, const struct plan_site *site,
			   struct census *census)
{
	struct route *route = &router->routes[site - router->plan->sites.items];
	struct candidate candidate = {
		.site = site, .demands = demands_of(site), .traits = &router->traits};
	bool is_user = site_is_user(router->plan, site);
	const struct returns *returns =
		site->kind == SITE_RETURN && !site->is_inlined && !is_user && site->place.symbol &&
				site->role != ROLE_CALLEE
			? table_get_string(&census->returns, site->place.symbol)
			: NULL;

	route->return_count = candidate.return_count = returns ? returns->count : 0;
	/* One return hook spoils registers before the next sees them, so all must be of one type.
	 */
	if (returns && wanted_for(router, site) == ATTACH_AUTO) {
		candidate.demands.at_return = returns->registers;
		candidate.has_recalling_line =
			table_get_string(&census->recalling_lines, site->place.symbol);
	}
	for (size_t i = 0; i < ATTACH_TYPES; i++) {
		if (attach_types[i]->is_user == is_user && attach_types[i]->obstacle)
			route->obstacles[i] = attach_types[i]->obstacle(&candidate);
	}
	if (census->is_absent && census->is_absent[site->image])
		keep_to_kprobes(router, census, route);
	if (site->role == ROLE_CALLEE && !is_user && census->functions > FEW_CALLEES)
		keep_to_multi(router, route);
	route->cheapest_first = order_for(router, site, census);
	census->pooled_returns += site->kind == SITE_RETURN && route->cheapest_first == for_many &&
				  !route->obstacles[index_of(&kprobe_multi_type)];
}

/* The functions of a kprobe_multi link share two slots for each CPU and function. */
static void find_losses(struct router *router, const struct plan_site *site,
			const struct census *census)
{
	const struct traits *traits = &router->traits;
	struct route *route = &router->routes[site - router->plan->sites.items];
	const struct candidate candidate = {
		.site = site,
		.traits = traits,
		.has_ample_slots = 2 * traits->cpu_count * census->pooled_returns >=
				   LARGER(traits->task_count, AMPLE_SLOTS),
	};

	for (size_t i = 0; i < ATTACH_TYPES; i++) {
		if (attach_types[i]->loses_calls && attach_types[i]->loses_calls(&candidate))
			route->lossy |= 1U << i;
	}
}

static const struct attach_type *first_usable(const struct router *router,
					      const struct plan_site *site,
					      const struct attach_type *const *order,
					      type_set excluded);

/* Reading the kernel's code takes time, so it is done only for the sites that have no better way.
 */
static void find_exits(struct router *router, struct kernel_addresses *addresses)
{
	const size_t exits = index_of(&kprobe_exits_type);
	VECTOR(uint32_t) sites = {0};

	vector_for_each(site, &router->plan->sites) {
		const struct route *route = &router->routes[site - router->plan->sites.items];

		if (site->kind == SITE_RETURN && !site_is_user(router->plan, site) &&
		    first_usable(router, site, route->cheapest_first, route->lossy) ==
			    &kprobe_exits_type)
			vector_push(&router->arena, &sites, (uint32_t)(route - router->routes));
	}
	if (router->features && sites.count &&
	    (sites.count <= FEW_BY_EXITS || router->wanted == ATTACH_EXITS))
		kernel_sites_prepare(router->plan, sites.items, sites.count, addresses);
	vector_for_each(site, &router->plan->sites) {
		const char **cause =
			&router->routes[site - router->plan->sites.items].obstacles[exits];

		if (!*cause && !site->breakpoints.count)
			*cause = site->no_breakpoints
					 ?: "its exits are found only in the running kernel";
	}
}

void router_init(struct router *router, struct kernel_addresses *addresses)
{
	const struct plan *plan = router->plan;
	struct census census = {0};

	router->routes = arena_alloc(&router->arena, plan_site_room(plan), sizeof(*router->routes));
	census.is_absent = arena_alloc(&router->arena, plan->images.count, sizeof(bool));
	for (uint32_t i = 0; router->features && i < plan->images.count; i++)
		census.is_absent[i] =
			plan_module(plan, i) &&
			!kernel_module_is_loaded(addresses->kernel, plan_module(plan, i));
	vector_for_each(site, &plan->sites) {
		census.absent_sites += census.is_absent[site->image];
		if (!site_is_user(plan, site) && site_starts_function(site))
			count_site(router, site, &census);
		else if (site->frame && !site_is_user(plan, site))
			*table_slot_string(&router->arena, &census.recalling_lines,
					   site->entry.symbol) = router;
	}
	if (router->features && census.functions)
		traits_read(&router->traits, addresses);
	router->has_few_functions = census.functions <= FEW_FUNCTIONS;
	vector_for_each(site, &plan->sites)
		find_obstacles(router, site, &census);
	vector_for_each(site, &plan->sites)
		find_losses(router, site, &census);
	find_exits(router, addresses);
}

void router_add_user_sites(struct router *router, size_t first)
{
	for (size_t i = first; i < router->plan->sites.count; i++)
		find_obstacles(router, &router->plan->sites.items[i], &(struct census){0});
}

void router_deinit(struct router *router)
{
	arena_deinit(&router->arena);
}

static const struct route *route_of(const struct router *router, const struct plan_site *site)
{
	return &router->routes[site - router->plan->sites.items];
}

/* A feature is tried only when some site first wants it. */
static struct obstacle find_obstacle(const struct router *router, const struct plan_site *site,
				     const struct attach_type *type)
{
	if (!type)
		return (struct obstacle){"fentry is only for kernel functions",
					 "leave out --attach"};

	const char *cause = route_of(router, site)->obstacles[index_of(type)];

	if (cause && cause == site->no_breakpoints && type->is_user)
		return (struct obstacle){
			cause,
			site->kind == SITE_RETURN && !site->is_inlined
				? "probe the line after a call to it; or, if nothing unwinds or "
				  "switches its stack, use --attach uretprobe"
				: "probe another line or offset"};
	if (cause || !router->features)
		return (struct obstacle){cause, "leave out --attach"};

	const struct feature_state *state = features_get(router->features, type->feature);

	/* A probe on an entry would attach, and never fire. */
	if (!type->is_user && (site_starts_function(site) || site->frame) && router->is_strict &&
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

static const struct attach_type *first_usable(const struct router *router,
					      const struct plan_site *site,
					      const struct attach_type *const *order,
					      type_set excluded)
{
	enum attach_method wanted = wanted_for(router, site);

	for (; *order; order++) {
		if ((wanted == ATTACH_AUTO || wanted == (*order)->method) &&
		    !(excluded & type_set_of(*order)) && !find_obstacle(router, site, *order).cause)
			break;
	}
	return *order;
}

const struct attach_type *router_next(const struct router *router, const struct plan_site *site,
				      type_set tried)
{
	const struct route *route = route_of(router, site);
	const struct attach_type *type =
		first_usable(router, site, route->cheapest_first, tried | route->lossy);

	if (type || site_is_user(router->plan, site) || !site_is_in_code(site))
		return type;
	return first_usable(router, site, pmu_first, tried);
}

/* The method to speak of when no type is left: the PMU can take all code. */
static enum attach_method last_resort(const struct router *router, const struct plan_site *site)
{
	if (!site_is_in_code(site))
		return route_of(router, site)->cheapest_first[0]->method;
	return wanted_for(router, site) == ATTACH_AUTO ? ATTACH_PMU : router->wanted;
}

static struct obstacle last_obstacle(const struct router *router, const struct plan_site *site)
{
	const struct attach_type *const *type = route_of(router, site)->cheapest_first;

	while (*type && (*type)->method != last_resort(router, site))
		type++;
	return find_obstacle(router, site, *type);
}

const char *router_obstacle(const struct router *router, const struct plan_site *site)
{
	return last_obstacle(router, site).cause;
}

struct error *router_refusal(const struct router *router, const struct plan_site *site)
{
	CLEANUP_ARENA struct arena arena = {0};
	struct obstacle obstacle = last_obstacle(router, site);
	const char *label = site_label(&arena, router->plan, site);
	struct error *error;

	if (wanted_for(router, site) != ATTACH_AUTO) {
		error = error_new("cannot attach %s with --attach %s: %s", label,
				  attach_method_name(router->wanted), obstacle.cause);
		return error_hint(error, "%s", obstacle.remedy);
	}
	error = error_hint(error_new("cannot attach %s: %s", label, obstacle.cause), "%s",
			   obstacle.remedy);
	if (site_is_user(router->plan, site) || !site_is_in_code(site))
		return error;

	const char *fentry = find_obstacle(router, site, &fentry_type).cause;

	if (fentry && fentry != obstacle.cause)
		error_hint(error, "a link cannot stand in: %s", fentry);
	return error;
}

struct error *route_sites(struct plan *plan, enum attach_method wanted, struct kernel *kernel,
			  enum attach_method *methods)
{
	struct kernel_addresses addresses = {.kernel = kernel};
	struct features features;
	__attribute__((cleanup(router_deinit))) struct router router = {
		.plan = plan, .wanted = wanted, .features = kernel ? &features : NULL};

	if (kernel)
		features_init(&features, kernel);
	router_init(&router, &addresses);
	kernel_addresses_deinit(&addresses);
	for (size_t i = 0; i < plan->sites.count; i++) {
		const struct plan_site *site = &plan->sites.items[i];
		const struct attach_type *type = router_next(&router, site, 0);

		if (!type && !site->from_glob &&
		    (wanted_for(&router, site) != ATTACH_AUTO || site->no_breakpoints))
			return router_refusal(&router, site);
		methods[i] = type ? type->method : last_resort(&router, site);
	}
	return NULL;
}
