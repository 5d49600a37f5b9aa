/* The kernel keeps a chain of groups of records: first those of vmlinux, then each module's. */
#include "kernel/ftrace_records.h"

#include "bpf/abi.h"
#include "kernel/memory.h"

/* A walk that goes past either has lost its way. */
enum {
	MAX_GROUPS = 1 << 14,
	MAX_RECORDS = 1 << 22,
};

struct walk {
	struct kernel_memory *memory;
	uint32_t group_next, group_records, group_count;
	uint32_t record_size, record_address;
	struct arena *arena;
	u64_vector calls;
};

static bool find_offsets(struct btf_info *btf, struct walk *walk)
{
	return btf_info_offset(btf, "ftrace_page", "next", &walk->group_next) &&
	       btf_info_offset(btf, "ftrace_page", "records", &walk->group_records) &&
	       btf_info_offset(btf, "ftrace_page", "index", &walk->group_count) &&
	       btf_info_offset(btf, "dyn_ftrace", "", &walk->record_size) &&
	       btf_info_offset(btf, "dyn_ftrace", "ip", &walk->record_address) &&
	       walk->record_address + sizeof(uint64_t) <= walk->record_size;
}

static bool read_records(struct walk *walk, uint64_t address, size_t count)
{
	if (count > MAX_RECORDS - walk->calls.count)
		return false;
	while (count) {
		size_t taken = SMALLER(count, ABI_READ_SIZE / walk->record_size);
		size_t size = taken * walk->record_size;
		const uint8_t *bytes = taken ? kernel_read(walk->memory, address, size) : NULL;

		if (!bytes)
			return false;
		for (size_t at = walk->record_address; at < size; at += walk->record_size)
			memcpy(vector_push(walk->arena, &walk->calls, 0), bytes + at,
			       sizeof(uint64_t));
		address += size;
		count -= taken;
	}
	return true;
}

static bool read_groups(struct walk *walk, uint64_t link)
{
	uint64_t group, records, count;

	for (size_t seen = 0; seen < MAX_GROUPS; seen++, link = group + walk->group_next) {
		if (!kernel_read_number(walk->memory, link, sizeof(group), &group))
			return false;
		if (!group)
			return true;
		if (!kernel_read_number(walk->memory, group + walk->group_records, sizeof(records),
					&records) ||
		    !kernel_read_number(walk->memory, group + walk->group_count, sizeof(int),
					&count) ||
		    !read_records(walk, records, count))
			return false;
	}
	return false;
}

void ftrace_records_read(struct btf_info *btf, uint64_t head, struct arena *arena,
			 u64_vector *calls)
{
	CLEANUP_KERNEL_MEMORY struct kernel_memory memory = {0};
	struct walk walk = {.memory = &memory, .arena = arena};

	if (find_offsets(btf, &walk) && read_groups(&walk, head))
		*calls = walk.calls;
}
