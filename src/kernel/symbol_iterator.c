#include "kernel/symbol_iterator.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "bpf/abi.h"
#include "kernel/loading.h"
#include "symbols.skel.h"

enum {
	BUFFER_SIZE = 64 * 1024
};

/* The verifier checks each load against the kernel's own struct, so sizes need no check here. */
static bool find_offsets(struct btf_info *btf, struct symbol_offsets *offsets)
{
	static const char type[] = "kallsym_iter";

	return btf_info_offset(btf, type, "value", &offsets->value) &&
	       btf_info_offset(btf, type, "type", &offsets->type) &&
	       btf_info_offset(btf, type, "name", &offsets->name) &&
	       btf_info_offset(btf, type, "module_name", &offsets->module_name) &&
	       btf_info_offset(btf, type, "exported", &offsets->exported) &&
	       btf_info_offset(btf, type, "show_value", &offsets->show_value);
}

static int iterate(struct symbols_bpf *skeleton, uint32_t target)
{
	struct bpf_program *program = skeleton->progs.list_symbols;

	bpf_program__set_expected_attach_type(program, BPF_TRACE_ITER);
	if (loading_run(skeleton->skeleton,
			&(struct adjustment){.program = program, .target = target}))
		return -1;

	CLEANUP_CLOSE int link = bpf_link_create(bpf_program__fd(program), 0, BPF_TRACE_ITER, NULL);

	return link < 0 ? -1 : bpf_iter_create(link);
}

/* Gives a descriptor of the records, or a negative number. */
static int open_records(struct btf_info *btf)
{
	uint32_t target = btf_info_function_id(btf, "bpf_iter_ksym");
	struct symbol_offsets offsets;

	if (!target || !find_offsets(btf, &offsets))
		return -1;
	loading_prepare();

	struct symbols_bpf *skeleton = symbols_bpf__open();

	if (!skeleton)
		return -1;
	skeleton->rodata->offsets = offsets;

	int fd = iterate(skeleton, target);

	symbols_bpf__destroy(skeleton);
	return fd;
}

static inline __attribute__((always_inline)) void take_record(struct symbol_builder *builder,
							      const struct symbol_record *record)
{
	const uint64_t *name = (const uint64_t *)(record + 1);
	const size_t words = record->name_words;
	const char *module = (const char *)(name + words);

	if (record->module_words) {
		if (is_mapping_symbol((const char *)name) || strpbrk((const char *)name, "\1\2"))
			return;
		symbol_builder_reach_in(builder, record->address, module, strlen(module));
		if (starts_with((const char *)name, PADDING_PREFIX))
			return;
	} else {
		if (record->padding < record->address - builder->address)
			symbol_builder_reach(builder, record->address - record->padding);
		symbol_builder_reach(builder, record->address);
	}
	if (!*(const char *)name)
		return;

	uint64_t *copy = (uint64_t *)builder->name;

	for (size_t i = 0; i < words; i++)
		copy[i] = name[i];
	symbol_builder_add(builder, record->address, record->type, words * sizeof(*name));
}

static size_t size_of(const struct symbol_record *record)
{
	return sizeof(*record) + sizeof(uint64_t) * (record->name_words + record->module_words);
}

/* Gives the start of the first record that is not whole, or has nothing after it. */
static const char *take_records(struct symbol_builder *builder, const char *at, const char *end)
{
	while (at + sizeof(struct symbol_record) <= end) {
		const struct symbol_record *record = (const void *)at;

		if (at + size_of(record) >= end)
			break;
		at += size_of(record);
		take_record(builder, record);
	}
	return at;
}

/* At the end the kernel shows the last symbol again, as if it were among its pages for kprobes. */
static bool take_last(struct symbol_builder *builder, const void *bytes, size_t size)
{
	const struct symbol_record *record = bytes;

	if (size < sizeof(*record) || size != size_of(record))
		return false;
	symbol_builder_reserve(builder, size);
	if (!record->module_words ||
	    !equals((const char *)(record + 1) + sizeof(uint64_t) * record->name_words,
		    "__builtin__kprobes"))
		take_record(builder, record);
	return true;
}

static bool read_records(struct symbol_builder *builder, int fd)
{
	CLEANUP_FREE char *buffer = xreallocarray(NULL, BUFFER_SIZE, 1);

	for (size_t held = 0;;) {
		ssize_t got = read(fd, buffer + held, BUFFER_SIZE - held);

		if (got < 0 && errno == EINTR)
			continue;
		if (got <= 0)
			return !got && take_last(builder, buffer, held);
		held += (size_t)got;
		symbol_builder_reserve(builder, held);

		const char *rest = take_records(builder, buffer, buffer + held);

		held -= (size_t)(rest - buffer);
		memmove(buffer, rest, held);
	}
}

bool symbol_iterator_read(struct kallsyms *kallsyms, struct btf_info *btf)
{
	CLEANUP_CLOSE int fd = open_records(btf);
	struct symbol_builder builder;

	if (fd < 0)
		return false;
	symbol_builder_init(&builder, kallsyms);

	bool is_whole = read_records(&builder, fd);

	symbol_builder_finish(&builder);
	if (!is_whole || !kallsyms->table.count)
		kallsyms_deinit(kallsyms);
	return kallsyms->table.count > 0;
}
