#include "dwarf/jump_labels.h"

/*
 * A struct jump_entry of the kernel starts with two 32-bit offsets, each relative to its own
 * address: those of the label and of its target.
 */
enum {
	ENTRY_SIZE = 16,
	TARGET_AT = 4,
};

struct jump_label {
	uint64_t address, target;
};

struct jump_labels {
	VECTOR(struct jump_label) all; /* by address */
};

static void read_vmlinux(struct debug_info *info, struct jump_labels *labels)
{
	static const char *const names[] = {"__start___jump_table", "__stop___jump_table"};
	const struct symbol *bounds[ARRAY_SIZE(names)];
	struct symbol_table *symbols = NULL;
	struct bytes bytes = {0};

	note_failure(info, binary_symbols(info->binary, &symbols));
	if (has_failed(info))
		return;
	symbol_table_find_each(symbols, names, ARRAY_SIZE(names), bounds);
	if (!bounds[0] || !bounds[1])
		return;
	bytes.data = binary_bytes_at(info->binary, bounds[0]->address, &bytes.size);
	bytes.size = SMALLER(bytes.size, bounds[1]->address - bounds[0]->address);
	for (size_t at = 0; at + ENTRY_SIZE <= bytes.size; at += ENTRY_SIZE) {
		struct byte_cursor entry = cursor_at(bytes, at);
		uint64_t start = bounds[0]->address + at;
		uint64_t address = start + (uint64_t)cursor_signed(&entry, 4);
		uint64_t target = start + TARGET_AT + (uint64_t)cursor_signed(&entry, 4);

		vector_push(&info->arena, &labels->all, (struct jump_label){address, target});
	}
}

static int compare_references(const void *left, const void *right)
{
	return COMPARE(((const struct reference *)left)->offset,
		       ((const struct reference *)right)->offset);
}

static void read_module(struct debug_info *info, struct jump_labels *labels)
{
	CLEANUP_ARENA struct arena scratch = {0};
	reference_vector references = {0};

	binary_references(info->binary, "__jump_table", &scratch, &references);
	vector_sort(&references, compare_references);
	for (size_t i = 1; i < references.count; i++) {
		const struct reference *label = &references.items[i - 1], *target = label + 1;

		if (label->offset % ENTRY_SIZE == 0 && target->offset == label->offset + TARGET_AT)
			vector_push(&info->arena, &labels->all,
				    (struct jump_label){label->target, target->target});
	}
}

static int compare_labels(const void *left, const void *right)
{
	return COMPARE(((const struct jump_label *)left)->address,
		       ((const struct jump_label *)right)->address);
}

uint64_t jump_label_target(struct debug_info *info, uint64_t address)
{
	struct jump_labels *labels = info->jump_labels;

	if (!labels) {
		labels = info->jump_labels = arena_alloc(&info->arena, 1, sizeof(*labels));
		if (info->binary->is_relocatable)
			read_module(info, labels);
		else
			read_vmlinux(info, labels);
		vector_sort(&labels->all, compare_labels);
	}
	if (!labels->all.count)
		return 0;
	const struct jump_label *found =
		bsearch(&(struct jump_label){address, 0}, labels->all.items, labels->all.count,
			sizeof(*found), compare_labels);

	return found ? found->target : 0;
}
