#include "output/remarks.h"

#include "output/digits.h"
#include "output/escape.h"

void remarks_deinit(struct remarks *remarks)
{
	text_deinit(&remarks->flags);
	text_deinit(&remarks->part_flags);
}

unsigned status_flag(enum datum_status status)
{
	static const unsigned flags[] = {
		[DATUM_CUT] = FLAG_TRUNCATED,       [DATUM_FAULT] = FLAG_FAULT,
		[DATUM_NULL] = FLAG_NULL,           [DATUM_UNAVAILABLE] = FLAG_UNAVAILABLE,
		[DATUM_TAIL_CALL] = FLAG_TAIL_CALL,
	};

	return flags[status];
}

static void add_way_down(struct text *out, const struct part *part)
{
	if (!part || !part->parent)
		return;
	const struct plan_format *whole = part->parent->format;
	const char *member = part->format->name;

	add_way_down(out, part->parent);
	if (whole->kind != FORMAT_STRUCT && whole->kind != FORMAT_VARIANT) {
		text_add_char(out, '[');
		add_decimal(out, part->index);
		text_add_char(out, ']');
	} else if (member) {
		text_add_char(out, '.');
		add_escaped(out, SYNTAX_JSON, member, strlen(member));
	}
}

static void add_member(struct text *out, const char *name, const struct part *part, unsigned flags)
{
	static const char *const words[] = {"\"fault\",",     "\"null\",",     "\"unavailable\",",
					    "\"truncated\",", "\"escaped\",",  "\"deleted\",",
					    "\"uncertain\",", "\"tail_call\","};

	text_add(out, out->length ? ",\"" : "\"");
	add_escaped(out, SYNTAX_JSON, name, strlen(name));
	add_way_down(out, part);
	text_add(out, "\":[");
	for (; flags; flags &= flags - 1)
		text_add(out, words[__builtin_ctz(flags)]);
	out->data[out->length - 1] = ']';
}

void remarks_flag(struct remarks *remarks, const char *name, unsigned flags)
{
	if (flags)
		add_member(&remarks->flags, name, NULL, flags);
}

void remarks_flag_part(struct remarks *remarks, const char *name, const struct part *part,
		       unsigned flags)
{
	if (flags)
		add_member(&remarks->part_flags, name, part, flags);
}

void remarks_flag_site(struct remarks *remarks, const struct plan_site *site, bool is_at_jump)
{
	remarks_flag(remarks, "$site",
		     (site->doubt ? FLAG_UNCERTAIN : 0) | (is_at_jump ? FLAG_TAIL_CALL : 0));
	remarks_flag(remarks, "$filter", site->filter_doubt ? FLAG_UNCERTAIN : 0);
}

const char *site_mark(const struct plan_site *site)
{
	if (site->doubt)
		return site->filter_doubt ? "uncertain site and filter" : "uncertain site";
	return site->filter_doubt ? "uncertain filter" : NULL;
}

static void move_object(struct text *out, const char *opening, struct text *members)
{
	if (!members->length)
		return;
	text_add(out, opening);
	text_add_bytes(out, members->data, members->length);
	text_add_char(out, '}');
	members->length = 0;
}

void add_remarks(struct text *out, struct remarks *remarks)
{
	if (remarks->errno_name) {
		text_add(out, ",\"errno\":\"");
		text_add(out, remarks->errno_name);
		text_add_char(out, '"');
	}
	remarks->errno_name = NULL;
	move_object(out, ",\"flags\":{", &remarks->flags);
	move_object(out, ",\"part_flags\":{", &remarks->part_flags);
}
