/*
 * An IFUNC symbol is the address of a resolver, which the dynamic loader calls once to choose an
 * implementation for the CPU. Running a resolver would be running the file's code as root, so the
 * choice is taken only from where it has already been made: a traced process's own relocated slot,
 * or varsnoop's loader for a library that varsnoop runs on.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>

#include "arch/architecture.h"
#include "base/file.h"
#include "base/path.h"
#include "elf/binary_state.h"
#include "elf/loader.h"
#include "elf/mappings.h"
#include "elf/program.h"

#define TUNABLES "GLIBC_TUNABLES"

enum {
	MAX_ENVIRONMENT_SIZE = 16 * 1024 * 1024,
	MAX_LISTED = 24,
};

struct ifunc {
	struct arena *arena;
	struct binary *binary;
	const struct symbol *symbol;
	const char *obstacle; /* why the choice is not known */
};

static bool is_implementation(const struct ifunc *ifunc, uint64_t address)
{
	const struct section *section = binary_section_at(ifunc->binary, address);

	return section && section->is_code && !strstr(section->name, "plt") &&
	       address != ifunc->symbol->address;
}

/* The link-time address of the word where the file's own calls find the choice, or 0. */
static uint64_t find_slot(const struct ifunc *ifunc)
{
	const struct binary_state *state = ifunc->binary->state;

	for (size_t i = 1; i < state->header_count; i++) {
		size_t count;
		const Elf64_Rela *entries =
			binary_entries(ifunc->binary, &state->headers[i], sizeof(*entries), &count);

		for (size_t j = 0; state->headers[i].sh_type == SHT_RELA && entries && j < count;
		     j++)
			if (ELF64_R_TYPE(entries[j].r_info) ==
				    ifunc->binary->architecture->elf.ifunc &&
			    (uint64_t)entries[j].r_addend == ifunc->symbol->address)
				return entries[j].r_offset;
	}
	return 0;
}

/* How far from its link-time addresses a process has the binary; false if it does not map it. */
static bool find_bias(const struct ifunc *ifunc, uint32_t pid, uint64_t *bias)
{
	code_mapping_vector mappings = {0};
	CLEANUP_ERROR struct error *error = code_mappings_read(ifunc->arena, pid, &mappings);
	uint64_t offset;

	if (error || !binary_file_offset(ifunc->binary, ifunc->symbol->address, &offset))
		return false;
	vector_for_each(mapping, &mappings) {
		if (offset - mapping->offset >= mapping->end - mapping->start)
			continue;
		const char *path = code_mapping_path(ifunc->arena, mapping);

		*bias = mapping->start + (offset - mapping->offset) - ifunc->symbol->address;
		if (path && path_same_file(path, ifunc->binary->path))
			return true;
	}
	return false;
}

static uint64_t checked(struct ifunc *ifunc, uint64_t address)
{
	if (is_implementation(ifunc, address))
		return address;
	ifunc->obstacle =
		"the implementation in use is outside that file, as those in the vDSO are";
	return 0;
}

static uint64_t read_from_process(struct ifunc *ifunc, uint32_t pid)
{
	uint64_t slot = find_slot(ifunc), bias, choice;

	if (!slot || !find_bias(ifunc, pid, &bias))
		return 0;
	CLEANUP_CLOSE int fd = open(arena_printf(ifunc->arena, "/proc/%" PRIu32 "/mem", pid),
				    O_RDONLY | O_CLOEXEC);

	if (fd < 0 || pread(fd, &choice, sizeof(choice), (off_t)(bias + slot)) != sizeof(choice))
		return 0;
	return checked(ifunc, choice - bias);
}

static uint64_t ask_own_loader(struct ifunc *ifunc)
{
	const char *full = ifunc->symbol->name, *version = strrchr(full, '@');
	uint64_t bias;

	if (!find_bias(ifunc, (uint32_t)getpid(), &bias))
		return 0;
	void *library = loader_open(ifunc->binary->path, RTLD_LAZY | RTLD_NOLOAD);
	const char *name = arena_strndup(ifunc->arena, full, strcspn(full, "@"));
	void *choice = library ? loader_symbol(library, name, version ? version + 1 : NULL) : NULL;

	return choice ? checked(ifunc, (uintptr_t)choice - bias) : 0;
}

/* Whether the process's loader had the same settings as ours, and so made the same choices. */
static bool is_tuned_like_us(struct arena *arena, uint32_t pid)
{
	CLEANUP_TEXT struct text variables = {0};
	CLEANUP_ERROR struct error *error =
		file_read(arena_printf(arena, "/proc/%" PRIu32 "/environ", pid),
			  MAX_ENVIRONMENT_SIZE, &variables);

	return !error && !getenv(TUNABLES) &&
	       !memmem(text_string(&variables), variables.length, TUNABLES, strlen(TUNABLES));
}

static uint64_t choice_of_processes(struct ifunc *ifunc, const uint32_t *pids, size_t count)
{
	uint64_t first = 0;

	for (size_t i = 0; i < count; i++) {
		uint64_t choice = read_from_process(ifunc, pids[i]);

		if (!choice && is_tuned_like_us(ifunc->arena, pids[i]))
			choice = ask_own_loader(ifunc);
		if (choice && first && choice != first)
			ifunc->obstacle = "these processes have chosen different implementations";
		if (!choice || (first && choice != first))
			return 0;
		first = choice;
	}
	return first;
}

/*
 * Lists the functions whose addresses the resolver takes: by name, or by address if the name is
 * stripped.
 */
static struct error *list_candidates(const struct ifunc *ifunc, string_vector *names)
{
	const struct symbol *resolver = ifunc->symbol;
	struct symbol_table *symbols;
	u64_vector addresses = {0};
	size_t size;
	const uint8_t *code = binary_bytes_at(ifunc->binary, resolver->address, &size);

	TRY(binary_symbols(ifunc->binary, &symbols));
	ifunc->binary->architecture->code->loaded_addresses(
		code, SMALLER(size, resolver->size), resolver->address, ifunc->arena, &addresses);
	vector_for_each(address, &addresses) {
		const struct symbol *symbol = symbol_table_at(symbols, *address);

		if (!is_implementation(ifunc, *address))
			continue;
		if (symbol && symbol->address == *address)
			vector_push(ifunc->arena, names, symbol->name);
		else if (!symbol)
			vector_push(
				ifunc->arena, names,
				(const char *)arena_printf(ifunc->arena, "0x%" PRIx64, *address));
	}
	string_vector_sort_unique(names);
	return NULL;
}

struct error *program_ifunc_target(struct binary *binary, const struct symbol *symbol,
				   const uint32_t *pids, size_t pid_count, uint64_t *address)
{
	CLEANUP_ARENA struct arena arena = {0};
	struct ifunc ifunc = {&arena, binary, symbol,
			      "which implementation it chooses cannot be known without running it"};
	string_vector names = {0};

	*address =
		pid_count ? choice_of_processes(&ifunc, pids, pid_count) : ask_own_loader(&ifunc);
	if (*address)
		return NULL;
	TRY(list_candidates(&ifunc, &names));
	struct error *error = error_new(
		"%.*s in %s is an IFUNC, whose symbol is only a resolver: %s",
		(int)strcspn(symbol->name, "@"), symbol->name, binary->path, ifunc.obstacle);

	if (!pid_count && find_slot(&ifunc))
		error_hint(error, "with -p, the choice is read from that process");
	if (!names.count)
		return error_hint(error, "probe an implementation by its own name; -F lists them");
	return error_hint(error, "probe an implementation itself: %s",
			  string_vector_join(&arena, &names, " ", MAX_LISTED));
}
