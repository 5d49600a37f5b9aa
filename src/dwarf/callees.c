#include "dwarf/callees.h"

#include <fnmatch.h>

#include "arch/architecture.h"
#include "dwarf/accesses.h"
#include "dwarf/addresses.h"
#include "dwarf/reference.h"
#include "elf/linking.h"

enum {
	MAX_CALL_DEPTH = 4,
	MAX_CALLEE_SIZE = 1 << 14,
	MAX_EMPTY_SIZE = 16,
	MAX_CONST_SIZE = 512,
};

/* The C library's functions whose effects gcc and LLVM have built in, or that it declares pure. */
static const char filling_functions[] =
	"?(__)@(mem@(cpy|pcpy|move|set)|bzero|st[rp]?(n)cpy|free|_Zd[la]Pv*)?(_chk)?(@*)";
static const char known_functions[] =
	"?(__)@(mem@(chr|rchr|cmp|mem)|rawmemchr|bcmp|str?(n)@(len|cmp|casecmp|cat|dup)|"
	"str@(?(r)chr?(nul)|str|?(c)spn|pbrk|coll)|?(isoc23_)@(ato|strto)@([ifd]|?(u)l?(l))|"
	"@(m|c|re|aligned_)alloc|_Zn[wa]m*|to@(upper|lower)|?(h_)errno_location|ctype_*|"
	"tls_get_addr|pthread_self|?(u)@(div|mod)ti3|*tf[23]|popcount?i2|"
	"@(?(a)@(sin|cos|tan)?(h)|atan2|sincos|exp?(2|10|m1)|log?(2|10|1p)|pow|@(sq|cb)rt|hypot|"
	"floor|ceil|?(l|ll)@(round|rint)|trunc|fm@(od|a|in|ax)|@(ld|fr)exp)?([fl]))?(_chk)?(@*)";

static enum callee_reach reach_by_name(const char *name)
{
	if (name && starts_with(name, "__stack_chk_fail"))
		return CALLEE_IS_STACK_CHECK;
	if (name && !fnmatch(filling_functions, name, FNM_EXTMATCH))
		return CALLEE_FILLS_ARGUMENT;
	if (name && starts_with(name, "__x86_indirect_"))
		return CALLEE_IS_OPAQUE;
	return name && (ends_with(name, "_return_thunk") || arch->code->is_tracing_call(name, 1) ||
			!fnmatch(known_functions, name, FNM_EXTMATCH))
		       ? CALLEE_IS_KNOWN
		       : CALLEE_IS_IMPORTED;
}

static enum callee_reach reach_of(struct dwarf_unit *unit,
				  const struct decoded_instruction *instruction, uint64_t depth);

/* A jump through a register counts for nothing, as it may be that of a switch. */
static enum callee_reach reach_of_code(struct dwarf_unit *unit, const struct symbol *symbol,
				       uint64_t depth)
{
	CLEANUP_ARENA struct arena scratch = {0};
	decoded_instruction_vector decoded = {0};
	enum callee_reach reach = CALLEE_IS_KNOWN;
	size_t size = 0;
	const uint8_t *code = binary_bytes_at(unit->file->info->binary, symbol->address, &size);

	if (!code || !symbol->size || symbol->size > MAX_CALLEE_SIZE || depth > MAX_CALL_DEPTH)
		return CALLEE_IS_OPAQUE;
	arch->code->decode(code, SMALLER(size, symbol->size), symbol->address, &scratch, &decoded);
	vector_for_each(instruction, &decoded) {
		const bool is_call = instruction->is_call &&
				     !(unit->file->info->binary->is_relocatable &&
				       arch->code->is_tracing_call(NULL, instruction->address -
										 symbol->address));

		if (reach == CALLEE_IS_OPAQUE ||
		    !(is_call || (instruction->target &&
				  instruction->target - symbol->address >= symbol->size)))
			continue;

		const enum callee_reach inner = reach_of(unit, instruction, depth + 1);

		reach = inner == CALLEE_FILLS_ARGUMENT ? reach : LARGER(reach, inner);
	}
	return reach;
}

