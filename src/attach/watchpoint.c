/*
 * Hardware watchpoints, as perf events: one on each CPU for the kernel's memory, and one on each
 * thread for a program's. New threads inherit theirs.
 */
#include "attach/watchpoint.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "arch/registers.h"
#include "attach/probes.h"
#include "attach/types.h"
#include "elf/mappings.h"

enum {
	THREAD_ATTEMPTS = 20
};

/* The memory of the process `pid`, or with 0 the kernel's. */
struct memory {
	const struct plan *plan;
	struct kernel_addresses *addresses;
	pid_t pid;
};

static bool read_memory(const struct memory *memory, uint64_t address, size_t size, uint64_t *out)
{
	*out = 0;
	if (!memory->pid)
		return kernel_read_number(&memory->addresses->memory, address, size, out);
	return process_vm_readv(memory->pid, &(struct iovec){out, size}, 1,
				&(struct iovec){(void *)(uintptr_t)address, size}, 1,
				0) == (ssize_t)size;
}

/* The site's place is a byte of the program's code. */
static struct error *find_bias(const struct plan_image *image, const struct plan_place *place,
			       pid_t pid, uint64_t *bias)
{
	CLEANUP_ARENA struct arena arena = {0};
	code_mapping_vector mappings = {0};
	struct stat status = {0};

	stat(image->path, &status);
	TRY(code_mappings_read(&arena, (uint32_t)pid, &mappings));
	vector_for_each(mapping, &mappings) {
		const uint64_t distance = place->anchor_offset - mapping->offset;

		if (mapping->inode == status.st_ino && distance < mapping->end - mapping->start &&
		    equals(basename(mapping->name), basename(image->name))) {
			*bias = mapping->start + distance - place->link_address;
			return NULL;
		}
	}
	return error_new("process %d has not loaded %s", pid, image->name);
}

static struct error *evaluate(const struct memory *memory, const struct expr *expr, uint64_t bias,
			      uint64_t *out)
{
	*out = expr->kind == EXPR_ADDRESS ? bias : 0;
	if (expr->kind == EXPR_ADDRESS && expr->name)
		TRY(kernel_address(memory->addresses, plan_module(memory->plan, expr->image),
				   expr->name, out));
	if (expr->left)
		TRY(evaluate(memory, expr->left, bias, out));
	*out += (expr->right ?: expr)->number;
	if (expr->kind == EXPR_LOAD && !read_memory(memory, *out, WORD_SIZE, out))
		return error_new("its address cannot be read");
	return NULL;
}

/* The hardware takes 1, 2, 4 or 8 aligned bytes. Gives how many hold the variable, or more. */
static uint64_t covering_size(uint64_t address, uint32_t size)
{
	uint64_t covering = 1;

	while (covering <= WORD_SIZE && address % covering + size > covering)
		covering *= 2;
	return covering;
}

static struct error *locate(const struct memory *memory, const struct plan_site *site,
			    struct watched *out)
{
	uint64_t bias = 0, address, value;

	if (memory->pid)
		TRY(find_bias(&memory->plan->images.items[site->image], &site->place, memory->pid,
			      &bias));
	TRY(evaluate(memory, site->watched, bias, &address));
	if (covering_size(address, site->watched_size) > WORD_SIZE)
		return error_hint(error_new("it lies in two words, and a watchpoint covers one"),
				  "watch a part of it, as in @NAME/2%%write");
	if (memory->pid && !process_may_write((uint32_t)memory->pid, address))
		return error_new("process %d has no writable memory at 0x%" PRIx64, memory->pid,
				 address);
	if (!read_memory(memory, address, site->watched_size, &value))
		return error_new("there is no memory at 0x%" PRIx64 " that can be read", address);
	*out = (struct watched){.address = address, .bias = bias, .value = value};
	return NULL;
}

struct error *watchpoint_locate(const struct plan *plan, const struct plan_site *site,
				struct kernel_addresses *addresses, pid_t pid, struct watched *out)
{
	const struct memory memory = {plan, addresses,
				      site_is_user(plan, site) ? process_live_thread(pid) : 0};

