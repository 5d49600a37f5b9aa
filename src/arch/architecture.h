/*
 * All that differs between processors, as a table with a folder each. A run is about one
 * architecture: that of the files or the plan it is given, which to trace must be the host's.
 */
#pragma once

#include "arch/constant.h"
#include "arch/flow.h"
#include "arch/instruction.h"
#include "arch/jump.h"
#include "arch/machine_step.h"
#include "arch/thread_use.h"
#include "base/error.h"

struct call_layout;
struct instruction_effect;
struct sdt_parser;
struct syscall_table;
struct type;

enum {
	WORD_SIZE = 8,
	NO_REGISTER = UINT32_MAX,
	MAX_ARGUMENT_REGISTERS = 8,
	/* Of the mark on a target of indirect branches: endbr64, or bti. */
	LANDING_PAD_SIZE = 4,
};

/* Kernel addresses start here at the lowest. Their top byte, 0xff, is in no UTF-8 text. */
#define KERNEL_ADDRESS_LOWEST UINT64_C(0xff00000000000000)

struct register_info {
	const char *name;      /* the kernel's and perf's; NULL for one that a probe cannot read */
	const char *widths[4]; /* the assembler's, for 64, 32, 16 and 8 bits */
	uint32_t offset;       /* in struct pt_regs */
};

/* Registers go by their DWARF numbers. */
struct register_set {
	const struct register_info *all;
	uint32_t count;
	/* Those below the instruction pointer are the general ones. */
	uint32_t result, second_result, frame_pointer, stack_pointer, instruction_pointer;
	uint32_t result_address; /* where a caller says that it wants a large result */
	uint32_t link; /* where a call leaves the return address; NO_REGISTER if it pushes that */
	uint8_t arguments[MAX_ARGUMENT_REGISTERS];
	uint32_t argument_count;
	uint64_t preserved; /* a bit for each that a callee leaves as it was */
	/*
	 * The code that a signal handler returns to, if no unwind table describes that, and how far
	 * above the stack pointer the interrupted registers then are, laid out as in pt_regs.
	 */
	uint64_t signal_return, signal_registers_at;
	/* The task runs 64-bit code if these bits of this register have this value. */
	struct {
		uint32_t number;
		uint64_t mask, value;
	} mode;
	/* A bit for each that the function graph tracer saves, and the same in words. */
	uint64_t graph_entry, graph_return;
	const char *graph_lack;
};

/* Go's calling convention, where it passes values in registers. */
struct go_registers {
	uint8_t integers[16];
	uint32_t integer_count, float_count, goroutine;
};

struct relocation_kind {
	uint32_t type;
	uint8_t size;     /* the bytes to write; 0 for a relocation that changes nothing */
	bool is_relative; /* to the place that is written */
};

struct elf_facts {
	uint16_t machine;
	/* Types of relocation: GLOB_DAT, JUMP_SLOT, RELATIVE, a thread's offset, and IRELATIVE. */
	uint32_t got, plt, own, thread, ifunc;
	/* Those for a thread-local descriptor, and for a module's number. */
	uint32_t thread_descriptor, thread_module;
	/* The relocations that debug and unwind sections hold. */
	const struct relocation_kind *data_relocations;
	size_t data_relocation_count;
	/*
	 * The bytes that lie between the thread pointer and a program's thread-local block; 0 if
	 * the block ends at the pointer instead.
	 */
	uint32_t thread_header_size;
	uint32_t thread_table_at; /* from the thread pointer to that of glibc's table of blocks */
};

