#include "resolve/layout.h"

/* A member that this kernel does not have leaves its field unknown. */
struct error *layout_fill(struct resolver *resolver, struct image *image,
			  struct kernel_layout *layout)
{
	const struct type *type = NULL;
	struct btf_info *btf;

	TRY(image_btf(resolver, image, &btf));
	for (size_t i = 0; i < LAYOUT_FIELDS && (btf || image->debug); i++) {
		const char *name = layout_rows[i].type;

		if (i == 0 || !equals(name, layout_rows[i - 1].type))
			TRY(btf ? btf_info_type(btf, TYPE_STRUCT, name, &type)
				: debug_info_type(image->debug, NULL, TYPE_STRUCT, name, &type));
		if (type && !layout->known[i])
			TRY(type_offset_of(type, layout_rows[i].member, &layout->offsets[i],
					   &layout->known[i]));
	}
	return NULL;
}
