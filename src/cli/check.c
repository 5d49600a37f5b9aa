#include "cli/check.h"

#include "btf/btf.h"
#include "cli/destination.h"
#include "elf/search.h"
#include "kernel/extensions.h"
#include "kernel/features.h"
#include "kernel/kernel.h"

struct checker {
	struct arena arena;
	struct output_style style;
	struct kernel *kernel;
	struct features features;
	struct text out;
};

struct finding {
	const char *name, *answer;
	const char *detail, *remedy; /* each may be NULL */
};

static void add_finding(struct checker *checker, struct finding finding)
{
	struct text *out = &checker->out;

	if (checker->style.format == OUTPUT_JSON) {
		text_add(out, "{\"type\":\"check\"");
		add_json_member(out, "name", finding.name);
		add_json_member(out, "answer", finding.answer);
		add_json_member_if_set(out, "detail", finding.detail);
		add_json_member_if_set(out, "remedy", finding.remedy);
		text_add(out, "}\n");
		return;
	}
	text_printf(out, "%-22s ", finding.name);
	add_name(out, finding.answer);
	if (finding.detail) {
		text_add(out, ": ");
		add_name(out, finding.detail);
	}
	if (finding.remedy) {
		text_printf(out, "\n%-22s ", "");
		add_name(out, finding.remedy);
	}
	text_add_char(out, '\n');
}

static void add_fact(struct checker *checker, const char *name, const char *answer)
{
	add_finding(checker, (struct finding){.name = name, .answer = answer});
}

static void add_setting(struct checker *checker, const char *name, int value)
{
	add_fact(checker, name,
		 value == SETTING_UNKNOWN ? "unknown" : arena_printf(&checker->arena, "%d", value));
}

static void check_settings(struct checker *checker)
{
	const struct kernel_settings *settings = &checker->features.settings;
	const struct capabilities *has = &settings->capabilities;
	const char *held =
		arena_printf(&checker->arena, "%s%s%s%s", has->sys_admin ? " CAP_SYS_ADMIN" : "",
			     has->bpf ? " CAP_BPF" : "", has->perfmon ? " CAP_PERFMON" : "",
			     has->syslog ? " CAP_SYSLOG" : "");

	add_fact(checker, "kernel", kernel_release(checker->kernel));
	add_fact(checker, "build ID", kernel_build_id(checker->kernel, NULL) ?: "unknown");
	add_finding(checker,
		    (struct finding){
			    .name = "capabilities",
			    .answer = *held ? held + 1 : "none",
			    .detail = settings->in_user_namespace
					      ? "in a user namespace, where they do not count"
					      : NULL,
		    });
	add_fact(checker, "lockdown", lockdown_name(settings->lockdown));
	add_setting(checker, "perf_event_paranoid", settings->perf_event_paranoid);
	add_setting(checker, "kptr_restrict", settings->kptr_restrict);
}

/* Gives whether any attach type works. */
static bool check_features(struct checker *checker)
{
	bool can_load = false, can_attach = false;

	for (enum feature feature = 0; feature < FEATURES; feature++) {
		const struct feature_state *state = features_get(&checker->features, feature);
		bool works = state->availability == AVAILABILITY_YES;

		add_finding(checker, (struct finding){feature_name(feature), works ? "yes" : "no",
						      works ? NULL : state->cause,
						      works ? NULL : state->remedy});
		if (feature == FEATURE_BPF)
			can_load = works;
		else if (feature != FEATURE_SLEEPABLE_UPROBES)
			can_attach |= works;
	}
	return can_load && can_attach;
}

