#include "tests/unit/spec_tree.h"

#include <inttypes.h>
#include <stdio.h>

#include "spec/operators.h"
#include "tests/unit/spec_print.h"

static void add_if_set(struct text *out, const char *key, const char *text)
{
	if (text)
		text_printf(out, " %s<%s>", key, text);
}

static void add_if_not_zero(struct text *out, const char *key, uint64_t number)
{
	if (number)
		text_printf(out, " %s%" PRId64, key, (int64_t)number);
}

const char *point_tree(struct arena *arena, const struct point *point)
{
	static const char *const kinds[] = {"function", "source", "address", "offset", "sdt"};
	CLEANUP_TEXT struct text out = {0};

	text_add(&out, kinds[point->kind]);
	add_if_set(&out, "module", point->module);
	add_if_set(&out, "provider", point->provider);
	add_if_set(&out, point->is_glob ? "glob" : "", point->name);
	add_if_set(&out, "file", point->file);
	add_if_set(&out, "pattern", point->pattern);
	if (point->has_line)
		text_printf(&out, " :%u", point->line);
	text_add(&out, point->has_all_lines ? " :*" : "");
	if (point->has_offset || point->offset)
		text_printf(&out, " +%" PRId64, (int64_t)point->offset);
	add_if_not_zero(&out, "semaphore=", point->semaphore);
	text_add(&out, point->is_return ? " return" : "");
	return arena_strdup(arena, text_string(&out));
}

static void add_fetch(struct text *out, const struct fetch *fetch);

static void add_show(struct text *out, const struct show *show, bool is_user)
{
	static const char *const kinds[] = {
		"",          ":u",        ":s",      ":x",      ":char", ":b",     ":string",
		":ustring",  ":symbol",   ":symstr", ":dentry", ":file", ":errno", ":path",
		":ipv4",     ":ipv6",     ":be",     ":hex",    ":o",    ":enum",  ":flags",
		":duration", ":sockaddr", ":sock",   ":packet", ":fd",   ":raw",
	};

	text_add(out, kinds[show->kind]);
	if (show->bit_width)
		text_printf(out, "%u@%u/", show->bit_width, show->bit_offset);
	if (show->bits)
		text_printf(out, "%u", show->bits);
	if (show->family)
		text_printf(out, "<%s>", show->family);
	if (show->length)
		add_fetch(out, show->length);
	text_add(out, show_is_array(show) ? "[" : "");
	if (show->computed_count)
		add_fetch(out, show->computed_count);
	if (show->count)
		text_printf(out, "%u", show->count);
	text_printf(out, "%s%s", show_is_array(show) ? "]" : "", is_user ? "@user" : "");
}

static void add_fetch(struct text *out, const struct fetch *fetch)
{
	static const char *const kinds[] = {
		[FETCH_VARIABLE] = "var",
		[FETCH_RETVAL] = "retval",
		[FETCH_ARGUMENT] = "arg",
		[FETCH_STACK_POINTER] = "sp",
		[FETCH_STACK_WORD] = "stack",
		[FETCH_COMM] = "comm",
		[FETCH_CURRENT] = "current",
		[FETCH_LATENCY] = "latency",
		[FETCH_TASK] = "task",
		[FETCH_WRITTEN] = "written",
		[FETCH_START] = "start",
		[FETCH_REGISTER] = "reg",
		[FETCH_SYMBOL] = "symbol",
		[FETCH_ADDRESS] = "at",
		[FETCH_FILE_OFFSET] = "file",
		[FETCH_NUMBER] = "number",
		[FETCH_TEXT] = "text",
		[FETCH_MEMORY] = "memory",
		[FETCH_ARROW] = "arrow",
		[FETCH_DOT] = "dot",
		[FETCH_INDEX] = "index",
		[FETCH_DEREFERENCE] = "deref",
		[FETCH_ADDRESS_OF] = "address",
		[FETCH_CAST] = "cast",
		[FETCH_SIZEOF] = "sizeof",
		[FETCH_THIS_CPU_PTR] = "cpu_ptr",
		[FETCH_THIS_CPU_READ] = "cpu_read",
	};
	static const char *const literals[] = {" raw", "", " unsigned", " long", " unsigned long"};
	const struct fetch *const operands[] = {fetch->operand, fetch->right, fetch->otherwise};

	if (fetch->kind == FETCH_TYPED) {
		add_fetch(out, fetch->operand);
		add_show(out, &fetch->show, fetch->is_user);
		return;
	}
	if (fetch->kind > FETCH_TYPED)
		text_printf(out, "{%s",
			    fetch->kind == FETCH_CHOICE ? "?"
							: operator_rows[fetch->operation].name);
	else
		text_printf(out, "(%s", kinds[fetch->kind]);
	add_if_set(out, "", fetch->name);
	add_if_not_zero(out, "", fetch->number);
	text_printf(out, "%s%s%s%s", fetch->is_negative ? " negative" : "",
		    fetch->kind == FETCH_NUMBER ? literals[fetch->literal] : "",
		    fetch->is_user ? " user" : "", fetch->cast.is_const ? " const" : "");
	add_if_set(out, fetch->cast.tag ? fetch->cast.tag : "", fetch->cast.name);
	add_if_not_zero(out, "*", fetch->cast.pointers);
	add_if_set(out, "member", fetch->cast.member);
	for (size_t i = 0; i < ARRAY_SIZE(operands); i++) {
		if (!operands[i])
			continue;
		text_add_char(out, ' ');
		add_fetch(out, operands[i]);
	}
	text_add_char(out, fetch->kind > FETCH_TYPED ? '}' : ')');
}

static void add_value(struct text *out, const struct spec_value *value)
{
	text_printf(out, " %s%s", value->name ? value->name : "", value->name ? "=" : "");
	if (value->kind == VALUE_FETCH)
		add_fetch(out, value->fetch);
	else
		text_add(out, value->kind == VALUE_PARAMS ? "params" : "vars");
	add_show(out, &value->show, value->is_user);
}

const char *spec_tree(struct arena *arena, const struct spec *spec)
{
	CLEANUP_TEXT struct text out = {0};

	text_printf(&out, "%s%s", spec->is_kernel_syntax ? "kernel " : "",
		    point_tree(arena, &spec->point));
	add_if_set(&out, "group", spec->group);
	add_if_set(&out, "event", spec->event);
	add_if_not_zero(&out, "active=", spec->max_active);
	vector_for_each(value, &spec->values)
		add_value(&out, value);
	if (spec->filter) {
		text_add(&out, " if ");
		add_fetch(&out, spec->filter);
	}
	return arena_strdup(arena, text_string(&out));
}

bool spec_survives_printing(struct arena *arena, const struct spec *spec)
{
	CLEANUP_TEXT struct text printed = {0};
	const char *tree = spec_tree(arena, spec);
	const struct spec *again;

	spec_print(spec, &printed);
	if (error_report(spec_parse(arena, text_string(&printed), &again)))
		again = NULL;
	for (const struct spec *reading = again; reading; reading = reading->alternative)
		if (equals(spec_tree(arena, reading), tree))
			return true;
	fprintf(stderr, "tree:    %s\nprinted: %s\nparsed:  %s\n", tree, text_string(&printed),
		again ? spec_tree(arena, again) : "nothing");
	return false;
}
