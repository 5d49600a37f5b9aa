#include "resolve/thread_locals.h"

#include "arch/architecture.h"
#include "elf/library.h"
#include "elf/linking.h"
#include "elf/thread_storage.h"
#include "resolve/global_symbols.h"
#include "resolve/types.h"
#include "type/builtin.h"

enum {
	ENTRY_SIZE = 2 * WORD_SIZE,
	LOWEST_POINTER =
		4 << 20, /* a descriptor's word is a distance if it is nearer to 0 than this */
	FIRST_BLOCK_REACH = 4096, /* from the thread pointer, by its alignment */
	RSEQ_SIZE = 32,
	ROBUST_LIST_AT = 224, /* in the struct pthread, on arm64 */
	BUILD_ID_AT = 16,     /* in its note */
};

static const struct expr *word_at(struct arena *arena, const struct expr *base, uint64_t offset)
{
	return expr_load(arena, expr_offset(arena, base, offset), WORD_SIZE, SPACE_USER);
}

static const struct expr *only_if(struct arena *arena, enum expr_kind test, const struct expr *left,
				  const struct expr *right, const struct expr *value)
{
	return expr_select(arena, expr_binary(arena, test, false, left, right), value,
			   expr_unavailable());
}

/* A word of the task_struct. */
static const struct expr *task_member(struct scope *scope, const char *member)
{
	struct arena *arena = scope->arena;
	const struct type *task = NULL;
	bool is_found = false;
	uint32_t offset = 0;

	error_destroy(scope_kernel_struct(scope, "task_struct", &task));
	if (task)
		error_destroy(type_offset_of(task, member, &offset, &is_found));
	if (!is_found)
		return expr_unavailable();
	return expr_load(arena, expr_offset(arena, expr_leaf(arena, EXPR_CURRENT, 0), offset),
			 WORD_SIZE, SPACE_KERNEL);
}

/* Whether the word `at` bytes into the table leads to a block just above the pointer. Never fails.
 */
static const struct expr *has_first_block(struct arena *arena, const struct expr *pointer,
					  int64_t table_at, uint64_t at)
{
	const struct expr *block = word_at(arena, word_at(arena, pointer, (uint64_t)table_at), at);

	return expr_holds(arena,
			  expr_binary(arena, EXPR_LESS_EQUAL, false,
				      expr_binary(arena, EXPR_SUBTRACT, false, block, pointer),
				      expr_constant(arena, FIRST_BLOCK_REACH)));
}

/* That of the site's root, or NULL. */
static struct binary *open_libc(struct scope *scope)
{
	const struct image *image = scope->site->image;
	const char *root = image->search.root ?: image->search.symfs ?: "";
	struct binary *libc = NULL;
	string_vector paths = {0};

	library_find(scope->arena, root, "libc.so.6", &paths);
	if (paths.count)
		error_destroy(
			binary_open(arena_printf(scope->arena, "%s%s", root, *paths.items), &libc));
	return libc;
}

/* What glibc tells debuggers of its struct pthread, which ends at the thread pointer; or 0. */
static uint32_t size_of_pthread(struct binary *binary)
{
	struct symbol_table *symbols = NULL;
	uint32_t told = 0;
	size_t size = 0;

	if (binary)
		error_destroy(binary_symbols(binary, &symbols));

	const struct symbol *symbol =
		symbols ? symbol_table_find(symbols, "_thread_db_sizeof_pthread") : NULL;
	const uint8_t *bytes = symbol ? binary_bytes_at(binary, symbol->address, &size) : NULL;

	if (bytes && size >= sizeof(told))
		memcpy(&told, bytes, sizeof(told));
	return told;
}

static const struct expr *if_glibcs(struct arena *arena, const struct expr *pointer,
				    const struct expr *otherwise)
{
	return expr_select(arena, has_first_block(arena, pointer, 0, ENTRY_SIZE), pointer,
			   otherwise);
}

/* The kernel is told at the start where the list of robust mutexes is, in the struct pthread. */
static const struct expr *by_robust_list(struct scope *scope)
{
	struct image *image = scope->site->image;

	if (!image->has_pthread_size) {
		struct binary *libc = open_libc(scope);

		image->pthread_size = size_of_pthread(image->binary) ?: size_of_pthread(libc);
		image->has_pthread_size = true;
		binary_close(libc);
	}
	return image->pthread_size
		       ? if_glibcs(scope->arena,
				   expr_offset(scope->arena, task_member(scope, "robust_list"),
					       image->pthread_size - ROBUST_LIST_AT),
				   expr_unavailable())
		       : expr_unavailable();
}

