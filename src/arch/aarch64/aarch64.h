/* The parts of arm64's table. arch/architecture.h says what each does. */
#pragma once

#include "arch/architecture.h"

/* By DWARF number, which for x0 to x30 is their own. */
enum {
	A64_RESULT_ADDRESS = 8, /* where a caller wants a large result */
	A64_FP = 29,
	A64_LR = 30,
	A64_SP = 31,
	A64_PC = 32,
	A64_PSTATE = 40, /* DWARF has no number for it, and leaves this one unused */
};

enum {
	A64_ARGUMENT_REGISTERS = 8,
	A64_SIZE = 4, /* of every instruction */
};

extern const struct register_set a64_registers;
extern const struct syscall_table a64_syscalls;
extern const struct kernel_facts a64_kernel;

struct error *a64_lay_out_call(struct arena *arena, const struct type *function,
			       struct call_layout *layout);
struct error *a64_parse_sdt_operand(struct sdt_parser *parser, uint32_t size,
				    const struct expr **value);

size_t a64_decode(const uint8_t *code, size_t size, uint64_t address, struct arena *arena,
		  decoded_instruction_vector *decoded);
bool a64_decode_steps(const uint8_t *code, size_t size, uint64_t address, struct arena *arena,
		      machine_code *steps);
bool a64_frame_at(const uint8_t *code, size_t size, size_t offset, struct code_frame *out);
enum link_state a64_link_state(const uint8_t *code, size_t size, size_t offset);
void a64_list_thread_uses(const uint8_t *code, size_t size, uint64_t address, struct arena *arena,
			  thread_use_vector *found);
bool a64_is_tracing_call(const char *target, uint64_t offset);
void a64_effect(const uint8_t *code, size_t size, struct instruction_effect *effect);

struct boundary a64_boundary(const uint8_t *code, size_t size, size_t offset);
size_t a64_landing_pad(const uint8_t *code, size_t size);
bool a64_ends_in_atomic(const uint8_t *code, size_t size);
bool a64_takes_kprobe(const uint8_t *code, size_t size);
enum uprobe_fit a64_uprobe_fit(const uint8_t *code, size_t size);
bool a64_is_bug(const uint8_t *code, size_t size);
bool a64_is_return(const uint8_t *code, size_t size);
bool a64_is_inside_instruction(uint64_t offset, bool has_landing_pads);

const struct expr *a64_jump_condition(struct arena *arena, const uint8_t *code, size_t size);
struct indirect_jump a64_indirect_jump(struct arena *arena, const uint8_t *code,
				       const struct decoded_instruction *jump, uint32_t image);
const struct expr *a64_generation_address(struct arena *arena, const struct expr *code);
bool a64_follows_table_lookup(const uint8_t *jump, size_t size);
bool a64_find_jump_table(const uint8_t *jump, size_t size, uint64_t address,
			 struct jump_table *table);
bool a64_may_jump_to(const uint8_t *code, size_t size, uint64_t address, uint64_t low,
		     uint64_t high);
bool a64_may_call(const uint8_t *code, size_t size, uint64_t address, uint64_t callee);
void a64_list_addresses(const uint8_t *code, size_t size, uint64_t address, uint64_t low,
			uint64_t high, struct arena *arena, u64_vector *found);
void a64_loaded_addresses(const uint8_t *code, size_t size, uint64_t address, struct arena *arena,
			  u64_vector *found);
