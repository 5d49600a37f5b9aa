#include "resolve/commit.h"

#include <inttypes.h>

#include "spec/point.h"

struct copier {
	struct resolver *resolver;
	struct plan *plan;
};

static const char *copy_string(const struct copier *copier, const char *string)
{
	return string ? arena_strdup(&copier->plan->arena, string) : NULL;
}

static uint32_t plan_image(const struct copier *copier, const struct image *image)
{
	struct plan *plan = copier->plan;

	for (uint32_t i = 0; i < plan->images.count; i++)
		if (plan->images.items[i].kind == image->kind &&
		    equals(plan->images.items[i].name, image->name))
			return i;
	vector_push(&plan->arena, &plan->images,
		    (struct plan_image){.kind = image->kind,
					.name = copy_string(copier, image->name),
					.path = copy_string(copier, image->path),
					.build_id = copy_string(copier, image->build_id),
					.asked_as = copy_string(copier, image->asked_as)});
	return (uint32_t)plan->images.count - 1;
}

static const struct expr *renumber_image(const struct expr *node, void *context)
{
	const struct copier *copier = context;

	/* What is read from the task goes by one kernel's types, also at a program's site. */
	for (size_t i = 0; node->kind == EXPR_CURRENT && i < copier->resolver->images.count; i++) {
		if (copier->resolver->images.items[i]->kind == IMAGE_VMLINUX)
			plan_image(copier, copier->resolver->images.items[i]);
	}
	if (node->kind != EXPR_ADDRESS)
		return node;
	return expr_address(&copier->plan->arena,
			    plan_image(copier, copier->resolver->images.items[node->image]),
			    node->name, node->number);
}

static const struct expr *copy_expr(struct copier *copier, const struct expr *expr)
{
	return expr_rewrite(&copier->plan->arena, expr, renumber_image, copier);
}

/* Go's DWARF may not say where a function is declared, and then the line table tells. */
static uint32_t line_of(const struct site *site)
{
	CLEANUP_ARENA struct arena scratch = {0};
	source_frame_vector frames = {0};

	if (!site->point.line && site->image->is_go)
		error_destroy(debug_info_frames_at(site->image->debug, site->point.address,
						   &scratch, &frames));
	return frames.count ? frames.items[frames.count - 1].line : site->point.line;
}

static struct plan_place copy_place(const struct copier *copier, struct plan_place place)
{
	place.symbol = copy_string(copier, place.symbol);
	place.anchor = copy_string(copier, place.anchor);
	return place;
}

static struct plan_format copy_format(const struct copier *copier, const struct plan_format *format)
{
	struct arena *arena = &copier->plan->arena;
	struct plan_format copy = *format;

	copy.name = copy_string(copier, format->name);
	copy.text = copy_string(copier, format->text);
	memset(&copy.enumerators, 0, sizeof(copy.enumerators));
	memset(&copy.flags, 0, sizeof(copy.flags));
	memset(&copy.children, 0, sizeof(copy.children));
	vector_for_each(enumerator, &format->enumerators)
		vector_push(arena, &copy.enumerators,
			    (struct plan_enumerator){copy_string(copier, enumerator->name),
						     enumerator->value});
	vector_for_each(flag, &format->flags)
		vector_push(arena, &copy.flags, *flag)->name = copy_string(copier, flag->name);
	vector_for_each(child, &format->children)
		vector_push(arena, &copy.children, copy_format(copier, child));
	return copy;
}

static struct plan_pairing copy_pairing(struct copier *copier, const struct plan_pairing *pairing)
{
	struct plan_pairing copy = {.pair = pairing->pair};

	vector_for_each(word, &pairing->key)
		vector_push(&copier->plan->arena, &copy.key, copy_expr(copier, *word));
	return copy;
}

static void copy_contents(struct copier *copier, const struct plan_site *from, struct plan_site *to)
{
	struct arena *arena = &copier->plan->arena;

	to->entry = copy_place(copier, from->entry);
	to->frame = copy_expr(copier, from->frame);
	to->filter = copy_expr(copier, from->filter);
	to->no_fentry = copy_string(copier, from->no_fentry);
	to->no_multi = copy_string(copier, from->no_multi);
	to->doubt = copy_string(copier, from->doubt);
	to->filter_doubt = copy_string(copier, from->filter_doubt);
	to->unseen = copy_string(copier, from->unseen);
	to->argument_words = from->argument_words;
	to->role = from->role;
	to->is_test = from->is_test;
	to->is_frameless = from->is_frameless;
	to->is_shown = from->is_shown;
	to->text = copy_string(copier, from->text);
	to->starts = copy_pairing(copier, &from->starts);
	to->ends = copy_pairing(copier, &from->ends);
	vector_for_each(capture, &from->kept)
		vector_push(arena, &to->kept, *capture);
	vector_for_each(capture, &from->captures) {
		struct capture *copy = vector_push(arena, &to->captures, *capture);

		copy->source = copy_expr(copier, capture->source);
		copy->length = copy_expr(copier, capture->length);
	}
	vector_for_each(value, &from->values) {
		struct plan_value *copy = vector_push(arena, &to->values, *value);

		copy->name = copy_string(copier, value->name);
		copy->label = copy_string(copier, value->label);
		copy->type_name = copy_string(copier, value->type_name);
		copy->doubt = copy_string(copier, value->doubt);
		copy->format = copy_format(copier, &value->format);
	}
}

