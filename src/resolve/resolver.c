/* The passes from specs to a plan. */
#include "resolve/resolver.h"

#include "base/log.h"
#include "plan/aggregation.h"
#include "resolve/attempt.h"
#include "resolve/call_sites.h"
#include "resolve/commit.h"
#include "resolve/context.h"
#include "resolve/draft.h"
#include "resolve/find_sites.h"
#include "resolve/finder.h"
#include "resolve/image.h"
#include "resolve/layout.h"
#include "resolve/pair_keys.h"
#include "resolve/pairs.h"
#include "resolve/requests.h"
#include "resolve/scope.h"
#include "resolve/syscall_names.h"
#include "resolve/values.h"
#include "resolve/variables.h"
#include "spec/parser.h"
#include "spec/spec.h"

struct parsed_request {
	const struct request *request;
	const struct spec *spec;
	draft_vector drafts;
	struct pair *starts, *ends; /* or NULL */
	bool is_begun, is_drafted;
};

struct resolver *resolver_create(struct kernel *kernel, const struct resolver_options *options)
{
	struct resolver *resolver = xcalloc(1, sizeof(*resolver));

	resolver->kernel = kernel;
	resolver->options = *options;
	if (!options->max_probes)
		resolver->options.max_probes = DEFAULT_MAX_PROBES;
	return resolver;
}

void resolver_destroy(struct resolver *resolver)
{
	if (!resolver)
		return;
	/* A module's BTF rests on vmlinux's. */
	vector_for_each(image, &resolver->images)
		if ((*image)->kind != IMAGE_VMLINUX)
			image_close(*image);
	vector_for_each(image, &resolver->images)
		if ((*image)->kind == IMAGE_VMLINUX)
			image_close(*image);
	vector_for_each(key, &resolver->keys)
		error_destroy(key->error);
	kernel_addresses_deinit(&resolver->running);
	arena_deinit(&resolver->arena);
	free(resolver);
}

static struct error *from_origin(struct error *error, const struct request *request)
{
	if (error && request->advice) {
		CLEANUP_TEXT struct text others = error->hints;

		error->hints = (struct text){0};
		error_hint(error, "%s", request->advice);
		text_add(&error->hints, text_string(&others));
	}
	return request_blame(request, error);
}

static struct error *draft_request(struct resolver *resolver, void *context)
{
	struct parsed_request *parsed = context;
	struct finder finder = {.resolver = resolver,
				.request = parsed->request,
				.target = parsed->request->target,
				.spec = parsed->spec};

	parsed->drafts.count = 0;
	look_past_builtin_module(&finder);
	TRY(finder_run(&finder));
	finder.after = parsed->ends;
	TRY(draft_sites(&finder, &parsed->drafts));
	claim_call_sites(&finder);
	finder_report_skipped(&finder);
	return NULL;
}

/* Lets one pass over each image's DWARF find the functions of all the specs. */
static void announce_names(struct resolver *resolver, const struct parsed_request *parsed,
			   size_t count)
{
	for (size_t i = 0; i < count;) {
		const struct target target = parsed[i].request->target;
		string_vector names = {0};
		struct image *image;

		for (; i < count && parsed[i].request->target.name == target.name; i++) {
			const struct point *point = &parsed[i].spec->point;

			if (point->kind != POINT_FUNCTION || point->is_glob || point->module)
				continue;
			vector_push(&resolver->arena, &names, point->name);
			add_syscall_names(&resolver->arena, point->name, &names);
		}
		if (names.count < 2)
			continue;
		/* An image that cannot be opened fails again, at the spec that needs it. */
		CLEANUP_ERROR struct error *error = image_of_target(resolver, target, &image);

		if (!error && image->debug)
			debug_info_expect_names(image->debug, &names);
	}
}

static struct error *fill_from_vmlinux(struct resolver *resolver, struct plan *plan)
{
	struct image *vmlinux;

