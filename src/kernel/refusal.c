/*
 * The kernel answers nearly every site that it will not probe with EINVAL. This file asks the same
 * questions beforehand, each of the best source there is: the image's file, which has all the
 * tables; else ftrace's records and the lists in debugfs and tracefs; else the section marks in
 * kallsyms. Where no source is sure, the site passes and the kernel decides, so nothing it would
 * take is refused.
 *
 * For a name with a dot, such as f.cold or f.isra.0, the kernel also looks at f: such a part is
 * blacklisted if f is, and is notrace only if f is too.
 */
#include "kernel/refusal.h"

#include "arch/architecture.h"
#include "base/file.h"
#include "kernel/debug_lists.h"
#include "kernel/ftrace_records.h"
#include "kernel/settings.h"
#include "kernel/site_table.h"

/* The marks around a part of the kernel's code come in pairs. */
enum mark {
	MARK_TEXT,
	MARK_INIT = 2,
	MARK_NOINSTR = 4,
	MARK_ENTRY = 6,
	MARK_KPROBES = 8,
	MARK_FTRACE = 10,
	MARK_FTRACE_RECORDS,
	MARK_NOTRACE_CHECK, /* the compiler may have inlined either of its two functions */
	MARK_NOTRACE_INNER_CHECK,
	/* The architecture names the rest. */
	MARK_LANDING_PADS,
	MARK_OWN_PARTS,
	MARKS = MARK_OWN_PARTS + ARRAY_SIZE(arch->kernel->blacklisted_parts),
};

static const char *const mark_names[MARK_LANDING_PADS] = {
	[MARK_TEXT] = "_stext",
	"_etext",
	[MARK_INIT] = "_sinittext",
	"_einittext",
	[MARK_NOINSTR] = "__noinstr_text_start",
	"__noinstr_text_end",
	[MARK_ENTRY] = "__entry_text_start",
	"__entry_text_end",
	[MARK_KPROBES] = "__kprobes_text_start",
	"__kprobes_text_end",
	[MARK_FTRACE] = "ftrace_caller",
	[MARK_FTRACE_RECORDS] = "ftrace_pages_start",
	[MARK_NOTRACE_CHECK] = "within_notrace_func",
	"__within_notrace_func",
};

enum answer {
	ANSWER_UNKNOWN,
	ANSWER_NO,
	ANSWER_YES,
};

struct refusal_rules {
	struct arena arena;
	struct kernel *kernel;
	const char *module;
	struct binary *binary;

	bool is_prepared;
	struct symbol_table *symbols; /* NULL if they cannot be read */
	bool hides_addresses;
	const struct symbol *marks[MARKS];
	struct site_table sites[SITE_KINDS];
	struct blacklist blacklist;

	bool has_sought_ftrace_records, has_sought_ftrace_list;
	struct ftrace_list *ftrace_list; /* or NULL */
	enum answer refuses_notrace;
	const char *exit_module; /* whose exit text starts at `exit_address` */
	uint64_t exit_address;
};

struct refusal_rules *refusal_rules_create(struct kernel *kernel, const char *module,
					   struct binary *binary)
{
	struct refusal_rules *rules = xcalloc(1, sizeof(*rules));

	rules->kernel = kernel;
	rules->module = module ? arena_strdup(&rules->arena, module) : NULL;
	rules->binary = binary;
	return rules;
}

void refusal_rules_destroy(struct refusal_rules *rules)
{
	if (!rules)
		return;
	if (rules->ftrace_list)
		ftrace_list_deinit(rules->ftrace_list);
	arena_deinit(&rules->arena);
	free(rules);
}

