/* Syntax trees as text, with only the quoting and brackets that parsing them back needs. */
#include "tests/unit/spec_print.h"

#include <inttypes.h>

#include "spec/operators.h"
#include "spec/point.h"
#include "spec/root.h"
#include "spec/show.h"

/* `is_open` says that spaces and operators may stand here: in a filter, or in brackets. */
static void print_fetch(const struct fetch *fetch, bool is_open, struct text *out);

/* Small numbers read best in decimal, and addresses and masks in hex. */
static void print_number(uint64_t number, struct text *out)
{
	text_printf(out, number <= UINT32_MAX ? "%" PRIu64 : "0x%" PRIx64, number);
}

static void print_offset(uint64_t offset, const char *plus, const char *infix, struct text *out)
{
	bool is_negative = (int64_t)offset < 0;

	text_printf(out, "%s%s", is_negative ? "-" : plus, infix);
	print_number(is_negative ? -offset : offset, out);
}

static void print_quoted(const char *text, struct text *out)
{
	text_add_char(out, '"');
	while (*text) {
		size_t plain = strcspn(text, "\"\\");

		text_add_printable(out, text, plain);
		text += plain;
		if (*text)
			text_printf(out, "\\%c", *text++);
	}
	text_add_char(out, '"');
}

static void print_symbol(const struct fetch *fetch, struct text *out)
{
	bool is_plain = is_name_start(*fetch->name);

	for (const char *c = fetch->name; *c; c++)
		is_plain &= isalnum((unsigned char)*c) || *c == '_';
	text_add_char(out, '@');
	if (is_plain && !equals(fetch->name, "user"))
		text_add(out, fetch->name);
	else
		print_quoted(fetch->name, out);
	if (fetch->number)
		print_offset(fetch->number, "+", "", out);
}

static void print_constant(const struct fetch *fetch, bool is_open, struct text *out)
{
	static const char *const suffixes[] = {"", "", "u", "l", "ul"};

	if (fetch->kind == FETCH_NUMBER) {
		text_printf(out, "%s%s", fetch->literal == LITERAL_RAW ? "\\" : "",
			    fetch->is_negative ? "-" : "");
		print_number(fetch->is_negative ? -fetch->number : fetch->number, out);
		text_add(out, suffixes[fetch->literal]);
	} else if (is_open) {
		print_quoted(fetch->name, out);
	} else {
		text_printf(out, "\\\"%s\"", fetch->name);
	}
}

static void print_type(const struct c_type *type, struct text *out)
{
	text_printf(out, "%s%s%s%s%s", type->is_const ? "const " : "", type->tag ? type->tag : "",
		    type->tag ? " " : "", type->name, type->pointers ? " " : "");
	for (uint32_t i = 0; i < type->pointers; i++)
		text_add_char(out, '*');
	if (type->member)
		text_printf(out, ", %s", type->member);
}

static void print_between(const char *opening, const struct fetch *fetch, const char *closing,
			  struct text *out)
{
	text_add(out, opening);
	print_fetch(fetch, true, out);
	text_add(out, closing);
}

static bool can_stand_bare(const struct fetch *fetch)
{
	if (fetch->kind == FETCH_NUMBER)
		return fetch->literal == LITERAL_RAW;
	return fetch->kind <= FETCH_TYPED &&
	       (fetch->kind != FETCH_TEXT || !fetch->name[strcspn(fetch->name, "\"")]);
}

static void print_operand(const struct fetch *fetch, bool needs_brackets, bool is_open,
			  struct text *out)
{
	if (needs_brackets || (!is_open && !can_stand_bare(fetch)))
		print_between("(", fetch, ")", out);
	else
		print_fetch(fetch, is_open, out);
}

static bool has_prefix(const struct fetch *fetch)
{
	return fetch->kind == FETCH_DEREFERENCE || fetch->kind == FETCH_ADDRESS_OF ||
	       fetch->kind == FETCH_CAST || fetch->kind == FETCH_SIZEOF;
}

