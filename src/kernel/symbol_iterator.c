#include "kernel/symbol_iterator.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "bpf/abi.h"
#include "kernel/loading.h"
#include "kernel/symbol_builder.h"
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

/* Gives the start of the first record that is not whole. */
static const char *take_records(struct symbol_builder *builder, const char *at, const char *end)
{
	while (at + sizeof(struct symbol_record) <= end) {
		const struct symbol_record *record = (const void *)at;
		const uint64_t address = record->address;
		const size_t name_size = sizeof(uint64_t) * record->name_words;
		const size_t module_size = sizeof(uint64_t) * record->module_words;
		const char *name = at + sizeof(*record), *module = name + name_size;

		if (module + module_size > end)
			break;
		at = module + module_size;
		if (module_size)
			symbol_builder_reach_in(builder, address, module, strlen(module));
		else
			symbol_builder_reach(builder, address);
		if (!name_size || !*name)
			continue;

		char *copy = builder->name;

		for (size_t i = 0; i < name_size; i += sizeof(uint64_t))
			memcpy(copy + i, name + i, sizeof(uint64_t));
		symbol_builder_add(builder, address, record->type, name_size);
	}
	return at;
}

static bool read_records(struct symbol_builder *builder, int fd)
{
	CLEANUP_FREE char *buffer = xreallocarray(NULL, BUFFER_SIZE, 1);

	for (size_t held = 0;;) {
		ssize_t got = read(fd, buffer + held, BUFFER_SIZE - held);

		if (got < 0 && errno == EINTR)
			continue;
		if (got <= 0)
			return !got && !held;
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