static void find_marks(struct refusal_rules *rules)
{
	const char *names[MARKS] = {[MARK_LANDING_PADS] = arch->kernel->landing_pad_witness};

	memcpy(names, mark_names, sizeof(mark_names));
	memcpy(names + MARK_OWN_PARTS, arch->kernel->blacklisted_parts,
	       sizeof(arch->kernel->blacklisted_parts));
	for (size_t i = 0; i < MARKS; i++)
		names[i] = names[i] ?: "no such mark";
	symbol_table_find_each(rules->symbols, names, MARKS, rules->marks);
}

static void prepare(struct refusal_rules *rules)
{
	if (rules->is_prepared || (!rules->binary && !rules->kernel))
		return;
	CLEANUP_ERROR struct error *error =
		rules->binary ? binary_symbols(rules->binary, &rules->symbols)
			      : kernel_symbols(rules->kernel, &rules->symbols);

	rules->is_prepared = true;
	if (error) {
		rules->symbols = NULL;
		return;
	}
	find_marks(rules);
	if (rules->binary)
		site_tables_read(&rules->arena, rules->binary, rules->symbols, rules->sites);
	else
		rules->hides_addresses = kernel_hides_addresses(rules->kernel);
	if (rules->kernel && !rules->sites[SITES_BLACKLIST].is_known) {
		const char *path = debugfs_file(&rules->arena, "kprobes/blacklist");

		if (path)
			blacklist_read(&rules->blacklist, &rules->arena, path);
	}
}

/* Where addresses are hidden, kallsyms still has the kernel's own symbols in their order. */
static bool is_before(const struct refusal_rules *rules, const struct symbol *function,
		      const struct symbol *mark)
{
	return rules->hides_addresses ? function < mark : function->address < mark->address;
}

static bool is_within(const struct refusal_rules *rules, const struct symbol *function,
		      enum mark part)
{
	const struct symbol *start = rules->marks[part], *end = rules->marks[part + 1];

	return !function->module && start && end && !is_before(rules, function, start) &&
	       is_before(rules, function, end);
}

/* The name of the section of a module's file that holds a function, or "". */
static const char *module_section(const struct refusal_rules *rules, const struct symbol *function)
{
	const struct section *section =
		rules->binary && rules->binary->is_relocatable
			? binary_section_at(rules->binary, function->address)
			: NULL;

	return section ? section->name : "";
}

static enum refusal check_place(const struct refusal_rules *rules, const struct symbol *function)
{
	const struct symbol *text_end = rules->marks[MARK_TEXT + 1];
	const struct symbol *init_start = rules->marks[MARK_INIT];
	const struct symbol *init_end = rules->marks[MARK_INIT + 1];

	if (function->kind != SYMBOL_CODE)
		return REFUSAL_OUT_OF_TEXT;
	if (starts_with(module_section(rules, function), ".init"))
		return rules->kernel ? REFUSAL_INIT_TEXT : REFUSAL_NONE;
	if (function->module)
		return equals(function->module, "bpf") ||
				       starts_with(function->module, "__builtin__")
			       ? REFUSAL_OUT_OF_TEXT
			       : REFUSAL_NONE;
	if (!text_end || is_before(rules, function, text_end))
		return REFUSAL_NONE;
	if (init_start && function->address < init_start->address)
		return REFUSAL_OUT_OF_TEXT;
	return init_end && is_before(rules, function, init_end) ? REFUSAL_INIT_TEXT
								: REFUSAL_OUT_OF_TEXT;
}

/* For f.cold or f.isra.0, the first symbol named f; else NULL. */
static const struct symbol *plain_function(struct refusal_rules *rules, const struct symbol *part)
{
	const char *dot = strchr(part->name, '.');

	return dot ? symbol_table_find(rules->symbols, arena_strndup(&rules->arena, part->name,
								     (size_t)(dot - part->name)))
		   : NULL;
}

static const char *module_of(const struct refusal_rules *rules, const struct symbol *function)
{
	return rules->binary ? rules->module : function->module;
}

