#include "calls/code.h"

#include "arch/architecture.h"
#include "arch/result_flow.h"
#include "kernel/refusal.h"

enum {
	LARGEST_FUNCTION = 1 << 20,
};

struct module_facts {
	struct refusal_rules *rules;
	struct btf_info *btf;
};

bool call_code_of_running_kernel(struct call_code *code, struct kernel_addresses *addresses,
				 struct btf_info *btf)
{
	CLEANUP_ERROR struct error *error = kernel_symbols(addresses->kernel, &code->symbols);

	code->addresses = addresses;
	code->btf = btf;
	return !error && !kernel_hides_addresses(addresses->kernel) &&
	       kprobes_list(addresses, &code->arena, &code->kprobes);
}

bool call_code_of_vmlinux(struct call_code *code, struct binary *binary, struct btf_info *btf)
{
	CLEANUP_ERROR struct error *error = binary_symbols(binary, &code->symbols);

	code->addresses = NULL;
	code->binary = binary;
	code->btf = btf;
	return !error;
}

void call_code_of_program(struct call_code *code, struct program_code *program)
{
	code->program = program;
	code->binary = program->binary;
	code->symbols = program->symbols;
}

void call_code_deinit(struct call_code *code)
{
	vector_for_each(facts, &code->opened) {
		refusal_rules_destroy((*facts)->rules);
		btf_info_close((*facts)->btf);
	}
	arena_deinit(&code->arena);
}

static struct module_facts *facts_of(struct call_code *code, const char *module)
{
	void **slot = table_slot_string(&code->arena, &code->modules, module ?: "");

	if (*slot)
		return *slot;

	struct module_facts *facts = *slot = arena_new(
		&code->arena, struct module_facts,
		.rules = refusal_rules_create(code->addresses ? code->addresses->kernel : NULL,
					      module, code->binary));

	if (module && code->btf)
		error_destroy(
			btf_info_open(arena_printf(&code->arena, KERNEL_BTF_FOLDER "%s", module),
				      code->btf, &facts->btf));
	return *vector_push(&code->arena, &code->opened, facts);
}

struct btf_info *call_code_btf(struct call_code *code, const char *module)
{
	return module ? facts_of(code, module)->btf : code->btf;
}

bool call_code_signature(struct call_code *code, const struct symbol *symbol, struct signature *out)
{
	struct btf_info *btf = call_code_btf(code, symbol->module);

	return btf && btf_info_signature(btf,
					 arena_strndup(&code->arena, symbol->name,
						       symbol_stem_length(symbol->name)),
					 out);
}

bool call_code_can_probe(struct call_code *code, const struct symbol *symbol)
{
	if (code->program)
		return code->program->image.can_probe(&code->program->image, symbol->address);
	if (refusal_is_unsafe_in_glob(symbol->name) || refusal_may_be_blacklisted(symbol->name) ||
	    (symbol->module && !kernel_module_is_loaded(code->addresses->kernel, symbol->module)))
		return false;

	struct refusal_rules *rules = facts_of(code, symbol->module)->rules;

	return refusal_check(rules, symbol, 0) == REFUSAL_NONE &&
	       !refusal_lacks_ftrace_entry(rules, symbol);
}

static const struct symbol *symbol_holding(struct call_code *code, uint64_t address)
{
	const struct symbol *symbol = symbol_table_at(code->symbols, address);

	return symbol && address - symbol->address < symbol->size ? symbol : NULL;
}

const uint8_t *call_code_bytes(struct call_code *code, struct arena *arena, uint64_t address,
			       size_t size)
{
	size_t there = 0;

	if (code->binary) {
		const uint8_t *bytes = binary_bytes_at(code->binary, address, &there);

		return there >= size ? bytes : NULL;
	}
	return kprobes_read_code(code->addresses, &code->kprobes, arena, address, size);
}

/* The function of a GOT's word. A library reaches even its own that way. */
static void name_import(struct call_code *code, uint64_t word, struct call_site *call)
{
	program_read_links(code->program);

	const struct got_slot *slot = table_get(&code->program->slot_at, &word, sizeof(word));
	const struct symbol *own =
		slot && slot->name ? symbol_table_find(code->symbols, slot->name) : NULL;

	if (!slot)
		return;
	call->name = slot->name ?: "an IFUNC";
	call->target = own && own->kind == SYMBOL_CODE ? own : NULL;
}

static void find_target(struct call_code *code, struct machine_step *step, struct call_site *call)
{
	const uint64_t address = (uint64_t)step->to.number;
	const struct symbol *target =
		step->to.kind == MACHINE_NUMBER ? symbol_holding(code, address) : NULL;
	struct extent stubs;

	if (code->program && step->to.kind == MACHINE_FIXED)
		name_import(code, address, call);
	if (step->to.kind != MACHINE_NUMBER)
		return;
	if (code->program &&
	    code->program->image.stubs_at(&code->program->image, address, &stubs)) {
		name_import(code, linking_slot_of_stub(code->binary, address), call);
		return;
	}
	if (!code->program && arch->code->see_through_thunk)
		arch->code->see_through_thunk(step, target ? target->name : NULL);
	if (step->to.kind != MACHINE_NUMBER)
		return;
	call->target = target;
	call->name = target ? target->name : "a function with no name";
}

