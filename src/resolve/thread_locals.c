#include "resolve/thread_locals.h"

#include "arch/architecture.h"
#include "elf/thread_storage.h"
#include "resolve/types.h"
#include "type/builtin.h"

static const struct expr *thread_pointer(struct scope *scope)
{
	struct arena *arena = scope->arena;
	const struct type *task = NULL;
	bool is_found = false;
	uint32_t offset = 0;

	error_destroy(scope_kernel_struct(scope, "task_struct", &task));
	if (task)
		error_destroy(
			type_offset_of(task, arch->kernel->thread_pointer, &offset, &is_found));
	if (!is_found)
		return expr_unavailable();
	return expr_not_null(
		arena,
		expr_load(arena, expr_offset(arena, expr_leaf(arena, EXPR_CURRENT, 0), offset),
			  WORD_SIZE, SPACE_KERNEL));
}

const struct expr *scope_thread_block(struct scope *scope)
{
	const struct image *image = scope->site->image;
	struct arena *arena = scope->arena;
	struct thread_block block;

	if (image->kind != IMAGE_USER || !binary_thread_block(image->binary, &block))
		return expr_unavailable();

	const struct expr *address = thread_pointer(scope);

	if (block.slot)
		address = expr_binary(arena, EXPR_ADD, false, address,
				      expr_load(arena,
						expr_address(arena, image->id, NULL, block.slot),
						WORD_SIZE, SPACE_USER));
	return expr_offset(arena, address, block.offset);
}

bool scope_thread_symbol(struct scope *scope, const char *name, struct object *out)
{
	const struct image *image = scope->site->image;
	uint64_t offset = 0;

	if (image->kind != IMAGE_USER || !binary_thread_variable(image->binary, name, &offset))
		return false;
	*out = object_memory(expr_offset(scope->arena, scope_thread_block(scope), offset),
			     equals(name, "errno") ? type_integer(32, true) : NULL);
	return true;
}
