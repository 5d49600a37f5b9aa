#include "dwarf/line_table.h"

#include "dwarf/reference.h"

struct source_file {
	const char *name;
	uint64_t directory;
	const char *path; /* made on first use */
};

typedef VECTOR(struct source_file) file_vector;

struct line_table {
	struct encoding encoding;
	file_vector directories, files;
	uint8_t instruction_size, line_range, opcode_base;
	int8_t line_base;
	bool default_is_statement, has_rows;
	struct bytes operand_counts;
	struct byte_cursor program;
	line_row_vector rows;
};

/* The registers of the line program, and what it has made so far. */
struct line_machine {
	struct dwarf_file *holder;
	struct dwarf_unit *unit; /* names the files; may be NULL */
	const struct line_table *table;
	struct line_row row;
	uint64_t file;
	struct arena scratch;
	line_row_vector rows;
	size_t sequence_start;
	u64_vector starts; /* of the sequences */
};

/* DWARF 5 says which fields each directory or file has. */
static void read_described_files(struct dwarf_file *holder, struct byte_cursor *header,
				 const struct encoding *encoding, struct arena *arena,
				 file_vector *files)
{
	struct string_sections strings = file_strings(holder);
	unsigned int field_count = cursor_byte(header);
	struct byte_cursor fields = *header;

	for (unsigned int i = 0; i < 2 * field_count; i++)
		cursor_uleb(header);
	uint64_t count = cursor_uleb(header);

	if (count > cursor_left(header))
		cursor_fail(header);
	for (; count && !header->failed; count--) {
		struct byte_cursor field = fields;
		struct source_file file = {0};

		for (unsigned int i = 0; i < field_count; i++) {
			uint64_t content = cursor_uleb(&field);
			struct form_value value = form_read(header, encoding, cursor_uleb(&field));

			if (content == DW_LNCT_path)
				file.name = form_string(&strings, encoding, 0, &value);
			else if (content == DW_LNCT_directory_index)
				file.directory = value.number;
		}
		if (!file.name)
			cursor_fail(header);
		else
			vector_push(arena, files, file);
	}
}

/* Before DWARF 5, directories and files are numbered from 1. */
static void read_plain_files(struct byte_cursor *header, bool has_fields, struct arena *arena,
			     file_vector *files)
{
	vector_push(arena, files, (struct source_file){0});
	for (const char *name; *(name = cursor_string(header));) {
		struct source_file file = {.name = name};

		if (has_fields) {
			file.directory = cursor_uleb(header);
			cursor_uleb(header); /* time */
			cursor_uleb(header); /* size */
		}
		vector_push(arena, files, file);
	}
}

static bool read_header(struct dwarf_file *holder, struct byte_cursor *section, struct arena *arena,
			struct line_table *table)
{
	struct encoding *encoding = &table->encoding;

	encoding->address_size = sizeof(uint64_t);
	table->program = read_contribution(section, &encoding->offset_size);
	encoding->version = (uint16_t)cursor_unsigned(&table->program, 2);
	if (encoding->version >= 5)
		cursor_bytes(&table->program, 2); /* the sizes of an address and a segment */
	uint64_t length = cursor_unsigned(&table->program, encoding->offset_size);
	struct byte_cursor header = cursor_at(cursor_bytes(&table->program, length), 0);

	table->instruction_size = cursor_byte(&header);
	if (encoding->version >= 4)
		cursor_byte(&header); /* operations in an instruction */
	table->default_is_statement = cursor_byte(&header);
	table->line_base = (int8_t)cursor_byte(&header);
	table->line_range = cursor_byte(&header);
	table->opcode_base = cursor_byte(&header);
	table->operand_counts = cursor_bytes(&header, table->opcode_base - 1U);
	if (encoding->version >= 5) {
		read_described_files(holder, &header, encoding, arena, &table->directories);
		read_described_files(holder, &header, encoding, arena, &table->files);
	} else {
		read_plain_files(&header, false, arena, &table->directories);
		read_plain_files(&header, true, arena, &table->files);
	}
	return !header.failed && table->line_range && encoding->version >= 2 &&
	       encoding->version <= 5;
}

static void read_table(struct dwarf_file *holder, struct byte_cursor *section, struct arena *arena,
		       struct line_table *table)
{
	if (read_header(holder, section, arena, table))
		return;
	note_corruption(holder, "a line table has a bad header");
	*table = (struct line_table){0};
}

static struct line_table *table_of(struct dwarf_unit *unit)
{
	struct arena *arena = &unit->file->info->arena;
	struct die_attribute attribute;