static void copy_breakpoints(struct copier *copier, const struct site *from, struct plan_site *to)
{
	if (site_leaves_copy(to) || (copier->plan->view == CALLS_STEP && to->role == ROLE_INNER))
		to->inlined_name = copy_string(copier, from->function);
	vector_for_each(breakpoint, &from->breakpoints) {
		struct plan_breakpoint *copy =
			vector_push(&copier->plan->arena, &to->breakpoints, *breakpoint);

		copy->image = to->image;
		copy->place = copy_place(copier, breakpoint->place);
		copy->when = copy_expr(copier, breakpoint->when);
		copy->frame = copy_expr(copier, breakpoint->frame);
	}
}

/* Names the event as perf does; one that is taken gets _1, _2 and so on. */
static uint32_t add_event(struct copier *copier, struct table *names, const struct scope *scope)
{
	const struct spec *spec = scope->spec;
	const struct site *site = scope->site;
	struct arena *arena = &copier->resolver->arena;
	struct plan *plan = copier->plan;
	bool has_suffix = site->is_return && !(spec->event && spec->is_kernel_syntax);
	const char *base = arena_printf(arena, "%s%s", spec->event ?: site->function,
					has_suffix ? "__return" : "");

	if (spec->point.is_syscall_event && !spec->event)
		base = arena_printf(arena, "sys_%s%s", site->is_return ? "exit" : "enter",
				    site->function + strlen("sys"));

	const char *name = base, *group = spec->group
						  ?: spec->point.is_syscall_event ? "syscalls"
										  : site->system;
	size_t *repeats = table_get_string(names, base);

	while (table_get_string(names, name))
		name = arena_printf(arena, "%s_%zu", base, ++*repeats);
	*table_slot_string(arena, names, name) = arena_alloc(arena, 1, sizeof(size_t));
	if (!group && site->sdt)
		group = arena_printf(arena, "sdt_%s", site->sdt->provider);
	vector_push(&plan->arena, &plan->events,
		    (struct plan_event){.group = copy_string(copier, group),
					.name = copy_string(copier, name),
					.spec = (uint32_t)plan->specs.count - 1});
	return (uint32_t)plan->events.count - 1;
}

static struct error *semaphore_offset(const struct scope *scope, uint64_t *out)
{
	const struct site *site = scope->site;

	*out = scope->spec->point.semaphore;
	if (!site->sdt || !site->sdt->semaphore ||
	    binary_file_offset(site->image->binary, site->sdt->semaphore, out))
		return NULL;
	return error_new("the semaphore of sdt_%s:%s is not in the file %s", site->sdt->provider,
			 site->sdt->name, site->image->name);
}

/* All callees count as one event, which comes last. */
static uint32_t event_of_callees(struct plan *plan)
{
	if (plan->sites.items[plan->sites.count - 1].role != ROLE_CALLEE)
		vector_push(&plan->arena, &plan->events,
			    (struct plan_event){.name = "callees",
						.spec = (uint32_t)plan->specs.count - 1});
	return (uint32_t)plan->events.count - 1;
}

struct error *plan_add_drafts(struct resolver *resolver, struct plan *plan,
			      struct table *event_names, const draft_vector *drafts)
{
	struct copier copier = {resolver, plan};
	struct table events = {0};

	vector_push(&plan->arena, &plan->specs,
		    copy_string(&copier, drafts->items[0].scope.spec->text));
	vector_reserve(&plan->arena, &plan->sites, drafts->count);
	vector_for_each(draft, drafts) {
		const struct spec *spec = draft->scope.spec;
		const struct site *found = draft->scope.site;
		void **event = table_slot(&resolver->arena, &events, &found->identity,
					  sizeof(found->identity));

		if (plan->sites.count == PLAN_MAX_SITES)
			break;
		if (!*event)
			*event =
				arena_new(&resolver->arena, uint32_t,
					  draft->site.role == ROLE_CALLEE
						  ? event_of_callees(plan)
						  : add_event(&copier, event_names, &draft->scope));
		struct plan_site site = {.event = *(uint32_t *)*event,
					 .image = plan_image(&copier, found->image),
					 .place = copy_place(&copier, found->place),
					 .kind = found->is_tracepoint   ? SITE_TRACEPOINT
						 : found->is_watch      ? SITE_WATCH
						 : found->is_return     ? SITE_RETURN
						 : site_is_entry(found) ? SITE_ENTRY
									: SITE_BODY,
					 .is_inlined = site_is_inlined(found),
					 .is_line = !found->is_return && site_is_entry(found) &&
						    (found->sdt || point_names_lines(&spec->point)),
					 .from_glob = spec->point.is_glob ||
						      draft->site.role == ROLE_CALLEE,
					 .is_compat = found->compat != NULL,
					 .watched = copy_expr(&copier, found->watched),
					 .watched_size = found->watched_size,
					 .shows_stack = found->is_watch && !spec->values.count &&
							!site_key_word(&draft->site, 0),
					 .max_active = spec->max_active};

		if (found->point.file)
			site.source = arena_printf(&plan->arena, "%s:%" PRIu32, found->point.file,
						   line_of(found));
		TRY(semaphore_offset(&draft->scope, &site.semaphore));
		copy_contents(&copier, &draft->site, &site);
		copy_breakpoints(&copier, found, &site);
		vector_push(&plan->arena, &plan->sites, site);
	}
	return NULL;
}
