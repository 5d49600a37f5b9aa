#include "kernel/traits.h"

#include <bpf/libbpf.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include "kernel/extensions.h"
#include "kernel/settings.h"

enum {
	/* Of the kernel's preempt_dynamic_mode: 0 is none, and those above this one preempt. */
	PREEMPT_VOLUNTARY = 1
};

static bool is_preemptible(struct kernel_addresses *addresses)
{
	struct utsname system;
	uint64_t address, mode;

	if (uname(&system) || !strstr(system.version, " PREEMPT"))
		return false;
	if (!strstr(system.version, " PREEMPT_DYNAMIC"))
		return true;

	CLEANUP_ERROR struct error *error =
		kernel_address(addresses, NULL, "preempt_dynamic_mode", &address);

	if (!error && kernel_read_number(&addresses->memory, address, sizeof(int), &mode))
		return mode > PREEMPT_VOLUNTARY;
	return !kernel_booted_without_preemption(system.release);
}

void traits_read(struct traits *traits, struct kernel_addresses *addresses)
{
	struct btf_info *btf = kernel_btf(addresses->kernel);
	struct sysinfo system = {0};
	uint32_t offset;

	sysinfo(&system);
	*traits = (struct traits){
		.is_preemptible = is_preemptible(addresses),
		.has_graph_probes = kernel_has_function(addresses->kernel, "fprobe_return"),
		/* That is the instruction which a rebuild turns into a jump to the end. */
		.rebuilds_lose_returns =
			!btf || btf_info_offset(btf, "bpf_tramp_image", "ip_after_call", &offset),
		.kretprobes_hide_ip = !has_extension(addresses->kernel, EXTENSION_KRETPROBE_IP),
		.can_call_fentry = has_extension(NULL, EXTENSION_FUNC_IP) &&
				   kernel_has_function(addresses->kernel, "register_ftrace_direct"),
		.cpu_count = (size_t)LARGER(libbpf_num_possible_cpus(), 1),
		.task_count = system.procs,
	};
	if (btf && traits->has_graph_probes)
		traits->session_function = btf_info_function_id(btf, "bpf_session_is_return");
}
