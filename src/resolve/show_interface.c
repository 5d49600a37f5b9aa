#include "resolve/show_interface.h"

#include "resolve/go_interfaces.h"
#include "resolve/show_text.h"

enum {
	FORMATS_OF_INTERFACE = 24, /* apart from those of its cases */
};

static struct plan_format show_number(struct formatter *formatter, enum format_kind kind,
				      const struct expr *number)
{
	return show_capture(formatter, kind, 64, (struct capture){.source = number});
}

static void add_variant(struct arena *arena, struct plan_format *choice, uint64_t tag,
			struct plan_format variant)
{
	if (choice->kind != FORMAT_VARIANT)
		return;
	vector_push(arena, &choice->enumerators, (struct plan_enumerator){"value", tag});
	vector_push(arena, &choice->children, variant);
}

static void add_default(struct arena *arena, struct plan_format *choice, struct plan_format variant)
{
	if (choice->kind == FORMAT_VARIANT)
		vector_push(arena, &choice->children, variant);
}

/* A number or a string, whatever its type is called; else the address, which makes a poor key. */
static struct plan_format show_by_kind(struct formatter *formatter, const struct go_interface *held,
				       struct plan_format text)
{
	/* In the order of reflect.Kind, from GO_BOOL on. */
	static const struct {
		enum format_kind kind;
		uint32_t bits;
	} numbers[GO_FLOAT64] = {
		{FORMAT_BOOL, 8},      {FORMAT_SIGNED, 64},   {FORMAT_SIGNED, 8},
		{FORMAT_SIGNED, 16},   {FORMAT_SIGNED, 32},   {FORMAT_SIGNED, 64},
		{FORMAT_UNSIGNED, 64}, {FORMAT_UNSIGNED, 8},  {FORMAT_UNSIGNED, 16},
		{FORMAT_UNSIGNED, 32}, {FORMAT_UNSIGNED, 64}, {FORMAT_UNSIGNED, 64},
		{FORMAT_FLOAT, 32},    {FORMAT_FLOAT, 64},
	};
	struct arena *arena = formatter->scope->arena;
	const bool is_key = formatter->scope->resolver->options.keys.count;
	const struct expr *is_number = expr_binary(arena, EXPR_LESS_EQUAL, false, held->kind,
						   expr_constant(arena, GO_FLOAT64));
	struct plan_format choice = show_number(formatter, FORMAT_VARIANT, held->kind);
	const struct plan_format word =
		show_number(formatter, FORMAT_HEX,
			    expr_select(arena, is_number,
					expr_load(arena, held->data, sizeof(uint64_t), SPACE_USER),
					is_key ? expr_unavailable() : held->data));

	for (size_t i = 0; word.kind == FORMAT_HEX && i < ARRAY_SIZE(numbers); i++)
		add_variant(arena, &choice, GO_BOOL + i,
			    (struct plan_format){.kind = numbers[i].kind,
						 .bits = numbers[i].bits,
						 .capture = word.capture});
	add_variant(arena, &choice, GO_KIND_OF_STRING, text);
	add_default(arena, &choice, word);
	return choice;
}

struct error *show_interface(struct formatter *formatter, const struct object *object,
			     const struct library_type *library, held_formatter *show_held,
			     void *context, struct plan_format *out)
{
	struct scope *scope = formatter->scope;
	struct arena *arena = scope->arena;
	const struct go_interface held = go_interface_of(scope, object, library);
	struct plan_format described = {.kind = FORMAT_STRUCT};
	go_case_vector cases = {0};
	struct capture capture;

	formatter->formats += FORMATS_OF_INTERFACE;
	formatter->strings += 2;
	TRY(text_capture(scope, &(struct show){0}, go_interface_text(scope, &held), &capture));

	const struct plan_format text = show_capture(formatter, FORMAT_STRING, 0, capture);
	const struct plan_format by_kind = show_by_kind(formatter, &held, text);
	struct plan_format name =
		show_capture(formatter, FORMAT_STRING, 0, go_interface_type_name(scope, &held));
	struct plan_format value = show_number(formatter, FORMAT_VARIANT, held.offset);

	/* 0 for nil, 1 for a message, and else 2. */
	*out = show_number(
		formatter, FORMAT_VARIANT,
		expr_select(arena, held.type,
			    expr_select(arena, go_interface_is_message(scope, &held),
					expr_constant(arena, 1), expr_constant(arena, 2)),
			    expr_constant(arena, 0)));
	go_interface_cases(scope, object->type, &held, &cases);

	/* Only one case has texts to read at a hit, so each may take all that are left. */
	const size_t strings = formatter->strings;
	size_t most_strings = strings;

	vector_for_each(known, &cases) {
		struct plan_format shown = {.kind = FORMAT_UNAVAILABLE};

		formatter->strings = strings;
		if (known->is_errno)
			shown = show_number(formatter, FORMAT_ERRNO,
					    object_number(arena, &known->value));
		else
			TRY(show_held(context, &known->value, &shown));
		most_strings = LARGER(most_strings, formatter->strings);
		if (shown.kind != FORMAT_UNAVAILABLE)
			add_variant(arena, &value, known->offset, shown);
	}
	formatter->strings = most_strings;
	add_default(arena, &value, by_kind);
	name.name = "type";
	value.name = "value";
	vector_push(arena, &described.children, name);
	vector_push(arena, &described.children, value);
	add_variant(arena, out, 0, (struct plan_format){.kind = FORMAT_STRUCT, .text = "nil"});
	add_variant(arena, out, 1, text);
	add_default(arena, out, described);
	return NULL;
}