/* A compiler drops each call of a function that it knows to do nothing. */
static bool does_nothing(struct binary *binary, uint64_t address)
{
	CLEANUP_ARENA struct arena scratch = {0};
	machine_code steps = {0};
	size_t size = 0;
	const uint8_t *code = binary_bytes_at(binary, address, &size);

	if (code)
		arch->code->decode_steps(code, SMALLER(size, MAX_EMPTY_SIZE), address, &scratch,
					 &steps);
	vector_for_each(step, &steps) {
		if (step->operation != MACHINE_NOTHING &&
		    (step->operation != MACHINE_OTHER || step->spoiled || step->to.size))
			return step->operation == MACHINE_RETURN;
	}
	return false;
}

/*
 * gcc optimizes the units that it makes at link time together. LLVM's then share abbreviations, as
 * any units may after dwz.
 */
static bool is_compiled_with(struct dwarf_unit *unit, uint64_t address)
{
	if (same_text(die_own_string(&unit->root, DW_AT_name), "<artificial>"))
		return true;
	vector_for_each(node, &unit_outline(unit)->nodes) {
		if (ranges_hold(&node->ranges, address))
			return true;
	}

	const struct dwarf_unit *other =
		unit->is_from_clang ? unit_at_address(unit->file->info, address) : NULL;

	return other && other->file == unit->file &&
	       other->header.abbreviations == unit->header.abbreviations &&
	       linking_may_have_merged_units(unit->file->info->binary);
}

/* One with a result may be declared `const`, if it does not call, store or follow a pointer. */
static bool may_be_const(struct debug_info *info, const struct symbol *symbol)
{
	struct body *body =
		symbol->size <= MAX_CONST_SIZE ? body_at_address(info, symbol->address) : NULL;
	struct die_attribute type;

	if (!body || !die_find(&body_root(body)->die, DW_AT_type, &type))
		return false;
	for (uint32_t node = 0; node < body_graph(body)->count; node++) {
		const struct memory_access *access = body_access(body, node);
		const struct decoded_instruction *instruction =
			&body_graph(body)->nodes[node].instruction;

		if (instruction->is_call
			    ? !arch->code->is_tracing_call(NULL,
							   instruction->address - symbol->address)
			    : access->size && access->at.kind != BASE_FRAME &&
				      (access->writes || access->at.kind != BASE_FIXED))
			return false;
	}
	return true;
}

/* The linker may take another file's function in place of a weak one. */
static bool is_visible_to_compiler(struct dwarf_unit *unit, const struct symbol *symbol)
{
	return symbol && symbol->kind == SYMBOL_CODE && !symbol->is_weak &&
	       (is_compiled_with(unit, symbol->address + symbol->size - 1) ||
		may_be_const(unit->file->info, symbol)) &&
	       !does_nothing(unit->file->info->binary, symbol->address);
}

static enum callee_reach find_reach(struct dwarf_unit *unit, uint64_t address, uint64_t depth)
{
	struct binary *binary = unit->file->info->binary;
	const char *import = linking_import_at(binary, address);
	const struct symbol *symbol = import ? NULL : binary_symbol_at(binary, address);
	const enum callee_reach named = reach_by_name(symbol ? symbol->name : import);

	if (import || named != CALLEE_IS_IMPORTED)
		return named;
	return is_visible_to_compiler(unit, symbol) ? reach_of_code(unit, symbol, depth)
						    : CALLEE_IS_OPAQUE;
}

static enum callee_reach reach_at(struct dwarf_unit *unit, uint64_t address, uint64_t depth)
{
	const uint64_t key[] = {(uintptr_t)unit, address, depth};
	const enum callee_reach *known =
		table_get(&unit->file->info->callee_reaches, key, sizeof(key));

	if (known)
		return *known;

	const enum callee_reach reach = find_reach(unit, address, depth);

	*table_slot(&unit->file->info->arena, &unit->file->info->callee_reaches, key, sizeof(key)) =
		arena_copy(&unit->file->info->arena, &reach, sizeof(reach));
	return reach;
}

static uint64_t destination_of(const struct decoded_instruction *instruction)
{
	return instruction->is_call || instruction->is_indirect ? instruction->reference
								: instruction->target;
}

static enum callee_reach reach_of(struct dwarf_unit *unit,
				  const struct decoded_instruction *instruction, uint64_t depth)
{
	return destination_of(instruction) ? reach_at(unit, destination_of(instruction), depth)
					   : CALLEE_IS_OPAQUE;
}

enum callee_reach instruction_reach(struct body *body,
				    const struct decoded_instruction *instruction)
{
	return reach_of(body->unit, instruction, 0);
}

