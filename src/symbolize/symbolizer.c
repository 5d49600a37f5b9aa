#include "symbolize/symbolizer.h"

#include <inttypes.h>

#include "elf/demangle.h"
#include "symbolize/kernel_names.h"
#include "symbolize/processes.h"
#include "symbolize/unwinder.h"

enum {
	MAX_CACHED_NAMES = 16 * 1024 /* past this the cache starts afresh, so memory stays flat */
};

struct symbolizer {
	struct kernel_names kernel;
	struct processes processes;
	struct arena arena; /* the cache and every result */
	struct table cache;
	size_t renamed; /* names in the arena that the cache has replaced */
	uint64_t generation;
	struct named_image located; /* the file that symbolizer_locate_user() last opened */
};

struct cache_key {
	const void *source; /* the binary or the mapped file that `position` is in; or NULL */
	uint64_t position;
	uint32_t use, is_user;
};

struct cached_name {
	struct address_name name;
	/* Of a kernel address: when it was last asked about, and the symbol that held it. */
	uint64_t generation, start;
	uint32_t size;
};

struct symbolizer *symbolizer_create(struct kernel *kernel,
				     const struct symbolizer_options *options)
{
	struct symbolizer *symbolizer = xcalloc(1, sizeof(*symbolizer));

	symbolizer->kernel.kernel = kernel;
	symbolizer->kernel.options = *options;
	symbolizer->processes.symfs = options->symfs;
	symbolizer->processes.use_dwarf = !options->no_dwarf;
	return symbolizer;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	named_image_deinit(&symbolizer->located);
	processes_deinit(&symbolizer->processes);
	kernel_names_deinit(&symbolizer->kernel);
	arena_deinit(&symbolizer->arena);
	free(symbolizer);
}

void symbolizer_set_kernel_namer(struct symbolizer *symbolizer, kernel_namer *namer, void *context)
{
	symbolizer->kernel.format_address = namer;
	symbolizer->kernel.format_context = context;
}

/* The cached name under a key. A new one has no text yet. */
static struct cached_name *find_cached(struct symbolizer *symbolizer, struct cache_key key)
{
	if (symbolizer->cache.count + symbolizer->renamed >= MAX_CACHED_NAMES) {
		arena_deinit(&symbolizer->arena);
		symbolizer->cache = (struct table){0};
		symbolizer->renamed = 0;
	}
	void **name = table_slot(&symbolizer->arena, &symbolizer->cache, &key, sizeof(key));

	if (!*name)
		*name = arena_alloc(&symbolizer->arena, 1, sizeof(struct cached_name));
	return *name;
}

/* Composes the text. `number` is the offset in `function`, or with no function an address. */
static void finish_name(struct arena *arena, struct address_name *name, uint64_t number,
			uint32_t size)
{
	CLEANUP_TEXT struct text text = {0};

	if (name->function)
		text_printf(&text, "%s+0x%" PRIx64 "/0x%" PRIx32, name->function, number, size);
	else
		text_printf(&text, "0x%" PRIx64, number);
	if (name->image)
		text_printf(&text, " [%s]", name->image);
	name->text = arena_strdup(arena, text_string(&text));
	name->length = text.length;
}

/* A call that never returns may be its function's last instruction, so look one byte back. */
static uint64_t instruction_meant(uint64_t address, enum address_use use)
{
	return address - (use == ADDRESS_RETURN);
}

/*
 * Whether a cached name is still that of `symbol`, which is zeroed if no symbol holds the address
 * now.
 */
static bool still_holds(const struct cached_name *cached, const struct symbol *symbol)
{
	return cached->start == symbol->address && cached->size == symbol->size &&
	       same_text(cached->name.function, symbol->name) &&
	       same_text(cached->name.image, symbol->module);
}

static void name_in_kernel(struct symbolizer *symbolizer, const struct symbol *symbol,
			   uint64_t address, enum address_use use, struct address_name *name)
{
	struct arena *arena = &symbolizer->arena;

	*name = (struct address_name){
		.function = symbol->name ? arena_strdup(arena, symbol->name) : NULL,
		.image = symbol->module ? arena_strdup(arena, symbol->module) : NULL,
		/* The kernel's own name for a BPF program has no module. */
		.will_last = symbol->name && !symbol->module && !starts_with(symbol->name, "bpf_"),
	};
	if (symbol->name && use != ADDRESS_NAME_ONLY)
		kernel_names_frames(&symbolizer->kernel, symbol,
				    instruction_meant(address, use) - symbol->address, arena,
				    &name->frames);
	finish_name(arena, name, address - symbol->address, symbol->size);
}

const struct address_name *symbolizer_kernel(struct symbolizer *symbolizer, uint64_t address,
					     enum address_use use)
{
	struct cached_name *cached =
		find_cached(symbolizer, (struct cache_key){NULL, address, use, false});
	struct address_name *name = &cached->name;
	struct symbol symbol;

