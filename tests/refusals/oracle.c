/*
 * Holds refusal_check() against the running kernel. It opens real probes: run it only in a guest.
 *
 *   refusal-oracle file COUNT FILE           instructions of vmlinux, or of a loaded module
 *   refusal-oracle kallsyms COUNT COPY       function entries, with no file
 *   refusal-oracle records COUNT COPY        the same, with BPF allowed
 *   refusal-oracle links BLACKLIST TRACEABLE COPY
 *   refusal-oracle iterator
 *
 * The first three try up to COUNT seeded sites of each prediction, and print a JSON line for each
 * prediction. COPY is /proc/kallsyms as it was while addresses were shown. `links` prints the
 * blacklisted functions that ftrace can trace and that nothing would keep a link off. `iterator`
 * fails unless the BPF iterator lists the symbols of /proc/kallsyms.
 */
#include <errno.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "arch/architecture.h"
#include "kernel/debug_lists.h"
#include "kernel/kallsyms.h"
#include "kernel/refusal.h"
#include "kernel/settings.h"
#include "kernel/symbol_iterator.h"

enum {
	FUNCTIONS_PER_SITE = 8, /* how many functions are looked at, for each of COUNT */
	NOP = 0x90,
	MAX_WALKED_SIZE = 600,
};

static struct arena arena;
static struct kernel *kernel;
static struct kernel_settings settings;
static unsigned limit, taken[REFUSAL_KINDS], refused[REFUSAL_KINDS];

static void must(struct error *error)
{
	if (error)
		exit(error_report(error));
}

static size_t random_below(size_t count)
{
	static uint64_t state = 1;

	state = state * 6364136223846793005 + 1442695040888963407;
	return (state >> 33) % count;
}

static const struct symbol *random_function(const struct symbol_table *table)
{
	for (;;) {
		const struct symbol *symbol = &table->items[random_below(table->count)];

		if (symbol->kind == SYMBOL_CODE && !symbol->is_label)
			return symbol;
	}
}

static bool is_wanted(enum refusal predicted)
{
	return taken[predicted] + refused[predicted] < limit;
}

static void try_site(const struct symbol *function, uint64_t offset, uint64_t address,
		     enum refusal predicted)
{
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = settings.kprobe.type,
		.disabled = 1,
		.kprobe_addr = address,
	};
	CLEANUP_CLOSE int fd = (int)syscall(SYS_perf_event_open, &attributes, -1, 0, -1, 0);

	/* On a processor with atomics, an arm64 kernel replaces its exclusive sequences. */
	const bool may_be_replaced =
		arch->kernel->guards_patched_code &&
		(predicted == REFUSAL_INSTRUCTION || predicted == REFUSAL_ATOMIC);

	if ((fd >= 0) != (predicted == REFUSAL_NONE) && !may_be_replaced)
		fprintf(stderr, "%s+%" PRIu64 ": predicted %s, got %s\n", function->name, offset,
			refusal_name(predicted), fd < 0 ? strerrorname_np(errno) : "a probe");
	(fd < 0 ? refused : taken)[predicted]++;
}

static void print_tallies(void)
{
	for (enum refusal kind = 0; kind < REFUSAL_KINDS; kind++)
		printf("{\"type\": \"statistics\", \"predicted\": \"%s\", \"taken\": %u, "
		       "\"refused\": "
		       "%u}\n",
		       refusal_name(kind), taken[kind], refused[kind]);
}

/* False for a module's section that has been freed. */
static bool run_time_address(struct binary *binary, const char *module, uint64_t *address)
{
	static uint64_t slide;
	const struct section *section = binary_section_at(binary, *address);
	struct symbol_table *linked, *running;

	if (module) {
		bool is_known =
			section && kernel_module_section(kernel, module, section->name, &slide);

		*address += is_known ? slide - section->address : 0;
		return is_known && !starts_with(section->name, ".init");
	}
	if (!slide) {
		must(binary_symbols(binary, &linked));
		must(kernel_symbols(kernel, &running));
		slide = symbol_table_find(running, arch->kernel->text_anchor)->address -
			symbol_table_find(linked, arch->kernel->text_anchor)->address;
	}
	*address += slide;
	return true;
}

/* Tries one instruction of the function at random, and every one that is refused for itself. */
static void try_function(struct refusal_rules *rules, struct binary *binary, const char *module,
			 const struct symbol *function)
{
	size_t size;
	const uint8_t *code = binary_bytes_at(binary, function->address, &size);
	size_t end = SMALLER(function->size, MAX_WALKED_SIZE), chosen = random_below(end + 1);
	uint64_t start = function->address;

	if (!code || !run_time_address(binary, module, &start))
		return;
	for (size_t offset = 0; offset < end;) {
		enum refusal predicted = refusal_check(rules, function, offset);
		struct boundary next = arch->code->boundary(code + offset, size - offset, 1);

		if (next.verdict == BOUNDARY_UNKNOWN)
			return;
		/* The kernel joins the nops that pad an alternative into longer ones. */
		if (is_wanted(predicted) && (code[offset] != NOP || arch->code->alignment > 1) &&
		    (predicted > REFUSAL_BOUNDARY || chosen - offset < next.after))
			try_site(function, offset, start + offset, predicted);
		offset += next.after;
	}
}

static void try_file(const char *path)
{
	struct binary *binary;
	struct symbol_table *symbols;

	must(binary_open(path, &binary));
	must(binary_symbols(binary, &symbols));
	const char *module = binary_module_name(binary);
	struct refusal_rules *rules = refusal_rules_create(kernel, module, binary);

	for (unsigned i = 0; i < limit * FUNCTIONS_PER_SITE; i++)
		try_function(rules, binary, module, random_function(symbols));
	/* Few functions are blacklisted, so those are sought out. */
	for (unsigned i = 0; i < 20 * limit * FUNCTIONS_PER_SITE; i++) {
		const struct symbol *function = random_function(symbols);

		if (refusal_check(rules, function, 0) == REFUSAL_BLACKLISTED)
			try_function(rules, binary, module, function);
	}
	print_tallies();
}

