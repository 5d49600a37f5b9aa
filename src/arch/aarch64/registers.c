#include "arch/aarch64/aarch64.h"

#define AT(word) ((word)*WORD_SIZE)
#define X(number)                                                                                  \
	{                                                                                          \
		"x" #number, {NULL, "w" #number}, AT(number)                                       \
	}

/* clang-format off */
static const struct register_info registers[] = {
	X(0), X(1), X(2), X(3), X(4), X(5), X(6), X(7), X(8), X(9),
	X(10), X(11), X(12), X(13), X(14), X(15), X(16), X(17), X(18), X(19),
	X(20), X(21), X(22), X(23), X(24), X(25), X(26), X(27), X(28),
	{"x29", {"fp", "w29"}, AT(29)},
	{"lr", {"x30", "w30"}, AT(30)},
	{"sp", {NULL, "wsp"}, AT(31)},
	{"pc", {NULL}, AT(32)},
	[A64_PSTATE] = {"pstate", {NULL}, AT(33)},
};
/* clang-format on */

const struct register_set a64_registers = {
	.all = registers,
	.count = ARRAY_SIZE(registers),
	.result = 0,
	.second_result = 1,
	.result_address = A64_RESULT_ADDRESS,
	.frame_pointer = A64_FP,
	.stack_pointer = A64_SP,
	.instruction_pointer = A64_PC,
	.link = A64_LR,
	.arguments = {0, 1, 2, 3, 4, 5, 6, 7},
	.argument_count = A64_ARGUMENT_REGISTERS,
	.preserved = 0x7ffU << 19 | 1U << A64_SP,
	.signal_return = 0xd4000001d2801168, /* mov x8, __NR_rt_sigreturn; svc 0 */
	.signal_registers_at = 312,
	.mode = {A64_PSTATE, 0x10, 0},
};
