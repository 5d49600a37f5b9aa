/* Names a kernel address as the kernel would. It is run on request and attaches to nothing. */
#include "abi.h"

#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "GPL";
char name[ABI_SYMBOL_SIZE];

SEC("raw_tp")
int name_address(const __u64 *arguments)
{
	static const char format[] = "%pS";
	__u64 address = arguments[0];

	return bpf_snprintf(name, sizeof(name), format, &address, sizeof(address)) > 0;
}
