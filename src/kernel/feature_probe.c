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
	size_t first = probe->reads_kernel ? 0 : ARRAY_SIZE(instructions) - 2;
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = probe->attach_type,
		    .prog_flags = probe->flags);

	return bpf_prog_load(probe->type, NULL, "GPL", instructions + first,
			     ARRAY_SIZE(instructions) - first, &options);
}