static void print_step(const struct fetch *step, bool is_open, struct text *out)
{
	const struct fetch *base = step->operand;

	print_operand(base,
		      has_prefix(base) || base->kind == FETCH_NUMBER || base->kind >= FETCH_TYPED,
		      is_open, out);
	if (step->kind == FETCH_INDEX)
		print_between("[", step->right, "]", out);
	else
		text_printf(out, "%s%s", step->kind == FETCH_ARROW ? "->" : ".", step->name);
}

static void print_dollar_word(const struct fetch *fetch, struct text *out)
{
	const struct dollar_word *word = dollar_words;

	while (!fetch->name && word->kind != fetch->kind)
		word++;
	text_printf(out, fetch->kind == FETCH_START ? "$start.%s" : "$%s",
		    fetch->name ?: word->name);
}

static void print_typed(const struct fetch *fetch, const struct show *show, bool is_user,
			bool is_open, struct text *out)
{
	print_operand(fetch, fetch->kind >= FETCH_TYPED, is_open, out);
	text_add(out, show->kind == SHOW_DEFAULT ? "" : ":");
	if (show->kind == SHOW_BITFIELD)
		text_printf(out, "b%u@%u/%u", show->bit_width, show->bit_offset, show->bits);
	for (const struct show_name *known = show_names; known->name; known++)
		if (known->kind == show->kind && known->bits == show->bits)
			text_add(out, known->name);
	if (show->family)
		text_printf(out, "(%s)", show->family);
	if (show->length)
		print_between("(", show->length, ")", out);
	if (show->computed_count)
		print_between("[", show->computed_count, "]", out);
	if (show->count)
		text_printf(out, "[%u]", show->count);
	text_printf(out, "%s%s", show->is_open ? "[]" : "", is_user ? "@user" : "");
}

/* Prints an expression where one of `level` or tighter may stand without brackets. */
static void print_at_level(const struct fetch *fetch, enum precedence level, struct text *out)
{
	print_operand(fetch,
		      fetch->kind == FETCH_CHOICE ||
			      (fetch->kind == FETCH_BINARY &&
			       operator_rows[fetch->operation].precedence < level),
		      true, out);
}

static void print_operator(const struct fetch *fetch, struct text *out)
{
	const struct operator_row *row = &operator_rows[fetch->operation];

	if (fetch->kind == FETCH_UNARY) {
		text_printf(out, "%s ", row->name);
		print_at_level(fetch->operand, PRECEDENCE_UNARY, out);
	} else if (fetch->kind == FETCH_BINARY) {
		print_at_level(fetch->operand,
			       row->precedence + (row->precedence == PRECEDENCE_COMPARISON), out);
		text_printf(out, " %s ", row->name);
		print_at_level(fetch->right, row->precedence + 1, out);
	} else {
		print_at_level(fetch->operand, PRECEDENCE_OR, out);
		text_add(out, " ? ");
		if (fetch->right)
			print_fetch(fetch->right, true, out);
		print_between(" : ", fetch->otherwise, "", out);
	}
}

/* After "(name)", a character that could be an operator is taken as one. */
static void print_prefixed(const struct fetch *fetch, bool is_open, struct text *out)
{
	const struct fetch *operand = fetch->operand;

	if (fetch->kind == FETCH_DEREFERENCE || fetch->kind == FETCH_ADDRESS_OF) {
		text_add_char(out, fetch->kind == FETCH_DEREFERENCE ? '*' : '&');
	} else {
		text_add(out, fetch->kind == FETCH_SIZEOF ? "sizeof(" : "(");
		if (fetch->cast.name)
			print_type(&fetch->cast, out);
		else
			print_fetch(operand, true, out);
		text_add_char(out, ')');
	}
	if (fetch->kind != FETCH_SIZEOF)
		print_operand(operand,
			      operand->kind >= FETCH_TYPED ||
				      (fetch->kind == FETCH_CAST &&
				       (has_prefix(operand) || operand->is_negative)),
			      is_open, out);
}

