#include "kernel/extensions.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "kernel/feature_probe.h"

#define SWITCHES "VARSNOOP_WITHOUT"
#define LATER_THAN "after-"

static bool is_denial(int result)
{
	return result == -EPERM || result == -EACCES || result == -EMFILE || result == -ENOSYS;
}

/* Takes a descriptor or a negative errno. */
static bool is_made_or_denied(int result)
{
	CLEANUP_CLOSE int fd = result;

	return fd >= 0 || is_denial(fd);
}

static bool try_atomics(void)
{
	return is_made_or_denied(feature_probe_load(
		&(struct feature_probe){.type = BPF_PROG_TYPE_RAW_TRACEPOINT, .exchanges = true}));
}

/* The kernel says how much of the structure it knows. The count reads as 0 where there is none. */
static bool try_miss_counts(void)
{
	CLEANUP_CLOSE int program =
		feature_probe_load(&(struct feature_probe){.type = BPF_PROG_TYPE_RAW_TRACEPOINT});
	struct bpf_prog_info info = {0};
	uint32_t size = sizeof(info);

	return program < 0 || bpf_obj_get_info_by_fd(program, &info, &size) ||
	       size > offsetof(struct bpf_prog_info, recursion_misses);
}

/* Bits that the kernel does not know are refused before anything else is looked at. */
static bool takes_attributes(struct perf_event_attr attributes)
{
	attributes.size = sizeof(attributes);
	attributes.type = PERF_TYPE_SOFTWARE;
	attributes.config = PERF_COUNT_SW_DUMMY;
	attributes.disabled = attributes.exclude_kernel = true;

	CLEANUP_CLOSE int event =
		(int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	return event >= 0 || errno != EINVAL;
}

static bool try_mmap_build_id(void)
{
	return takes_attributes((struct perf_event_attr){.mmap2 = true, .build_id = true});
}

static bool try_inherit_thread(void)
{
	return takes_attributes((struct perf_event_attr){
		.inherit = true, .inherit_thread = true, .remove_on_exec = true});
}

static bool try_lookup_and_delete(void)
{
	uint32_t key = 0, value;
	CLEANUP_CLOSE int map =
		bpf_map_create(BPF_MAP_TYPE_HASH, NULL, sizeof(key), sizeof(value), 1, NULL);

	return map < 0 || bpf_map_lookup_and_delete_elem(map, &key, &value) == -ENOENT;
}

static bool try_large_values(void)
{
	CLEANUP_CLOSE int map = bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, sizeof(uint32_t),
					       SMALL_VALUE_SIZE + sizeof(uint64_t), 1, NULL);

	return map != -E2BIG;
}

/* A row has one of `helper`, `try` and `functions`. */
static const struct row {
	struct extension_facts facts;
	enum bpf_func_id helper;
	bool is_for_trampolines; /* the helper, which a kprobe then cannot call */
	bool (*try)(void);
	const char *functions[2]; /* either proves it */
} rows[EXTENSIONS] = {
	[EXTENSION_TASK_BTF] = {{"task_btf", "5.11", "a hit costs a little more"},
				.helper = BPF_FUNC_get_current_task_btf},
	[EXTENSION_MODULE_BTF] = {{"module_btf", "5.11",
				   "a module's parameter names and types need its DWARF"},
				  .functions = {"btf_module_notify"}},
	[EXTENSION_ATOMICS] = {{"atomics", "5.12", "a hit costs a little more"},
			       .try = try_atomics},
	[EXTENSION_MISS_COUNTS] = {{"miss_counts", "5.12", "fentry is refused"},
				   .try = try_miss_counts},
	[EXTENSION_MMAP_BUILD_ID] = {{"mmap_build_id", "5.12",
				      "the files in a user stack are known by their inodes"},
				     .try = try_mmap_build_id},
	[EXTENSION_SNPRINTF] = {{"snprintf", "5.13", "comparing a symbol's name is refused"},
				.helper = BPF_FUNC_snprintf},
	[EXTENSION_INHERIT_THREAD] = {{"inherit_thread", "5.13",
				       "%write is refused for a program's variable"},
				      .try = try_inherit_thread},
	[EXTENSION_LOOKUP_AND_DELETE] = {{"lookup_and_delete", "5.14",
					  "totals take longer to read"},
					 .try = try_lookup_and_delete},
	[EXTENSION_COOKIES] = {{"cookies", "5.15",
				"each probe gets a program of its own, so many are slow to attach"},
			       .helper = BPF_FUNC_get_attach_cookie},
	[EXTENSION_FUNC_IP] = {{"func_ip", "5.15", "fentry is refused"},
			       .helper = BPF_FUNC_get_func_ip},
	[EXTENSION_TASK_REGISTERS] = {{"task_pt_regs", "5.15",
				       "a task's registers are found on its kernel stack"},
				      .helper = BPF_FUNC_task_pt_regs},
	[EXTENSION_ANCESTOR_CGROUP] = {{"ancestor_cgroup", "5.15", "-G takes another helper"},
				       .helper = BPF_FUNC_get_current_ancestor_cgroup_id},
	[EXTENSION_KRETPROBE_IP] = {{"kretprobe_ip", "5.16",
				     "a stack is cut at a kretprobe, which is refused %ip"},
				    .functions = {"rethook_find_ret_addr",
						  "kretprobe_find_ret_addr"}},
	[EXTENSION_LOOP] = {{"loop", "5.17",
			     "programs take longer to load, and a module's load cannot be held"},
			    .helper = BPF_FUNC_loop},
	[EXTENSION_FUNC_ARG] = {{"func_arg", "5.17", "fentry takes fewer prototypes"},
				.helper = BPF_FUNC_get_func_arg,
				.is_for_trampolines = true},
	[EXTENSION_FIND_VMA] = {{"find_vma", "5.17",
				 "a task's mappings are searched without their lock"},
				.helper = BPF_FUNC_find_vma},
	[EXTENSION_LARGE_VALUES] = {{"large_values", "6.0",
				     "the events that wait for their calls to return have 2 MiB"},
				    .try = try_large_values},
	[EXTENSION_ALLOCATOR] = {{"allocator", "6.1",
				  "the memory for --max-starts is taken beforehand"},
				 .functions = {"bpf_mem_cache_alloc"}},
	[EXTENSION_TRACEPOINT_GUARD] = {{"tracepoint_guard", "6.1",
					 "a tracepoint's program guards itself against recursion"},
					.functions = {"bpf_prog_inc_misses_counter"}},
};

