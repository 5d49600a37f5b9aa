/*
 * Lists what /proc/kallsyms would, from the kernel's symbol iterator. The kernel writes that file
 * with printf, which is two thirds of what reading it costs.
 */
#include "abi.h"

#include <bpf/bpf_helpers.h>

#define EACH_BYTE(value) (0x0101010101010101ULL * (value))
/* "__pfx_", at the top of a word. */
#define PADDING_START 0x5f7866705f5f0000ULL

enum {
	SHORT_WORDS = 7, /* hold every module's name, and nearly every symbol's */
	LOWER_CASE = 0x20,
};

struct iteration {
	void **output;
	const char *symbol; /* a struct kallsym_iter */
};

char LICENSE[] SEC("license") = "GPL";
const volatile struct symbol_offsets offsets;
__u64 padding; /* the address of the last in vmlinux, where a third of the symbols are such */

struct {
	struct symbol_record record;
	char text[8 * (ABI_NAME_WORDS + SHORT_WORDS)];
} out __attribute__((aligned(8)));

/* Gives how many words the text takes with its terminator, or 0 if it is not short. */
static __always_inline __u64 copy_short(char *to, const char *from)
{
#pragma unroll
	for (__u64 i = 0; i < SHORT_WORDS; i++) {
		__u64 word = ((const __u64 *)from)[i];

		((__u64 *)to)[i] = word;
		if ((word - EACH_BYTE(1)) & ~word & EACH_BYTE(0x80))
			return i + 1;
	}
	return 0;
}

static __always_inline __u64 copy_long(char *to, const char *from)
{
	__u64 length = bpf_probe_read_kernel_str(to, 8 * ABI_NAME_WORDS, from) - 1;

	return length / 8 % ABI_NAME_WORDS + 1;
}

SEC("adjusted_tracing")
int list_symbols(const struct iteration *iteration)
{
	/* Read once, at the start: the verifier searches all BTF on each path to such a load. */
	void *output = *(void *volatile *)iteration->output;
	const char *symbol = iteration->symbol;

	if (!symbol)
		return 0;

	const char *name = symbol + offsets.name, *module = symbol + offsets.module_name;
	__u64 address = *(const __u64 *)(symbol + offsets.value), module_words = 0;
	char is_in_module = *module;

	if (!is_in_module && *(const __u64 *)name << 16 == PADDING_START) {
		padding = address;
		return 0;
	}

	__u64 words = copy_short(out.text, name) ?: copy_long(out.text, name);
	char type = symbol[offsets.type];

	if (is_in_module) {
		type = (char)(symbol[offsets.exported] ? type & ~LOWER_CASE : type | LOWER_CASE);
		module_words = copy_short(out.text + 8 * words, module);
	}
	out.record.address = address;
	out.record.padding = address - padding <= 0xffffffff ? address - padding : 0;
	if (!symbol[offsets.show_value])
		out.record.address = out.record.padding = 0;
	out.record.type = type;
	out.record.name_words = words;
	out.record.module_words = module_words;
	bpf_seq_write(output, &out, sizeof(out.record) + 8 * (words + module_words));
	return 0;
}