	return error_prefix(locate(&memory, site, out), "cannot watch %s", site->place.symbol);
}

/* For the thread `tid`, or with -1 for the CPU. Gives 0 or a negative errno. */
static int add_event(const struct link_request *request, pid_t tid, int cpu, struct link_set *links)
{
	const uint64_t address = request->watched->address;
	const uint64_t size = covering_size(address, request->watched_size);
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_BREAKPOINT,
		.size = sizeof(attributes),
		.bp_type = HW_BREAKPOINT_W,
		.bp_addr = address - address % size,
		.bp_len = size,
		.sample_period = 1,
		.disabled = true,
		.inherit = tid > 0,
		.inherit_thread = tid > 0,
		.remove_on_exec = tid > 0,
	};
	const int fd =
		(int)syscall(SYS_perf_event_open, &attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	/* The thread has ended, or the CPU is offline. */
	if (fd < 0)
		return errno == ESRCH || errno == ENODEV ? 0 : -errno;
	vector_push(&links->arena, &links->fds, fd);
	return ioctl(fd, PERF_EVENT_IOC_SET_BPF, request->program) ||
			       ioctl(fd, PERF_EVENT_IOC_ENABLE, 0)
		       ? -errno
		       : 0;
}

/* A thread that starts meanwhile may or may not inherit one, so all is then done again. */
static int watch_threads(const struct link_request *request, struct link_set *links)
{
	for (int attempt = 0; attempt < THREAD_ATTEMPTS; attempt++) {
		string_vector before = {0}, after = {0};
		bool has_new = false;

		process_list_threads(&links->arena, request->watched_pid, &before);
		error_destroy(probes_reserve_descriptors(2 * before.count));
		vector_for_each(thread, &before) {
			int failure =
				add_event(request, (pid_t)strtol(*thread, NULL, 10), -1, links);

			if (failure)
				return failure;
		}
		process_list_threads(&links->arena, request->watched_pid, &after);
		vector_for_each(thread, &after)
			has_new |= !string_vector_contains(&before, *thread);
		if (!has_new)
			return links->fds.count ? 0 : -ESRCH;
		while (links->fds.count)
			close(links->fds.items[--links->fds.count]);
	}
	return -EAGAIN;
}

static int watch_cpus(const struct link_request *request, struct link_set *links)
{
	const int count = (int)sysconf(_SC_NPROCESSORS_CONF);
	int failure = 0;

	error_destroy(probes_reserve_descriptors(2 * (size_t)count));
	for (int cpu = 0; cpu < count && !failure; cpu++)
		failure = add_event(request, -1, cpu, links);
	return failure;
}

static int link_watchpoints(const struct link_request *request, struct link_set *links)
{
	const struct memory memory = {
		NULL, request->addresses,
		request->watched_pid ? process_live_thread(request->watched_pid) : 0};
	struct watched *watched = request->watched;
	__u64 first = watched->value;
	uint64_t value;
	int failure = memory.pid ? watch_threads(request, links) : watch_cpus(request, links);

	/* It may have been written since it was located. */
	if (!failure && read_memory(&memory, watched->address, request->watched_size, &value))
		__atomic_compare_exchange_n(&watched->value, &first, value, false, __ATOMIC_SEQ_CST,
					    __ATOMIC_SEQ_CST);
	return failure;
}

bool watchpoint_stop(int link, uint64_t *traps)
{
	return ioctl(link, PERF_EVENT_IOC_DISABLE, 0) == 0 &&
	       read(link, traps, sizeof(*traps)) == sizeof(*traps);
}

const struct attach_type watchpoint_type = {
	.method = ATTACH_WATCHPOINT,
	.feature = FEATURE_BPF,
	.has_own_programs = true,
	.misses = MISSES_AMONG_TRAPS,
	.body_cost_ns = 1000,
	.link_several = link_watchpoints,
};
