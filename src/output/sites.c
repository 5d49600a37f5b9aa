#include "output/sites.h"

#include <inttypes.h>

#include "output/event.h"
#include "output/expr_text.h"

static const struct plan_format *first_leaf(const struct plan_format *format)
{
	while (format->children.count)
		format = &format->children.items[0];
	return format;
}

/* Whether any part of the format has a location. */
static bool is_available(const struct plan_site *site, const struct plan_format *format)
{
	vector_for_each(child, &format->children)
		if (is_available(site, child))
			return true;
	if (!format_reads_capture(format))
		return format->kind != FORMAT_UNAVAILABLE && !format->children.count;
	const struct expr *source = site->captures.items[format->capture].source;

	return !source || source->kind != EXPR_UNAVAILABLE;
}

static bool reads_only(const struct plan_format *format, uint32_t capture)
{
	vector_for_each(child, &format->children)
		if (!reads_only(child, capture))
			return false;
	return !format_reads_capture(format) || format->capture == capture;
}

static const struct expr *name_parameter(const struct expr *node, void *context)
{
	struct arena *arena = context;

	return node->kind == EXPR_ARGUMENT
		       ? arena_new(arena, struct expr, .kind = EXPR_ARGUMENT,
				   .number = node->number,
				   .name = arena_printf(arena, "$arg%" PRIu64, node->number + 1))
		       : node;
}

/* A tracepoint's arguments are in no register. */
static void describe(struct text *out, const struct plan_site *site, const struct expr *expr)
{
	CLEANUP_ARENA struct arena arena = {0};

	expr_describe(site->kind == SITE_TRACEPOINT
			      ? expr_rewrite(&arena, expr, name_parameter, &arena)
			      : expr,
		      out);
}

static void describe_capture(struct text *out, const struct plan_site *site,
			     const struct capture *capture)
{
	static const char *const words[] = {
		[CAPTURE_NUMBER] = "",
		[CAPTURE_BYTES] = "bytes at ",
		[CAPTURE_STRING] = "text at ",
		[CAPTURE_COMM] = "$comm",
		[CAPTURE_PATH] = "path at ",
		[CAPTURE_DENTRY_PATH] = "dentry at ",
		[CAPTURE_SYMBOL] = "",
		[CAPTURE_DESCRIPTOR] = "descriptor ",
		[CAPTURE_CGROUP] = "$cgroup",
		[CAPTURE_SOCKADDR] = "sockaddr at ",
		[CAPTURE_SOCK] = "sock at ",
		[CAPTURE_PACKET] = "sk_buff at ",
		[CAPTURE_STRINGS] = "strings at ",
		[CAPTURE_KEPT] = "",
	};

	if (capture->kind == CAPTURE_BYTES && !capture->length)
		text_printf(out, "%" PRIu32 " byte%s at ", capture->size, plural(capture->size));
	else
		text_add(out, words[capture->kind]);
	if (!capture_has_source(capture->kind))
		return;
	describe(out, site, capture->source);
	if (capture->length) {
		text_add(out, ", length ");
		describe(out, site, capture->length);
	}
}

static const char *describe_origin(struct text *out, const struct plan_site *site,
				   const struct plan_format *format)
{
	const struct plan_format *first = first_leaf(format);

	if (!is_available(site, format))
		return "(unavailable)";
	if (!format_reads_capture(first))
		return first == format ? "a constant" : "in parts";
	out->length = 0;
	describe_capture(out, site, &site->captures.items[first->capture]);
	if (!reads_only(format, first->capture))
		text_add(out, ", and more");
	return text_string(out);
}

static const char *describe_filter(struct text *out, const struct plan_site *site)
{
	if (!site->filter)
		return NULL;
	out->length = 0;
	describe(out, site, site->filter);
	return text_string(out);
}

static const char *describe_key(struct text *out, const struct plan_site *site,
				const struct plan_pairing *pairing)
{
	out->length = 0;
	vector_for_each(word, &pairing->key) {
		text_add(out, out->length ? ", " : "");
		if ((*word)->kind == EXPR_DIGEST)
			describe_capture(out, site, (*word)->capture);
		else
			describe(out, site, *word);
	}
	return pairing->key.count ? text_string(out) : NULL;
}

static const char *module_of(const struct plan *plan, const struct plan_site *site)
{
	const struct plan_image *image = &plan->images.items[site->image];

	return image->kind == IMAGE_VMLINUX ? NULL : image->name;
}

/* "f+0x12", with its file if that is not the site's. */
static const char *describe_breakpoint(struct text *out, const struct plan *plan,
				       const struct plan_site *site,
				       const struct plan_breakpoint *breakpoint)
{
	const struct plan_place *place = &breakpoint->place;

	out->length = 0;
	if (*place->symbol == '?')
		text_printf(out, "0x%" PRIx64, place->link_address);
	else
		text_printf(out, "%s+0x%" PRIx64, place->symbol, place->offset);
	if (breakpoint->image != site->image)
		text_printf(out, " [%s]", plan->images.items[breakpoint->image].name);
	return text_string(out);
}

static bool is_exit(const struct plan_breakpoint *breakpoint)
{
	return breakpoint->role == BREAK_RETURN || breakpoint->role == BREAK_PAST_COPY ||
	       breakpoint->role == BREAK_TAIL_CALL;
}

static void add_json_breakpoints(struct text *out, const struct plan *plan,
				 const struct plan_site *site)
{
	CLEANUP_TEXT struct text scratch = {0};
	const char *before = "";

	if (site->kind != SITE_RETURN || !site->breakpoints.count)
		return;
	text_add(out, ",\"exits\":[");
	vector_for_each(exit, &site->breakpoints) {
		if (!is_exit(exit))
			continue;
		text_printf(out, "%s{\"site\":", before);
		add_json_string(out, describe_breakpoint(&scratch, plan, site, exit));
		text_add(out, exit->role == BREAK_TAIL_CALL ? ",\"tail_call\":true}" : "}");
		before = ",";
	}
	text_add_char(out, ']');
}

