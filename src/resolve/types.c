#include "resolve/types.h"

#include "arch/architecture.h"
#include "type/builtin.h"
#include "type/name.h"

static const struct code_point *point_in(const struct scope *scope, const struct image *image)
{
	const struct site *site = scope->site;

	return image == site->image && site->point.instance ? &site->point : NULL;
}

/* The image to try after `image`, or NULL. */
static struct error *next_image(struct scope *scope, struct image **image)
{
	bool has_vmlinux =
		(*image)->kind == IMAGE_MODULE && image_knows_its_kernel(scope->resolver, *image);

	*image = NULL;
	return has_vmlinux ? image_vmlinux(scope->resolver, image) : NULL;
}

static struct error *type_from(struct scope *scope, struct image *image, enum type_kind kind,
			       const char *name, const struct type **out)
{
	struct btf_info *btf;

	*out = NULL;
	while (image && !*out) {
		const struct code_point *point = point_in(scope, image);

		/* With no unit to start from, BTF is as right as DWARF and far quicker. */
		if (point)
			TRY(debug_info_type(image->debug, point, kind, name, out));
		if (*out)
			break;
		TRY(image_btf(scope->resolver, image, &btf));
		if (btf)
			TRY(btf_info_type(btf, kind, name, out));
		if (!*out && !point && image->debug)
			TRY(debug_info_type(image->debug, NULL, kind, name, out));
		TRY(next_image(scope, &image));
	}
	return NULL;
}

struct error *scope_type(struct scope *scope, enum type_kind kind, const char *name,
			 const struct type **out)
{
	return type_from(scope, scope->site->image, kind, name, out);
}

struct error *scope_kernel_struct(struct scope *scope, const char *name, const struct type **out)
{
	struct image *image = scope->site->image;

	if (image->kind == IMAGE_USER)
		TRY(image_vmlinux(scope->resolver, &image));
	return type_from(scope, image, TYPE_STRUCT, name, out);
}

struct error *scope_enumerator(struct scope *scope, const char *name, const struct enumerator **out,
			       bool *is_signed)
{
	struct image *image = scope->site->image;
	struct btf_info *btf;

	*out = NULL;
	while (image && !*out) {
		if (image->debug)
			TRY(debug_info_enumerator(image->debug, point_in(scope, image), name, out,
						  is_signed));
		if (*out)
			break;
		TRY(image_btf(scope->resolver, image, &btf));
		if (btf)
			TRY(btf_info_enumerator(btf, name, out, is_signed));
		TRY(next_image(scope, &image));
	}
	return NULL;
}

struct error *scope_enums(struct scope *scope, const char *prefix, type_vector *found)
{
	struct image *image = scope->site->image;
	struct btf_info *btf;

	while (image && !found->count) {
		TRY(image_btf(scope->resolver, image, &btf));
		if (btf)
			btf_info_enums(btf, prefix, scope->arena, found);
		if (!found->count && image->debug)
			TRY(debug_info_enums(image->debug, point_in(scope, image), prefix,
					     scope->arena, found));
		TRY(next_image(scope, &image));
	}
	return NULL;
}

static struct error *undefined(struct scope *scope, const char *name)
{
	struct error *error = error_new("no definition of %s is known", name);

	error_hint(error, "+OFFSET(...) reads memory with no type");
	return resolver_wants_dwarf(scope->resolver, scope->site->image, error);
}

struct error *scope_complete(struct scope *scope, const struct type **type)
{
	const struct type *declared = type_strip(*type), *defined = NULL;

	*type = declared;
	if (!declared->is_declaration)
		return NULL;
	if (declared->name)
		TRY(scope_type(scope, declared->kind, declared->name, &defined));
	if (!defined)
		return undefined(scope, type_name(scope->arena, declared));
	*type = defined;
	return NULL;
}

static struct error *named_type(struct scope *scope, const struct c_type *cast,
				const struct type **out)
{
	if (cast->tag)
		return scope_type(scope,
				  equals(cast->tag, "struct")  ? TYPE_STRUCT
				  : equals(cast->tag, "union") ? TYPE_UNION
							       : TYPE_ENUM,
				  cast->name, out);
	*out = type_builtin(scope->arena, cast->name);
	if (*out && equals(cast->name, "char") && !arch->is_char_signed) {
		struct type *plain = arena_copy(scope->arena, *out, sizeof(**out));

		plain->is_signed = false;
		*out = plain;
	}
	if (!*out)
		TRY(scope_type(scope, TYPE_TYPEDEF, cast->name, out));
	/* C++ needs no tag. */
	return *out ? NULL : scope_type(scope, TYPE_STRUCT, cast->name, out);
}

struct error *scope_cast_type(struct scope *scope, const struct c_type *cast,
			      const struct type **out)
{
	TRY(scope_error_at(scope, named_type(scope, cast, out), cast->span));
	if (!*out)
		return scope_error_at(scope,
				      undefined(scope, cast->tag
							       ? arena_printf(scope->arena, "%s %s",
									      cast->tag, cast->name)
							       : cast->name),
				      cast->span);
	if (cast->is_const)
		*out = type_const_of(scope->arena, *out);
	for (uint32_t i = 0; i < cast->pointers; i++)
		*out = type_pointer_to(scope->arena, *out);
	return NULL;
}
