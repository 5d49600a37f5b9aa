#include "cli/list.h"

#include <inttypes.h>

#include "attach/running.h"
#include "base/file.h"
#include "base/log.h"
#include "cli/name_filter.h"
#include "cli/planning.h"
#include "kernel/settings.h"
#include "output/listings.h"

enum {
	MAX_DEFINITIONS_BYTES = 64 << 20
};

struct lister {
	struct arena arena;
	struct symbolizer *symbolizer;
	const struct name_filter *filter;
	VECTOR(const struct name_filter *) patterns; /* the operands: any one must take a name */
	enum syntax syntax;
	struct text *out;
};

static bool is_wanted(struct lister *lister, const struct listed_probe *probe)
{
	const char *name =
		arena_printf(&lister->arena, "%s:%s", probe->group ?: "varsnoop", probe->event);
	bool matches = !lister->patterns.count;

	vector_for_each(pattern, &lister->patterns)
		matches |= name_filter_takes(*pattern, name);
	return matches && name_filter_takes(lister->filter, name);
}

static const char *place_name(struct arena *arena, const char *symbol, uint64_t offset)
{
	return offset ? arena_printf(arena, "%s+%" PRIu64, symbol, offset)
		      : arena_strdup(arena, symbol);
}

/* `kernel_place` is as in kprobe_events; without one the probe is at `offset` in its image. */
static void locate(struct lister *lister, const char *kernel_place, uint64_t offset,
		   struct listed_probe *probe)
{
	struct arena *arena = &lister->arena;
	struct probe_location at = {0};

	if (kernel_place ? !symbolizer_locate(lister->symbolizer, kernel_place, &at)
			 : !symbolizer_locate_user(lister->symbolizer, probe->image, offset, &at))
		return;
	probe->place = place_name(arena, at.symbol, at.offset);
	if (at.module && !probe->image)
		probe->image = arena_strdup(arena, at.module);
	if (at.source.file && !probe->source) {
		probe->source = arena_printf(arena, "%s:%" PRIu32, at.source.file, at.source.line);
		probe->function = arena_strdup(arena, at.source.function ?: at.symbol);
	}
}

static struct error *list_running(struct lister *lister)
{
	running_probe_vector probes = {0};

	TRY(running_probes_list(&lister->arena, &probes));
	vector_for_each(running, &probes) {
		struct listed_probe probe = {
			.event = running->event,
			.place = place_name(&lister->arena, running->symbol, running->offset),
			.function = running->source ? running->symbol : NULL,
			.source = running->source,
			.image = running->image,
			.is_return = running->is_return,
			.pid = running->pid,
			.attach = attach_method_name(running->attach),
		};

		if (!is_wanted(lister, &probe))
			continue;
		if (!probe.source && running->attach != ATTACH_TRACEPOINT &&
		    running->attach != ATTACH_WATCHPOINT && (running->place || running->image))
			locate(lister, running->place, running->file_offset, &probe);
		add_listed_probe(lister->out, lister->syntax, &probe);
	}
	return NULL;
}

/* The kernel writes "r10:GROUP/EVENT PLACE VALUES", where a uprobe's PLACE is "PATH:0xOFFSET". */
static void list_definition(struct lister *lister, char *line, bool is_user)
{
	const char *kind = strsep(&line, ":"), *group = strsep(&line, "/");
	const char *event = strsep(&line, " ");
	char *place = strsep(&line, " ");
	struct listed_probe probe = {
		.group = group,
		.event = event,
		.place = place,
		.values = line,
		.is_return = kind[0] == 'r',
	};

	if (!place || !is_wanted(lister, &probe))
		return;
	char *colon = strrchr(place, ':');

	if (is_user && colon) {
		*colon = '\0';
		probe.image = place;
		probe.place = colon + 1;
		locate(lister, NULL, strtoull(colon + 1, NULL, 16), &probe);
	} else {
		locate(lister, place, 0, &probe);
	}
	add_listed_probe(lister->out, lister->syntax, &probe);
}

/* Sets `was_read` if there is such a file to read. */
static struct error *list_definitions(struct lister *lister, const char *name, bool *was_read)
{
	const char *path = tracefs_file(&lister->arena, name);
	CLEANUP_TEXT struct text text = {0};

	if (!path)
		return NULL;
	TRY(file_read(path, MAX_DEFINITIONS_BYTES, &text));
	*was_read = true;
	text_string(&text);
	for (char *rest = text.data; rest;)
		list_definition(lister, strsep(&rest, "\n"), name[0] == 'u');
	return NULL;
}

static struct error *list_all(struct lister *lister, const struct options *options)
{
	bool has_tracefs = false;

	TRY(name_filter_parse(&lister->arena, options->filter, &lister->filter));
	vector_for_each(operand, &options->operands)
		TRY(name_filter_parse(&lister->arena, operand->text,
				      vector_push(&lister->arena, &lister->patterns, NULL)));
	TRY(list_definitions(lister, "kprobe_events", &has_tracefs));
	TRY(list_definitions(lister, "uprobe_events", &has_tracefs));
	struct error *error = list_running(lister);

	if (error && !has_tracefs)
		return error;
	if (error)
		log_warning("%s", error->message);
	else if (!has_tracefs)
		log_note("tracefs is not mounted or not readable, so other tools' probes are not "
			 "listed");
	error_destroy(error);
	return NULL;
}

struct error *action_list(const struct options *options, struct text *out)
{
	struct kernel *kernel = kernel_create();
	struct lister lister = {
		.symbolizer = symbolizer_for_options(kernel, options),
		.syntax = style_syntax(&options->style),
		.out = out,
	};
	struct error *error = list_all(&lister, options);

	arena_deinit(&lister.arena);
	symbolizer_destroy(lister.symbolizer);
	kernel_destroy(kernel);
	return error;
}