/* NULL for a site that gives events. */
static const char *role_name(const struct plan_site *site)
{
	return site->role == ROLE_ROOT ? "root" : site->role == ROLE_CALLEE ? "callee" : NULL;
}

static void add_json_site(struct text *out, const struct plan *plan, const struct plan_site *site,
			  const char *attach)
{
	const struct plan_event *event = &plan->events.items[site->event];
	CLEANUP_TEXT struct text scratch = {0};

	text_add(out, "{\"type\":\"site\"");
	add_json_member(out, "event", event->name);
	add_json_member_if_set(out, "group", event->group);
	add_json_member(out, "symbol", site->place.symbol);
	text_printf(out, ",\"offset\":%" PRIu64, site->place.offset);
	add_json_member(out, "module", module_of(plan, site));
	text_printf(out, ",\"return\":%s", site->kind == SITE_RETURN ? "true" : "false");
	add_json_member_if_set(out, "source", site->source);
	if (site->is_inlined)
		text_add(out, ",\"inlined\":true");
	add_json_member(out, "attach", attach);
	add_json_member_if_set(out, "role", role_name(site));
	add_json_member_if_set(out, "filter", describe_filter(&scratch, site));
	add_json_member_if_set(out, "key", describe_key(&scratch, site, &site->starts));
	add_json_member_if_set(out, "after", describe_key(&scratch, site, &site->ends));
	add_json_member_if_set(out, "uncertain", site->doubt);
	add_json_member_if_set(out, "uncertain_filter", site->filter_doubt);
	add_json_member_if_set(out, "unseen", site->unseen);
	add_json_breakpoints(out, plan, site);
	text_add(out, ",\"args\":{");
	vector_for_each(value, &site->values) {
		if (value != site->values.items)
			text_add_char(out, ',');
		add_json_string(out, value->name);
		text_add(out, ":{\"type\":");
		add_json_string(out, value->type_name);
		if (is_available(site, &value->format)) {
			text_add(out, ",\"available\":true");
			add_json_member(out, "location",
					describe_origin(&scratch, site, &value->format));
			add_json_member_if_set(out, "uncertain", value->doubt);
		} else {
			text_add(out, ",\"available\":false");
		}
		text_add_char(out, '}');
	}
	text_add(out, "}}\n");
}

static void add_padded(struct text *out, const char *name, size_t columns)
{
	add_name(out, name);
	text_printf(out, "%*s", (int)(columns - strlen(name)) + 2, "");
}

static void add_detail(struct text *out, const char *before, const char *detail, const char *after)
{
	if (!detail)
		return;
	text_add(out, before);
	add_name(out, detail);
	text_add(out, after);
}

static void add_text_values(struct text *out, const struct plan_site *site)
{
	static const char no_type[] = "(no type)";
	CLEANUP_TEXT struct text scratch = {0};
	size_t name_columns = 0, type_columns = 0;

	vector_for_each(value, &site->values) {
		name_columns = LARGER(name_columns, strlen(value->name));
		type_columns = LARGER(type_columns, strlen(value->type_name ?: no_type));
	}
	vector_for_each(value, &site->values) {
		text_add(out, "    ");
		add_padded(out, value->name, name_columns);
		add_padded(out, value->type_name ?: no_type, type_columns);
		add_name(out, describe_origin(&scratch, site, &value->format));
		add_detail(out, " (uncertain: ", value->doubt, ")");
		text_add_char(out, '\n');
	}
	if (site->filter) {
		text_add(out, "    if ");
		add_name(out, describe_filter(&scratch, site));
		add_detail(out, " (uncertain: ", site->filter_doubt, ")");
		text_add_char(out, '\n');
	}
	add_detail(out, "    ends a pair by ", describe_key(&scratch, site, &site->ends), "\n");
	add_detail(out, "    starts a pair by ", describe_key(&scratch, site, &site->starts), "\n");
	add_detail(out, "    uncertain: ", site->doubt, "\n");
	add_detail(out, "    some calls are not seen: ", site->unseen, "\n");
}

static void add_text_breakpoints(struct text *out, const struct plan *plan,
				 const struct plan_site *site)
{
	CLEANUP_TEXT struct text scratch = {0};

	vector_for_each(exit, &site->breakpoints) {
		if (is_exit(exit))
			add_detail(out, "    leaves at ",
				   describe_breakpoint(&scratch, plan, site, exit),
				   exit->role == BREAK_TAIL_CALL ? ", if that is a tail call that "
								   "cannot be followed\n"
								 : "\n");
	}
}

void add_site(struct text *out, const struct output_style *style, const struct plan *plan,
	      const struct plan_site *site, const char *attach)
{
	if (style->format == OUTPUT_JSON) {
		add_json_site(out, plan, site, attach);
		return;
	}
	add_color(out, style, COLOR_EVENT);
	add_name(out, plan->events.items[site->event].name);
	add_color(out, style, COLOR_END);
	text_add(out, site_leaves_copy(site)      ? ": return of the copy at "
		      : site->kind == SITE_RETURN ? ": return of "
		      : site->is_inlined          ? ": inlined in "
						  : ": ");
	add_site_name(out, SYNTAX_TEXT, site);
	add_detail(out, " [", module_of(plan, site), "]");
	add_detail(out, " at ", site->source, "");
	add_detail(out, ", as ", role_name(site), "");
	text_printf(out, ", by %s\n", attach);
	add_text_values(out, site);
	add_text_breakpoints(out, plan, site);
}