static void print_fetch(const struct fetch *fetch, bool is_open, struct text *out)
{
	switch (fetch->kind) {
	case FETCH_VARIABLE:
		text_printf(out,
			    (equals(fetch->name, "if") && !is_open) || equals(fetch->name, "sizeof")
				    ? "(%s)"
				    : "%s",
			    fetch->name);
		break;
	case FETCH_RETVAL:
	case FETCH_STACK_POINTER:
	case FETCH_COMM:
	case FETCH_CURRENT:
	case FETCH_LATENCY:
	case FETCH_TASK:
	case FETCH_WRITTEN:
	case FETCH_START:
		print_dollar_word(fetch, out);
		break;
	case FETCH_ARGUMENT:
		text_printf(out, "$arg%" PRIu64, fetch->number);
		break;
	case FETCH_STACK_WORD:
		text_printf(out, "$stack%" PRIu64, fetch->number);
		break;
	case FETCH_REGISTER:
		text_printf(out, "%%%s", fetch->name);
		break;
	case FETCH_SYMBOL:
		print_symbol(fetch, out);
		break;
	case FETCH_ADDRESS:
	case FETCH_FILE_OFFSET:
		text_printf(out, "@%s0x%" PRIx64, fetch->kind == FETCH_ADDRESS ? "" : "+",
			    fetch->number);
		break;
	case FETCH_NUMBER:
	case FETCH_TEXT:
		print_constant(fetch, is_open, out);
		break;
	case FETCH_MEMORY:
		print_offset(fetch->number, "+", fetch->is_user ? "u" : "", out);
		print_between("(", fetch->operand, ")", out);
		break;
	case FETCH_ARROW:
	case FETCH_DOT:
	case FETCH_INDEX:
		print_step(fetch, is_open, out);
		break;
	case FETCH_DEREFERENCE:
	case FETCH_ADDRESS_OF:
	case FETCH_CAST:
	case FETCH_SIZEOF:
		print_prefixed(fetch, is_open, out);
		break;
	case FETCH_THIS_CPU_PTR:
	case FETCH_THIS_CPU_READ:
		print_between(fetch->kind == FETCH_THIS_CPU_PTR ? "this_cpu_ptr("
								: "this_cpu_read(",
			      fetch->operand, ")", out);
		break;
	case FETCH_TYPED:
		print_typed(fetch->operand, &fetch->show, fetch->is_user, is_open, out);
		break;
	case FETCH_UNARY:
	case FETCH_BINARY:
	case FETCH_CHOICE:
		print_operator(fetch, out);
		break;
	}
}

static void print_value(const struct spec_value *value, struct text *out)
{
	if (value->kind != VALUE_FETCH) {
		text_add(out, value->kind == VALUE_PARAMS ? "$params" : "$vars");
		return;
	}
	if (value->name)
		text_printf(out, "%s=", value->name);
	print_typed(value->fetch, &value->show, value->is_user, false, out);
}

enum {
	UTF8_FIRST_LEAD = 0xc0
};

/* A glob's own backslashes and wildcards stay as they are. Bare, a look-alike would be refused. */
static void print_escaped(const char *name, bool is_glob, const char *also, struct text *out)
{
	if (is_digit(*name) || is_one_of(*name, "-:"))
		text_printf(out, "\\%c", *name++);
	for (; *name; name++) {
		if (starts_with(name, "::") || (is_glob && *name == '\\' && name[1]) ||
		    (is_glob && starts_with(name, "[:")))
			text_add_char(out, *name++);
		else if (is_one_of(*name, also) || is_one_of(*name, " \t\r\n\"'\\:@+;=%(<{") ||
			 (!is_glob && is_one_of(*name, "*?[")) || (uint8_t)*name >= UTF8_FIRST_LEAD)
			text_add_char(out, '\\');
		text_add_char(out, *name);
	}
}

static void print_name(const char *name, bool is_glob, struct text *out)
{
	print_escaped(name, is_glob, "", out);
}