/*
 * Where a program sets the pointer itself, the kernel sees it only when the task next leaves the
 * CPU. Until then a first thread has that of the program before. So a pointer counts only if it
 * leads to its own table of blocks, as glibc or musl keeps that. The next place to try is just
 * past the restartable sequences, where glibc has it from 2.35 to 2.40.
 */
static const struct expr *thread_pointer(struct scope *scope)
{
	struct arena *arena = scope->arena;
	const struct expr *saved = task_member(scope, arch->kernel->thread_pointer);

	if (!arch->kernel->saves_thread_pointer_late || saved->kind == EXPR_UNAVAILABLE)
		return expr_not_null(arena, saved);

	const struct expr *is_right =
		expr_binary(arena, EXPR_OR, false, has_first_block(arena, saved, 0, ENTRY_SIZE),
			    has_first_block(arena, saved, -WORD_SIZE, WORD_SIZE));

	return expr_select(arena, is_right, saved,
			   if_glibcs(arena,
				     expr_offset(arena, task_member(scope, "rseq"), RSEQ_SIZE),
				     by_robust_list(scope)));
}

/* The loader's count of changes to the set of libraries, which __tls_get_addr starts by reading. */
static const struct expr *loader_generation(struct scope *scope)
{
	struct arena *arena = scope->arena;
	const struct expr *function = scope_imported(scope, "__tls_get_addr") ?: expr_unavailable();
	const struct expr *has_pad = expr_binary(
		arena, EXPR_EQUAL, false, expr_load(arena, function, LANDING_PAD_SIZE, SPACE_USER),
		expr_constant(arena, arch->code->call_pad));
	const struct expr *code = expr_select(
		arena, has_pad, expr_offset(arena, function, LANDING_PAD_SIZE), function);

	return word_at(arena, arch->code->generation_address(arena, code), 0);
}

static bool links_to_glibc(struct scope *scope)
{
	string_vector libraries = {0}, folders = {0};

	linking_needs(scope->site->image->binary, scope->arena, &libraries, &folders);
	vector_for_each(name, &libraries) {
		if (equals(*name, "libc.so.6") || starts_with(*name, "ld-linux-"))
			return true;
	}
	return false;
}

/*
 * In glibc a thread has a table, which starts with its generation, and has for each module the
 * block and what to free with it. The block may be that of a library which has gone since, unless
 * the table has reached the `generation` at which this one came. Up to generation 1 it has only
 * the libraries of the start, which stay.
 */
static const struct expr *block_of_module(struct scope *scope, const struct expr *module,
					  const struct expr *generation)
{
	struct arena *arena = scope->arena;

	if (!links_to_glibc(scope))
		return expr_unavailable();

	const struct expr *table = word_at(arena, thread_pointer(scope), arch->elf.thread_table_at);
	const struct expr *entry = expr_binary(
		arena, EXPR_ADD, false, table,
		expr_binary(arena, EXPR_MULTIPLY, false, module, expr_constant(arena, ENTRY_SIZE)));
	const struct expr *block = word_at(arena, entry, 0), *reached = word_at(arena, table, 0);
	const struct expr *is_current = expr_select(
		arena, expr_binary(arena, EXPR_LESS, false, expr_constant(arena, 1), reached),
		expr_binary(arena, EXPR_LESS_EQUAL, false, generation, reached),
		expr_constant(arena, 1));

	/* The table's length is before it. A block that is yet to be made is 0 or -1. */
	return only_if(arena, EXPR_LESS_EQUAL, module, word_at(arena, table, -(uint64_t)ENTRY_SIZE),
		       only_if(arena, EXPR_LESS, expr_constant(arena, 1),
			       expr_offset(arena, block, 1),
			       expr_select(arena, is_current, block, expr_unavailable())));
}

/* Its second word is a distance, or points at a module, an offset and a generation. */
static const struct expr *described_address(struct scope *scope, const struct expr *word)
{
	struct arena *arena = scope->arena;
	const struct expr *is_distance =
		expr_binary(arena, EXPR_LESS, false, expr_offset(arena, word, LOWEST_POINTER),
			    expr_constant(arena, 2UL * LOWEST_POINTER));
	const struct expr *block = block_of_module(scope, word_at(arena, word, 0),
						   word_at(arena, word, 2UL * WORD_SIZE));

	return expr_select(
		arena, is_distance,
		expr_binary(arena, EXPR_ADD, false, thread_pointer(scope), word),
		expr_binary(arena, EXPR_ADD, false, block, word_at(arena, word, WORD_SIZE)));
}

