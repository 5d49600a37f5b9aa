/* The kernel keeps a chain of groups of records: first those of vmlinux, then each module's. */
#include "kernel/ftrace_records.h"

#include <bpf/bpf.h>

#include "bpf/abi.h"
#include "kernel/loading.h"
#include "peek.skel.h"

/* A walk that goes past either has lost its way. */
enum {
	MAX_GROUPS = 1 << 14,
	MAX_RECORDS = 1 << 22,
};

struct walk {
	struct peek_bpf *skeleton;
	uint32_t group_size, group_next, group_records, group_count;
	uint32_t record_size, record_address;
	struct arena *arena;
	u64_vector calls;
};

static bool find_offsets(struct btf_info *btf, struct walk *walk)
{
	return btf_info_offset(btf, "ftrace_page", "", &walk->group_size) &&
	       btf_info_offset(btf, "ftrace_page", "next", &walk->group_next) &&
	       btf_info_offset(btf, "ftrace_page", "records", &walk->group_records) &&
	       btf_info_offset(btf, "ftrace_page", "index", &walk->group_count) &&
	       btf_info_offset(btf, "dyn_ftrace", "", &walk->record_size) &&
	       btf_info_offset(btf, "dyn_ftrace", "ip", &walk->record_address);
}

static bool peek(const struct walk *walk, uint64_t address, uint64_t size)
{
	const uint64_t arguments[] = {address, size};
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = arguments, .ctx_size_in = sizeof(arguments));

	return !bpf_prog_test_run_opts(bpf_program__fd(walk->skeleton->progs.peek), &run) &&
	       run.retval;
}

static uint64_t peeked_word(const struct walk *walk, size_t offset)
{
	uint64_t word;

	memcpy(&word, walk->skeleton->bss->bytes + offset, sizeof(word));
	return word;
}

static bool read_records(struct walk *walk, uint64_t address, size_t count)
{
	if (count > MAX_RECORDS - walk->calls.count)
		return false;
	while (count) {
		size_t taken = SMALLER(count, ABI_PEEK_SIZE / walk->record_size);
		size_t size = taken * walk->record_size;

		if (!taken || !peek(walk, address, size))
			return false;
		for (size_t at = walk->record_address; at < size; at += walk->record_size)
			vector_push(walk->arena, &walk->calls, peeked_word(walk, at));
		address += size;
		count -= taken;
	}
	return true;
}

static bool read_groups(struct walk *walk, uint64_t head)
{
	if (!peek(walk, head, sizeof(uint64_t)))
		return false;

	uint64_t group = peeked_word(walk, 0);

	for (size_t seen = 0; group; seen++) {
		if (seen == MAX_GROUPS || !peek(walk, group, walk->group_size))
			return false;
		group = peeked_word(walk, walk->group_next);
		if (!read_records(walk, peeked_word(walk, walk->group_records),
				  (uint32_t)peeked_word(walk, walk->group_count)))
			return false;
	}
	return true;
}

void ftrace_records_read(struct btf_info *btf, uint64_t head, struct arena *arena,
			 u64_vector *calls)
{
	struct walk walk = {.arena = arena};

	if (!find_offsets(btf, &walk))
		return;
	loading_prepare();
	walk.skeleton = peek_bpf__open_and_load();
	if (walk.skeleton && read_groups(&walk, head))
		*calls = walk.calls;
	peek_bpf__destroy(walk.skeleton);
}