const struct extension_facts *extension_facts(enum extension extension)
{
	return &rows[extension].facts;
}

static bool word_names(const char *word, const struct extension_facts *facts)
{
	return starts_with(word, LATER_THAN)
		       ? strverscmp(facts->since, word + strlen(LATER_THAN)) > 0
		       : equals(word, facts->name);
}

/* Sets a bit in `off` for each extension that is named. */
static struct error *read_switches(uint32_t *off)
{
	CLEANUP_ARENA struct arena arena = {0};
	char *rest, *words = arena_strdup(&arena, getenv(SWITCHES) ?: "");

	for (char *word = strtok_r(words, ",", &rest); word; word = strtok_r(NULL, ",", &rest)) {
		uint32_t named = 0;

		for (enum extension extension = 0; extension < EXTENSIONS; extension++)
			named |= (uint32_t)word_names(word, &rows[extension].facts) << extension;
		if (!named)
			return error_hint(error_usage(SWITCHES ": '%s' names no feature", word),
					  "--check lists them; " LATER_THAN
					  "5.15 names all that came later");
		*off |= named;
	}
	return NULL;
}

struct error *extensions_check_switches(void)
{
	return read_switches(&(uint32_t){0});
}

static uint32_t switched_off(void)
{
	static uint32_t off;
	static bool is_read;

	if (!is_read)
		error_destroy(read_switches(&off));
	is_read = true;
	return off;
}

bool extension_is_switched_off(enum extension extension)
{
	return switched_off() >> extension & 1;
}

static bool try_row(struct kernel *kernel, const struct row *row)
{
	if (row->try)
		return row->try();
	if (!row->helper)
		return kernel_has_function(kernel, row->functions[0]) ||
		       (row->functions[1] && kernel_has_function(kernel, row->functions[1]));

	const enum helper_support support = feature_probe_helper(row->helper);

	return support == HELPER_ALLOWED ||
	       (support == HELPER_FOR_OTHERS && row->is_for_trampolines);
}

bool has_extension(struct kernel *kernel, enum extension extension)
{
	static bool is_tried[EXTENSIONS], is_there[EXTENSIONS];

	if (!is_tried[extension])
		is_there[extension] =
			!extension_is_switched_off(extension) && try_row(kernel, &rows[extension]);
	is_tried[extension] = true;
	return is_there[extension];
}

bool can_look_at_mappings(void)
{
	return has_extension(NULL, EXTENSION_FIND_VMA) && has_extension(NULL, EXTENSION_LOOP) &&
	       has_extension(NULL, EXTENSION_TASK_BTF);
}

/* EXTENSIONS if the instruction needs none. */
static enum extension extension_of(struct bpf_insn insn)
{
	if (BPF_CLASS(insn.code) == BPF_STX && BPF_MODE(insn.code) == BPF_ATOMIC)
		return insn.imm == BPF_ADD ? EXTENSIONS : EXTENSION_ATOMICS;
	if (insn.code != (BPF_JMP | BPF_CALL) || insn.src_reg)
		return EXTENSIONS;
	if (insn.imm == BPF_FUNC_get_func_ret || insn.imm == BPF_FUNC_get_func_arg_cnt)
		return EXTENSION_FUNC_ARG;

	enum extension extension = 0;

	while (extension < EXTENSIONS && (int32_t)rows[extension].helper != insn.imm)
		extension++;
	return extension;
}

bool uses_switched_off(const struct bpf_insn *program, size_t length)
{
	for (size_t i = 0; switched_off() && i < length; i++) {
		if (extension_is_switched_off(extension_of(program[i])))
			return true;
	}
	return false;
}

struct error *extension_refusal(enum extension extension, const char *what)
{
	const struct extension_facts *facts = extension_facts(extension);

	return error_new("%s needs the feature '%s' of Linux %s, which this kernel lacks", what,
			 facts->name, facts->since);
}
