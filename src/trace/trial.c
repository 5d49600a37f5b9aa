#include "trace/trial.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "base/log.h"

int trial_load(const struct trial *trial)
{
	static const struct bpf_insn instructions[] = {
		/* bpf_probe_read_kernel(stack - 8, 8, 0); */
		{.code = BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = BPF_REG_1, .src_reg = BPF_REG_10},
		{.code = BPF_ALU64 | BPF_ADD, .dst_reg = BPF_REG_1, .imm = -8},
		{.code = BPF_ALU64 | BPF_MOV, .dst_reg = BPF_REG_2, .imm = 8},
		{.code = BPF_ALU64 | BPF_MOV, .dst_reg = BPF_REG_3},
		{.code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_probe_read_kernel},
		/* return 0; */
		{.code = BPF_ALU64 | BPF_MOV, .dst_reg = BPF_REG_0},
		{.code = BPF_JMP | BPF_EXIT},
	};
	size_t first = trial->reads_kernel ? 0 : ARRAY_SIZE(instructions) - 2;
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = trial->attach_type,
		    .prog_flags = trial->flags);

	return bpf_prog_load(trial->type, NULL, "GPL", instructions + first,
			     ARRAY_SIZE(instructions) - first, &options);
}

PRINTF_LIKE(2, 0)
static int log_library_message(enum libbpf_print_level level, const char *format, va_list arguments)
{
	CLEANUP_TEXT struct text message = {0};
	char *rest;

	if (level != LIBBPF_WARN || !log_enabled(LOG_VERBOSE))
		return 0;
	text_vprintf(&message, format, arguments);
	text_string(&message);
	for (char *line = strtok_r(message.data, "\n", &rest); line;
	     line = strtok_r(NULL, "\n", &rest))
		log_verbose("%s", line);
	return 0;
}

void trial_route_library_messages(void)
{
	libbpf_set_print(log_library_message);
}