static bool never_returns(const char *name)
{
	static const char *const names[] = {"__stack_chk_fail",
					    "__assert_fail",
					    "__fortify_panic",
					    "fortify_panic",
					    "panic",
					    "abort",
					    "exit",
					    "_exit",
					    "_Unwind_Resume",
					    "__cxa_throw"};

	for (size_t i = 0; name && i < ARRAY_SIZE(names); i++) {
		if (equals(name, names[i]))
			return true;
	}
	return false;
}

static void add_call(struct call_code *code, struct function_code *function,
		     struct machine_step *step)
{
	const bool is_call = step->operation == MACHINE_CALL;
	struct call_site call = {.next = is_call ? step->address + step->size : 0};

	if (!is_call && step->to.kind == MACHINE_NUMBER &&
	    machine_step_at(&function->steps, (uint64_t)step->to.number))
		return;

	const bool is_direct = step->to.kind == MACHINE_NUMBER;

	find_target(code, step, &call);
	if (step->from.kind == MACHINE_REGISTER)
		return;
	if (is_direct &&
	    arch->code->is_tracing_call(call.name, step->address - function->symbol->address)) {
		step->operation = MACHINE_NOTHING;
		return;
	}
	if (is_call && never_returns(call.name)) {
		step->operation = MACHINE_STOP;
		return;
	}
	call.slot = machine_pointer_slot(&function->steps, step);
	vector_push(&code->arena, &function->calls, call);
}

static int compare_addresses(const void *left, const void *right)
{
	return COMPARE((*(const struct symbol *const *)left)->address,
		       (*(const struct symbol *const *)right)->address);
}

const struct function_code *call_code_function(struct call_code *code, const struct symbol *symbol)
{
	struct arena *arena = &code->arena;
	void **slot =
		table_slot(arena, &code->functions, &symbol->address, sizeof(symbol->address));
	symbol_vector related = {0}, parts = {0};

	if (*slot)
		return *slot;

	struct function_code *function = *slot =
		arena_new(arena, struct function_code, .symbol = symbol, .is_whole = true);

	symbol_table_find_stem(code->symbols, symbol->name, arena, &related);
	vector_push(arena, &parts, symbol);
	vector_for_each(part, &related) {
		if ((*part)->module == symbol->module &&
		    names_cold_part((*part)->name, symbol->name))
			vector_push(arena, &parts, *part);
	}
	vector_sort(&parts, compare_addresses);
	vector_for_each(part, &parts) {
		const size_t size = (*part)->size;
		const uint8_t *bytes =
			size && size <= LARGEST_FUNCTION
				? call_code_bytes(code, arena, (*part)->address, size)
				: NULL;

		function->is_whole &=
			bytes && arch->code->decode_steps(bytes, size, (*part)->address, arena,
							  &function->steps);
	}
	vector_for_each(step, &function->steps) {
		if (step->operation == MACHINE_CALL || step->operation == MACHINE_JUMP ||
		    step->operation == MACHINE_JUMP_IF)
			add_call(code, function, step);
	}
	return function;
}

const struct symbol *call_code_symbol(struct call_code *code, uint64_t address)
{
	const struct symbol *symbol = symbol_holding(code, address), *owner = NULL;
	symbol_vector related = {0};

	if (!symbol || !name_is_cold(symbol->name))
		return symbol;
	symbol_table_find_stem(code->symbols, symbol->name, &code->arena, &related);
	/* Of several functions with its name, that which is nearest is from the same file. */
	vector_for_each(other, &related) {
		if ((*other)->module == symbol->module &&
		    names_cold_part(symbol->name, (*other)->name) &&
		    (!owner || llabs((int64_t)((*other)->address - address)) <
				       llabs((int64_t)(owner->address - address))))
			owner = *other;
	}
	return owner ?: symbol;
}

bool call_may_pass_error(struct call_code *code, const struct function_code *function,
			 const struct call_site *call, int64_t error, bool or_cause)
{
	struct signature signature = {.can_fail = true};

	if (call->target)
		call_code_signature(code, call->target, &signature);
	if (!signature.can_fail || !call->next)
		return signature.can_fail;

	const unsigned flow = result_flow(&function->steps, call->next, error, error);

	if (flow & (RETURNS_IT | RETURNS_UNKNOWN) || (or_cause && flow & RETURNS_HANDED))
		return true;
	return or_cause && flow && !(flow & RETURNS_OTHER) &&
	       flow != result_flow(&function->steps, call->next, 0, error);
}
