#include "output/definition.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/log.h"
#include "base/table.h"
#include "output/kernel_fetch.h"

/* The kernel's limits. */
enum {
	MAX_EVENT_NAME = 63,
	MAX_VALUE_NAME = 32,
	MAX_VALUE_TEXT = 63,
	MAX_VALUES = 128,
	MAX_LINE = 4094,
	SUFFIX_ROOM = 6, /* for "_65535" */
};

/* Something that the lines leave out, for a warning that tells of all of its kind. */
struct omission {
	size_t count;
	const struct plan_site *site; /* of the first */
	const char *value;
};

struct definition_writer {
	struct omission unavailable, compat_values, compat_sites, copies;
	const struct plan *plan;
	struct arena *arena;
	struct table taken; /* every GROUP/EVENT so far */
	struct table names; /* GROUP/EVENT by signature */
};

/* The kernel takes only C identifiers. */
static char *identifier(struct arena *arena, const char *name, int limit)
{
	char *copy = arena_printf(arena, "%s%.*s", isdigit((unsigned char)*name) ? "_" : "",
				  limit - !!isdigit((unsigned char)*name), name);

	for (char *c = copy; *c; c++)
		if (!isalnum((unsigned char)*c))
			*c = '_';
	return copy;
}

static const char *group_name(const struct definition_writer *writer, const struct plan_site *site)
{
	const struct plan_image *image = &writer->plan->images.items[site->image];
	const char *group = writer->plan->events.items[site->event].group;

	if (!group && image->kind != IMAGE_USER)
		return "probe";
	if (!group) {
		const char *base = basename(image->name);
		int length = 0;

		while (isalnum((unsigned char)base[length]) || base[length] == '_')
			length++;
		group = arena_printf(writer->arena, "probe_%.*s", length, base);
	}
	return identifier(writer->arena, group, MAX_EVENT_NAME);
}

/* The kernel lets sites share an event only if their values have the same names and types. */
static const char *event_name(struct definition_writer *writer, const struct plan_site *site,
			      const char *types)
{
	struct arena *arena = writer->arena;
	const char *name = writer->plan->events.items[site->event].name;
	const char *signature =
		arena_printf(arena, "%u %d%s", site->event, site->kind == SITE_RETURN, types);
	void **known = table_slot_string(arena, &writer->names, signature);

	if (*known)
		return *known;
	const char *group = group_name(writer, site);
	char *full = arena_printf(arena, "%s/%s", group, identifier(arena, name, MAX_EVENT_NAME));

	for (unsigned n = 1; table_get_string(&writer->taken, full); n++)
		full = arena_printf(arena, "%s/%s_%u", group,
				    identifier(arena, name, MAX_EVENT_NAME - SUFFIX_ROOM), n);
	*table_slot_string(arena, &writer->taken, full) = full;
	return *known = full;
}

static struct error *check_value_name(const char *name)
{
	static const char *const reserved[] = {
		"common_type", "common_flags", "common_preempt_count", "common_pid",
		"common_tgid", "__probe_ip",   "__probe_ret_ip",       "__probe_func",
	};
	bool is_good = strlen(name) <= MAX_VALUE_NAME;

	for (const char *c = name; *c; c++)
		is_good &= isalnum((unsigned char)*c) || *c == '_';
	for (size_t i = 0; i < ARRAY_SIZE(reserved); i++)
		is_good &= !equals(name, reserved[i]);
	if (is_good)
		return NULL;
	return error_hint(error_new("the name is reserved, or not a plain word of up to %d bytes",
				    MAX_VALUE_NAME),
			  "give it another with NAME=");
}

/* Appends " NAME=FETCH:TYPE" to `values` and " NAME:TYPE" to `types`. */
static struct error *add_value(const struct plan *plan, const struct plan_site *site,
			       const struct plan_value *value, struct text *values,
			       struct text *types)
{
	CLEANUP_TEXT struct text fetch = {0};
	CLEANUP_TEXT struct text type = {0};

	TRY(check_value_name(value->name));
	TRY(kernel_fetch_print(plan, site, &value->format, &fetch, &type));
	if (fetch.length + 1 + type.length > MAX_VALUE_TEXT)
		return error_new("%s:%s is longer than its limit of %d bytes", text_string(&fetch),
				 text_string(&type), MAX_VALUE_TEXT);
	text_printf(values, " %s=%s:%s", value->name, text_string(&fetch), text_string(&type));
	text_printf(types, " %s:%s", value->name, text_string(&type));
	return NULL;
}

static bool is_unavailable(const struct plan_site *site, const struct plan_format *format)
{
	if (!format_reads_capture(format))
		return format->kind == FORMAT_UNAVAILABLE;
	const struct expr *source = site->captures.items[format->capture].source;

	return source && source->kind == EXPR_UNAVAILABLE;
}

static void omit(struct omission *omission, const struct plan_site *site, const char *value)
{
	if (!omission->count++)
		*omission = (struct omission){1, site, value};
}

static const char *and_more(struct arena *arena, const struct omission *omission)
{
	return omission->count > 1 ? arena_printf(arena, " (and %zu more)", omission->count - 1)
				   : "";
}