/* The code that the kernel generated for an earlier probe may be freed at any time. */
static size_t count_lasting(const struct symbol_table *table)
{
	size_t count = 0;

	for (size_t i = 0; i < table->count; i++) {
		const char *module = table->items[i].module ?: "";

		count += !equals(module, "bpf") && !starts_with(module, "__builtin__");
	}
	return count;
}

/* The running kernel's symbols, and the same with their addresses. */
static void read_symbols(const char *copy, struct symbol_table **symbols, struct kallsyms *shown)
{
	must(kernel_symbols(kernel, symbols));
	must(kallsyms_read(shown, copy));
	if (count_lasting(&shown->table) != count_lasting(*symbols))
		must(error_new("%s is not a copy of today's kallsyms", copy));
}

static void try_kallsyms(const char *copy, bool allows_bpf)
{
	struct refusal_rules *rules = refusal_rules_create(kernel, NULL, NULL);
	struct symbol_table *symbols;
	struct kallsyms shown = {0};

	read_symbols(copy, &symbols, &shown);
	if (allows_bpf)
		kernel_allow_bpf(kernel);
	for (unsigned i = 0; i < 20 * limit * FUNCTIONS_PER_SITE; i++) {
		const struct symbol *function = random_function(symbols);
		uint64_t offset = i % 2 ? 0 : random_below(5);
		enum refusal predicted = refusal_check(rules, function, offset);

		if (is_wanted(predicted) && (!offset || predicted != REFUSAL_NONE))
			try_site(function, offset,
				 shown.table.items[function - symbols->items].address + offset,
				 predicted);
	}
	print_tallies();
}

static void check_links(const char *blacklist_path, const char *traceable_path, const char *copy)
{
	struct refusal_rules *rules = refusal_rules_create(kernel, NULL, NULL);
	static struct ftrace_list traceable;
	struct blacklist blacklist = {0};
	struct symbol_table *symbols;
	struct kallsyms shown = {0};
	unsigned count = 0;

	read_symbols(copy, &symbols, &shown);
	blacklist_read(&blacklist, &arena, blacklist_path);
	ftrace_list_init(&traceable, &arena, traceable_path);
	for (size_t i = 0; i < symbols->count; i++) {
		const struct symbol *function = &symbols->items[i];

		if (function->kind != SYMBOL_CODE ||
		    !blacklist_has_address(&blacklist, shown.table.items[i].address) ||
		    !ftrace_list_find(&traceable, function->name, function->module))
			continue;
		count++;
		if (refusal_check(rules, function, 0) == REFUSAL_NONE &&
		    !refusal_may_be_blacklisted(function->name))
			printf("uncovered: %s\n", function->name);
	}
	printf("checked: %u\n", count);
}

static bool is_same(const struct symbol *a, const struct symbol *b)
{
	return equals(a->name, b->name) && equals(a->module ?: "", b->module ?: "") &&
	       a->address == b->address && a->size == b->size && a->kind == b->kind &&
	       a->is_global == b->is_global && a->is_weak == b->is_weak &&
	       a->is_per_cpu == b->is_per_cpu;
}

/* The kernel frees the code of probes some time after they end, so it may take another try. */
static void read_both(struct kallsyms *listed, struct kallsyms *iterated)
{
	size_t before;

	must(kallsyms_read(listed, "/proc/kallsyms"));
	do {
		before = count_lasting(&listed->table);
		kallsyms_deinit(listed);
		kallsyms_deinit(iterated);
		if (!symbol_iterator_read(iterated, kernel_btf(kernel)))
			must(error_new("there is no iterator"));
		must(kallsyms_read(listed, "/proc/kallsyms"));
	} while (count_lasting(&listed->table) != before);
}

/* BPF programs, the iterator's own among them, come after the modules and come and go. */
static void check_iterator(void)
{
	struct kallsyms listed = {0}, iterated = {0};
	size_t same = 0, in_modules = 0, long_names = 0;

	read_both(&listed, &iterated);
	if (count_lasting(&iterated.table) != count_lasting(&listed.table))
		must(error_new("one has more symbols than the other"));
	for (; same < listed.table.count; same++) {
		const struct symbol *symbol = &listed.table.items[same];

		if (symbol->module && !kernel_module_is_loaded(kernel, symbol->module))
			break;
		if (same == iterated.table.count || !is_same(symbol, &iterated.table.items[same]))
			must(error_new("they differ at %s", symbol->name));
		in_modules += symbol->module != NULL;
		long_names += strlen(symbol->name) >= 56;
	}
	printf("%zu the same, %zu in modules, %zu long, %s\n", same, in_modules, long_names,
	       iterated.hides_addresses ? "hidden" : "shown");
}

int main(int argc, char **argv)
{
	kernel = kernel_create();
	kernel_settings_read(&settings);
	limit = argc == 4 ? (unsigned)strtoul(argv[2], NULL, 10) : 0;
	if (limit && equals(argv[1], "file"))
		try_file(argv[3]);
	else if (limit && (equals(argv[1], "kallsyms") || equals(argv[1], "records")))
		try_kallsyms(argv[3], equals(argv[1], "records"));
	else if (argc == 2 && equals(argv[1], "iterator"))
		check_iterator();
	else if (argc == 5 && equals(argv[1], "links"))
		check_links(argv[2], argv[3], argv[4]);
	else
		return error_report(error_usage("see the top of tests/refusals/oracle.c"));
	return 0;
}
