#include "output/expr_text.h"

#include <inttypes.h>

#include "arch/registers.h"
#include "expr/properties.h"

/* Leaves out what does not say where a value is: checks for NULL, and its own width. */
static const struct expr *essence(const struct expr *expr)
{
	while (expr->kind == EXPR_NOT_NULL || expr->kind == EXPR_HOLDS ||
	       (expr->kind == EXPR_BITS && expr->number == 0 &&
		(expr->size == 8 || expr->size == 16 || expr->size == 32)))
		expr = expr->left;
	return expr;
}

static void describe_operand(const struct expr *expr, struct text *out)
{
	const struct expr *core = essence(expr);
	bool is_compound = core->kind == EXPR_SELECT || expr_properties(core->kind).is_binary;

	text_add(out, is_compound ? "(" : "");
	expr_describe(expr, out);
	text_add(out, is_compound ? ")" : "");
}

static void describe_call(const char *function, const struct expr *argument, struct text *out)
{
	text_printf(out, "%s(", function);
	expr_describe(argument, out);
	text_add_char(out, ')');
}

static void describe_constant(uint64_t number, struct text *out)
{
	if ((int64_t)number > -0x10000 && (int64_t)number < 0x100000000)
		text_printf(out, "%" PRId64, (int64_t)number);
	else
		text_printf(out, "0x%" PRIx64, number);
}

static void describe_register(uint64_t number, struct text *out)
{
	const char *name = register_name(number);

	text_printf(out, "%%%s", name ? name : "?");
}

static void describe_argument(const struct expr *expr, struct text *out)
{
	const uint64_t word = expr->number;

	if (expr->name)
		text_add(out, expr->name);
	else if (word < arch->registers->argument_count)
		describe_register(argument_register(word), out);
	else
		text_printf(out, "$stack%" PRIu64,
			    word - arch->registers->argument_count +
				    arch->return_address_size / WORD_SIZE);
}

static void describe_address(const struct expr *expr, struct text *out)
{
	if (!expr->name)
		text_printf(out, "&0x%" PRIx64, expr->number);
	else if (expr->number)
		text_printf(out, "&%s%+" PRId64, expr->name, (int64_t)expr->number);
	else
		text_printf(out, "&%s", expr->name);
}

static void describe_load(const struct expr *expr, struct text *out)
{
	bool is_negative = (int64_t)expr->number < 0;

	text_printf(out, "%c%s%" PRIu64, is_negative ? '-' : '+',
		    expr->space == SPACE_USER ? "u" : "",
		    is_negative ? -expr->number : expr->number);
	describe_call("", expr->left, out);
}

static void describe_select(const struct expr *expr, struct text *out)
{
	bool is_and = expr->right->kind == EXPR_CONSTANT && expr->right->number == 0;
	bool is_or = expr->left->kind == EXPR_CONSTANT && expr->left->number == 1;

	describe_operand(expr->condition, out);
	if (expr->condition->kind == EXPR_HOLDS && (is_and || is_or)) {
		text_add(out, is_and ? " && " : " || ");
		describe_operand(is_and ? expr->left : expr->right, out);
		return;
	}
	text_add(out, " ? ");
	describe_operand(expr->left, out);
	text_add(out, " : ");
	describe_operand(expr->right, out);
}

static void describe_match(const struct expr *expr, struct text *out)
{
	if (expr->capture->source)
		describe_call("text", expr->capture->source, out);
	else
		text_add(out, expr->capture->kind == CAPTURE_COMM ? "$comm" : "$cgroup");
	text_add(out, expr->is_glob ? " ~ \"" : " == \"");
	text_add_printable(out, expr->name, strlen(expr->name));
	text_add_char(out, '"');
}

static void describe_binary(const struct expr *expr, struct text *out)
{
	const struct expr_properties properties = expr_properties(expr->kind);
	const char *space = properties.is_comparison ? " " : "";
	bool subtracts = expr->kind == EXPR_ADD && expr->right->kind == EXPR_CONSTANT &&
			 (int64_t)expr->right->number < 0 &&
			 (int64_t)expr->right->number > -0x10000;

	describe_operand(expr->left, out);
	if (!subtracts)
		text_printf(out, "%s%s%s", space, properties.symbol, space);
	describe_operand(expr->right, out);
}

void expr_describe(const struct expr *expr, struct text *out)
{
	expr = essence(expr);
	switch (expr->kind) {
	case EXPR_CONSTANT:
		describe_constant(expr->number, out);
		break;
	case EXPR_REGISTER:
		describe_register(expr->number, out);
		break;
	case EXPR_ARGUMENT:
		describe_argument(expr, out);
		break;
	case EXPR_ADDRESS:
		describe_address(expr, out);
		break;
	case EXPR_AT_ENTRY:
		describe_call("entry", expr->left, out);
		break;
	case EXPR_LOAD:
		describe_load(expr, out);
		break;
	case EXPR_BITS:
		describe_operand(expr->left, out);
		text_printf(out, ":b%" PRIu32 "@%" PRIu64, expr->size, expr->number);
		break;
	case EXPR_SWAP:
		describe_call("swap", expr->left, out);
		break;
	case EXPR_SELECT:
		describe_select(expr, out);
		break;
	case EXPR_MATCH:
		describe_match(expr, out);
		break;
	case EXPR_UNAVAILABLE:
		text_add(out, "(unavailable)");
		break;
	case EXPR_RETURN_VALUE:
		text_add(out, "$retval");
		break;
	case EXPR_CPU:
		text_add(out, "cpu");
		break;
	case EXPR_CURRENT:
		text_add(out, "$current");
		break;
	case EXPR_TASK:
		text_printf(out, "$%s", task_field_names[expr->number]);
		break;
	case EXPR_WRITTEN:
		text_add(out, expr->number ? "$new" : "$old");
		break;
	case EXPR_KEPT:
		text_printf(out, "$start[%" PRIu64 "]", expr->number);
		break;
	case EXPR_DIGEST:
		text_add(out, "text");
		break;
	case EXPR_SINCE_START:
	case EXPR_LATENCY:
		text_add(out, "$latency");
		break;
	case EXPR_ADD:
	case EXPR_SUBTRACT:
	case EXPR_MULTIPLY:
	case EXPR_DIVIDE:
	case EXPR_REMAINDER:
	case EXPR_SHIFT_RIGHT:
	case EXPR_SHIFT_LEFT:
	case EXPR_AND:
	case EXPR_OR:
	case EXPR_XOR:
	case EXPR_EQUAL:
	case EXPR_NOT_EQUAL:
	case EXPR_LESS:
	case EXPR_LESS_EQUAL:
		describe_binary(expr, out);
		break;
	case EXPR_NOT_NULL:
	case EXPR_HOLDS:
		expr_describe(expr->left, out);
		break;
	}
}