struct kernel_facts {
	/* `_text`, which is also `_stext`, is at a multiple of the alignment in this range. */
	uint64_t text_lowest, text_highest, text_alignment; /* 0 if there is no such range */
	const char *text_anchor;    /* the symbol of vmlinux that places are reckoned from */
	const char *thread_pointer; /* its member in struct task_struct */
	/* A function that only kernels built with landing pads have, or NULL. */
	const char *landing_pad_witness;
	/* The marks around parts that are blacklisted whole, besides those of every kernel. */
	const char *blacklisted_parts[6];
	/* As in kernel/risky_names.c, which has those of every kernel. Each ends with NULL. */
	const char *const *blacklisted, *const *unsafe_in_glob;
	const char *no_watchpoints; /* why they cannot give right values, or NULL */
	const char *no_multi;       /* why kprobe_multi cannot be used, or NULL */
	const char *ftrace_section; /* where a module lists its ftrace calls */
	uint32_t ftrace_padding;    /* that list may point so far before each function */
	uint32_t last_ftrace_call;  /* the highest offset in a function that its ftrace call has */
	uint32_t breakpoint_size;   /* the bytes that a kprobe replaces */
	uint32_t breakpoint;  /* what it puts there, if nothing else looks like that; else 0 */
	uint32_t kprobe_skid; /* a kprobe sees the instruction pointer so far past its place */
	/* No kprobe can go on an ftrace call, or on an instruction that may fault. */
	bool guards_patched_code;
	bool saves_thread_pointer_late; /* only when the task leaves the CPU */
	bool has_fixed_linear_map; /* so no variable tells where it is: see kernel/linear_map.h */
};

/* Each function is given code that starts with an instruction. */
struct instruction_set {
	uint32_t alignment;
	uint32_t call_size;       /* of a direct call */
	uint32_t call_pad;        /* the landing pad at a function's entry */
	uint32_t frame_setups[2]; /* the ways in which code sets its frame pointer */
	bool counts_from_end; /* a jump's distance is from the next instruction, not from itself */

	/* Appends the instructions up to the first unknown one, and gives the bytes they take. */
	size_t (*decode)(const uint8_t *code, size_t size, uint64_t address, struct arena *arena,
			 decoded_instruction_vector *decoded);
	/* The same with their operands. False if it has stopped at an unknown one. */
	bool (*decode_steps)(const uint8_t *code, size_t size, uint64_t address,
			     struct arena *arena, machine_code *steps);
	/* Fills in an effect that has only its arena, and no register written. */
	void (*effect)(const uint8_t *code, size_t size, struct instruction_effect *effect);
	/* Whether an instruction starts `offset` bytes into the code. */
	struct boundary (*boundary)(const uint8_t *code, size_t size, size_t offset);
	/* The size of the landing pad that the code starts with, or 0. */
	size_t (*landing_pad)(const uint8_t *code, size_t size);
	/* Whether a kprobe may replace the first instruction; true when in doubt. */
	bool (*takes_kprobe)(const uint8_t *code, size_t size);
	/*
	 * Whether the kernel takes what follows the first `size` bytes of a function to lie in an
	 * atomic sequence, and so refuses a kprobe there. NULL if it has no such test.
	 */
	bool (*ends_in_atomic)(const uint8_t *code, size_t size);
	/* What the kernel makes of a uprobe on the first instruction. */
	enum uprobe_fit (*uprobe_fit)(const uint8_t *code, size_t size);
	/*
	 * Whether the code starts with the no-op that Linux 6.18 and later may turn into a call to
	 * serve a uprobe. The call overwrites what a function keeps below its stack pointer. NULL
	 * if there is no such no-op.
	 */
	bool (*is_long_nop)(const uint8_t *code, size_t size);
	/* Whether the code starts with the trap that BUG() and WARN() compile to. */
	bool (*is_bug)(const uint8_t *code, size_t size);
	/*
	 * For code that keeps frame pointers: what is true `offset` bytes into it. NULL if there is
	 * no link register.
	 */
	enum link_state (*link_state)(const uint8_t *code, size_t size, size_t offset);
	/*
	 * The frame `offset` bytes into a whole function, or false if its code does not tell. NULL
	 * where unwind tables are true at every instruction.
	 */
	bool (*frame_at)(const uint8_t *code, size_t size, size_t offset, struct code_frame *out);
	/* For a whole function. NULL where DWARF gives thread-local variables a location. */
	void (*list_thread_uses)(const uint8_t *code, size_t size, uint64_t address,
				 struct arena *arena, thread_use_vector *found);
	/* Whether the bytes would return if they were run. */
	bool (*is_return)(const uint8_t *code, size_t size);
	/* Whether `offset` is surely inside an instruction, in a function that ftrace can trace. */
	bool (*is_inside_instruction)(uint64_t offset, bool has_landing_pads);

