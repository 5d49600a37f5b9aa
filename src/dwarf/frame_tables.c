/*
 * Each file has a session of its own, at its link-time addresses, which takes one step at a time.
 * So it serves every process that maps the file, wherever and whenever that was.
 */
#include "dwarf/frame_tables.h"

#include "elf/program.h"

/*
 * libdwfl takes a return address of 0 for the end of the stack, but a signal may come there. So a
 * word of 0 goes through it as this.
 */
#define ZERO_IN_TRANSIT UINT64_C(0x0a5a5a5a5a5a5a5a)

enum {
	THE_THREAD = 1
};

struct table_step {
	uint64_t address;
	const struct stack_memory *memory;
	struct frame_registers *registers;
	bool has_seen_own_frame, is_taken, has_left_copy, has_read_below_copy;
};

struct frame_tables {
	struct binary *file;
	Dwfl *session;
	Dwfl_Module *module;
	Dwarf_CFI *debug_frame; /* or NULL */
	bool has_sought_debug_frame;
	struct table_step step; /* the one under way */
};

static int give_elf(Dwfl_Module *module, void **context, const char *name, Dwarf_Addr base,
		    char **path, Elf **elf)
{
	const struct frame_tables *tables = *context;

	(void)module, (void)name, (void)base, (void)path;
	*elf = elf_begin(-1, ELF_C_READ_MMAP, tables->file->elf);
	return -1;
}

static int give_no_debug_file(Dwfl_Module *module, void **context, const char *name,
			      Dwarf_Addr base, const char *path, const char *link, GElf_Word sum,
			      char **found)
{
	(void)module, (void)context, (void)name, (void)base;
	(void)path, (void)link, (void)sum, (void)found;
	return -1;
}

static pid_t give_thread(Dwfl *session, void *tables, void **thread_context)
{
	(void)session;
	*thread_context = tables;
	return THE_THREAD;
}

static bool read_word(Dwfl *session, Dwarf_Addr address, Dwarf_Word *word, void *context)
{
	struct table_step *step = &((struct frame_tables *)context)->step;

	(void)session;
	if (stack_memory_read(step->memory, address, word)) {
		*word = *word ?: ZERO_IN_TRANSIT;
		return true;
	}
	*(address < step->memory->address ? &step->has_read_below_copy : &step->has_left_copy) =
		true;
	return false;
}

static bool give_registers(Dwfl_Thread *thread, void *context)
{
	const struct table_step *step = &((struct frame_tables *)context)->step;

	dwfl_thread_state_register_pc(thread, step->address);
	return dwfl_thread_state_registers(thread, 0, arch->registers->instruction_pointer + 1,
					   step->registers->values);
}

/* A register that is left undefined keeps its value, as one does that an epilogue has popped. */
static int take_frame(Dwfl_Frame *frame, void *context)
{
	struct table_step *step = context;
	uint64_t *values = step->registers->values;
	const uint32_t last = arch->registers->instruction_pointer;

	if (!step->has_seen_own_frame) {
		step->has_seen_own_frame = true;
		return DWARF_CB_OK;
	}
	step->is_taken = !step->has_left_copy && dwfl_frame_pc(frame, &values[last], NULL);
	for (uint32_t i = 0; step->is_taken && i <= last; i++) {
		Dwarf_Word value = values[i];

		if (i < last && dwfl_frame_reg(frame, i, &value))
			continue;
		values[i] = value == ZERO_IN_TRANSIT ? 0 : value;
	}
	return DWARF_CB_ABORT;
}

/* The address that libdwfl has to be told for the file to lie at its link-time ones. */
static uint64_t load_address(Elf *elf)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD)
			return segment.p_vaddr & -segment.p_align;
	}
	return 0;
}

struct frame_tables *frame_tables_open(struct binary *file)
{
	static const Dwfl_Callbacks of_file = {.find_elf = give_elf,
					       .find_debuginfo = give_no_debug_file};
	static const Dwfl_Thread_Callbacks of_thread = {.next_thread = give_thread,
							.memory_read = read_word,
							.set_initial_registers = give_registers};
	struct frame_tables *tables = xcalloc(1, sizeof(*tables));
	void **context;

	tables->file = file;
	tables->session = dwfl_begin(&of_file);
	tables->module = tables->session ? dwfl_report_module(tables->session, file->path,
							      load_address(file->elf), INT64_MAX)
					 : NULL;
	if (!tables->module || dwfl_report_end(tables->session, NULL, NULL) ||
	    !dwfl_attach_state(tables->session, file->elf, THE_THREAD, &of_thread, tables)) {
		frame_tables_close(tables);
		return NULL;
	}
	dwfl_module_info(tables->module, &context, NULL, NULL, NULL, NULL, NULL, NULL);
	*context = tables;
	return tables;
}

void frame_tables_close(struct frame_tables *tables)
{
	if (tables)
		dwfl_end(tables->session);
	free(tables);
}

static Dwarf_Frame *row_of(Dwarf_CFI *table, uint64_t address)
{
	Dwarf_Frame *row = NULL;

	return table && !dwarf_cfi_addrframe(table, address, &row) ? row : NULL;
}

/* The rows of a function that the linker has dropped start at 0, and may reach into the code. */
static bool has_stray_rows(const struct binary *file, Dwarf_CFI *table)
{
	uint64_t first_code = UINT64_MAX;

	vector_for_each(section, &file->sections) {
		if (section->is_code)
			first_code = SMALLER(first_code, section->address);
	}

	CLEANUP_FREE Dwarf_Frame *row = row_of(table, first_code - 1);

	return row;
}

/* libdwfl unpacks all of a file's DWARF to get at it. Go's does not say where a stack ends. */
static Dwarf_CFI *find_debug_frame(const struct frame_tables *tables)
{
	Dwarf_Addr bias;
	size_t size;

	if (program_is_go(tables->file) ||
	    !binary_section_data(tables->file, ".debug_frame", &size))
		return NULL;

	Dwarf_CFI *table = dwfl_module_dwarf_cfi(tables->module, &bias);

	return has_stray_rows(tables->file, table) ? NULL : table;
}

Dwarf_Frame *frame_tables_row(struct frame_tables *tables, uint64_t address)
{
	Dwarf_Addr bias;
	Dwarf_Frame *row = row_of(dwfl_module_eh_cfi(tables->module, &bias), address);

	if (row)
		return row;
	if (!tables->has_sought_debug_frame)
		tables->debug_frame = find_debug_frame(tables);
	tables->has_sought_debug_frame = true;
	return row_of(tables->debug_frame, address);
}

enum step_result frame_tables_step(struct frame_tables *tables, uint64_t address,
				   const struct stack_memory *memory,
				   struct frame_registers *registers)
{
	struct table_step *step = &tables->step;

	*step = (struct table_step){.address = address, .memory = memory, .registers = registers};
	dwfl_getthread_frames(tables->session, THE_THREAD, take_frame, step);
	if (step->is_taken)
		return STEP_TAKEN;
	return step->has_left_copy || step->has_read_below_copy ? STEP_PAST_COPY : STEP_NO_RULE;
}
