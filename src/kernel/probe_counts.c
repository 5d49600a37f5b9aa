#include "kernel/probe_counts.h"

#include "kernel/extensions.h"

/* In the order in which they lead from our task to the counts. */
enum field {
	TASK_FILES,
	FILES_TABLE,
	TABLE_FILES,
	FILE_DATA,
	LINK_START,
	LINK_FILE,
	PERF_CALL,
	EVENT_CALL,
	EVENT_PROBES,
	PROBE_LIST,
	PROBE_EVENT,
	KPROBE_PROBE,
	KPROBE_SLOTLESS,
	KPROBE_NESTED,
	KPROBE_FIRINGS,
	PROGRAM_STATISTICS,
	STATISTICS_SKIPS,
	KPROBE_FAULT_HANDLER,
};

static const struct {
	const char *type, *member;
} fields[] = {
	[TASK_FILES] = {"task_struct", "files"},
	[FILES_TABLE] = {"files_struct", "fdt"},
	[TABLE_FILES] = {"fdtable", "fd"},
	[FILE_DATA] = {"file", "private_data"},
	[LINK_START] = {"bpf_perf_link", "link"},
	[LINK_FILE] = {"bpf_perf_link", "perf_file"},
	[PERF_CALL] = {"perf_event", "tp_event"},
	[EVENT_CALL] = {"trace_probe_event", "call"},
	[EVENT_PROBES] = {"trace_probe_event", "probes.next"},
	[PROBE_LIST] = {"trace_probe", "list"},
	[PROBE_EVENT] = {"trace_probe", "event"},
	[KPROBE_PROBE] = {"trace_kprobe", "tp"},
	[KPROBE_SLOTLESS] = {"trace_kprobe", "rp.nmissed"},
	[KPROBE_NESTED] = {"trace_kprobe", "rp.kp.nmissed"},
	[KPROBE_FIRINGS] = {"trace_kprobe", "nhit"},
	[PROGRAM_STATISTICS] = {"bpf_prog", "stats"},
	[STATISTICS_SKIPS] = {"bpf_prog_stats", "misses"},
	[KPROBE_FAULT_HANDLER] = {"kprobe", "fault_handler"},
};

_Static_assert(ARRAY_SIZE(fields) == PROBE_COUNT_OFFSETS, "each field has an offset");

void probe_counts_init(struct probe_counts *counts, struct kernel_memory *memory,
		       struct btf_info *btf, uint64_t cpu_offsets)
{
	*counts = (struct probe_counts){.memory = memory, .cpu_offsets = cpu_offsets};
	if (!btf || !kernel_own_task(memory))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		counts->is_known[i] =
			btf_info_offset(btf, fields[i].type, fields[i].member, &counts->offsets[i]);
}

static bool knows(const struct probe_counts *counts, enum field first, enum field last)
{
	for (enum field field = first; field <= last; field++) {
		if (!counts->is_known[field])
			return false;
	}
	return true;
}

bool probe_counts_know_kprobes(const struct probe_counts *counts)
{
	return knows(counts, TASK_FILES, FILE_DATA) && knows(counts, PERF_CALL, KPROBE_FIRINGS) &&
	       (knows(counts, LINK_START, LINK_FILE) || !has_extension(NULL, EXTENSION_COOKIES));
}

/* Gives 0 for what cannot be read, and so does every step after that. */
static uint64_t pointer_at(const struct probe_counts *counts, uint64_t address)
{
	uint64_t pointer;

	kernel_read_number(counts->memory, address, sizeof(pointer), &pointer);
	return pointer;
}

static uint64_t follow(const struct probe_counts *counts, uint64_t address, enum field field)
{
	return pointer_at(counts, address + counts->offsets[field]);
}

/* What the kernel keeps behind one of our descriptors. */
static uint64_t data_of(const struct probe_counts *counts, int fd)
{
	uint64_t address = kernel_own_task(counts->memory);

	for (enum field field = TASK_FILES; field <= TABLE_FILES; field++)
		address = follow(counts, address, field);
	return follow(counts, pointer_at(counts, address + sizeof(address) * (size_t)fd),
		      FILE_DATA);
}

static uint64_t perf_event_of(const struct probe_counts *counts, int link)
{
	const uint64_t data = data_of(counts, link);

	if (!has_extension(NULL, EXTENSION_COOKIES))
		return data;
	return follow(counts, follow(counts, data - counts->offsets[LINK_START], LINK_FILE),
		      FILE_DATA);
}

struct kprobe_counts kprobe_find(const struct probe_counts *counts, int link)
{
	const uint32_t *offsets = counts->offsets;

	if (!probe_counts_know_kprobes(counts))
		return (struct kprobe_counts){0};

	uint64_t call = follow(counts, perf_event_of(counts, link), PERF_CALL);
	uint64_t event = call - offsets[EVENT_CALL];
	uint64_t probe = follow(counts, event, EVENT_PROBES) - offsets[PROBE_LIST];

	/* The probe points back at its event, which proves the way here. */
	if (!call || follow(counts, probe, PROBE_EVENT) != event)
		return (struct kprobe_counts){0};
	return (struct kprobe_counts){.address = probe - offsets[KPROBE_PROBE]};
}

bool kprobe_misses(const struct probe_counts *counts, struct kprobe_counts *probe, uint64_t *misses)
{
	const uint32_t *offsets = counts->offsets;
	uint64_t slotless, nested;

	if (!probe->address ||
	    !kernel_read_number(counts->memory, probe->address + offsets[KPROBE_SLOTLESS],
				sizeof(int), &slotless) ||
	    !kernel_read_number(counts->memory, probe->address + offsets[KPROBE_NESTED],
				sizeof(long), &nested))
		return false;
	/* CPUs race to raise it, so it can fall back a little. */
	probe->slotless += (uint64_t)LARGER((int32_t)(slotless - probe->slotless), 0);
	/* As long as kprobes had that member, each fault of a program's reads counted there too. */
	probe->has_doubt = nested && counts->is_known[KPROBE_FAULT_HANDLER];
	*misses = probe->slotless + (probe->has_doubt ? 0 : nested);
	return true;
}

bool kprobe_firings(const struct probe_counts *counts, const struct kprobe_counts *probe,
		    size_t cpu_count, uint64_t *firings)
{
	if (!probe->address || !counts->cpu_offsets)
		return false;

	uint64_t per_cpu = follow(counts, probe->address, KPROBE_FIRINGS), part;

	*firings = 0;
	for (size_t cpu = 0; cpu < cpu_count; cpu++) {
		uint64_t offset = pointer_at(counts, counts->cpu_offsets + sizeof(offset) * cpu);

		if (!kernel_read_number(counts->memory, per_cpu + offset, sizeof(long), &part))
			return false;
		*firings += part;
	}
	return true;
}

uint64_t program_skips_address(const struct probe_counts *counts, int program)
{
	if (!knows(counts, TASK_FILES, FILE_DATA) ||
	    !knows(counts, PROGRAM_STATISTICS, STATISTICS_SKIPS) || !counts->cpu_offsets)
		return 0;

	uint64_t statistics = follow(counts, data_of(counts, program), PROGRAM_STATISTICS);

	return statistics ? statistics + counts->offsets[STATISTICS_SKIPS] : 0;
}
