#include "attach/layout.h"

#include "arch/architecture.h"
#include "base/log.h"
#include "kernel/extensions.h"
#include "kernel/linear_map.h"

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

static bool has_paths(const struct code_needs *needs)
{
	return needs_text(needs, CAPTURE_PATH) || needs_text(needs, CAPTURE_DENTRY_PATH) ||
	       needs_text(needs, CAPTURE_DESCRIPTOR);
}

static bool reads_text(const struct code_needs *needs)
{
	return needs_text(needs, CAPTURE_STRING) || needs_text(needs, CAPTURE_STRINGS) ||
	       needs_text(needs, CAPTURE_BYTES);
}

static bool reads_text_of_call(const struct code_needs *needs)
{
	return needs->has_syscall_sites && reads_text(needs);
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
		return needs->has_user_sites;
	case OFFSETS_FOR_USERFAULTFD:
		return needs->has_user_sites || reads_text_of_call(needs);
	case OFFSETS_FOR_PAGE_CACHE:
		/* A uprobe that can sleep brings the page in. */
		return reads_text_of_call(needs) ||
		       (needs->has_user_sites && reads_text(needs) && !can_look_at_mappings());
	case OFFSETS_FOR_FOLIOS:
	case OFFSETS_FOR_PAGES:
		return is_wanted(OFFSETS_FOR_PAGE_CACHE, needs, traits);
	case OFFSETS_FOR_MAPPING_TREE:
		return is_wanted(OFFSETS_FOR_PAGE_CACHE, needs, traits) && !can_look_at_mappings();
	case OFFSETS_FOR_PATHS:
	case OFFSETS_FOR_NAMESPACE_FILES:
	case OFFSETS_FOR_DMA_BUFFERS:
	case OFFSETS_FOR_BACKING_FILES:
		return has_paths(needs);
	case OFFSETS_FOR_MOUNT_LISTS:
	case OFFSETS_FOR_MOUNT_RING:
	case OFFSETS_FOR_MOUNT_CHAIN:
		return needs_text(needs, CAPTURE_DENTRY_PATH);
	case OFFSETS_FOR_PARENTS:
		return needs_task_field(needs, TASK_PPID);
	case OFFSETS_FOR_DESCRIPTORS:
		return needs_text(needs, CAPTURE_DESCRIPTOR);
	case OFFSETS_FOR_CGROUPS:
		return needs_text(needs, CAPTURE_CGROUP);
	case OFFSETS_FOR_PLAIN_NODES:
	case OFFSETS_FOR_RCU_NODES:
		return needs_text(needs, CAPTURE_CGROUP) || needs->has_modules;
	case OFFSETS_FOR_MODULE_LOADS:
		return needs->has_modules;
	case OFFSETS_FOR_SOCKETS:
	case OFFSETS_FOR_UNIX_SOCKETS:
		return needs_text(needs, CAPTURE_SOCK);
	case OFFSETS_FOR_IPV6:
		return needs_text(needs, CAPTURE_SOCK) || needs_text(needs, CAPTURE_PACKET);
	case OFFSETS_FOR_PACKETS:
		return needs_text(needs, CAPTURE_PACKET);
	case OFFSETS_FOR_TASK_SOFTIRQS:
		return needs->has_root;
	case OFFSETS_FOR_KERNEL_STACKS:
		return needs->has_user_stack;
	case OFFSETS_FOR_KRETPROBES:
		return arch->registers->link != NO_REGISTER;
	case OFFSET_GROUPS:
		break;
	}
	abort();
}

static struct error *unknown_layout(const char *user, const char *what)
{
	return error_hint(
		error_new("%s needs the layout of the running kernel's %s, which is not known",
			  user, what),
		"it comes from the kernel's BTF or DWARF: see --btf and -k");
}

/* The groups without which what wants them cannot be done at all. */
static const struct {
	enum offset_group group;
	const char *user, *what;
} essentials[] = {
	{OFFSETS_FOR_PATHS, "a path", "dentries and mounts"},
	{OFFSETS_FOR_DESCRIPTORS, ":fd", "tables of open files"},
	{OFFSETS_FOR_PARENTS, "$ppid", "tasks"},
	{OFFSETS_FOR_CGROUPS, "$cgroup", "cgroups"},
	{OFFSETS_FOR_SOCKETS, ":sock", "sockets"},
	{OFFSETS_FOR_PACKETS, ":packet", "packets"},
};

/* Before Linux 5.16 the first page of what is now a folio stands for it. */
static void complete_page_cache(struct kernel_offsets *offsets)
{
	__u8 *knows = offsets->knows;

	if (!knows[OFFSETS_FOR_FOLIOS]) {
		offsets->of[LAYOUT_FOLIO_CACHE] = offsets->of[LAYOUT_PAGE_OWNER];
		offsets->of[LAYOUT_FOLIO_INDEX] = offsets->of[LAYOUT_PAGE_INDEX];
	}
	knows[OFFSETS_FOR_PAGE_CACHE] = knows[OFFSETS_FOR_PAGE_CACHE] &&
					(knows[OFFSETS_FOR_FOLIOS] || knows[OFFSETS_FOR_PAGES]) &&
					(knows[OFFSETS_FOR_MAPPING_TREE] || can_look_at_mappings());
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
	complete_page_cache(offsets);
	knows[OFFSETS_FOR_CGROUPS] &= knows[OFFSETS_FOR_PLAIN_NODES] | knows[OFFSETS_FOR_RCU_NODES];
	/* One read takes an sk_buff up to its `data`. */
	for (enum layout_field field = LAYOUT_PACKET_HEAD; field <= LAYOUT_PACKET_CONTROL; field++)
		knows[OFFSETS_FOR_PACKETS] &=
			offsets->of[field] <=
			SMALLER(offsets->of[LAYOUT_PACKET_DATA], ABI_PACKET_SIZE);
	for (size_t i = 0; i < ARRAY_SIZE(essentials); i++) {
		if (is_wanted(essentials[i].group, needs, traits) && !knows[essentials[i].group])
			return unknown_layout(essentials[i].user, essentials[i].what);
	}
	if (needs_text(needs, CAPTURE_DENTRY_PATH) &&
	    !(knows[OFFSETS_FOR_MOUNT_LISTS] &&
	      (knows[OFFSETS_FOR_MOUNT_RING] || knows[OFFSETS_FOR_MOUNT_CHAIN])))
		return error_hint(unknown_layout("a path", "lists of mounts"),
				  "a struct file or path has its own mount; :%%pd gives a dentry's "
				  "last name");
	return NULL;
}