	if (unit->lines)
		return unit->lines;
	unit->lines = arena_alloc(arena, 1, sizeof(*unit->lines));
	if (die_attribute(&unit->root, DW_AT_stmt_list, &attribute)) {
		struct byte_cursor section =
			cursor_at(file_section(unit->file, SECTION_LINE), attribute.value.number);

		read_table(unit->file, &section, arena, unit->lines);
	}
	return unit->lines;
}

/* Appends a path part by part, leaving out "." and resolving "..". */
static void add_path(struct text *out, const char *path)
{
	if (path[0] == '/') {
		out->length = 0;
		text_add_char(out, '/');
	}
	for (size_t length; *(path += strspn(path, "/")); path += length) {
		const char *so_far = text_string(out), *slash = strrchr(so_far, '/');
		const char *last = slash ? slash + 1 : so_far;

		length = strcspn(path, "/");
		if (length == 1 && path[0] == '.')
			continue;
		if (length == 2 && starts_with(path, "..") && *last && !equals(last, "..")) {
			out->length = (size_t)(last - so_far) - (slash && slash != so_far);
			continue;
		}
		if (*last)
			text_add_char(out, '/');
		text_add_bytes(out, path, length);
	}
}

/* Directory 0 is the folder of the build, and the others may be relative to it. */
static const char *build_path(const struct dwarf_unit *unit, const struct line_table *table,
			      const struct source_file *file, struct text *out)
{
	CLEANUP_TEXT struct text build = {0};

	if (file->directory && file->directory < table->directories.count)
		add_path(out, table->directories.items[file->directory].name);
	add_path(out, file->name);
	if (unit->directory)
		add_path(&build, unit->directory);
	text_add_char(&build, '/');
	const char *path = text_string(out);

	return build.length > 1 && starts_with(path, text_string(&build)) ? path + build.length
									  : path;
}

const char *unit_file(struct dwarf_unit *unit, uint64_t index)
{
	struct debug_info *info = unit->file->info;
	struct line_table *table = table_of(unit->skeleton);

	if (index >= table->files.count || !table->files.items[index].name)
		return NULL;
	struct source_file *file = &table->files.items[index];

	if (!file->path) {
		CLEANUP_TEXT struct text text = {0};
		const char *path = build_path(unit->skeleton, table, file, &text);
		void **slot = table_slot_string(&info->arena, &info->paths, path);

		if (!*slot)
			*slot = arena_strdup(&info->arena, path);
		file->path = *slot;
	}
	return file->path;
}

const char *die_file(const struct die *die, unsigned int name)
{
	struct die_attribute attribute;
	uint64_t index;

	if (!die_find(die, name, &attribute) || !attribute_number(&attribute, &index))
		return NULL;
	return unit_file(attribute.unit, index);
}

bool source_path_matches(const char *path, const char *wanted)
{
	while (starts_with(wanted, "./"))
		wanted += 2;
	if (!path || !ends_with(path, wanted))
		return false;
	size_t start = strlen(path) - strlen(wanted);

	return start == 0 || (wanted[0] != '/' && path[start - 1] == '/');
}

static const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

bool unit_path_matches(const struct dwarf_unit *unit, const char *path, const char *wanted)
{
	CLEANUP_TEXT struct text whole = {0};

	if (!path || !equals(base_name(path), base_name(wanted)))
		return false;
	if (unit->directory)
		add_path(&whole, unit->directory);
	add_path(&whole, path);
	return source_path_matches(path, wanted) ||
	       source_path_matches(text_string(&whole), wanted);
}

static void start_sequence(struct line_machine *machine)
{
	machine->row =
		(struct line_row){.line = 1, .is_statement = machine->table->default_is_statement};
	machine->file = 1;
	machine->sequence_start = machine->rows.count;
}

/* Rows at the very end of a function have no instruction; the next function is not theirs. */
static void drop_rows_at(struct line_machine *machine, uint64_t address)
{
	line_row_vector *rows = &machine->rows;

	while (rows->count > machine->sequence_start &&
	       rows->items[rows->count - 1].address == address)
		rows->count--;
}

static void end_sequence(struct line_machine *machine)
{
	line_row_vector *rows = &machine->rows;

	drop_rows_at(machine, machine->row.address);
	if (rows->count > machine->sequence_start) {
		uint64_t start = rows->items[machine->sequence_start].address;

		if (is_code_address(machine->holder->info, start))
			vector_push(&machine->scratch, &machine->starts, start);
		else
			rows->count = machine->sequence_start;
	}
	start_sequence(machine);
}

static void add_row(struct line_machine *machine)
{
	machine->row.file = machine->unit ? unit_file(machine->unit, machine->file) : NULL;
	vector_push(&machine->scratch, &machine->rows, machine->row);
	machine->row.view++;
	machine->row.ends_prologue = false;
}

