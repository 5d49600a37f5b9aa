/* The offsets in the kernel's structures that the tracer needs. */
#include "resolve/draft.h"

static const struct {
	const char *type, *member;
} fields[] = {
#define LAYOUT_ROW(name, type, member) {type, member},
	KERNEL_LAYOUT(LAYOUT_ROW)
#undef LAYOUT_ROW
};

/* A member that this kernel does not have leaves the field unknown. */
static struct error *fill_field(struct arena *arena, const struct type *type, size_t field,
				struct kernel_layout *layout)
{
	const char *path = fields[field].member;
	uint64_t offset = *path ? 0 : type_size(type);

	while (*path) {
		size_t length = strcspn(path, ".");
		struct member member;

		TRY(type_find_member(type, arena_strndup(arena, path, length), &member));
		if (!member.type)
			return NULL;
		offset += member.first_bit / 8;
		type = member.type;
		path += length + (path[length] == '.');
	}
	layout->known[field] = true;
	layout->offsets[field] = (uint32_t)offset;
	return NULL;
}

struct error *layout_fill(struct resolver *resolver, struct image *image,
			  struct kernel_layout *layout)
{
	const struct type *type = NULL;
	struct btf_info *btf;

	TRY(image_btf(resolver, image, &btf));
	for (size_t i = 0; i < LAYOUT_FIELDS && (btf || image->debug); i++) {
		const char *name = fields[i].type;

		if (i == 0 || !equals(name, fields[i - 1].type))
			TRY(btf ? btf_info_type(btf, TYPE_STRUCT, name, &type)
				: debug_info_type(image->debug, NULL, TYPE_STRUCT, name, &type));
		if (type && !layout->known[i])
			TRY(fill_field(&resolver->arena, type, i, layout));
	}
	return NULL;
}
