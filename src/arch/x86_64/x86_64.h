/* The parts of x86-64's table. arch/architecture.h says what each does. */
#pragma once

#include "arch/architecture.h"

/* By DWARF number. */
enum {
	X86_AX,
	X86_DX,
	X86_CX,
	X86_BX,
	X86_SI,
	X86_DI,
	X86_BP,
	X86_SP,
	X86_IP = 16,
	X86_FLAGS = 49,
};

enum {
	X86_ARGUMENT_REGISTERS = 6,
	X86_CALL_SIZE = 5,
};

extern const struct register_set x86_registers;
extern const struct syscall_table x86_syscalls;
extern const struct kernel_facts x86_kernel;

struct error *x86_lay_out_call(struct arena *arena, const struct type *function,
			       struct call_layout *layout);
void x86_effect(const uint8_t *code, size_t size, struct instruction_effect *effect);
size_t x86_decode(const uint8_t *code, size_t size, uint64_t address, struct arena *arena,
		  decoded_instruction_vector *decoded);
struct boundary x86_boundary(const uint8_t *code, size_t size, size_t offset);
size_t x86_landing_pad(const uint8_t *code, size_t size);
bool x86_takes_kprobe(const uint8_t *code, size_t size);
bool x86_is_long_nop(const uint8_t *code, size_t size);
bool x86_is_bug(const uint8_t *code, size_t size);
bool x86_is_inside_instruction(uint64_t offset, bool has_landing_pads);
void x86_loaded_addresses(const uint8_t *code, size_t size, uint64_t address, struct arena *arena,
			  u64_vector *found);
enum uprobe_fit x86_uprobe_fit(const uint8_t *code, size_t size);
bool x86_is_return(const uint8_t *code, size_t size);
const struct expr *x86_jump_condition(struct arena *arena, const uint8_t *code, size_t size);
struct indirect_jump x86_indirect_jump(struct arena *arena, const uint8_t *code,
				       const struct decoded_instruction *jump, uint32_t image);
const struct expr *x86_generation_address(struct arena *arena, const struct expr *code);
bool x86_follows_table_lookup(const uint8_t *jump, size_t size);
bool x86_may_jump_to(const uint8_t *code, size_t size, uint64_t address, uint64_t low,
		     uint64_t high);
bool x86_may_call(const uint8_t *code, size_t size, uint64_t address, uint64_t callee);
bool x86_decode_steps(const uint8_t *code, size_t size, uint64_t address, struct arena *arena,
		      machine_code *steps);
void x86_see_through_thunk(struct machine_step *step, const char *target);
bool x86_is_tracing_call(const char *target, uint64_t offset);
void x86_list_addresses(const uint8_t *code, size_t size, uint64_t address, uint64_t low,
			uint64_t high, struct arena *arena, u64_vector *found);
struct error *x86_parse_sdt_operand(struct sdt_parser *parser, uint32_t size,
				    const struct expr **value);
