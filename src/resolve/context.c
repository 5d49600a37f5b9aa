#include "resolve/context.h"

#include "base/log.h"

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
	arena_deinit(&resolver->arena);
	free(resolver);
}

PRINTF_LIKE(3, 0)
static void add_notice(struct resolver *resolver, bool is_warning, const char *format,
		       va_list arguments)
{
	CLEANUP_TEXT struct text text = {0};

	text_vprintf(&text, format, arguments);
	vector_for_each(notice, &resolver->notices)
		if (equals(notice->text, text_string(&text)))
			return;
	vector_push(
		&resolver->arena, &resolver->notices,
		(struct notice){arena_strdup(&resolver->arena, text_string(&text)), is_warning});
}

void resolver_note(struct resolver *resolver, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add_notice(resolver, false, format, arguments);
	va_end(arguments);
}

void resolver_warn(struct resolver *resolver, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add_notice(resolver, true, format, arguments);
	va_end(arguments);
}

struct error *resolver_wants_dwarf(struct resolver *resolver, struct image *image,
				   struct error *error)
{
	if (image->debug)
		return error;
	if (resolver->options.no_dwarf)
		return error_hint(error, "DWARF could tell more, but --no-dwarf is given");
	resolver->lacks_dwarf = image;
	const char *link = image->binary ? binary_debug_link(image->binary) : NULL;

	if (link && !image->binary->debug)
		error_hint(
			error,
			"its debug info was moved to %s, which is missing: put that beside %s, or "
			"in .debug/ there",
			link, image->name);
	return error_hint(error,
			  "no DWARF was found for %s: install its debug package, %sor set "
			  "DEBUGINFOD_URLS",
			  image->name,
			  image->kind == IMAGE_VMLINUX  ? "give -k VMLINUX, "
			  : image->kind == IMAGE_MODULE ? "give -m PATH, "
							: "build it with -g, ");
}

struct error *resolver_attempt(struct resolver *resolver,
			       struct error *(*attempt)(struct resolver *resolver, void *context),
			       void *context)
{
	for (;;) {
		resolver->notices.count = 0;
		resolver->lacks_dwarf = NULL;
		struct error *error = attempt(resolver, context);
		struct image *image = resolver->lacks_dwarf;

		if (error && image && !image->search.may_download && search_can_download()) {
			error_destroy(error);
			TRY(image_download_dwarf(resolver, image));
			continue;
		}
		if (error)
			return error;
		vector_for_each(notice, &resolver->notices)
			(notice->is_warning ? log_warning : log_note)("%s", notice->text);
		return NULL;
	}
}
