/*
 * The kernel calls through the members of its tables of operations. The code tells the member's
 * offset. Of all members there, the right one takes the structs that the calling function deals
 * with, and any function of that member's type may be behind it.
 */
#include "calls/pointer_targets.h"

enum {
	DOUBT_OF_STRANGER = 3, /* for each struct that the caller does not seem to have */
	DOUBT_OF_TWIN = 2,     /* for a function that only has the caller's own prototype */
};

struct listed_function {
	const char *name, *module;
};

typedef VECTOR(struct listed_function) listed_function_vector;

static void *list_under(struct arena *arena, struct table *table, uint64_t key)
{
	void **slot = table_slot(arena, table, &key, sizeof(key));

	return *slot = *slot ?: arena_alloc(arena, 1, sizeof(u64_vector));
}

static void index_image(struct pointer_guesser *guesser, const char *module)
{
	struct arena *arena = &guesser->code->arena;
	struct btf_info *btf = call_code_btf(guesser->code, module);
	CLEANUP_ARENA struct arena scratch = {0};
	named_signature_vector functions = {0};
	pointer_slot_vector slots = {0};

	if (btf)
		btf_info_signatures(btf, &scratch, &functions, &slots);
	vector_for_each(function, &functions)
		vector_push(arena,
			    (listed_function_vector *)list_under(arena, &guesser->by_signature,
								 function->signature.hash),
			    (struct listed_function){function->name, module});
	vector_for_each(slot, &slots)
		vector_push(
			arena,
			(pointer_slot_vector *)list_under(arena, &guesser->by_offset, slot->offset),
			*slot);
}

static void index_kernel(struct pointer_guesser *guesser)
{
	struct call_code *code = guesser->code;
	const char *last = NULL;

	index_image(guesser, NULL);
	for (size_t i = 0; code->addresses && i < code->symbols->count; i++) {
		const char *module = code->symbols->items[i].module;

		if (module && module != last &&
		    kernel_module_is_loaded(code->addresses->kernel, module))
			index_image(guesser, module);
		last = module;
	}
}

/* A relocation's addend is a word too. The table of exported symbols is no use of them. */
static void list_taken(struct pointer_guesser *guesser)
{
	struct call_code *code = guesser->code;
	CLEANUP_ARENA struct arena scratch = {0};
	uint64_t low = UINT64_MAX, high = 0;
	u64_vector addresses = {0};

	vector_for_each(section, &code->binary->sections) {
		low = section->is_code ? SMALLER(low, section->address) : low;
		high = section->is_code ? LARGER(high, section->address + section->size) : high;
	}
	vector_for_each(section, &code->binary->sections) {
		size_t size = 0;
		const uint8_t *bytes = binary_bytes_at(code->binary, section->address, &size);

		if (!bytes || equals(section->name, ".dynsym") || equals(section->name, ".dynamic"))
			continue;
		if (section->is_code)
			machine_list_addresses(bytes, size, section->address, low, high, &scratch,
					       &addresses);
		for (size_t at = 0; !section->is_code && at + sizeof(low) <= size;
		     at += sizeof(low)) {
			uint64_t word;

			memcpy(&word, bytes + at, sizeof(word));
			if (word >= low && word < high)
				vector_push(&scratch, &addresses, word);
		}
	}
	u64_vector_sort(&addresses);
	vector_for_each(address, &addresses) {
		const struct symbol *symbol = symbol_table_at(code->symbols, *address);

		if (symbol && symbol->address == *address &&
		    (address == addresses.items || address[-1] != *address))
			vector_push(&code->arena, &guesser->taken, symbol);
	}
}

static unsigned doubt_among(size_t count)
{
	return (unsigned)(64 - __builtin_clzll(count | 1)) / 2;
}

static void add_structs(struct call_code *code, const struct symbol *symbol, struct arena *arena,
			struct table *seen)
{
	struct signature signature = {0};

	if (!symbol || !call_code_signature(code, symbol, &signature))
		return;
	*table_slot(arena, seen, &signature.result_struct, sizeof(uint32_t)) = code;
	for (size_t i = 0; i < SIGNATURE_STRUCTS; i++)
		*table_slot(arena, seen, &signature.structs[i], sizeof(uint32_t)) = code;
}

static void add_functions(struct pointer_guesser *guesser, uint64_t hash, unsigned doubt,
			  pointer_target_vector *found)
{
	struct call_code *code = guesser->code;
	listed_function_vector *functions = table_get(&guesser->by_signature, &hash, sizeof(hash));

	for (size_t i = 0; functions && i < functions->count; i++) {
		const struct listed_function *function = &functions->items[i];
		CLEANUP_ARENA struct arena scratch = {0};
		symbol_vector symbols = {0};

		symbol_table_find_stem(code->symbols, function->name, &scratch, &symbols);
		vector_for_each(symbol, &symbols) {
			if ((*symbol)->module == function->module &&
			    equals((*symbol)->name, function->name))
				vector_push(
					&code->arena, found,
					(struct pointer_target){
						*symbol, doubt + doubt_among(functions->count)});
		}
	}
}

static void guess_in_kernel(struct pointer_guesser *guesser, const struct function_code *function,
			    const struct call_site *call, pointer_target_vector *found)
{
	const uint64_t offset = (uint64_t)call->slot;
	const pointer_slot_vector *slots = table_get(&guesser->by_offset, &offset, sizeof(offset));
	CLEANUP_ARENA struct arena scratch = {0};
	struct table structs = {0}, tried = {0};
	struct signature own;

	add_structs(guesser->code, function->symbol, &scratch, &structs);
	vector_for_each(other, &function->calls)
		add_structs(guesser->code, other->target, &scratch, &structs);
	for (size_t i = 0; slots && i < slots->count; i++) {
		const struct signature *signature = &slots->items[i].signature;
		void **is_tried =
			table_slot(&scratch, &tried, &signature->hash, sizeof(signature->hash));
		unsigned known = 0, strangers = 0;

		for (size_t j = 0; j < SIGNATURE_STRUCTS && signature->structs[j]; j++)
			++*(table_get(&structs, &signature->structs[j], sizeof(uint32_t))
				    ? &known
				    : &strangers);
		if (!*is_tried && known && strangers <= known)
			add_functions(guesser, signature->hash, strangers * DOUBT_OF_STRANGER,
				      found);
		*is_tried = guesser;
	}
	if (call_code_signature(guesser->code, function->symbol, &own) && own.structs[0])
		add_functions(guesser, own.hash, DOUBT_OF_TWIN, found);
}

void guess_pointer_targets(struct pointer_guesser *guesser, const struct function_code *function,
			   const struct call_site *call, pointer_target_vector *found)
{
	if (!guesser->is_ready)
		(guesser->code->program ? list_taken : index_kernel)(guesser);
	guesser->is_ready = true;
	if (!guesser->code->program)
		guess_in_kernel(guesser, function, call, found);
	vector_for_each(symbol, &guesser->taken)
		vector_push(&guesser->code->arena, found,
			    (struct pointer_target){*symbol, doubt_among(guesser->taken.count)});
}