/* Lists only those that are lacking, so a recent kernel has one line. */
static void check_extensions(struct checker *checker)
{
	bool has_all = true;

	if (features_get(&checker->features, FEATURE_BPF)->availability != AVAILABILITY_YES)
		return;
	for (enum extension each = 0; each < EXTENSIONS; each++) {
		const struct extension_facts *facts = extension_facts(each);

		if (has_extension(checker->kernel, each))
			continue;
		has_all = false;
		add_finding(
			checker,
			(struct finding){
				facts->name,
				extension_is_switched_off(each) ? "switched off" : "no",
				facts->without,
				arena_printf(&checker->arena, "Linux %s has it", facts->since)});
	}
	if (has_all)
		add_fact(checker, "features after 5.10", "all");
}

static void check_symbols(struct checker *checker)
{
	struct symbol_table *symbols;
	CLEANUP_ERROR struct error *error = kernel_symbols(checker->kernel, &symbols);
	struct finding finding = {.name = "kernel symbols", .answer = "yes"};

	if (error) {
		finding.answer = "no";
		finding.detail = error->message;
	} else if (kernel_hides_addresses(checker->kernel)) {
		finding.answer = "names only";
		finding.detail = "without DWARF, functions that share a name cannot be probed";
		finding.remedy =
			"for addresses, get CAP_SYSLOG and set kernel.kptr_restrict below 2";
	}
	add_finding(checker, finding);
}

static void check_btf(struct checker *checker)
{
	static const struct finding missing = {
		"BTF", "no",
		"without it or DWARF, values need raw fetches such as $arg1 and +8(%di)",
		"use a kernel with CONFIG_DEBUG_INFO_BTF, or give --btf FILE"};

	struct btf_info *btf = NULL;

	if (!checker->features.settings.has_btf) {
		add_finding(checker, missing);
		return;
	}
	CLEANUP_ERROR struct error *error = btf_info_open(KERNEL_BTF_FOLDER "vmlinux", NULL, &btf);

	if (error)
		add_finding(checker,
			    (struct finding){"BTF", "no", error->message,
					     "give --btf FILE, or --no-btf and raw fetches"});
	else
		add_finding(checker, (struct finding){"BTF", btf_info_loss(btf) ? "in part" : "yes",
						      btf_info_loss(btf), NULL});
	btf_info_close(btf);
}

static void check_dwarf(struct checker *checker, const struct resolver_options *options)
{
	const struct debug_search search = {.symfs = options->symfs};
	const char *build_id = kernel_build_id(checker->kernel, NULL);
	struct binary *vmlinux = NULL;
	CLEANUP_ERROR struct error *error =
		options->vmlinux ? binary_open(options->vmlinux, &vmlinux)
				 : search_vmlinux(&search, kernel_release(checker->kernel),
						  build_id, &vmlinux);
	struct finding finding = {
		"DWARF", "no", "source lines, inlined functions and local variables need it",
		search_can_download()
			? "it will be asked of DEBUGINFOD_URLS when a spec needs it"
			: "install the kernel's debug package, give -k VMLINUX, or use a --plan"};

	if (error)
		finding.detail = error->message;
	else if (vmlinux && build_id && vmlinux->build_id && !equals(build_id, vmlinux->build_id))
		finding.detail = arena_printf(&checker->arena, "%s has another build ID, %s",
					      vmlinux->path, vmlinux->build_id);
	else if (vmlinux && vmlinux->has_dwarf)
		finding = (struct finding){"DWARF", "yes", vmlinux->path, NULL};
	add_finding(checker, finding);
	binary_close(vmlinux);
}

struct error *action_check(const struct options *options)
{
	struct checker checker = {.style = options->style, .kernel = kernel_create()};

	features_init(&checker.features, checker.kernel);
	check_settings(&checker);
	bool can_trace = check_features(&checker);

	check_extensions(&checker);
	check_symbols(&checker);
	check_btf(&checker);
	check_dwarf(&checker, &options->resolver);
	struct error *error = destination_write(options, &checker.out);

	text_deinit(&checker.out);
	arena_deinit(&checker.arena);
	kernel_destroy(checker.kernel);
	if (!error && !can_trace)
		return error_new("nothing can be traced here; the report says what to change");
	return error;
}
