/* Predicts, from whatever this machine lets us read, where the kernel will refuse a probe. */
#pragma once

#include "elf/binary.h"
#include "kernel/kernel.h"

enum refusal {
	REFUSAL_NONE,
	REFUSAL_OUT_OF_TEXT,
	REFUSAL_INIT_TEXT,
	REFUSAL_BLACKLISTED,
	REFUSAL_NOTRACE,
	/* The rest are about one instruction; another of the function may do. */
	REFUSAL_BOUNDARY,
	REFUSAL_JUMP_LABEL,
	REFUSAL_STATIC_CALL,
	REFUSAL_FTRACE_CALL,
	REFUSAL_FIXUP,
	REFUSAL_BUG,
	REFUSAL_INSTRUCTION, /* one that kprobes cannot step, such as int3 or iret */
	REFUSAL_ATOMIC,
	REFUSAL_KINDS,
};

struct refusal_rules;

/*
 * The rules for vmlinux (`module` is NULL) or one module. `kernel` is NULL when the image is not
 * the running one, and `binary` when we have no file of it. Sources are read when first needed.
 */
struct refusal_rules *refusal_rules_create(struct kernel *kernel, const char *module,
					   struct binary *binary);
void refusal_rules_destroy(struct refusal_rules *rules);

/*
 * `function` is from the binary's symbols if there is a binary, else from kallsyms. Where there is
 * a binary, the caller checks instruction boundaries.
 */
enum refusal refusal_check(struct refusal_rules *rules, const struct symbol *function,
			   uint64_t offset);
/*
 * Whether it is known that the function does not start with an ftrace call, which every link
 * needs. The PMU still takes it if it holds another's stray call, or is a clone of one that has.
 */
bool refusal_lacks_ftrace_entry(struct refusal_rules *rules, const struct symbol *function);
/* A word or two, "blacklisted"; and a clause for a sentence, which holds those words. */
const char *refusal_name(enum refusal refusal);
const char *refusal_explain(enum refusal refusal);

/* By name alone: whether kernels are known to blacklist it, so that links must keep off it. */
bool refusal_may_be_blacklisted(const char *function);
/* By name alone: whether a glob must skip it, as probing it can recurse, deadlock or stall. */
bool refusal_is_unsafe_in_glob(const char *function);