static void advance(struct line_machine *machine, uint64_t instructions)
{
	machine->row.address += instructions * machine->table->instruction_size;
	if (instructions)
		machine->row.view = 0;
}

static void run_extended(struct line_machine *machine, struct byte_cursor *program)
{
	struct byte_cursor operation = cursor_at(cursor_bytes(program, cursor_uleb(program)), 0);
	uint8_t opcode = cursor_byte(&operation);

	if (opcode == DW_LNE_end_sequence) {
		end_sequence(machine);
	} else if (opcode == DW_LNE_set_address) {
		machine->row.address =
			cursor_unsigned(&operation, SMALLER(cursor_left(&operation), 8));
		machine->row.view = 0;
		drop_rows_at(machine, machine->row.address);
	} else if (operation.failed) {
		cursor_fail(program);
	}
}

static void run_standard(struct line_machine *machine, struct byte_cursor *program, uint8_t opcode)
{
	const struct line_table *table = machine->table;
	struct line_row *row = &machine->row;

	switch (opcode) {
	case DW_LNS_copy:
		add_row(machine);
		break;
	case DW_LNS_advance_pc:
		advance(machine, cursor_uleb(program));
		break;
	case DW_LNS_advance_line:
		row->line += (uint32_t)cursor_sleb(program);
		break;
	case DW_LNS_set_file:
		machine->file = cursor_uleb(program);
		break;
	case DW_LNS_set_column:
		row->column = (uint16_t)cursor_uleb(program);
		break;
	case DW_LNS_negate_stmt:
		row->is_statement = !row->is_statement;
		break;
	case DW_LNS_const_add_pc:
		advance(machine, (255U - table->opcode_base) / table->line_range);
		break;
	case DW_LNS_fixed_advance_pc:
		row->address += cursor_unsigned(program, 2);
		break;
	case DW_LNS_set_prologue_end:
		row->ends_prologue = true;
		break;
	default:
		for (unsigned int i = 0; i < table->operand_counts.data[opcode - 1]; i++)
			cursor_uleb(program);
	}
}

static void run_program(struct line_machine *machine)
{
	const struct line_table *table = machine->table;
	struct byte_cursor program = table->program;

	start_sequence(machine);
	while (cursor_left(&program)) {
		uint8_t opcode = cursor_byte(&program);

		if (opcode >= table->opcode_base) {
			int step = opcode - table->opcode_base;

			advance(machine, (uint64_t)(step / table->line_range));
			machine->row.line +=
				(uint32_t)(table->line_base + step % table->line_range);
			add_row(machine);
		} else if (opcode) {
			run_standard(machine, &program, opcode);
		} else {
			run_extended(machine, &program);
		}
	}
	if (program.failed || machine->rows.count > machine->sequence_start)
		note_corruption(machine->holder, "a line table cannot be read to its end");
}

static int compare_rows(const void *left, const void *right)
{
	const struct line_row *a = left, *b = right;

	return a->address != b->address ? COMPARE(a->address, b->address)
					: COMPARE(a->view, b->view);
}

const line_row_vector *unit_rows(struct dwarf_unit *unit)
{
	struct line_table *table = table_of(unit->skeleton);

	if (table->has_rows)
		return &table->rows;
	struct line_machine machine = {unit->skeleton->file, unit->skeleton, .table = table};

	table->has_rows = true;
	run_program(&machine);
	vector_sort(&machine.rows, compare_rows);
	table->rows.count = table->rows.capacity = machine.rows.count;
	if (machine.rows.count)
		table->rows.items = arena_copy(&unit->file->info->arena, machine.rows.items,
					       machine.rows.count * sizeof(struct line_row));
	arena_deinit(&machine.scratch);
	return &table->rows;
}

size_t rows_search(const line_row_vector *rows, uint64_t address)
{
	size_t low = 0, high = rows->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (rows->items[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool has_base_name(const struct line_table *table, const char *name)
{
	vector_for_each(file, &table->files)
		if (file->name && equals(base_name(file->name), name))
			return true;
	return false;
}

void find_code_near_file(struct debug_info *info, const char *wanted, struct arena *arena,
			 u64_vector *addresses)
{
	struct byte_cursor section = cursor_at(file_section(info->file, SECTION_LINE), 0);
	CLEANUP_ARENA struct arena scratch = {0};
	struct line_table table = {0};

	while (cursor_left(&section) && !has_failed(info)) {
		struct line_machine machine = {info->file, .table = &table};

		table.directories.count = table.files.count = 0;
		read_table(info->file, &section, &scratch, &table);
		if (has_base_name(&table, base_name(wanted)))
			run_program(&machine);
		vector_for_each(start, &machine.starts)
			vector_push(arena, addresses, *start);
		arena_deinit(&machine.scratch);
	}
}