	if (name->will_last || (name->text && cached->generation == symbolizer->generation))
		return name;
	if (!kernel_names_find(&symbolizer->kernel, instruction_meant(address, use), &symbol))
		symbol = (struct symbol){0};
	cached->generation = symbolizer->generation;
	if (name->text && still_holds(cached, &symbol))
		return name;
	symbolizer->renamed += name->text != NULL;
	cached->start = symbol.address;
	cached->size = symbol.size;
	name_in_kernel(symbolizer, &symbol, address, use, name);
	return name;
}

uint64_t symbolizer_era(const struct symbolizer *symbolizer)
{
	return symbolizer->generation;
}

void symbolizer_watch_processes(struct symbolizer *symbolizer, const pid_t *pids, size_t count,
				bool everyone)
{
	processes_watch(&symbolizer->processes, pids, count, everyone);
}

void symbolizer_poll(struct symbolizer *symbolizer)
{
	symbolizer->generation++;
	processes_poll(&symbolizer->processes);
}

static const char *readable_name(struct arena *arena, const struct symbol *symbol)
{
	const char *name = demangle(arena, symbol->name, DEMANGLE_SHORT);

	return name ? name : arena_strndup(arena, symbol->name, strcspn(symbol->name, "@"));
}

static void name_in_file(struct arena *arena, struct named_image *image, uint64_t offset,
			 enum address_use use, struct address_name *name)
{
	uint64_t instruction;

	if (!image->binary ||
	    !binary_address_of(image->binary, instruction_meant(offset, use), &instruction)) {
		finish_name(arena, name, offset, 0);
		return;
	}
	const uint64_t address = instruction + (use == ADDRESS_RETURN);
	const struct symbol *symbol = symbol_table_at(image->symbols, instruction);

	name->file_address = address;
	if (use != ADDRESS_NAME_ONLY)
		named_image_frames(image, instruction, arena, &name->frames);
	if (symbol)
		name->function = readable_name(arena, symbol);
	finish_name(arena, name, symbol ? address - symbol->address : address,
		    symbol ? symbol->size : 0);
}

const struct address_name *symbolizer_user(struct symbolizer *symbolizer, uint32_t pid,
					   uint64_t time_ns, uint64_t address, enum address_use use)
{
	struct address_name *name;
	struct mapping mapping;

	if (!processes_find(&symbolizer->processes, pid, time_ns, instruction_meant(address, use),
			    &mapping)) {
		name = &find_cached(symbolizer,
				    (struct cache_key){NULL, address, ADDRESS_NAME_ONLY, true})
				->name;
		if (!name->text)
			finish_name(&symbolizer->arena, name, address, 0);
		return name;
	}
	struct named_image *image = processes_image(&symbolizer->processes, pid, &mapping);
	const void *source = image->binary ? (const void *)image->binary : mapping.file;
	const uint64_t offset = address - mapping.start + mapping.offset;

	name = &find_cached(symbolizer, (struct cache_key){source, offset, use, true})->name;
	if (!name->text) {
		name->image = basename(mapping.file->path);
		name_in_file(&symbolizer->arena, image, offset, use, name);
	}
	return name;
}

void symbolizer_unwind(struct symbolizer *symbolizer, const struct stack_sample *sample,
		       struct unwound_stack *out)
{
	unwind_user_stack(&symbolizer->processes, sample, out);
}

bool symbolizer_locate(struct symbolizer *symbolizer, const char *place, struct probe_location *out)
{
	return kernel_names_locate(&symbolizer->kernel, place, &symbolizer->arena, out);
}

bool symbolizer_locate_user(struct symbolizer *symbolizer, const char *path, uint64_t offset,
			    struct probe_location *out)
{
	struct named_image *image = &symbolizer->located;
	source_frame_vector frames = {0};
	uint64_t address;

	if (!image->binary || !equals(image->binary->path, path)) {
		struct binary *binary;

		warn_of_missing_names(binary_open(path, &binary));
		named_image_deinit(image);
		named_image_init(image, binary,
				 &(struct debug_search){.symfs = symbolizer->processes.symfs},
				 symbolizer->processes.use_dwarf);
	}
	if (!image->binary || !binary_address_of(image->binary, offset, &address))
		return false;
	const struct symbol *symbol = symbol_table_at(image->symbols, address);

	if (!symbol)
		return false;
	*out = (struct probe_location){.symbol = readable_name(&symbolizer->arena, symbol),
				       .offset = address - symbol->address};
	named_image_frames(image, address, &symbolizer->arena, &frames);
	if (frames.count)
		out->source = frames.items[0];
	return true;
}

void symbolizer_let_go(struct symbolizer *symbolizer, const char *path)
{
	processes_let_go(&symbolizer->processes, path);
}