static void warn_of_omissions(const struct definition_writer *writer)
{
	const struct omission *omitted = &writer->unavailable;

	if (omitted->count)
		log_warning("%s is unavailable at %s+%" PRIu64 ", and left out of that line%s",
			    omitted->value, omitted->site->place.symbol,
			    omitted->site->place.offset, and_more(writer->arena, omitted));
	omitted = &writer->compat_values;
	if (omitted->count)
		log_warning(
			"kprobe_events cannot say %s as 32-bit programs pass it to %s, so it is "
			"left out of that line%s",
			omitted->value, omitted->site->place.symbol,
			and_more(writer->arena, omitted));
	omitted = &writer->compat_sites;
	if (omitted->count)
		log_warning(
			"kprobe_events cannot pick out the calls of %s that 32-bit programs make "
			"through %s, so those get no line%s",
			writer->plan->events.items[omitted->site->event].name,
			omitted->site->place.symbol, and_more(writer->arena, omitted));
	omitted = &writer->copies;
	if (omitted->count)
		log_warning(
			"the kernel cannot probe the return of an inlined copy, so that of %s in "
			"%s gets no line%s",
			writer->plan->events.items[omitted->site->event].name,
			omitted->site->place.symbol, and_more(writer->arena, omitted));
}

static struct error *add_values(struct definition_writer *writer, const struct plan_site *site,
				struct text *values, struct text *types)
{
	if (site->filter)
		return error_hint(
			error_new("it has no filters"),
			"leave out the 'if', and write the test to the event's filter file");
	if (site->values.count > MAX_VALUES)
		return error_new("it takes at most %d values", MAX_VALUES);
	vector_for_each(value, &site->values) {
		if (is_unavailable(site, &value->format)) {
			omit(&writer->unavailable, site, value->name);
			continue;
		}
		struct error *error = add_value(writer->plan, site, value, values, types);

		if (error && !site->is_compat)
			return error_prefix(error, "for '%s'", value->name);
		if (error)
			omit(&writer->compat_values, site, value->name);
		error_destroy(error);
	}
	return NULL;
}

static struct error *add_place(const struct plan_image *image, const struct plan_site *site,
			       struct text *out)
{
	const struct plan_place *place = &site->place;

	if (image->kind != IMAGE_USER) {
		if (image->kind == IMAGE_MODULE)
			text_printf(out, "%s:", image->name);
		text_printf(out, "%s+%" PRIu64, place->anchor, place->anchor_offset);
		return NULL;
	}
	for (const char *c = image->path; *c; c++)
		if ((unsigned char)*c <= ' ' || *c == '#')
			return error_hint(error_new("a path cannot hold a space, a control or #"),
					  "probe %s through a hard link with a plain name",
					  image->path);
	text_printf(out, "%s:0x%" PRIx64, image->path, place->anchor_offset);
	if (site->semaphore)
		text_printf(out, "(0x%" PRIx64 ")", site->semaphore);
	return NULL;
}

static struct error *add_line(struct definition_writer *writer, const struct plan_site *site,
			      struct text *out)
{
	const struct plan_image *image = &writer->plan->images.items[site->image];
	CLEANUP_TEXT struct text values = {0};
	CLEANUP_TEXT struct text types = {0};
	size_t start = out->length;

	if (site_key_word(site, 0))
		return error_new("it is in a pair");
	if (!site_is_in_code(site))
		return error_new("it is a %s",
				 site->kind == SITE_WATCH ? "watchpoint" : "tracepoint");
	/* A filter of the spec's own is refused at the 64-bit entry. */
	if (site->is_compat && site->filter) {
		omit(&writer->compat_sites, site, NULL);
		return NULL;
	}
	if (site_leaves_copy(site)) {
		omit(&writer->copies, site, NULL);
		return writer->copies.count < writer->plan->sites.count
			       ? NULL
			       : error_new("it has only inlined copies");
	}
	TRY(add_values(writer, site, &values, &types));
	text_add_char(out, site->kind == SITE_RETURN ? 'r' : 'p');
	if (site->kind == SITE_RETURN && site->max_active && image->kind != IMAGE_USER)
		text_printf(out, "%u", site->max_active);
	text_printf(out, ":%s ", event_name(writer, site, text_string(&types)));
	TRY(add_place(image, site, out));
	text_printf(out, "%s\n", text_string(&values));
	if (out->length - start > MAX_LINE)
		return error_new("a line has at most %d bytes", MAX_LINE);
	return NULL;
}

struct error *definition_print(const struct plan *plan, struct text *out)
{
	CLEANUP_ARENA struct arena arena = {0};
	struct definition_writer writer = {.plan = plan, .arena = &arena};
	size_t start = out->length;

	vector_for_each(site, &plan->sites) {
		bool is_user = site_is_user(plan, site);
		struct error *error = add_line(&writer, site, out);

		if (!error)
			continue;
		out->length = start;
		error_prefix(error, "%s cannot say %s", is_user ? "uprobe_events" : "kprobe_events",
			     plan->events.items[site->event].name);
		return error_hint(error, "varsnoop traces this itself without -D; -n shows how");
	}
	warn_of_omissions(&writer);
	return NULL;
}
