#include "output/compound.h"

#include "output/datum.h"

static bool is_compound(const struct plan_format *format)
{
	return format->kind == FORMAT_ARRAY || format->kind == FORMAT_STRUCT;
}

struct common_failure {
	enum datum_status status;
	bool of_own_memory; /* and not only of texts that the parts point to */
};

static bool all_parts_fail(const struct hit *hit, const struct plan_format *format,
			   struct common_failure *common)
{
	if (is_compound(format)) {
		vector_for_each(child, &format->children)
			if (!all_parts_fail(hit, child, common))
				return false;
		return true;
	}
	if (format->kind == FORMAT_LITERAL || format->kind == FORMAT_UNAVAILABLE)
		return false;
	const struct datum *datum = &hit->data[format->capture];

	if (!has_failed(datum) || (common->status != DATUM_OK && common->status != datum->status))
		return false;
	common->status = datum->status;
	common->of_own_memory |= format->bits != 0;
	return true;
}

/* A JSON object needs a key even for a member with no name: it gets its position. */
static void add_member_name(const struct value_writer *writer, const struct plan_format *member,
			    size_t index)
{
	if (member->name) {
		add_word(writer, member->name);
		text_add_char(writer->out, in_json(writer) ? ':' : '=');
	} else if (in_json(writer)) {
		text_add_char(writer->out, '"');
		add_decimal(writer->out, index);
		text_add(writer->out, "\":");
	}
}

/* `own_flags` are those of the whole itself; the result has those of its parts too. */
static unsigned add_compound(const struct value_writer *writer, const struct part *whole,
			     unsigned *own_flags)
{
	const struct plan_format *format = whole->format;
	const char *brackets = in_json(writer) && format->kind == FORMAT_ARRAY ? "[]" : "{}";
	struct common_failure common = {0};
	unsigned flags = 0;

	if (all_parts_fail(writer->hit, format, &common) && common.of_own_memory)
		return *own_flags = add_failure(writer, common.status);
	text_add_char(writer->out, brackets[0]);
	for (size_t i = 0; i < format->children.count; i++) {
		const struct plan_format *child = &format->children.items[i];

		if (i)
			text_add_char(writer->out, ',');
		if (format->kind == FORMAT_STRUCT)
			add_member_name(writer, child, i);
		flags |= add_part(writer, &(struct part){child, whole, i});
	}
	text_add_char(writer->out, brackets[1]);
	*own_flags = format->is_cut ? add_cut_mark(writer) : 0;
	return flags | *own_flags;
}

static bool is_list(const struct plan_format *format)
{
	return format->kind == FORMAT_SEQUENCE || format->kind == FORMAT_STRINGS;
}

/* Adds the element at `*at` in a list's capture, and moves past it. */
static unsigned add_element(const struct value_writer *writer, const struct part *list,
			    size_t index, uint32_t *at)
{
	const struct datum *datum = &writer->hit->data[list->format->capture];

	if (list->format->kind == FORMAT_SEQUENCE) {
		struct plan_format element = list->format->children.items[0];

		element.first_bit += 8 * *at;
		*at += list->format->bits / 8;
		return add_part(writer, &(struct part){&element, list, index});
	}

	const uint8_t status = datum->bytes[(*at)++];
	const struct datum text = {
		.bytes = datum->bytes + *at,
		.length = (uint32_t)strnlen((const char *)datum->bytes + *at, datum->length - *at),
		.status = status <= DATUM_CUT ? status : DATUM_FAULT};
	const unsigned flags =
		has_failed(&text) ? add_failure(writer, text.status) : add_string(writer, &text);

	*at += text.length + 1;
	if (in_json(writer))
		remarks_flag_part(&writer->printer->remarks, writer->value->name,
				  &(struct part){list->format, list, index}, flags);
	return flags;
}

/* An array whose length only the hit tells. */
static unsigned add_list(const struct value_writer *writer, const struct part *list,
			 unsigned *own_flags)
{
	const struct datum *datum = &writer->hit->data[list->format->capture];
	const uint32_t least = LARGER(list->format->bits / 8, 1);
	unsigned flags = 0;

	if (has_failed(datum))
		return *own_flags = add_failure(writer, datum->status);
	text_add_char(writer->out, in_json(writer) ? '[' : '{');
	for (uint32_t at = 0, index = 0; at + least <= datum->length; index++) {
		if (index)
			text_add_char(writer->out, ',');
		flags |= add_element(writer, list, index, &at);
	}
	text_add_char(writer->out, in_json(writer) ? ']' : '}');
	*own_flags = datum->status == DATUM_CUT ? add_cut_mark(writer) : 0;
	return flags | *own_flags;
}

