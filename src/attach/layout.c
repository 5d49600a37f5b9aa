#include "attach/layout.h"

/* A plan lacks the rows that were added after it was saved, and the kernel's BTF supplies them. */
static bool find_offset(const struct kernel_layout *layout, struct kernel *kernel,
			enum layout_field field, __u32 *offset)
{
	if (layout->known[field]) {
		*offset = layout->offsets[field];
		return true;
	}

	struct btf_info *btf = kernel_btf(kernel);

	return btf &&
	       btf_info_offset(btf, layout_rows[field].type, layout_rows[field].member, offset);
}

static bool is_wanted(enum offset_group group, const struct code_needs *needs,
		      const struct traits *traits)
{
	switch (group) {
	case OFFSETS_FOR_COMM:
	case OFFSETS_FOR_PID_NAMESPACES:
		return true;
	case OFFSETS_FOR_SHADOW_STACK:
		return traits->has_graph_probes;
	case OFFSETS_FOR_MAPPINGS:
	case OFFSETS_FOR_USERFAULTFD:
		return needs->has_user_sites;
	case OFFSETS_FOR_PATHS:
	case OFFSETS_FOR_NAMESPACE_FILES:
	case OFFSETS_FOR_DMA_BUFFERS:
	case OFFSETS_FOR_BACKING_FILES:
		return needs->has_paths;
	case OFFSETS_FOR_MOUNT_LISTS:
	case OFFSETS_FOR_MOUNT_RING:
	case OFFSETS_FOR_MOUNT_CHAIN:
		return needs->has_dentry_paths;
	case OFFSET_GROUPS:
		break;
	}
	abort();
}

static struct error *unknown_layout(const char *what)
{
	return error_hint(
		error_new("a path needs the layout of the running kernel's %s, which is not known",
			  what),
		"it comes from the kernel's BTF or DWARF: see --btf and -k");
}

struct error *layout_offsets(const struct kernel_layout *layout, struct kernel *kernel,
			     const struct code_needs *needs, const struct traits *traits,
			     struct kernel_offsets *offsets)
{
	bool fits = !layout->build_id || same_text(kernel_build_id(kernel, NULL), layout->build_id);
	__u8 *knows = offsets->knows;

	for (enum offset_group group = 0; group < OFFSET_GROUPS; group++)
		knows[group] = fits && is_wanted(group, needs, traits);
	for (enum layout_field field = 0; field < LAYOUT_FIELDS; field++) {
		enum offset_group group = layout_rows[field].group;

		knows[group] =
			knows[group] && find_offset(layout, kernel, field, &offsets->of[field]);
	}
	if (needs->has_paths && !knows[OFFSETS_FOR_PATHS])
		return unknown_layout("dentries and mounts");
	if (needs->has_dentry_paths &&
	    !(knows[OFFSETS_FOR_MOUNT_LISTS] &&
	      (knows[OFFSETS_FOR_MOUNT_RING] || knows[OFFSETS_FOR_MOUNT_CHAIN])))
		return error_hint(unknown_layout("lists of mounts"),
				  "a struct file or path has its own mount; :%%pd gives a dentry's "
				  "last name");
	return NULL;
}
