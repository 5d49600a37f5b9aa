/* The functions of the kernel or of one program, and the calls that each makes. */
#pragma once

#include "arch/machine.h"
#include "btf/signatures.h"
#include "flow/program_code.h"
#include "kernel/kprobe_table.h"

struct call_site {
	uint64_t next;               /* where the call returns to; 0 for a tail call */
	const struct symbol *target; /* NULL if it is not a function of this code */
	const char *name;            /* of the target, also in a library; NULL for a pointer */
	int64_t slot;                /* see machine_pointer_slot() */
};

struct function_code {
	const struct symbol *symbol;
	machine_code steps; /* with those of its cold parts */
	VECTOR(struct call_site) calls;
	bool is_whole; /* all of it could be decoded */
};

struct call_code {
	struct arena arena;
	struct symbol_table *symbols;
	struct binary *binary;              /* NULL for the running kernel */
	struct program_code *program;       /* NULL for a kernel */
	struct kernel_addresses *addresses; /* NULL unless the kernel is the running one */
	planted_kprobe_vector kprobes;
	struct btf_info *btf; /* of vmlinux, or NULL */
	struct table functions, modules;
	VECTOR(struct module_facts *) opened;
};

/* These take a zeroed `code`. This is false if the kernel's code or addresses cannot be read. */
bool call_code_of_running_kernel(struct call_code *code, struct kernel_addresses *addresses,
				 struct btf_info *btf);
bool call_code_of_vmlinux(struct call_code *code, struct binary *binary, struct btf_info *btf);
void call_code_of_program(struct call_code *code, struct program_code *program);
void call_code_deinit(struct call_code *code);

/* The function that holds the address, also in a cold part; NULL if no symbol does. */
const struct symbol *call_code_symbol(struct call_code *code, uint64_t address);
const struct function_code *call_code_function(struct call_code *code, const struct symbol *symbol);
/* NULL if they cannot be read. */
const uint8_t *call_code_bytes(struct call_code *code, struct arena *arena, uint64_t address,
			       size_t size);
/* The BTF of vmlinux if `module` is NULL, else of that module; NULL if there is none. */
struct btf_info *call_code_btf(struct call_code *code, const char *module);
/* False if BTF does not tell. */
bool call_code_signature(struct call_code *code, const struct symbol *symbol,
			 struct signature *out);
/* Whether a probe may go on a function that the user has not named. */
bool call_code_can_probe(struct call_code *code, const struct symbol *symbol);
/* Whether an error from the call could become its function's result, or with `or_cause` decide it.
 */
bool call_may_pass_error(struct call_code *code, const struct function_code *function,
			 const struct call_site *call, int64_t error, bool or_cause);