/* `base` is where the file is loaded, unless it is the site's own. */
static const struct expr *address_at(struct scope *scope, const struct expr *base,
				     struct thread_place place)
{
	struct arena *arena = scope->arena;

	if (base && place.kind == SLOT_MODULE)
		return expr_unavailable();
	if (!place.slot)
		return expr_offset(arena, thread_pointer(scope), place.offset);

	const struct expr *slot =
		base ? expr_offset(arena, base, place.slot)
		     : expr_address(arena, scope->site->image->id, NULL, place.slot);
	const struct expr *first = word_at(arena, slot, 0),
			  *second = word_at(arena, slot, WORD_SIZE);

	if (place.kind == SLOT_DESCRIPTOR)
		return expr_offset(arena, described_address(scope, second), place.offset);

	const struct expr *start = thread_pointer(scope), *distance = first;

	if (place.kind == SLOT_MODULE) {
		start = block_of_module(scope, first, loader_generation(scope));
		distance = place.has_symbol ? second : expr_constant(arena, 0);
	}
	return expr_offset(arena, expr_binary(arena, EXPR_ADD, false, start, distance),
			   place.offset);
}

static const struct expr *address_in(struct scope *scope, const struct binary *binary,
				     const struct expr *base, uint64_t offset)
{
	struct thread_place place;

	return binary_thread_place(binary, offset, &place) ? address_at(scope, base, place)
							   : expr_unavailable();
}

const struct expr *scope_thread_address(struct scope *scope, uint64_t offset)
{
	const struct image *image = scope->site->image;

	return image->kind == IMAGE_USER ? address_in(scope, image->binary, NULL, offset)
					 : expr_unavailable();
}

/*
 * Where the C library is loaded, by the address of one of its functions. That holds only if the
 * process has this very build there, so its ID is checked at each hit.
 */
static const struct expr *base_of_libc(struct scope *scope, struct binary *libc)
{
	static const char *const always_bound[] = {"__cxa_finalize", "__libc_start_main"};
	struct arena *arena = scope->arena;
	struct symbol_table *symbols = NULL;
	const struct expr *base = NULL;
	uint64_t id_at = 0, id = 0;
	size_t size = 0;

	error_destroy(binary_symbols(libc, &symbols));
	for (size_t i = 0; symbols && !base && i < ARRAY_SIZE(always_bound); i++) {
		const struct symbol *symbol = symbol_table_find(symbols, always_bound[i]);
		const struct expr *address = symbol ? scope_imported(scope, always_bound[i]) : NULL;

		base = address ? expr_offset(arena, address, -symbol->address) : NULL;
	}
	vector_for_each(section, &libc->sections) {
		if (equals(section->name, ".note.gnu.build-id"))
			id_at = section->address + BUILD_ID_AT;
	}

	const uint8_t *bytes = id_at ? binary_bytes_at(libc, id_at, &size) : NULL;

	if (!base || !bytes || size < sizeof(id))
		return NULL;
	memcpy(&id, bytes, sizeof(id));
	return only_if(arena, EXPR_EQUAL, word_at(arena, base, id_at), expr_constant(arena, id),
		       base);
}

/* At a site in a file that links to the C library. NULL if that cannot be found. */
static const struct expr *address_of_errno(struct scope *scope)
{
	struct binary *libc = open_libc(scope);
	const struct expr *base = libc ? base_of_libc(scope, libc) : NULL, *address = NULL;
	uint64_t offset = 0;

	if (base && binary_thread_variable(libc, "errno", true, &offset))
		address = address_in(scope, libc, base, offset);
	binary_close(libc);
	return address;
}

bool scope_thread_symbol(struct scope *scope, const char *name, bool may_be_static,
			 struct object *out)
{
	const struct image *image = scope->site->image;
	const bool is_errno = equals(name, "errno");
	const struct expr *address = NULL;
	struct thread_place place;
	uint64_t offset = 0;

	if (image->kind != IMAGE_USER)
		return false;
	if (binary_thread_import(image->binary, name, &place))
		address = address_at(scope, NULL, place);
	else if (binary_thread_variable(image->binary, name, may_be_static, &offset))
		address = scope_thread_address(scope, offset);
	else if (is_errno && !image->is_go)
		address = address_of_errno(scope);
	if (!address)
		return false;
	*out = object_memory(address, is_errno ? type_integer(32, true) : NULL);
	return true;
}
