/* Names a kernel address as the kernel would. It is run on request and hooks no function. */
#include "abi.h"

#include <bpf/bpf_helpers.h>

/* The start of the kernel's struct bpf_iter__bpf_map_elem. */
struct iteration {
	void **output;
	const void *map, *key;
};

char LICENSE[] SEC("license") = "GPL";
char name[ABI_SYMBOL_SIZE];
__u64 return_address;

SEC("raw_tp")
int name_address(const __u64 *arguments)
{
	static const char format[] = "%pS";
	__u64 address = arguments[0];

	return bpf_snprintf(name, sizeof(name), format, &address, sizeof(address)) > 0;
}

/* Before bpf_snprintf only an iterator could print a name, and only that of a return address. */
SEC("iter/bpf_map_elem")
int name_by_iterator(const struct iteration *iteration)
{
	static const char format[] = "%pB";
	__u64 address = return_address;

	if (iteration->key)
		bpf_seq_printf(*iteration->output, format, sizeof(format), &address,
			       sizeof(address));
	return 0;
}