enum callee_reach body_reach(struct body *body)
{
	return reach_at(body->unit, body_root(body)->instance.entry, 0);
}

bool instruction_allocates(struct body *body, const struct decoded_instruction *instruction)
{
	struct binary *binary = body_info(body)->binary;
	const char *import = linking_import_at(binary, destination_of(instruction));
	const struct symbol *symbol =
		import ? NULL : binary_symbol_at(binary, destination_of(instruction));

	return (import || symbol) &&
	       !fnmatch("@(*alloc*|*str?(n)dup*|_Zn[wa]m*)", import ?: symbol->name, FNM_EXTMATCH);
}

struct body *instruction_callee(struct body *body, const struct decoded_instruction *instruction)
{
	struct debug_info *info = body_info(body);
	const uint64_t address = destination_of(instruction);
	const struct symbol *symbol = address ? binary_symbol_at(info->binary, address) : NULL;

	return is_visible_to_compiler(body->unit, symbol) && symbol->address == address
		       ? body_at_address(info, address)
		       : NULL;
}

/* A call of the function with that origin, or else the call that returns to that address. */
struct call_query {
	const void *origin;
	uint64_t return_address;
	struct die callee;
};

static bool is_sought(const struct die *call, struct call_query *query)
{
	const bool is_standard = die_tag(call) == DW_TAG_call_site;
	uint64_t address;

	if (!die_reference(call, is_standard ? DW_AT_call_origin : DW_AT_abstract_origin,
			   &query->callee))
		return false;
	if (query->origin)
		return die_origin(&query->callee).addr == query->origin;
	return die_address(call, is_standard ? DW_AT_call_return_pc : DW_AT_low_pc, &address) &&
	       address == query->return_address;
}

static bool find_call(const struct die *scope, struct call_query *query, unsigned int depth)
{
	struct die child;

	for_each_child(child, scope) {
		const int tag = die_tag(&child);

		if ((tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site) &&
		    is_sought(&child, query))
			return true;
		if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
		    depth < MAX_DIE_DEPTH && find_call(&child, query, depth + 1))
			return true;
	}
	return false;
}

enum call_result call_result_at(struct body *body, uint32_t node)
{
	const struct decoded_instruction *call = &body_graph(body)->nodes[node].instruction;
	struct call_query query = {.return_address = call->address + call->size};
	struct die_attribute type;

	if (!find_call(&body_root(body)->die, &query, 0))
		return CALL_IS_UNLISTED;
	return die_find(&query.callee, DW_AT_type, &type) ? CALL_HAS_RESULT : CALL_IS_VOID;
}

bool find_called_function(struct body *body, uint32_t node, struct die *function)
{
	const struct decoded_instruction *call = &body_graph(body)->nodes[node].instruction;
	struct call_query query = {.return_address = call->address + call->size};
	const struct body *callee = destination_of(call)
					    ? body_at_address(body_info(body), destination_of(call))
					    : NULL;

	if (callee && callee != body)
		query.callee = body_root(callee)->die;
	else if (!find_call(&body_root(body)->die, &query, 0))
		return false;
	*function = die_origin(&query.callee);
	return true;
}

bool function_may_call(const struct die *function, const void *origin)
{
	return !die_lists_calls(function) ||
	       find_call(function, &(struct call_query){.origin = origin}, 0);
}

static void add_calls_in(struct body *caller, uint64_t entry, struct arena *arena,
			 direct_call_vector *found)
{
	const struct flow_graph *graph = body_graph(caller);

	for (uint32_t node = 0; node < graph->count; node++) {
		if (destination_of(&graph->nodes[node].instruction) == entry)
			vector_push(arena, found, (struct direct_call){caller, node});
	}
}

const direct_call_vector *body_direct_calls(struct body *body)
{
	struct arena *arena = &body_info(body)->arena;
	const void *origin = die_origin(&body_root(body)->die).addr;

	if (body->direct_calls)
		return body->direct_calls;
	body->direct_calls = arena_alloc(arena, 1, sizeof(*body->direct_calls));
	vector_for_each(node, &unit_outline(body->unit)->nodes) {
		const struct copy *caller =
			node->ranges.count && function_may_call(&node->die, origin)
				? node_copy(body->unit, node)
				: NULL;

		if (caller && !caller->parent && caller->body != body)
			add_calls_in(caller->body, body_root(body)->instance.entry, arena,
				     body->direct_calls);
	}
	return body->direct_calls;
}
