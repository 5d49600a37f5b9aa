/*
 * The kernel calls through the members of its tables of operations. The code tells the member's
 * offset. Of all members there, the right one is in a table that the calling function can reach, or
 * takes the structs that it deals with; and any function of that member's type may be behind it.
 */
#include "calls/pointer_targets.h"

#include "arch/architecture.h"

enum {
	DOUBT_OF_STRANGER = 2, /* for each struct that the caller does not seem to have */
	DOUBT_OF_LOOSE = 4,    /* for a function that is in no table */
	MOST_TWINS = 64,
	DOUBT_OF_TWIN = 1, /* for a function that only has the caller's own prototype */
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
	struct signature_lists lists = {0};

	if (btf)
		btf_info_signatures(btf, &scratch, &lists);
	vector_for_each(link, &lists.links)
		*table_slot(arena, &guesser->links, link, sizeof(*link)) = guesser;
	vector_for_each(function, &lists.functions)
		vector_push(arena,
			    (listed_function_vector *)list_under(arena, &guesser->by_signature,
								 function->signature.hash),
			    (struct listed_function){function->name, module});
	vector_for_each(slot, &lists.slots)
		vector_push(
			arena,
			(pointer_slot_vector *)list_under(arena, &guesser->by_offset, slot->offset),
			*slot);
}

static void scan_data(struct pointer_guesser *guesser, const char *first, const char *last)
{
	struct call_code *code = guesser->code;
	const char *const names[] = {first, last, "_stext", "_etext"};
	const struct symbol *marks[ARRAY_SIZE(names)];
	const size_t piece = 4096;

	symbol_table_find_each(code->symbols, names, ARRAY_SIZE(names), marks);
	if (!marks[0] || !marks[1] || !marks[2] || !marks[3])
		return;
	for (uint64_t at = marks[0]->address; at + piece <= marks[1]->address; at += piece) {
		CLEANUP_ARENA struct arena scratch = {0};
		const uint8_t *bytes = call_code_bytes(code, &scratch, at, piece);

		for (size_t i = 0; bytes && i < piece; i += sizeof(uint64_t)) {
			uint64_t word;

			memcpy(&word, bytes + i, sizeof(word));
			if (word >= marks[2]->address && word < marks[3]->address)
				*table_slot(&code->arena, &guesser->in_data, &word, sizeof(word)) =
					guesser;
		}
	}
}

static void index_kernel(struct pointer_guesser *guesser)
{
	struct call_code *code = guesser->code;
	const char *last = NULL;

	scan_data(guesser, "__start_rodata", "__end_rodata");
	scan_data(guesser, "_sdata", "_edata");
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
			arch->code->list_addresses(bytes, size, section->address, low, high,
						   &scratch, &addresses);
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

static const listed_function_vector *functions_like(const struct pointer_guesser *guesser,
						    uint64_t hash)
{
	static const listed_function_vector none;

	return table_get(&guesser->by_signature, &hash, sizeof(hash)) ?: &none;
}

static void add_functions(struct pointer_guesser *guesser, uint64_t hash, unsigned doubt,
			  pointer_target_vector *found)
{
	struct call_code *code = guesser->code;
	CLEANUP_ARENA struct arena scratch = {0};

	vector_for_each(function, functions_like(guesser, hash)) {
		symbol_vector symbols = {0};

		symbol_table_find_stem(code->symbols, function->name, &scratch, &symbols);
		vector_for_each(item, &symbols) {
			const struct symbol *symbol = *item;
			const bool is_in_table =
				symbol->module || table_get(&guesser->in_data, &symbol->address,
							    sizeof(symbol->address));

			if (symbol->module == function->module &&
			    equals(symbol->name, function->name))
				vector_push(&code->arena, found,
					    (struct pointer_target){
						    symbol,
						    doubt + (is_in_table ? 0 : DOUBT_OF_LOOSE)});
		}
	}
}

/* The likeliest guesses share the call, and the others come after them. */
static void weigh_rivals(pointer_target_vector *found)
{
	unsigned least = UINT32_MAX;
	size_t count = 0;

	vector_for_each(target, found)
		least = SMALLER(least, target->doubt);
	vector_for_each(target, found)
		count += target->doubt == least;
	vector_for_each(target, found)
		target->doubt = 2 * target->doubt - least + doubt_among(count);
}

/* Whether one of the structs is the slot's table, or points to it. */
static bool leads_to_table(const struct pointer_guesser *guesser, const struct table *structs,
			   const struct pointer_slot *slot)
{
	for (size_t i = 0; i < structs->capacity; i++) {
		struct struct_link link = {.to = slot->holder};

		if (!structs->entries[i].key)
			continue;
		memcpy(&link.from, structs->entries[i].key, sizeof(link.from));
		if (link.from == link.to || table_get(&guesser->links, &link, sizeof(link)))
			return true;
	}
	return false;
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
		unsigned known = 0, strangers = 0;

		for (size_t j = 0; j < SIGNATURE_STRUCTS && signature->structs[j]; j++)
			++*(table_get(&structs, &signature->structs[j], sizeof(uint32_t))
				    ? &known
				    : &strangers);

		const bool has_table =
			(known || strangers) && leads_to_table(guesser, &structs, &slots->items[i]);
		const unsigned doubt = has_table ? !known : 2 + strangers * DOUBT_OF_STRANGER;
		const uint64_t key[] = {signature->hash, doubt};

		if ((!has_table && (!known || strangers > known)) ||
		    table_get(&tried, key, sizeof(key)))
			continue;
		*table_slot(&scratch, &tried, key, sizeof(key)) = guesser;
		add_functions(guesser, signature->hash, doubt, found);
	}
	if (call_code_signature(guesser->code, function->symbol, &own) && own.structs[0] &&
	    (!found->count || functions_like(guesser, own.hash)->count <= MOST_TWINS))
		add_functions(guesser, own.hash, DOUBT_OF_TWIN, found);
	weigh_rivals(found);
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