	TRY(image_vmlinux(resolver, &vmlinux));
	plan->layout.build_id =
		vmlinux->build_id ? arena_strdup(&plan->arena, vmlinux->build_id) : NULL;
	return layout_fill(resolver, vmlinux, &plan->layout);
}

static struct error *add_layout(struct resolver *resolver, struct plan *plan)
{
	/* A module on its own is for some other kernel, of which its DWARF is all that we know. */
	vector_for_each(image, &resolver->images)
		if ((*image)->kind == IMAGE_MODULE && !image_knows_its_kernel(resolver, *image))
			return layout_fill(resolver, *image, &plan->layout);
	/* A plan for a program of another machine gets its layout there. */
	if (arch != architecture_of_host() && !resolver->options.vmlinux)
		return NULL;
	return fill_from_vmlinux(resolver, plan);
}

/* `varsnoop vfs_read count` is two specs on a kernel with a function count(), but not to perf. */
static void note_word_like_value(struct parsed_request *parsed, const struct request *next)
{
	if (!parsed->request->is_bare || !next->is_bare || parsed->spec->values.count ||
	    parsed->spec->point.is_glob || !parsed->drafts.count || strpbrk(next->text, " %:+*") ||
	    next->target.name != parsed->request->target.name)
		return;
	struct scope *scope = &parsed->drafts.items[0].scope;
	CLEANUP_ERROR struct error *error = scope_load_variables(scope);

	if (!error && scope_local(scope, next->text))
		log_note("%s is taken as a function of its own; for the variable, write '%s %s' in "
			 "one pair of quotes",
			 next->text, parsed->request->text, next->text);
}

static bool is_plain_word(const char *text)
{
	while (is_name_part(*text))
		text++;
	return !*text;
}

static bool is_value_name(struct arena *arena, const struct parsed_request *parsed, size_t count,
			  const char *name)
{
	string_vector names = {0};

	for (size_t i = 0; i < count; i++) {
		name_values(arena, parsed[i].spec, &names);
		vector_for_each(own, &names) {
			if (same_text(*own, name))
				return true;
		}
	}
	return false;
}

/* A key may leave out the "$" of a word such as uid or latency. */
static struct error *add_implied_key(struct resolver *resolver, const char *text)
{
	struct arena *arena = &resolver->arena;
	struct implied_key key = {.name = key_name(text), .text = arena_printf(arena, "$%s", text)};
	CLEANUP_ERROR struct error *no_word = key_parse(arena, key.text, &key.value);

	if (no_word || !is_plain_word(text)) {
		key.text = text;
		TRY(key_parse(arena, text, &key.value));
	}
	vector_push(arena, &resolver->keys, key);
	return NULL;
}

/* A plain word that means nothing is left to the aggregation, which lists the values that there
 * are. */
static struct error *check_implied_keys(struct resolver *resolver)
{
	vector_for_each(key, &resolver->keys) {
		struct error *error = key->error;

		if (key->is_found || is_plain_word(key->name))
			continue;
		key->error = NULL;
		return error;
	}
	return NULL;
}

/* An end needs the types of its starts' values, so those are drafted first. */
static struct error *draft_in_order(struct resolver *resolver, struct parsed_request *all,
				    size_t count, struct parsed_request *parsed)
{
	if (parsed->is_drafted)
		return NULL;
	if (parsed->is_begun)
		return error_hint(error_usage("the pair %s comes after itself, through another",
					      parsed->starts->name),
				  "give its start a spec of its own, with no after()");
	parsed->is_begun = true;
	for (size_t i = 0; parsed->ends && i < count; i++) {
		if (all[i].starts == parsed->ends && &all[i] != parsed)
			TRY(draft_in_order(resolver, all, count, &all[i]));
	}
	parsed->is_drafted = true;
	TRY(from_origin(resolver_attempt(resolver, draft_request, parsed), parsed->request));
	resolver->drafted += parsed->request->role == ROLE_CALLEE ? 0 : parsed->drafts.count;
	return resolver->drafted > PLAN_MAX_SITES
		       ? error_new("all the specs together may have at most %d sites",
				   PLAN_MAX_SITES)
		       : NULL;
}