static struct error *find_page_cache(struct kernel_addresses *addresses,
				     struct page_cache_settings *out)
{
	struct btf_info *btf = kernel_btf(addresses->kernel);
	const struct enumerator *uptodate = NULL;
	struct linear_map map = {0};
	uint64_t top_shift = 0;
	bool is_signed;

	if (btf)
		TRY(btf_info_enumerator(btf, "PG_uptodate", &uptodate, &is_signed));
	if (!uptodate)
		return error_new("BTF has no PG_uptodate");
	*out = (struct page_cache_settings){
		.uptodate_bit = (uint32_t)uptodate->value,
		.page_shift = (uint16_t)__builtin_ctz((unsigned)getpagesize()),
		.is_fixed = arch->kernel->has_fixed_linear_map};
	if (out->is_fixed) {
		TRY(linear_map_find(addresses, &map));
		top_shift = map.top_shift;
	} else {
		TRY(kernel_address(addresses, NULL, "vmemmap_base", &map.first_page));
		TRY(kernel_address(addresses, NULL, "page_offset_base", &map.start));
		/* A kernel with four levels of page tables only has no such variable. */
		error_destroy(kernel_address(addresses, NULL, "pgdir_shift", &top_shift));
	}
	out->first_page = map.first_page;
	out->direct_map = map.start;
	out->top_shift = top_shift;
	out->physical_zero = map.physical_zero;
	return NULL;
}

void layout_find_page_cache(struct kernel_addresses *addresses, struct settings *settings)
{
	if (!settings->offsets.knows[OFFSETS_FOR_PAGE_CACHE])
		return;

	CLEANUP_ERROR struct error *error = find_page_cache(addresses, &settings->page_cache);

	if (error)
		log_verbose("text on a page that is not yet touched cannot be read: %s",
			    error->message);
	settings->offsets.knows[OFFSETS_FOR_PAGE_CACHE] = !error;
}

/* From Linux 6.2 to 6.14 the count is a member of the struct pcpu_hot. On arm64 it is the task's.
 */
static struct error *find_preempt_count(struct kernel_addresses *addresses,
					struct root_settings *out)
{
	struct btf_info *btf = kernel_btf(addresses->kernel);
	uint32_t offset = 0;
	const bool is_member = btf && btf_info_offset(btf, "pcpu_hot", "preempt_count", &offset);
	uint64_t count, cpu_offsets;

	if (btf && btf_info_offset(btf, "task_struct", "thread_info.preempt.count", &offset)) {
		out->preempt_count = offset;
		return NULL;
	}
	TRY(kernel_address(addresses, NULL, is_member ? "pcpu_hot" : "__preempt_count", &count));
	TRY(kernel_address(addresses, NULL, "__per_cpu_offset", &cpu_offsets));
	out->preempt_count = count + offset;
	out->cpu_offsets = cpu_offsets;
	return NULL;
}

void layout_find_interrupts(struct kernel_addresses *addresses, const struct plan *plan,
			    struct settings *settings)
{
	bool has_kernel_sites = false;

	vector_for_each(site, &plan->sites)
		has_kernel_sites |= !site_is_user(plan, site);
	if (!plan->view || !has_kernel_sites)
		return;

	CLEANUP_ERROR struct error *error = find_preempt_count(addresses, &settings->roots);

	/* Inside a kernel function an interrupt has a stack of its own, which tells it apart. */
	if (error && site_is_user(plan, plan->sites.items))
		log_warning("the work of interrupts cannot be told from that of the program: %s",
			    error->message);
}

struct error *layout_find_cgroup_root(struct kernel_memory *memory, struct settings *settings)
{
	static const enum layout_field way[] = {LAYOUT_TASK_NAMESPACES, LAYOUT_NAMESPACES_CGROUP,
						LAYOUT_CGROUP_NAMESPACE_ROOT, LAYOUT_SET_CGROUP};
	const __u32 *offsets = settings->offsets.of;
	uint64_t object = kernel_own_task(memory), node = 0, level = 0;

	for (size_t i = 0; i < ARRAY_SIZE(way); i++)
		kernel_read_number(memory, object + offsets[way[i]], sizeof(object), &object);
	if (!kernel_read_number(memory, object + offsets[LAYOUT_CGROUP_NODE], sizeof(node),
				&node) ||
	    !kernel_read_number(memory, object + offsets[LAYOUT_CGROUP_LEVEL], sizeof(uint32_t),
				&level))
		return error_new(
			"$cgroup needs the root of this cgroup namespace, which cannot be read");
	settings->cgroup_root = (struct cgroup_place){node, level};
	return NULL;
}