static bool is_in_blacklist(struct refusal_rules *rules, const struct symbol *function)
{
	const char *section = module_section(rules, function);

	if (is_within(rules, function, MARK_NOINSTR) || is_within(rules, function, MARK_ENTRY) ||
	    is_within(rules, function, MARK_KPROBES) || equals(section, ".noinstr.text") ||
	    equals(section, ".kprobes.text"))
		return true;
	for (enum mark part = MARK_OWN_PARTS; part < MARKS; part += 2)
		if (is_within(rules, function, part))
			return true;
	if (rules->sites[SITES_BLACKLIST].is_known)
		return site_table_has(&rules->sites[SITES_BLACKLIST], function->address,
				      function->address + 1);
	if (!rules->binary && rules->blacklist.ranges.count)
		return blacklist_has_address(&rules->blacklist, function->address);
	return blacklist_has_name(&rules->blacklist, function->name, module_of(rules, function)) &&
	       symbol_table_count(rules->symbols, function->name) == 1;
}

static bool is_blacklisted(struct refusal_rules *rules, const struct symbol *function)
{
	if (is_in_blacklist(rules, function))
		return true;
	const struct symbol *plain = plain_function(rules, function);

	return plain && is_in_blacklist(rules, plain);
}

static void seek_ftrace_records(struct refusal_rules *rules)
{
	const struct symbol *head = rules->marks[MARK_FTRACE_RECORDS];

	if (!rules->has_sought_ftrace_records && head && !head->module &&
	    kernel_may_use_bpf(rules->kernel))
		ftrace_records_read(kernel_btf(rules->kernel), head->address, &rules->arena,
				    &rules->sites[SITES_FTRACE].addresses);
	rules->has_sought_ftrace_records = true;
}

static struct ftrace_list *ftrace_list_of(struct refusal_rules *rules)
{
	if (!rules->has_sought_ftrace_list) {
		const char *path = tracefs_file(&rules->arena, "available_filter_functions");

		rules->has_sought_ftrace_list = true;
		if (path) {
			rules->ftrace_list =
				arena_alloc(&rules->arena, 1, sizeof(struct ftrace_list));
			ftrace_list_init(rules->ftrace_list, &rules->arena, path);
		}
	}
	return rules->ftrace_list;
}

/* In kallsyms the kernel's own aliases are side by side; a module's may be anywhere in it. */
static const struct symbol *last_alias(const struct symbol_table *table,
				       const struct symbol *function)
{
	const struct symbol *last = function, *end = table->items + table->count;

	for (const struct symbol *next = function + 1;
	     next < end && next->module == function->module; next++) {
		if (next->address == function->address)
			last = next;
		else if (!function->module)
			break;
	}
	return last;
}

/* The list has one name for each address, and leaves out the functions with only a stray call. */
static bool is_missing_from_list(struct refusal_rules *rules, struct ftrace_list *list,
				 const struct symbol *function)
{
	const char *module = function->module;

	if (ftrace_list_find(list, function->name, module) || !ftrace_list_is_whole(list))
		return false;
	for (const struct symbol *other = last_alias(rules->symbols, function); other;
	     other = symbol_table_previous(rules->symbols, other)) {
		const struct ftrace_function *listed = ftrace_list_find(list, other->name, module);

		if (listed && other->address == function->address)
			return false;
		if (listed)
			return !listed->stray_offset || listed->stray_offset >= function->size;
		if (other->module != function->module)
			break;
	}
	return true;
}

/* All exit text is notrace, but sysfs tells only where it starts. */
static bool is_module_exit(struct refusal_rules *rules, const struct symbol *function)
{
	if (function->module && function->module != rules->exit_module) {
		rules->exit_module = function->module;
		kernel_module_section(rules->kernel, function->module, ".exit.text",
				      &rules->exit_address);
	}
	return function->module && function->address == rules->exit_address;
}