static void print_pattern(const char *pattern, struct text *out)
{
	text_add(out, ";\"");
	for (; *pattern; pattern++) {
		if (*pattern == '"')
			text_add_char(out, '\\');
		text_add_char(out, *pattern);
	}
	text_add_char(out, '"');
}

static void print_function_or_source(const struct point *point, bool is_place, struct text *out)
{
	if (point->module) {
		if (equals(point->module, "p") || equals(point->module, "r") ||
		    starts_with(point->module, "sdt_"))
			text_add_char(out, '\\');
		print_escaped(point->module, false, "/", out);
		text_add_char(out, ':');
	}
	if (point->name) /* A bare slash would make a path or a group. */
		print_escaped(point->name, point->is_glob, is_place || point->module ? "/" : "",
			      out);
	if (point->file) {
		text_add(out, point->name || !is_source_name(point->file) ? "@" : "");
		print_name(point->file, false, out);
	}
	if (point->has_offset) {
		text_add_char(out, '+');
		print_number(point->offset, out);
	}
	if (point->has_line)
		text_printf(out, ":%u", point->line);
	if (point->has_all_lines)
		text_add(out, ":*");
	if (point->pattern)
		print_pattern(point->pattern, out);
}

static void print_point(const struct point *point, bool is_place, struct text *out)
{
	switch (point->kind) {
	case POINT_FUNCTION:
	case POINT_SOURCE:
		print_function_or_source(point, is_place, out);
		break;
	case POINT_ADDRESS:
		text_printf(out, "0x%" PRIx64, point->offset);
		break;
	case POINT_FILE_OFFSET:
		print_name(point->name, false, out);
		text_printf(out, ":0x%" PRIx64, point->offset);
		if (point->semaphore)
			text_printf(out, "(0x%" PRIx64 ")", point->semaphore);
		break;
	case POINT_WATCH:
		text_add(out, point->name);
		if (point->offset)
			text_printf(out, "/%" PRIu64, point->offset);
		text_add(out, "%write");
		break;
	case POINT_TRACEPOINT:
		text_add(out, "tp:");
		if (point->provider) {
			print_name(point->provider, point->is_glob, out);
			text_add_char(out, ':');
		}
		print_name(point->name, point->is_glob, out);
		break;
	case POINT_SDT:
		text_add(out, "%sdt_");
		print_name(point->provider, false, out);
		text_add_char(out, ':');
		print_name(point->name, point->is_glob, out);
		break;
	}
}

static void print_kernel_event(const struct spec *spec, struct text *out)
{
	text_add_char(out, spec->point.is_return ? 'r' : 'p');
	if (spec->max_active)
		text_printf(out, "%u", spec->max_active);
	if (spec->group || spec->event)
		text_printf(out, ":%s%s%s", spec->group ? spec->group : "", spec->group ? "/" : "",
			    spec->event ? spec->event : "");
	text_add_char(out, ' ');
}

static void print_key(const struct spec_key *key, const char *after, struct text *out)
{
	if (!key->span.length)
		return;
	text_printf(out, " %s(%s", after ? "after" : "key", after ?: "");
	vector_for_each(part, &key->parts) {
		text_add(out, after || part != key->parts.items ? ", " : "");
		print_fetch(*part, true, out);
	}
	text_add_char(out, ')');
}

void spec_print(const struct spec *spec, struct text *out)
{
	if (spec->is_kernel_syntax)
		print_kernel_event(spec, out);
	else if (spec->event)
		text_printf(out, "%s%s%s=", spec->group ? spec->group : "", spec->group ? ":" : "",
			    spec->event);
	print_point(&spec->point, spec->is_kernel_syntax, out);
	if (spec->point.is_return && !spec->is_kernel_syntax)
		text_add(out, "%return");
	vector_for_each(value, &spec->values) {
		text_add_char(out, ' ');
		print_value(value, out);
	}
	print_key(&spec->starts, NULL, out);
	print_key(&spec->ends, spec->after, out);
	if (spec->filter) {
		text_add(out, " if ");
		print_fetch(spec->filter, true, out);
	}
}
