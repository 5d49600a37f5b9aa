/*
 * Notes in a site what only the kernel's symbols and types can tell about BPF links. Which attach
 * type a site gets is decided in attach/.
 */
#include "resolve/links.h"

#include "resolve/prototype.h"

/* How many bits of each word a trampoline hands over; the rest are not those of the register. */
struct widths {
	const member_vector *parameters;
	uint64_t result;
};

static bool fits_trampoline(const struct expr *expr, uint64_t bits_used,
			    const struct widths *widths)
{
	const struct expr *operands[EXPR_OPERANDS];

	if (!expr)
		return true;
	if (expr->kind == EXPR_RETURN_VALUE)
		return bits_used <= widths->result;
	if (expr->kind == EXPR_ARGUMENT)
		return expr->number < widths->parameters->count &&
		       bits_used <= 8 * type_size(widths->parameters->items[expr->number].type);
	if (expr->kind == EXPR_AT_ENTRY)
		return fits_trampoline(expr->left, bits_used, widths);
	if (expr->kind == EXPR_BITS)
		return fits_trampoline(expr->left, expr->number + expr->size, widths);
	expr_operands(expr, operands);
	for (size_t i = 0; i < EXPR_OPERANDS; i++)
		if (!fits_trampoline(operands[i], 64, widths))
			return false;
	return true;
}

static bool all_fit(const struct plan_site *site, const struct widths *widths)
{
	bool fits = fits_trampoline(site->filter, 64, widths);

	for (size_t i = 0; site_key_word(site, i); i++)
		fits &= fits_trampoline(site_key_word(site, i), 64, widths);
	vector_for_each(capture, &site->captures)
		fits &= fits_trampoline(capture->source, 64, widths) &&
			fits_trampoline(capture->length, 64, widths);
	return fits;
}

static const char *against_any_link(const struct site *site)
{
	if (!site_is_entry(site) || site->is_unnamed)
		return "it is not at a function's entry";
	if (refusal_lacks_ftrace_entry(site->image->rules, site->symbol))
		return "it does not start with an ftrace call";
	if (site->image->kind == IMAGE_MODULE && site->image->binary &&
	    starts_with(binary_section_at(site->image->binary, site->symbol->address)->name,
			".init"))
		return "it is init text, which is soon freed";
	return NULL;
}

static struct error *allow_fentry(struct draft *draft)
{
	struct scope *scope = &draft->scope;
	struct plan_site *site = &draft->site;
	const struct type *prototype;
	struct call_layout layout;
	struct widths widths;

	TRY(site_btf_prototype(scope->resolver, scope->site, &prototype, &site->no_fentry));
	if (!prototype)
		return NULL;
	TRY(call_layout_init(scope->arena, prototype, &layout));
	TRY(type_members(prototype, &widths.parameters));
	struct object result = {.type = type_strip(prototype)->target};

	widths.result = object_width(&result);
	site->argument_words = layout.words;
	if (type_strip(prototype)->is_variadic)
		site->no_fentry = "the function is variadic";
	else if (!layout.is_sequential || layout.words != widths.parameters->count ||
		 object_is_aggregate(&result))
		site->no_fentry = "the function takes or returns a struct by value";
	else if (!all_fit(site, &widths))
		site->no_fentry = "a value reads more of an argument than its type has";
	return NULL;
}

struct error *draft_allow_links(struct draft *draft)
{
	const struct site *found = draft->scope.site;
	struct plan_site *site = &draft->site;

	if (found->is_tracepoint || found->is_watch)
		return NULL;
	if (found->image->kind == IMAGE_USER) {
		site->no_fentry = "it is in a program";
		return NULL;
	}
	struct resolver *resolver = draft->scope.resolver;

	site->no_fentry = site->no_multi = against_any_link(found);
	if (site->no_multi)
		return NULL;
	if (image_name_is_unique(resolver, found->image, found->symbol->name))
		return allow_fentry(draft);
	site->no_fentry = "several functions have its name";
	/* A link takes addresses too, and a PMU probe on each of such callees would take minutes.
	 */
	if (site->role != ROLE_CALLEE || resolver->options.will_save ||
	    kernel_hides_addresses(resolver->kernel))
		site->no_multi = site->no_fentry;
	return NULL;
}
