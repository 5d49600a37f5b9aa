/* The running kernel: its symbols, types, modules and build IDs. Each is read when first asked for.
 */
#pragma once

#include "base/error.h"
#include "btf/btf.h"
#include "elf/symbols.h"
#include "kernel/module_files.h"

#define KERNEL_BTF_FOLDER "/sys/kernel/btf/"

struct kernel;

struct kernel *kernel_create(void);
void kernel_destroy(struct kernel *kernel);
/* For a run that will trace anyway: lets BPF programs fetch what is slow to read from files. */
void kernel_allow_bpf(struct kernel *kernel);
/* Whether that is allowed, and there is the BTF that it takes. */
bool kernel_may_use_bpf(struct kernel *kernel);

const char *kernel_release(struct kernel *kernel);
/* Of vmlinux if `module` is NULL. In hex; NULL if it cannot be read. */
const char *kernel_build_id(struct kernel *kernel, const char *module);
/* kallsyms. BPF programs and trampolines are in it as the module "bpf". */
struct error *kernel_symbols(struct kernel *kernel, struct symbol_table **out) MUST_CHECK;
/* Whether kernel_symbols() has been paid for already. */
bool kernel_has_read_symbols(const struct kernel *kernel);
/* After kernel_symbols(): whether this user sees only zeros. */
bool kernel_hides_addresses(const struct kernel *kernel);

/* The BTF of vmlinux; NULL if it cannot be read. It and its types last until it is closed. */
struct btf_info *kernel_btf(struct kernel *kernel);
void kernel_close_btf(struct kernel *kernel);
/* By the BTF or by kallsyms, whichever costs less to ask. */
bool kernel_has_function(struct kernel *kernel, const char *name);

/* Keeps a copy of `code` unless that is NULL. Gives the last one of that range, or NULL. */
const uint8_t *kernel_remember_code(struct kernel *kernel, uint64_t address, size_t size,
				    const uint8_t *code);

/* After a module has loaded: its symbols and build ID are to be read anew. */
void kernel_forget_modules(struct kernel *kernel);
/* Module names are given and taken with underscores. */
bool kernel_module_is_loaded(struct kernel *kernel, const char *module);
/* Whether what could be a module of that name is a part of vmlinux. */
bool kernel_module_is_built_in(struct kernel *kernel, const char *module);
bool kernel_module_is_installed(struct kernel *kernel, const char *module);
/* Appends the names of the modules on disk for this kernel. */
void kernel_installed_modules(struct kernel *kernel, struct arena *arena, string_vector *names);
/* The name of a module on disk, not loaded, that defines `function`; or NULL. For error paths. */
const char *kernel_module_defining(struct kernel *kernel, const char *function);
/* The run-time address of a loaded module's section; false if it cannot be read. */
bool kernel_module_section(struct kernel *kernel, const char *module, const char *section,
			   uint64_t *address);