	/* Whether a FLOW_BRANCH is taken: 1 or 0. NULL for one that goes by a counter. */
	const struct expr *(*jump_condition)(struct arena *arena, const uint8_t *code, size_t size);
	/* The code holds the jump, which is in the program that the plan calls `image`. */
	struct indirect_jump (*indirect_jump)(struct arena *arena, const uint8_t *code,
					      const struct decoded_instruction *jump,
					      uint32_t image);
	/*
	 * Where glibc's loader counts the changes to the set of libraries. `code` is the address of
	 * __tls_get_addr, past any landing pad.
	 */
	const struct expr *(*generation_address)(struct arena *arena, const struct expr *code);
	/*
	 * Whether the `size` bytes before an indirect jump end in adding an entry of a table to an
	 * address, as position-independent code does for a switch.
	 */
	bool (*follows_table_lookup)(const uint8_t *jump, size_t size);
	/*
	 * Finds that table in the `size` bytes before the jump at `address`. NULL if every table
	 * holds addresses, or distances from its own start.
	 */
	bool (*find_jump_table)(const uint8_t *jump, size_t size, uint64_t address,
				struct jump_table *table);

	/*
	 * The rest go by byte patterns, which is much faster than decoding and misses nothing. This
	 * one looks for a jump to `low` or above and below `high`.
	 */
	bool (*may_jump_to)(const uint8_t *code, size_t size, uint64_t address, uint64_t low,
			    uint64_t high);
	/* For a call of `callee`, or a jump to it. */
	bool (*may_call)(const uint8_t *code, size_t size, uint64_t address, uint64_t callee);
	/* For the addresses from `low` and below `high` that the code puts anywhere. */
	void (*list_addresses)(const uint8_t *code, size_t size, uint64_t address, uint64_t low,
			       uint64_t high, struct arena *arena, u64_vector *found);
	/* For those that it puts in registers. The caller weeds out those that point at nothing. */
	void (*loaded_addresses)(const uint8_t *code, size_t size, uint64_t address,
				 struct arena *arena, u64_vector *found);

	/*
	 * Makes a call of, or a jump to, one of the kernel's thunks the instruction that it stands
	 * for. NULL if there are no thunks.
	 */
	void (*see_through_thunk)(struct machine_step *step, const char *target);
	/* Whether a call of that name, or at that offset in its function, is only for tracers. */
	bool (*is_tracing_call)(const char *target, uint64_t offset);
};

struct architecture {
	const char *name;    /* as uname and plan files have it */
	const char *title;   /* for people */
	const char *triplet; /* in the names of Debian's library folders */
	const struct register_set *registers;
	const struct instruction_set *code;
	const struct syscall_table *syscalls;
	const struct kernel_facts *kernel;
	struct elf_facts elf;
	struct go_registers go;

	/* What a call pushes, and so how far the first stack argument is from the stack pointer. */
	uint32_t return_address_size;
	bool is_char_signed;
	bool has_x87_long_double; /* else it is IEEE's binary128 */
	/* The top bits of a user address that the processor ignores, and programs may use. */
	uint32_t tag_bits;
	/* Those that not every architecture has, or not with this value. Ends with a NULL name. */
	const struct constant *constants;

	/* Places the parameters, for which the layout has room, and the result. */
	struct error *(*lay_out_call)(struct arena *arena, const struct type *function,
				      struct call_layout *layout);
	/* Reads what follows the size in a USDT argument, and gives a value of `size` bytes. */
	struct error *(*parse_sdt_operand)(struct sdt_parser *parser, uint32_t size,
					   const struct expr **value);
};

extern const struct architecture x86_64_architecture, aarch64_architecture;

/* The one that this run is about. It is the host's until a file or a plan says otherwise. */
extern const struct architecture *arch;

const struct architecture *architecture_of_host(void);
/* These give NULL if there is none. */
const struct architecture *architecture_named(const char *name);
const struct architecture *architecture_of_elf(uint16_t machine);
const struct relocation_kind *architecture_relocation(const struct architecture *architecture,
						      uint32_t type);
