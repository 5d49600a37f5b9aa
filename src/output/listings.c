#include "output/listings.h"

#include <inttypes.h>

static const char *json_bool(bool value)
{
	return value ? "true" : "false";
}

static void add_after(struct text *out, const char *before, const char *name)
{
	if (!name)
		return;
	text_add(out, before);
	add_name(out, name);
}

void add_function(struct text *out, enum syntax syntax, const char *name)
{
	if (syntax == SYNTAX_JSON) {
		text_add(out, "{\"type\":\"function\"");
		add_json_member(out, "name", name);
		text_add_char(out, '}');
	} else {
		add_name(out, name);
	}
	text_add_char(out, '\n');
}

/* Tabs are harmless, and source is unreadable without them. */
static void add_source_text(struct text *out, const char *text)
{
	while (*text) {
		size_t length = strcspn(text, "\t");

		text_add_printable(out, text, length);
		text += length;
		if (*text)
			text_add_char(out, *text++);
	}
}

static void add_json_line(struct text *out, const struct line_listing *listing,
			  const struct listed_line *line)
{
	text_add(out, "{\"type\":\"line\"");
	add_json_member(out, "function", listing->function);
	add_json_member(out, "file", listing->file);
	text_printf(out, ",\"line\":%" PRIu32 ",\"relative\":%" PRId64 ",\"takes_probe\":%s",
		    line->number, (int64_t)line->number - listing->base,
		    json_bool(line->takes_probe));
	add_json_member(out, "text", line->text);
	text_add(out, "}\n");
}

void add_line_listing(struct text *out, enum syntax syntax, const struct line_listing *listing)
{
	const int number_columns = 7;
	int64_t base = listing->base;

	if (syntax == SYNTAX_JSON) {
		vector_for_each(line, &listing->lines)
			add_json_line(out, listing, line);
		return;
	}
	text_add_char(out, '<');
	add_after(out, "", listing->function);
	add_after(out, listing->function ? "@" : "", listing->file);
	text_printf(out, ":%" PRId64 ">\n",
		    listing->lines.count ? listing->lines.items[0].number - base : 0);
	vector_for_each(line, &listing->lines) {
		bool has_text = line->text && *line->text;

		if (line->takes_probe)
			text_printf(out, "%*" PRId64, number_columns, line->number - base);
		if (has_text) {
			text_printf(out, "%*s  ", line->takes_probe ? 0 : number_columns, "");
			add_source_text(out, line->text);
		}
		text_add_char(out, '\n');
	}
}

static void add_json_variables(struct text *out, const struct variable_listing *listing)
{
	vector_for_each(variable, &listing->variables) {
		text_add(out, "{\"type\":\"variable\"");
		add_json_member(out, "name", variable->name);
		add_json_member(out, "c_type", variable->type_name);
		add_json_member(out, "symbol", listing->symbol);
		text_printf(out, ",\"offset\":%" PRIu64 ",\"available\":%s", listing->offset,
			    json_bool(variable->is_available));
		add_json_member_if_set(out, "source", listing->source);
		add_json_member_if_set(out, "ranges", variable->ranges);
		text_add(out, "}\n");
	}
}

static void add_text_variables(struct text *out, const struct variable_listing *listing,
			       bool with_ranges)
{
	add_after(out, "\t@<", listing->symbol);
	if (!listing->is_tracepoint)
		text_printf(out, "+%" PRIu64, listing->offset);
	text_add_char(out, '>');
	add_after(out, " ", listing->source);
	text_add_char(out, '\n');
	size_t start = out->length;

	vector_for_each(variable, &listing->variables) {
		if (!variable->is_available && !with_ranges)
			continue;
		text_add(out, "\t\t");
		if (with_ranges)
			text_add(out, variable->is_available ? "[VAL]\t" : "[INV]\t");
		add_name(out, variable->type_name ?: "(no type)");
		add_after(out, "\t", variable->name);
		add_after(out, "\t", variable->ranges);
		text_add_char(out, '\n');
	}
	if (out->length == start)
		text_add(out, "\t\t(No matched variables)\n");
}

void add_variable_listings(struct text *out, enum syntax syntax, const char *point,
			   const variable_listing_vector *listings, bool with_ranges)
{
	if (syntax == SYNTAX_JSON) {
		vector_for_each(listing, listings)
			add_json_variables(out, listing);
		return;
	}
	add_after(out, "Available variables at ", point);
	text_add_char(out, '\n');
	vector_for_each(listing, listings)
		add_text_variables(out, listing, with_ranges);
}

static void add_json_probe(struct text *out, const struct listed_probe *probe)
{
	text_add(out, "{\"type\":\"probe\"");
	add_json_member(out, "event", probe->event);
	add_json_member_if_set(out, "group", probe->group);
	add_json_member(out, "site", probe->place);
	add_json_member(out, "module", probe->image);
	text_printf(out, ",\"return\":%s", json_bool(probe->is_return));
	add_json_member_if_set(out, "function", probe->function);
	add_json_member_if_set(out, "source", probe->source);
	add_json_member_if_set(out, "values", probe->values);
	add_json_member_if_set(out, "attach", probe->attach);
	if (probe->attach)
		text_printf(out, ",\"pid\":%d", probe->pid);
	text_add(out, "}\n");
}

void add_listed_probe(struct text *out, enum syntax syntax, const struct listed_probe *probe)
{
	const size_t name_columns = 28;
	size_t start = out->length;

	if (syntax == SYNTAX_JSON) {
		add_json_probe(out, probe);
		return;
	}
	add_after(out, "  ", probe->group ?: "varsnoop");
	add_after(out, ":", probe->event);
	text_printf(out, "%*s", (int)(name_columns - SMALLER(name_columns, out->length - start)),
		    "");
	add_after(out, " (on ", probe->function ?: probe->place);
	if (probe->is_return)
		text_add(out, "%return");
	add_after(out, "@", probe->source);
	if (probe->function && !equals(probe->function, probe->place))
		add_after(out, " at ", probe->place);
	add_after(out, " in ", probe->image);
	add_after(out, " with ", probe->values);
	text_add_char(out, ')');
	if (probe->attach)
		text_printf(out, " pid %d, by %s", probe->pid, probe->attach);
	text_add_char(out, '\n');
}
