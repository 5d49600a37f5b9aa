#include "cli/new_builds.h"

#include "base/log.h"
#include "elf/binary.h"
#include "plan/aggregation.h"
#include "resolve/resolver.h"
#include "spec/spec.h"

struct renewal {
	struct planning *planning;
	struct plan *plan;
	uint32_t old, new; /* images */
	const char *path;  /* of the new one */
};

static struct error *add_site(const struct renewal *renewal, struct plan_site site)
{
	struct plan *plan = renewal->plan;
	const breakpoint_vector breakpoints = site.breakpoints;

	if (site.kind == SITE_WATCH)
		return NULL;
	if (plan->sites.count == plan_site_room(plan))
		return error_new("this trace has no room for more sites");
	site.image = renewal->new;
	site.breakpoints = (breakpoint_vector){0};
	site.no_breakpoints = NULL;
	for (size_t i = 0; site_leaves_copy(&site) && i < breakpoints.count; i++)
		vector_push(&plan->arena, &site.breakpoints, breakpoints.items[i])->image =
			renewal->new;
	if (plan->aggregation)
		plan_aggregate_site(plan, &site);
	vector_push(&plan->arena, &plan->sites, site);
	return NULL;
}

static struct error *copy_sites(const struct renewal *renewal)
{
	for (size_t i = 0, count = renewal->plan->sites.count; i < count; i++) {
		if (renewal->plan->sites.items[i].image == renewal->old)
			TRY(add_site(renewal, renewal->plan->sites.items[i]));
	}
	return NULL;
}

/* An event whose name was taken has a number after it. */
static bool find_event(const struct plan *plan, uint32_t spec, const char *name, uint32_t *found)
{
	bool is_found = false;

	vector_for_each(event, &plan->events) {
		if (event->spec != spec || !starts_with(event->name, name))
			continue;
		const char *rest = event->name + strlen(name);

		if (!*rest ||
		    (!is_found && *rest == '_' && !rest[1 + strspn(rest + 1, "0123456789")])) {
			*found = (uint32_t)(event - plan->events.items);
			is_found = true;
		}
	}
	return is_found;
}

static bool names_offset(const struct spec *spec)
{
	return spec->point.kind == POINT_ADDRESS || spec->point.kind == POINT_FILE_OFFSET ||
	       (spec->point.has_offset && spec->point.offset);
}

static struct error *resolve_again(const struct renewal *renewal, struct resolver *resolver,
				   uint32_t spec)
{
	struct planning *planning = renewal->planning;
	struct plan *plan = renewal->plan;
	const struct request request = {
		.text = plan->specs.items[spec],
		.target = {TARGET_USER, plan->images.items[renewal->new].name}};
	const struct spec *parsed;
	size_t unknown = 0;

	TRY(spec_parse(&plan->arena, request.text, &parsed));
	if (parsed->starts.span.length || parsed->after)
		return error_new("a pair is not followed into another build");
	if (plan->view)
		return error_new("%s is not followed into another build", view_option(plan->view));
	if (names_offset(parsed))
		return error_new("an offset means nothing in another build");

	struct plan *fresh = *vector_push(&plan->arena, &planning->later_plans,
					  arena_alloc(&plan->arena, 1, sizeof(*fresh)));

	TRY(resolver_plan(resolver, &request, 1, fresh));
	vector_for_each(site, &fresh->sites) {
		if (find_event(plan, spec, fresh->events.items[site->event].name, &site->event))
			TRY(add_site(renewal, *site));
		else
			unknown++;
	}
	if (unknown)
		log_warning(
			"'%s' has %zu site%s in functions that the first build lacked, which are "
			"not traced",
			request.text, unknown, plural(unknown));
	return NULL;
}

static bool has_spec(const struct plan *plan, const char *name, uint32_t spec)
{
	vector_for_each(site, &plan->sites) {
		if (plan->events.items[site->event].spec == spec &&
		    equals(plan->images.items[site->image].name, name))
			return true;
	}
	return false;
}

static void resolve_specs(const struct renewal *renewal)
{
	struct plan *plan = renewal->plan;
	const char *name = plan->images.items[renewal->new].name;
	struct resolver_options wanted = renewal->planning->resolving;

	wanted.pid_count = 0;
	wanted.wants_no_advice = true;

	struct resolver *resolver = resolver_create(renewal->planning->kernel, &wanted);

	for (uint32_t spec = 0; spec < plan->specs.count; spec++) {
		CLEANUP_ERROR struct error *error =
			has_spec(plan, plan->images.items[renewal->old].name, spec)
				? resolve_again(renewal, resolver, spec)
				: NULL;

		if (error)
			log_warning("'%s' is not traced in the new %s: %s", plan->specs.items[spec],
				    name, error->message);
	}
	resolver_destroy(resolver);
}

static struct error *renew(struct renewal *renewal, const struct options *options,
			   struct tracer *tracer)
{
	struct plan *plan = renewal->plan;
	const struct plan_image old = plan->images.items[renewal->old];
	const size_t first = plan->sites.count;
	struct binary *binary;

	TRY(binary_open(renewal->path, &binary));

	const char *build_id =
		binary->build_id ? arena_strdup(&plan->arena, binary->build_id) : NULL;

	binary_close(binary);
	renewal->new = (uint32_t)plan->images.count;
	vector_push(&plan->arena, &plan->images,
		    (struct plan_image){IMAGE_USER, renewal->path, renewal->path, build_id,
					old.asked_as});

	struct error *error = NULL;

	if (build_id && same_text(build_id, old.build_id))
		error = copy_sites(renewal);
	else
		resolve_specs(renewal);
	if (error || plan->sites.count == first) {
		plan->sites.count = first;
		plan->images.count = renewal->new;
		return error;
	}
	planning_find_breakpoints(renewal->planning, options, first);
	TRY(tracer_attach_more(tracer, first));
	log_note("now tracing the new %s; any hits that it had before now were missed",
		 renewal->path);
	return NULL;
}

void follow_new_build(struct planning *planning, const struct options *options,
		      struct tracer *tracer, uint32_t image, const char *path)
{
	struct renewal renewal = {.planning = planning,
				  .plan = &planning->plan,
				  .old = image,
				  .path = arena_strdup(&planning->plan.arena, path)};
	CLEANUP_ERROR struct error *error = renew(&renewal, options, tracer);

	if (error)
		log_warning("the new %s is not traced: %s", path, error->message);
}
