#include "attach/gate.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "gate.skel.h"
#include "kernel/extensions.h"

enum {
	NUDGES_IN_A_ROW = 32,
	PAUSE_MICROSECONDS = 2000,
};

static struct gate_bpf *load(const struct maps *maps, const string_vector *names, bool holds)
{
	struct gate_bpf *skeleton = gate_bpf__open();

	if (!skeleton)
		return NULL;
	skeleton->rodata->settings = maps->settings;
	bpf_program__set_autoload(skeleton->progs.on_new_file, holds);
	bpf_program__set_autoload(skeleton->progs.on_exit, holds);
	bpf_map__set_max_entries(skeleton->maps.module_indexes, (uint32_t)names->count);

	CLEANUP_ERROR struct error *error = maps_share(maps, skeleton->obj);
	bool has_failed = error || gate_bpf__load(skeleton) || gate_bpf__attach(skeleton);

	for (uint32_t i = 0; !has_failed && i < names->count; i++) {
		char name[ABI_MODULE_NAME_SIZE] = "";

		snprintf(name, sizeof(name), "%s", names->items[i]);
		has_failed = bpf_map_update_elem(bpf_map__fd(skeleton->maps.module_indexes), name,
						 &i, BPF_ANY);
	}
	if (!has_failed)
		return skeleton;
	gate_bpf__destroy(skeleton);
	return NULL;
}

void gate_open(struct load_gate *gate, const struct maps *maps, const string_vector *names)
{
	const __u8 *knows = maps->settings.offsets.knows;

	if (!knows[OFFSETS_FOR_MODULE_LOADS] || names->count > ABI_GATED_MODULES)
		return;
	if ((knows[OFFSETS_FOR_PLAIN_NODES] || knows[OFFSETS_FOR_RCU_NODES]) &&
	    has_extension(NULL, EXTENSION_LOOP))
		gate->skeleton = load(maps, names, true);
	gate->can_hold = gate->skeleton;
	gate->count = names->count;
	if (!gate->skeleton)
		gate->skeleton = load(maps, names, false);
}

void gate_close(struct load_gate *gate)
{
	if (gate->skeleton)
		__atomic_store_n(&gate->skeleton->data->gate.is_abandoned, true, __ATOMIC_SEQ_CST);
	gate_bpf__destroy(gate->skeleton);
	*gate = (struct load_gate){0};
}

static struct gated_module *module_at(const struct load_gate *gate, size_t index)
{
	return &gate->skeleton->data->gate.modules[index];
}

uint32_t gate_loads(const struct load_gate *gate, size_t index)
{
	return gate->skeleton ? __atomic_load_n(&module_at(gate, index)->loads, __ATOMIC_SEQ_CST)
			      : 0;
}

bool gate_is_holding(const struct load_gate *gate, size_t index)
{
	return gate->skeleton &&
	       __atomic_load_n(&module_at(gate, index)->asked, __ATOMIC_SEQ_CST) !=
		       module_at(gate, index)->answered;
}

bool gate_is_coming(const struct load_gate *gate, size_t index)
{
	return gate->can_hold &&
	       __atomic_load_n(&module_at(gate, index)->coming_ns, __ATOMIC_SEQ_CST);
}

bool gate_close_link(struct load_gate *gate, int link)
{
	bool is_quiet = true;

	if (gate->can_hold)
		__atomic_store_n(&gate->skeleton->data->gate.is_closing, true, __ATOMIC_SEQ_CST);
	for (size_t i = 0; gate->can_hold && i < gate->count; i++) {
		const uint64_t coming_ns =
			__atomic_load_n(&module_at(gate, i)->coming_ns, __ATOMIC_SEQ_CST);

		/* A load that fails leaves its time behind. */
		is_quiet &= !coming_ns ||
			    clock_now_ns() > coming_ns + ABI_LONGEST_HOLD_SECONDS * NS_PER_SECOND;
	}
	if (is_quiet)
		close(link);
	if (gate->can_hold)
		__atomic_store_n(&gate->skeleton->data->gate.is_closing, false, __ATOMIC_SEQ_CST);
	return is_quiet;
}

static void extend(struct gated_module *module)
{
	__atomic_store_n(&module->deadline_ns,
			 clock_now_ns() + ABI_PATIENCE_SECONDS * NS_PER_SECOND, __ATOMIC_SEQ_CST);
}

/*
 * After a kprobe inside a function is placed, the kernel takes no other until each running task
 * has slept once. Reading the loader's mappings makes it sleep: see bpf/gate.bpf.c.
 */
static void *nudge_loader(void *context)
{
	struct load_gate *gate = context;
	struct gated_module *held;
	char path[64], bytes[4096];

	for (unsigned i = 0; (held = __atomic_load_n(&gate->held, __ATOMIC_SEQ_CST)); i++) {
		snprintf(path, sizeof(path), "/proc/%u/smaps_rollup", held->loader);

		CLEANUP_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

		if (fd < 0 || read(fd, bytes, sizeof(bytes)) < 0)
			break;
		extend(held);
		if (i % NUDGES_IN_A_ROW == 0)
			usleep(PAUSE_MICROSECONDS);
	}
	return NULL;
}

void gate_keep(struct load_gate *gate, size_t index)
{
	struct gated_module *module = module_at(gate, index);
	sigset_t all, old;

	extend(module);
	if (gate->held)
		return;
	gate->held = module;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	gate->has_nudger = pthread_create(&gate->nudger, NULL, nudge_loader, gate) == 0;
	pthread_sigmask(SIG_SETMASK, &old, NULL);
}

void gate_release(struct load_gate *gate, size_t index)
{
	struct gated_module *module = module_at(gate, index);

	__atomic_store_n(&gate->held, NULL, __ATOMIC_SEQ_CST);
	__atomic_store_n(&module->answered, module->asked, __ATOMIC_SEQ_CST);
	if (gate->has_nudger)
		pthread_join(gate->nudger, NULL);
	gate->has_nudger = false;
}
