/* Copies some of the kernel's memory. It is run on request and attaches to nothing. */
#include "abi.h"

#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "GPL";
__u64 task; /* that asked */
__u8 bytes[ABI_READ_SIZE];

SEC("raw_tp")
int read_memory(const __u64 *arguments)
{
	__u64 address = arguments[0], size = arguments[1];

	task = bpf_get_current_task();
	return size <= sizeof(bytes) && !bpf_probe_read_kernel(bytes, size, (const void *)address);
}
