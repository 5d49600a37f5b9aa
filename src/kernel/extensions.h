/*
 * Which of the extensions in bpf/extensions.h the running kernel has. Each is tried once in a
 * process, with nothing attached. One that cannot be tried, for want of privilege, counts as there.
 *
 * VARSNOOP_WITHOUT switches some off, for tests: it lists their names with commas between, and
 * "after-5.15" stands for all that came later than that version.
 */
#pragma once

#include <linux/bpf.h>

#include "bpf/extensions.h"
#include "kernel/kernel.h"

/* The kernel's own, which can reach user space. */
#define ENOTSUPP 524

enum {
	SMALL_VALUE_SIZE = 4 << 20 /* the most that a map's value has without large values */
};

struct extension_facts {
	const char *name;    /* one word */
	const char *since;   /* the first version of Linux that has it */
	const char *without; /* a clause that says what is different then */
};

const struct extension_facts *extension_facts(enum extension extension);
/* Fails if VARSNOOP_WITHOUT has a word that names nothing. */
struct error *extensions_check_switches(void) MUST_CHECK;
/* Some are known by a function that came with them. `kernel` may be NULL for all the others. */
bool has_extension(struct kernel *kernel, enum extension extension);
/* Whether it has all that a program needs to read a page which is not present. */
bool can_look_at_mappings(void);
/* For those that a caller finds out about by using them. */
bool extension_is_switched_off(enum extension extension);
/* Whether the program uses one that is switched off, so that a kernel without it would refuse. */
bool uses_switched_off(const struct bpf_insn *program, size_t length);
/* An error that says that `what` needs the extension. */
struct error *extension_refusal(enum extension extension, const char *what) MUST_CHECK;
