#include "cli/browse.h"

#include "base/log.h"
#include "cli/name_filter.h"
#include "output/listings.h"
#include "resolve/listing.h"
#include "resolve/resolver.h"

enum {
	MAX_NAMES_IN_NOTE = 20
};

struct browser {
	const struct options *options;
	struct arena arena;
	struct resolver *resolver;
	const struct name_filter *filter;
	enum syntax syntax;
	struct text *out;
};

typedef struct error *browse_step(struct browser *browser, const struct operand *operand);

/* Runs `step` on each operand, or once on one with no text if there is none. */
static struct error *browse(const struct options *options, struct text *out, browse_step *step)
{
	struct kernel *kernel = kernel_create();
	struct browser browser = {
		.options = options,
		.resolver = resolver_create(kernel, &options->resolver),
		.syntax = style_syntax(&options->style),
		.out = out,
	};
	struct error *error = name_filter_parse(&browser.arena, options->filter, &browser.filter);

	if (!error && !options->operands.count)
		error = step(&browser, &(struct operand){.target = options->target});
	for (size_t i = 0; !error && i < options->operands.count; i++)
		error = step(&browser, &options->operands.items[i]);
	arena_deinit(&browser.arena);
	resolver_destroy(browser.resolver);
	kernel_destroy(kernel);
	return error;
}

static struct error *list_functions(struct browser *browser, const struct operand *operand)
{
	const char *glob = operand->text;
	const struct name_filter *own_filter = NULL;
	string_vector names = {0};
	size_t start = browser->out->length;

	if (glob && is_name_filter(glob)) {
		TRY(name_filter_parse(&browser->arena, glob, &own_filter));
		glob = NULL;
	}
	TRY(resolver_list_functions(browser->resolver, operand->target, glob, &names));
	vector_for_each(name, &names)
		if (name_filter_takes(own_filter, *name) &&
		    name_filter_takes(browser->filter, *name))
			add_function(browser->out, browser->syntax, *name);
	if (browser->out->length == start)
		log_note("no function that can be probed matches '%s'",
			 operand->text ?: browser->options->filter ?: "*");
	return NULL;
}

static struct error *list_lines(struct browser *browser, const struct operand *operand)
{
	line_listing_vector listings = {0};

	TRY(resolver_list_lines(browser->resolver, operand->target, operand->text, &listings));
	vector_for_each(listing, &listings) {
		if (!listing->has_source)
			log_note(
				"cannot find %s, so only the lines that take a probe are numbered; "
				"-s DIR says where the source is",
				listing->file);
		add_line_listing(browser->out, browser->syntax, listing);
	}
	return NULL;
}

static void filter_variables(struct browser *browser, struct variable_listing *listing)
{
	string_vector unavailable = {0};
	size_t kept = 0;

	vector_for_each(variable, &listing->variables) {
		if (!name_filter_takes(browser->filter, variable->name))
			continue;
		if (!variable->is_available)
			vector_push(&browser->arena, &unavailable, variable->name);
		listing->variables.items[kept++] = *variable;
	}
	listing->variables.count = kept;
	if (unavailable.count && !browser->options->ranges && browser->syntax == SYNTAX_TEXT)
		log_note("no location at %s+%ju for: %s", listing->symbol,
			 (uintmax_t)listing->offset,
			 string_vector_join(&browser->arena, &unavailable, " ", MAX_NAMES_IN_NOTE));
}

static struct error *list_variables(struct browser *browser, const struct operand *operand)
{
	const struct options *options = browser->options;
	const struct variable_query query = {operand->text, options->externs, options->ranges};
	variable_listing_vector listings = {0};

	/* What EXPORT_SYMBOL() leaves among the globals; perf hides it too. */
	if (!browser->filter)
		TRY(name_filter_parse(&browser->arena, "!__k???tab_* & !__crc_* & !__UNIQUE_ID_*",
				      &browser->filter));
	TRY(resolver_list_variables(browser->resolver, operand->target, &query, &listings));
	vector_for_each(listing, &listings)
		filter_variables(browser, listing);
	add_variable_listings(browser->out, browser->syntax, operand->text, &listings,
			      options->ranges);
	return NULL;
}

struct error *action_functions(const struct options *options, struct text *out)
{
	return browse(options, out, list_functions);
}

struct error *action_lines(const struct options *options, struct text *out)
{
	return browse(options, out, list_lines);
}

struct error *action_variables(const struct options *options, struct text *out)
{
	return browse(options, out, list_variables);
}
