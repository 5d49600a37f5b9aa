#include "kernel/kretprobes.h"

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
};

_Static_assert(ARRAY_SIZE(fields) == KRETPROBE_OFFSETS, "each field has an offset");

bool kretprobes_init(struct kretprobes *kretprobes, struct btf_info *btf)
{
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		if (!btf || !btf_info_offset(btf, fields[i].type, fields[i].member,
					     &kretprobes->offsets[i]))
			return false;
	}
	kretprobes->is_ready = peek_own_task(&kretprobes->peeker) != 0;
	return kretprobes->is_ready;
}

void kretprobes_deinit(struct kretprobes *kretprobes)
{
	peeker_deinit(&kretprobes->peeker);
}

/* Gives 0 for what cannot be read, and so does every step after that. */
static uint64_t pointer_at(struct kretprobes *kretprobes, uint64_t address)
{
	uint64_t pointer;

	peek_number(&kretprobes->peeker, address, sizeof(pointer), &pointer);
	return pointer;
}

static uint64_t follow(struct kretprobes *kretprobes, uint64_t address, enum field field)
{
	return pointer_at(kretprobes, address + kretprobes->offsets[field]);
}

/* What the kernel keeps behind one of our descriptors. */
static uint64_t data_of(struct kretprobes *kretprobes, int fd)
{
	uint64_t address = peek_own_task(&kretprobes->peeker);

	for (enum field field = TASK_FILES; field <= TABLE_FILES; field++)
		address = follow(kretprobes, address, field);
	return follow(kretprobes, pointer_at(kretprobes, address + sizeof(address) * (size_t)fd),
		      FILE_DATA);
}

struct kretprobe kretprobe_find(struct kretprobes *kretprobes, int link)
{
	const uint32_t *offsets = kretprobes->offsets;

	if (!kretprobes->is_ready)
		return (struct kretprobe){0};

	uint64_t file =
		follow(kretprobes, data_of(kretprobes, link) - offsets[LINK_START], LINK_FILE);
	uint64_t call = follow(kretprobes, follow(kretprobes, file, FILE_DATA), PERF_CALL);
	uint64_t event = call - offsets[EVENT_CALL];
	uint64_t probe = follow(kretprobes, event, EVENT_PROBES) - offsets[PROBE_LIST];

	/* The probe points back at its event, which proves the way here. */
	if (!call || follow(kretprobes, probe, PROBE_EVENT) != event)
		return (struct kretprobe){0};
	return (struct kretprobe){.address = probe - offsets[KPROBE_PROBE]};
}

bool kretprobe_misses(struct kretprobes *kretprobes, struct kretprobe *probe, uint64_t *misses)
{
	const uint32_t *offsets = kretprobes->offsets;
	uint64_t slotless, nested;

	if (!probe->address ||
	    !peek_number(&kretprobes->peeker, probe->address + offsets[KPROBE_SLOTLESS],
			 sizeof(int), &slotless) ||
	    !peek_number(&kretprobes->peeker, probe->address + offsets[KPROBE_NESTED], sizeof(long),
			 &nested))
		return false;
	/* CPUs race to raise it, so it can fall back a little. */
	probe->slotless += (uint64_t)LARGER((int32_t)(slotless - probe->slotless), 0);
	*misses = probe->slotless + nested;
	return true;
}