/* The first `count` children, with commas between. */
static unsigned add_children(const struct value_writer *writer, const struct part *whole,
			     size_t count)
{
	unsigned flags = 0;

	for (size_t i = 0; i < count; i++) {
		if (i)
			text_add_char(writer->out, ',');
		flags |= add_part(writer,
				  &(struct part){&whole->format->children.items[i], whole, i});
	}
	return flags;
}

/* Why the number that a format goes by cannot be read. */
static unsigned add_lack(const struct value_writer *writer, const struct plan_format *format)
{
	const struct datum *datum = &writer->hit->data[format->capture];

	return add_failure(writer, has_failed(datum) ? datum->status : DATUM_CUT);
}

static unsigned add_counted(const struct value_writer *writer, const struct part *whole,
			    unsigned *own_flags)
{
	const size_t known = whole->format->children.count;
	uint64_t count;

	if (!read_number(writer->hit, whole->format, &count))
		return *own_flags = add_lack(writer, whole->format);
	text_add_char(writer->out, in_json(writer) ? '[' : '{');

	const unsigned flags = add_children(writer, whole, SMALLER(count, known));

	text_add_char(writer->out, in_json(writer) ? ']' : '}');
	*own_flags = count > known ? add_cut_mark(writer) : 0;
	return flags | *own_flags;
}

/* None, Some(8), Pair(1,2), At{x=1}; in JSON "None", {"Some":8}, {"Pair":[1,2]}, {"At":{"x":1}}. */
static unsigned add_named_variant(const struct value_writer *writer, const struct part *variant)
{
	const struct plan_format *format = variant->format;
	const size_t fields = format->children.count;
	const bool is_tuple = format->kind == FORMAT_ARRAY && !format->is_cut;
	unsigned flags;

	if (is_compound(format) && !fields && !format->is_cut) {
		add_word(writer, format->name);
		return 0;
	}
	if (!in_json(writer)) {
		add_word(writer, format->name);
		if (!is_tuple)
			return add_part(writer, variant);
		text_add_char(writer->out, '(');
		flags = add_children(writer, variant, fields);
		text_add_char(writer->out, ')');
		return flags;
	}
	text_add_char(writer->out, '{');
	add_member_name(writer, format, 0);
	if (is_tuple && fields == 1) {
		struct plan_format field = format->children.items[0];

		field.name = format->name;
		flags = add_part(writer, &(struct part){&field, variant->parent, 0});
	} else {
		flags = add_part(writer, variant);
	}
	text_add_char(writer->out, '}');
	return flags;
}

/* A discriminant that no variant has is of memory that holds no such value. */
static unsigned add_variant(const struct value_writer *writer, const struct part *whole,
			    unsigned *own_flags)
{
	const struct plan_format *format = whole->format;
	size_t index = 0;
	uint64_t tag;

	*own_flags = 0;
	if (!read_number(writer->hit, format, &tag))
		return *own_flags = add_lack(writer, format);
	while (index < format->enumerators.count && format->enumerators.items[index].value != tag)
		index++;
	if (index >= format->children.count)
		return *own_flags = add_failure(writer, DATUM_UNAVAILABLE);

	const struct part variant = {&format->children.items[index], whole, index};

	if (variant.format->name)
		return add_named_variant(writer, &variant);
	if (!variant.format->text)
		return add_part(writer, &variant);
	if (in_json(writer))
		text_add(writer->out, "null");
	else
		add_word(writer, variant.format->text);
	return 0;
}

unsigned add_part(const struct value_writer *writer, const struct part *part)
{
	unsigned flags, own_flags;

	if (is_compound(part->format))
		flags = add_compound(writer, part, &own_flags);
	else if (is_list(part->format))
		flags = add_list(writer, part, &own_flags);
	else if (part->format->kind == FORMAT_COUNTED)
		flags = add_counted(writer, part, &own_flags);
	else if (part->format->kind == FORMAT_VARIANT)
		flags = add_variant(writer, part, &own_flags);
	else
		flags = own_flags = add_leaf(writer, part->format);
	if (own_flags && part->parent && in_json(writer))
		remarks_flag_part(&writer->printer->remarks, writer->value->name, part, own_flags);
	return flags;
}
