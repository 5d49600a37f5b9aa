#include "kernel/bpf_links.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "kernel/extensions.h"
#include "kernel/feature_probe.h"

/* BPF_LINK_CREATE's attributes for a uprobe_multi link, as in Linux 6.6. */
struct uprobe_multi_attributes {
	uint32_t program, target, attach_type, link_flags;
	uint64_t path, offsets, semaphores, cookies;
	uint32_t count, flags, pid, padding;
};

/* struct bpf_link_info as in Linux 6.7. */
struct link_info {
	uint32_t type, id, program_id, padding;
	union {
		struct {
			uint64_t addresses, count_and_flags, missed;
		} kprobe_multi;
		struct {
			uint64_t type, name, length_and_offset, address, missed;
		} kprobe;
	};
};

static int result_of(long result)
{
	return result < 0 ? -errno : (int)result;
}

static int open_event(struct perf_event_attr *attributes, pid_t pid)
{
	attributes->size = sizeof(*attributes);
	return result_of(syscall(SYS_perf_event_open, attributes, pid ? pid : -1, pid ? -1 : 0, -1,
				 PERF_FLAG_FD_CLOEXEC));
}

int pmu_open_event(const struct pmu_probe *probe)
{
	struct perf_event_attr attributes = {
		.type = probe->pmu->type,
		.config = (probe->is_return ? probe->pmu->return_flag : 0) |
			  probe->semaphore << probe->pmu->semaphore_shift,
		.config1 = (uintptr_t)probe->name,
		.config2 = probe->offset,
	};

	return open_event(&attributes, probe->pid);
}

/*
 * The link keeps the event open, so a probe costs one descriptor. Such links came with cookies, and
 * without them the event itself holds the program.
 */
static int link_event(int program, int event, uint64_t cookie)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie);
	int link = event;

	if (event < 0)
		return event;
	if (has_extension(NULL, EXTENSION_COOKIES))
		link = bpf_link_create(program, event, BPF_PERF_EVENT, &options);
	else if (ioctl(event, PERF_EVENT_IOC_SET_BPF, program))
		link = -errno;
	if (link != event)
		close(event);
	return link;
}

int link_create_pmu(int program, const struct pmu_probe *probe, uint64_t cookie)
{
	return link_event(program, pmu_open_event(probe), cookie);
}

int link_create_trampoline(int program)
{
	return bpf_raw_tracepoint_open(NULL, program);
}

static int create_uprobe_multi(int program, const struct multi_probe *probe)
{
	struct uprobe_multi_attributes attributes = {
		.program = (uint32_t)program,
		.attach_type = ATTACH_TYPE_UPROBE_MULTI,
		.path = (uintptr_t)probe->path,
		.offsets = (uintptr_t)probe->places,
		.semaphores = (uintptr_t)probe->semaphores,
		.cookies = (uintptr_t)probe->cookies,
		.count = probe->count,
		.flags = probe->is_return,
		.pid = (uint32_t)probe->pid,
	};

	return result_of(syscall(SYS_bpf, BPF_LINK_CREATE, &attributes, sizeof(attributes)));
}

int link_create_multi(int program, const struct multi_probe *probe)
{
	if (probe->path)
		return create_uprobe_multi(program, probe);

	/* libbpf refuses an attach type that is newer than itself. */
	union bpf_attr attributes;

	memset(&attributes, 0, sizeof(attributes));
	attributes.link_create.prog_fd = (uint32_t)program;
	attributes.link_create.attach_type =
		probe->is_session ? ATTACH_TYPE_KPROBE_SESSION : BPF_TRACE_KPROBE_MULTI;
	attributes.link_create.kprobe_multi = (typeof(attributes.link_create.kprobe_multi)){
		.flags = probe->is_return && !probe->is_session ? BPF_F_KPROBE_MULTI_RETURN : 0,
		.cnt = probe->count,
		.syms = (uintptr_t)probe->names,
		.addrs = probe->names ? 0 : (uintptr_t)probe->places,
		.cookies = (uintptr_t)probe->cookies,
	};
	return result_of(syscall(SYS_bpf, BPF_LINK_CREATE, &attributes, sizeof(attributes)));
}

/* The kernel says how much of the structure it knows. */
static bool read_link_info(int link, struct link_info *info)
{
	uint32_t size = sizeof(*info);

	memset(info, 0, sizeof(*info));
	return bpf_obj_get_info_by_fd(link, info, &size) == 0 && size == sizeof(*info);
}

uint64_t link_trampoline_key(int link)
{
	const uint32_t is_kernel_function = 1U << 31;
	struct bpf_link_info info = {0};
	uint32_t size = sizeof(info);

	if (bpf_obj_get_info_by_fd(link, &info, &size))
		return 0;
	return (uint64_t)info.tracing.target_obj_id << 32 | is_kernel_function |
	       info.tracing.target_btf_id;
}

bool links_report_misses(void)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_period = 1,
		.disabled = true,
	};
	CLEANUP_CLOSE int program =
		feature_probe_load(&(struct feature_probe){.type = BPF_PROG_TYPE_PERF_EVENT});
	CLEANUP_CLOSE int link = link_event(program, open_event(&attributes, getpid()), 0);
	struct link_info info;

	return link >= 0 && read_link_info(link, &info);
}

bool link_read_misses(int link, uint64_t *misses)
{
	struct link_info info;

	if (!read_link_info(link, &info))
		return false;
	*misses = info.type == BPF_LINK_TYPE_KPROBE_MULTI ? info.kprobe_multi.missed
							  : info.kprobe.missed;
	return true;
}

bool program_read_misses(int program, uint64_t *misses)
{
	struct bpf_prog_info info = {0};
	uint32_t size = sizeof(info);

	if (bpf_obj_get_info_by_fd(program, &info, &size))
		return false;
	*misses = info.recursion_misses;
	return true;
}
