#include "kernel/kprobe_table.h"

#include "arch/architecture.h"
#include "bpf/abi.h"

enum {
	BUCKETS = 64,
	MAX_IN_BUCKET = 1 << 16, /* a list that changes under the reader may seem endless */
	FLAG_GONE = 1,
	FLAG_OPTIMIZED = 4,
	FLAG_FTRACE = 8,
};

struct kprobe_layout {
	uint32_t link, address, opcode, flags;
	uint32_t displaced; /* 0 if this kernel does not optimize kprobes */
};

static bool find_layout(struct btf_info *btf, struct kprobe_layout *layout)
{
	if (!btf)
		return false;
	if (!btf_info_offset(btf, "optimized_kprobe", "optinsn.copied_insn", &layout->displaced))
		layout->displaced = 0;
	return btf_info_offset(btf, "kprobe", "hlist", &layout->link) &&
	       btf_info_offset(btf, "kprobe", "addr", &layout->address) &&
	       btf_info_offset(btf, "kprobe", "opcode", &layout->opcode) &&
	       btf_info_offset(btf, "kprobe", "flags", &layout->flags);
}

static bool add_kprobe(struct kernel_memory *memory, const struct kprobe_layout *layout,
		       uint64_t kprobe, struct arena *arena, planted_kprobe_vector *kprobes)
{
	uint64_t address, flags, opcode, displaced = 0, now = 0;
	const uint8_t jump_opcode = 0xe9, replaced = (uint8_t)arch->kernel->breakpoint_size;

	if (!kernel_read_number(memory, kprobe + layout->address, sizeof(address), &address) ||
	    !kernel_read_number(memory, kprobe + layout->flags, sizeof(uint32_t), &flags) ||
	    !kernel_read_number(memory, kprobe + layout->opcode, replaced, &opcode))
		return false;
	if (flags & (FLAG_GONE | FLAG_FTRACE))
		return true;

	/* The flag is set a little before the jump is written, and cleared before it is removed. */
	bool is_jump = layout->displaced && kernel_read_number(memory, address, 1, &now) &&
		       now == jump_opcode && (flags & FLAG_OPTIMIZED || opcode != jump_opcode);

	if (is_jump && !kernel_read_number(memory, kprobe + layout->displaced, KPROBE_JUMP_SIZE - 1,
					   &displaced))
		return false;

	struct planted_kprobe *added =
		vector_push(arena, kprobes,
			    (struct planted_kprobe){.address = address,
						    .size = is_jump ? KPROBE_JUMP_SIZE : replaced});

	opcode |= displaced << 8;
	memcpy(added->original, &opcode, KPROBE_JUMP_SIZE);
	return true;
}

bool kprobes_list(struct kernel_addresses *addresses, struct arena *arena,
		  planted_kprobe_vector *kprobes)
{
	struct kernel_memory *memory = &addresses->memory;
	struct kprobe_layout layout;
	uint64_t table, heads[BUCKETS];
	CLEANUP_ERROR struct error *error = kernel_address(addresses, NULL, "kprobe_table", &table);
	const uint8_t *read = !error && find_layout(kernel_btf(addresses->kernel), &layout)
				      ? kernel_read(memory, table, sizeof(heads))
				      : NULL;

	/* Only a kernel with CONFIG_KALLSYMS_ALL names the table. */
	addresses->lacks_kprobe_table = error && arch->kernel->breakpoint;
	if (!read)
		return addresses->lacks_kprobe_table;
	memcpy(heads, read, sizeof(heads));
	for (size_t bucket = 0; bucket < BUCKETS; bucket++) {
		size_t count = 0;

		for (uint64_t node = heads[bucket]; node;) {
			if (++count > MAX_IN_BUCKET ||
			    !add_kprobe(memory, &layout, node - layout.link, arena, kprobes) ||
			    !kernel_read_number(memory, node, sizeof(node), &node))
				return false;
		}
	}
	return true;
}

void kprobes_undo(const planted_kprobe_vector *kprobes, uint8_t *code, uint64_t address,
		  size_t size)
{
	vector_for_each(kprobe, kprobes) {
		uint64_t offset = kprobe->address - address;

		if (offset < size)
			memcpy(code + offset, kprobe->original,
			       SMALLER(kprobe->size, size - offset));
	}
}

static bool has_breakpoint(const uint8_t *code, size_t size)
{
	for (size_t at = 0; at + sizeof(uint32_t) <= size; at += sizeof(uint32_t)) {
		if (!memcmp(code + at, &arch->kernel->breakpoint, sizeof(uint32_t)))
			return true;
	}
	return false;
}

const uint8_t *kprobes_read_code(struct kernel_addresses *addresses,
				 const planted_kprobe_vector *kprobes, struct arena *arena,
				 uint64_t address, size_t size)
{
	uint8_t *code = arena_alloc_unset(arena, size, 1);

	for (size_t done = 0; done < size; done += ABI_READ_SIZE) {
		size_t count = SMALLER(size - done, ABI_READ_SIZE);
		const uint8_t *read = kernel_read(&addresses->memory, address + done, count);

		if (!read)
			return NULL;
		memcpy(code + done, read, count);
	}
	kprobes_undo(kprobes, code, address, size);
	if (!addresses->lacks_kprobe_table)
		return code;
	/* What was read before this trace planted its own serves afterwards. */
	return kernel_remember_code(addresses->kernel, address, size,
				    has_breakpoint(code, size) ? NULL : code);
}
