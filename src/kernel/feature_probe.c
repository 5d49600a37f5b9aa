#include "kernel/feature_probe.h"

#include <bpf/bpf.h>

int feature_probe_load(const struct feature_probe *probe)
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
	static const struct bpf_insn exchange[] = {
		{.code = BPF_ALU64 | BPF_MOV, .dst_reg = BPF_REG_0},
		{.code = BPF_STX | BPF_MEM | BPF_DW, .dst_reg = BPF_REG_10, .off = -8},
		{.code = BPF_STX | BPF_ATOMIC | BPF_DW,
		 .dst_reg = BPF_REG_10,
		 .off = -8,
		 .imm = BPF_XCHG},
		{.code = BPF_JMP | BPF_EXIT},
	};
	size_t first = probe->reads_kernel ? 0 : ARRAY_SIZE(instructions) - 2;
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = probe->attach_type,
		    .prog_flags = probe->flags);

	if (probe->exchanges)
		return bpf_prog_load(probe->type, NULL, "GPL", exchange, ARRAY_SIZE(exchange),
				     &options);
	return bpf_prog_load(probe->type, NULL, "GPL", instructions + first,
			     ARRAY_SIZE(instructions) - first, &options);
}

/* The verifier looks for a helper before it looks at the arguments, and its log tells which failed.
 */
enum helper_support feature_probe_helper(enum bpf_func_id helper)
{
	const struct bpf_insn instructions[] = {{.code = BPF_JMP | BPF_CALL, .imm = helper},
						{.code = BPF_JMP | BPF_EXIT}};
	char log[1024] = "";
	LIBBPF_OPTS(bpf_prog_load_opts, options, .log_buf = log, .log_size = sizeof(log),
		    .log_level = 1);
	CLEANUP_CLOSE int program = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", instructions,
						  ARRAY_SIZE(instructions), &options);

	if (program < 0 && strstr(log, "invalid func "))
		return HELPER_UNKNOWN;
	return program < 0 && (strstr(log, "unknown func ") || strstr(log, "cannot use helper"))
		       ? HELPER_FOR_OTHERS
		       : HELPER_ALLOWED;
}
