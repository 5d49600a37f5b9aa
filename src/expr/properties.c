#include "expr/properties.h"

#define ROW(...) ((struct expr_properties){.operands = __VA_ARGS__})
#define BINARY(...) ROW(2, .is_binary = true, .symbol = __VA_ARGS__)

/* The rows are in a switch, not an array, so that the compiler warns of a kind that has none. */
struct expr_properties expr_properties(enum expr_kind kind)
{
	switch (kind) {
	case EXPR_CONSTANT:
	case EXPR_REGISTER:
	case EXPR_ARGUMENT:
	case EXPR_RETURN_VALUE:
	case EXPR_ADDRESS:
	case EXPR_CPU:
	case EXPR_CURRENT:
	case EXPR_TASK:
		return ROW(0);
	case EXPR_UNAVAILABLE:
	case EXPR_LATENCY:
	case EXPR_WRITTEN:
	case EXPR_SINCE_START:
	case EXPR_KEPT:
	case EXPR_DIGEST:
	case EXPR_MATCH:
		return ROW(0, .can_fail = true);
	case EXPR_AT_ENTRY:
	case EXPR_LOAD:
	case EXPR_NOT_NULL:
		return ROW(1, .can_fail = true);
	case EXPR_BITS:
		return ROW(1, .has_sign = true);
	case EXPR_SWAP:
		return ROW(1);
	case EXPR_HOLDS:
		return ROW(1, .hides_failure = true);
	case EXPR_ADD:
		return BINARY("+");
	case EXPR_SUBTRACT:
		return BINARY("-");
	case EXPR_MULTIPLY:
		return BINARY("*");
	case EXPR_DIVIDE:
		return BINARY("/", .has_sign = true, .can_fail = true);
	case EXPR_REMAINDER:
		return BINARY(" mod ", .has_sign = true, .can_fail = true);
	case EXPR_SHIFT_RIGHT:
		return BINARY(">>", .has_sign = true);
	case EXPR_SHIFT_LEFT:
		return BINARY("<<");
	case EXPR_AND:
		return BINARY("&");
	case EXPR_OR:
		return BINARY("|");
	case EXPR_XOR:
		return BINARY("^");
	case EXPR_EQUAL:
		return BINARY("==", .is_comparison = true);
	case EXPR_NOT_EQUAL:
		return BINARY("!=", .is_comparison = true);
	case EXPR_LESS:
		return BINARY("<", .is_comparison = true, .has_sign = true);
	case EXPR_LESS_EQUAL:
		return BINARY("<=", .is_comparison = true, .has_sign = true);
	case EXPR_SELECT:
		return ROW(3);
	}
	abort();
}

bool expr_can_fail(const struct expr *expr)
{
	if (!expr || expr_properties(expr->kind).hides_failure)
		return false;
	return expr_properties(expr->kind).can_fail || expr_can_fail(expr->condition) ||
	       expr_can_fail(expr->left) || expr_can_fail(expr->right);
}

const char *const task_field_names[TASK_FIELDS] = {
	[TASK_PID] = "pid",           [TASK_TID] = "tid",
	[TASK_PPID] = "ppid",         [TASK_UID] = "uid",
	[TASK_GID] = "gid",           [TASK_NOW] = "now",
	[TASK_THREAD_KEY] = "thread", [TASK_PROCESS_KEY] = "process",
};