/* To the kernel a function runs up to the next symbol, and is notrace with no ftrace call there. */
static bool lacks_ftrace_call(struct refusal_rules *rules, const struct symbol *function)
{
	struct site_table *calls = &rules->sites[SITES_FTRACE];
	uint64_t start = function->address;

	if (rules->binary)
		return calls->addresses.count &&
		       !site_table_has(calls, start, start + function->size) &&
		       !site_table_has(calls, start,
				       symbol_table_next_address(rules->symbols, start));
	/* Without addresses there is no telling which names are aliases of a listed one. */
	if (rules->hides_addresses)
		return false;
	seek_ftrace_records(rules);
	if (site_table_has(calls, start, start + function->size))
		return false;
	if (calls->addresses.count && function->size && !function->module &&
	    (rules->marks[MARK_NOTRACE_CHECK] || rules->marks[MARK_NOTRACE_INNER_CHECK]))
		return true;
	struct ftrace_list *list = ftrace_list_of(rules);

	return list ? is_missing_from_list(rules, list, function) : is_module_exit(rules, function);
}

bool refusal_lacks_ftrace_entry(struct refusal_rules *rules, const struct symbol *function)
{
	struct site_table *calls = &rules->sites[SITES_FTRACE];

	prepare(rules);
	if (!rules->symbols || rules->hides_addresses)
		return false;
	if (!rules->binary)
		seek_ftrace_records(rules);
	return calls->addresses.count &&
	       !site_table_has(calls, function->address,
			       function->address + arch->kernel->last_ftrace_call + 1);
}

/* A kernel can be built to allow notrace functions. It then lacks the message that refuses them. */
static bool kernel_refuses_notrace(struct refusal_rules *rules)
{
	static const char message[] = "probe notrace function";
	CLEANUP_TEXT struct text config = {0};
	size_t size;
	const uint8_t *constants = rules->binary && !rules->binary->is_relocatable
					   ? binary_section_data(rules->binary, ".rodata", &size)
					   : NULL;

	if (constants)
		return memmem(constants, size, message, strlen(message));
	if (!rules->kernel)
		return true;
	const char *path =
		arena_printf(&rules->arena, "/boot/config-%s", kernel_release(rules->kernel));
	CLEANUP_ERROR struct error *error = file_read(path, 4 << 20, &config);

	return error || !strstr(text_string(&config), "\nCONFIG_KPROBE_EVENTS_ON_NOTRACE=y");
}

static bool is_notrace(struct refusal_rules *rules, const struct symbol *function)
{
	if (!lacks_ftrace_call(rules, function))
		return false;
	const struct symbol *plain = plain_function(rules, function);

	if (plain && !lacks_ftrace_call(rules, plain))
		return false;
	if (rules->refuses_notrace == ANSWER_UNKNOWN)
		rules->refuses_notrace = kernel_refuses_notrace(rules) ? ANSWER_YES : ANSWER_NO;
	return rules->refuses_notrace == ANSWER_YES;
}

static bool is_ftrace_call(struct refusal_rules *rules, const struct symbol *function,
			   uint64_t offset)
{
	size_t size;
	const uint8_t *code = binary_bytes_at(rules->binary, function->address, &size);

	return code &&
	       offset + LANDING_PAD_SIZE ==
		       arch->kernel->last_ftrace_call + arch->code->landing_pad(code, size) &&
	       site_table_has(&rules->sites[SITES_FTRACE], function->address,
			      function->address + offset + 1);
}

