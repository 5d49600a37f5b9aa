#include "trace/route.h"

#include "arch/registers.h"
#include "kernel/refusal.h"
#include "trace/job.h"

enum {
	/* Each function under fentry is a load of its own, so only this many go that way by choice.
	 */
	FEW_FUNCTIONS = 8,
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

/* Whether the tree asks for what this kind of link does not give. A plan file may not say so. */
static bool is_beyond(const struct expr *expr, const struct plan_site *site, enum attach_kind kind)
{
	const struct expr *operands[EXPR_OPERANDS];

	if (!expr)
		return false;
	if (expr->kind == EXPR_REGISTER)
		return kind == ATTACH_FENTRY || expr->number >= REGISTER_INSTRUCTION_POINTER;
	if (expr->kind == EXPR_ARGUMENT)
		return kind == ATTACH_FENTRY && expr->number >= site->argument_words;
	expr_operands(expr, operands);
	for (size_t i = 0; i < EXPR_OPERANDS; i++) {
		if (is_beyond(operands[i], site, kind))
			return true;
	}
	return false;
}

static bool reads_beyond(const struct plan_site *site, enum attach_kind kind)
{
	vector_for_each(capture, &site->captures) {
		if (is_beyond(capture->source, site, kind) ||
		    is_beyond(capture->length, site, kind))
			return true;
	}
	return is_beyond(site->filter, site, kind);
}

static const char *link_obstacle(const struct plan_site *site, enum attach_kind kind)
{
	const char *known = kind == ATTACH_FENTRY ? site->no_fentry : site->no_multi;

	if (known)
		return known;
	if (!site->is_entry || !site->place.symbol || site->place.offset)
		return "a link attaches only to a function's entry or return";
	if (refusal_may_be_blacklisted(site->place.symbol))
		return "the function may be blacklisted, which only the PMU checks";
	if (reads_beyond(site, kind))
		return kind == ATTACH_FENTRY ? "fentry has the arguments, but no registers"
					     : "kprobe_multi has only the general registers";
	return NULL;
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
		cause = link_obstacle(site, kind);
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
		 struct features *features, bool is_strict)
{
	size_t functions = 0;

	vector_for_each(site, &plan->sites)
		functions += site->is_entry && !site_is_user(plan, site);
	*router = (struct router){plan, wanted, features, is_strict, functions <= FEW_FUNCTIONS};
}

static const enum attach_kind *preferences(const struct router *router,
					   const struct plan_site *site)
{
	static const enum attach_kind few[WAYS] = {ATTACH_FENTRY, ATTACH_PMU, ATTACH_MULTI};
	static const enum attach_kind many[WAYS] = {ATTACH_MULTI, ATTACH_PMU, ATTACH_FENTRY};
	/* A link would keep the module from being unloaded. */
	static const enum attach_kind in_module[WAYS] = {ATTACH_PMU, ATTACH_FENTRY, ATTACH_MULTI};
	enum image_kind image = router->plan->images.items[site->image].kind;

	if (image == IMAGE_USER || !router->has_few_functions)
		return many;
	return image == IMAGE_MODULE ? in_module : few;
}

enum attach_kind router_next(const struct router *router, const struct plan_site *site,
			     unsigned tried)
{
	const enum attach_kind *kinds = preferences(router, site);

	for (size_t i = 0; i < WAYS; i++) {
		if ((router->wanted == ATTACH_AUTO || router->wanted == kinds[i]) &&
		    !(tried & 1U << kinds[i]) && !find_obstacle(router, site, kinds[i]).cause)
			return kinds[i];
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

struct error *route_sites(const struct plan *plan, enum attach_kind wanted,
			  struct features *features, enum attach_kind *kinds)
{
	struct router router;

	router_init(&router, plan, wanted, features, false);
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