static struct error *draft_all(struct resolver *resolver, struct parsed_request *parsed,
			       size_t count)
{
	struct arena *arena = &resolver->arena;
	struct pair_set set = {0};

	for (uint32_t i = 0; i < count; i++)
		parsed[i].starts =
			pairs_add_start(arena, &set, parsed[i].spec, i, &parsed[i].drafts);
	for (size_t i = 0; i < count; i++)
		TRY(from_origin(pairs_add_end(arena, &set, parsed[i].spec, &parsed[i].drafts,
					      &parsed[i].ends),
				parsed[i].request));
	for (size_t i = 0; i < count; i++)
		TRY(draft_in_order(resolver, parsed, count, &parsed[i]));
	vector_for_each(pair, &set.pairs)
		TRY(pair_settle_keys(arena, *pair));
	return NULL;
}

static struct error *plan_requests(struct resolver *resolver, const struct request *requests,
				   size_t count, struct plan *plan)
{
	struct parsed_request *parsed = arena_alloc(&resolver->arena, count, sizeof(*parsed));
	struct table event_names = {0};

	for (size_t i = 0; i < count; i++) {
		parsed[i].request = &requests[i];
		TRY(from_origin(spec_parse(&resolver->arena, requests[i].text, &parsed[i].spec),
				&requests[i]));
		TRY(adapt_to_role(resolver, &requests[i], &parsed[i].spec));
	}
	resolver->keys.count = 0;
	vector_for_each(key, &resolver->options.keys) {
		if (!is_value_name(&resolver->arena, parsed, count, key_name(*key)))
			TRY(add_implied_key(resolver, *key));
	}
	announce_names(resolver, parsed, count);
	TRY(draft_all(resolver, parsed, count));
	for (size_t i = 0; i < count; i++) {
		if (!parsed[i].drafts.count)
			continue;
		TRY(plan_add_drafts(resolver, plan, &event_names, &parsed[i].drafts));
		if (i)
			note_word_like_value(&parsed[i - 1], &requests[i]);
	}
	TRY(check_implied_keys(resolver));
	return resolver->options.only_defines ? NULL : add_layout(resolver, plan);
}

struct error *resolver_plan(struct resolver *resolver, const struct request *requests, size_t count,
			    struct plan *plan)
{
	request_vector settled = {0};

	plan->view = resolver->options.view;
	TRY(requests_settle(resolver, requests, count, &settled));
	TRY(plan_requests(resolver, settled.items, settled.count, plan));
	/* Its BPF programs would otherwise stay loaded for the whole trace. */
	kernel_addresses_deinit(&resolver->running);
	resolver->running = (struct kernel_addresses){0};
	return NULL;
}

struct error *resolver_kernel_files(struct resolver *resolver, struct kernel_files *out)
{
	struct image *vmlinux;

	TRY(image_vmlinux(resolver, &vmlinux));
	*out = (struct kernel_files){.binary = vmlinux->binary, .is_live = vmlinux->is_live};
	return image_btf(resolver, vmlinux, &out->btf);
}

struct error *resolver_adopt_plan(struct resolver *resolver, struct plan *plan)
{
	const char *running = kernel_build_id(resolver->kernel, NULL);
	const char *saved = plan->layout.build_id;

	if (arch != architecture_of_host())
		return error_hint(error_new("the plan is for the architecture '%s', not %s",
					    arch->name, architecture_of_host()->name),
				  "make it again with --save-plan, from the %s kernel or program",
				  architecture_of_host()->title);
	if (saved && running && equals(saved, running))
		return NULL;
	/* Offsets with no build ID are from a module, whose own is checked. */
	if (saved)
		plan->layout = (struct kernel_layout){0};
	return fill_from_vmlinux(resolver, plan);
}