static enum refusal check_instruction(struct refusal_rules *rules, const struct symbol *function,
				      uint64_t offset)
{
	uint64_t address = function->address + offset;
	size_t size;
	const uint8_t *code = binary_bytes_at(rules->binary, address, &size);
	/* Where kprobes use ftrace, one at a function's start is moved past the landing pad. */
	size_t moved = code && !offset && !arch->kernel->guards_patched_code
			       ? arch->code->landing_pad(code, size)
			       : 0;

	if (arch->kernel->guards_patched_code && is_ftrace_call(rules, function, offset))
		return REFUSAL_FTRACE_CALL;
	if (arch->kernel->guards_patched_code &&
	    site_table_has(&rules->sites[SITES_FIXUP], address, address + 1))
		return REFUSAL_FIXUP;
	address += moved;
	if (site_table_has(&rules->sites[SITES_JUMP_LABEL], address, address + 1))
		return REFUSAL_JUMP_LABEL;
	if (site_table_has(&rules->sites[SITES_STATIC_CALL], address, address + 1))
		return REFUSAL_STATIC_CALL;
	if (code && arch->code->is_bug(code + moved, size - moved))
		return REFUSAL_BUG;
	if (code && !arch->code->takes_kprobe(code + moved, size - moved))
		return REFUSAL_INSTRUCTION;
	code = arch->code->ends_in_atomic ? binary_bytes_at(rules->binary, function->address, &size)
					  : NULL;
	return code && offset <= size && arch->code->ends_in_atomic(code, offset) ? REFUSAL_ATOMIC
										  : REFUSAL_NONE;
}

enum refusal refusal_check(struct refusal_rules *rules, const struct symbol *function,
			   uint64_t offset)
{
	prepare(rules);
	if (!rules->symbols)
		return REFUSAL_NONE;
	enum refusal place = check_place(rules, function);

	if (place != REFUSAL_NONE)
		return place;
	if (is_blacklisted(rules, function))
		return REFUSAL_BLACKLISTED;
	if (is_notrace(rules, function))
		return REFUSAL_NOTRACE;
	if (rules->binary)
		return check_instruction(rules, function, offset);
	if (rules->marks[MARK_FTRACE] && !strstr(function->name, ".cold") &&
	    arch->code->is_inside_instruction(offset, rules->marks[MARK_LANDING_PADS] != NULL))
		return REFUSAL_BOUNDARY;
	return REFUSAL_NONE;
}

static const struct {
	const char *name, *explanation;
} words[REFUSAL_KINDS] = {
	[REFUSAL_NONE] = {"allowed", "it is allowed"},
	[REFUSAL_OUT_OF_TEXT] = {"out of .text", "it is out of .text, the code that can be probed"},
	[REFUSAL_INIT_TEXT] = {"init text", "it is init text, which is out of .text and is freed "
					    "once it has run"},
	[REFUSAL_BLACKLISTED] = {"blacklisted", "it is blacklisted, as the kernel may run it "
						"while it handles a probe"},
	[REFUSAL_NOTRACE] = {"notrace", "it is notrace, and the kernel probes only functions "
					"that ftrace can trace"},
	[REFUSAL_BOUNDARY] = {"instruction boundary", "it is not at an instruction boundary"},
	[REFUSAL_JUMP_LABEL] = {"jump label", "it is a jump label, which the kernel rewrites "
					      "as it runs"},
	[REFUSAL_STATIC_CALL] = {"static call", "it is a static call, which the kernel rewrites "
						"as it runs"},
	[REFUSAL_FTRACE_CALL] = {"ftrace call", "it is the ftrace call, which the kernel rewrites "
						"as it runs"},
	[REFUSAL_FIXUP] = {"exception table",
			   "it is in the exception table, as an access that may fault"},
	[REFUSAL_BUG] = {"BUG site", "it is a BUG site, the trap of a BUG() or a WARN()"},
	[REFUSAL_INSTRUCTION] = {"unsupported instruction", "it is an unsupported instruction, "
							    "which kprobes cannot run elsewhere"},
	[REFUSAL_ATOMIC] = {"atomic sequence",
			    "the kernel takes it for part of an atomic sequence, as it comes "
			    "within 128 bytes after an exclusive or acquiring load"},
};

const char *refusal_name(enum refusal refusal)
{
	return words[refusal].name;
}

const char *refusal_explain(enum refusal refusal)
{
	return words[refusal].explanation;
}
